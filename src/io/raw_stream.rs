//! The stream behind both `Stream` and `cw_stream`, and the state that its waits have in common.

use super::backend::Backend;
use super::endpoint::{Endpoint, Turn, report_close_failure};
use super::file::Receipt;
use super::line_buffer::LineBuffer;
use crate::offload::Call;
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress};
use crate::sys::descriptor::Identity;
use crate::sys::handle::OwnedSource;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

pub(crate) struct RawStream {
    pub(crate) endpoint: Endpoint,
    pub(super) backend: Backend,
    pub(super) ahead: RefCell<LineBuffer>,
    /// The object behind the source, once others can reach it too. See [`sharing`](super::sharing).
    pub(super) identity: Cell<Option<Identity>>,
    /// The failure of a partial `std::io::Write::write`, which could only return its count.
    pub(super) write_failure: Cell<Option<Error>>,
    is_closed: Cell<bool>,
}

/// The state of a wait on a stream.
pub(super) struct Access {
    pub(super) turn: Turn,
    /// For a file: the call on a worker, and whether it is one whose result must be reported.
    call: OnceCell<Box<Call<Receipt>>>,
    pub(super) is_changing: Cell<bool>,
    pub(super) stream: Rc<RawStream>,
}

impl Access {
    #[inline]
    pub(super) fn new(stream: &Rc<RawStream>) -> Access {
        Access {
            turn: Turn::default(),
            call: OnceCell::new(),
            is_changing: Cell::new(false),
            stream: Rc::clone(stream),
        }
    }

    pub(super) fn call(&self) -> &Call<Receipt> {
        self.call.get_or_init(Box::default)
    }

    /// Done once it is this wait's turn, or with `CLOSED` if the direction is shut.
    #[inline]
    pub(super) fn claim<'s>(&'s self, direction: u32, cx: Cx<'s>) -> Progress<()> {
        let endpoint = &self.stream.endpoint;
        match &self.stream.backend {
            Backend::File(_) if endpoint.is_shut(direction) => Progress::Done(Err(Error::CLOSED)),
            Backend::File(file) => self.turn.ticket.claim(&file.turn, cx),
            _ => endpoint.claim(direction, &self.turn, cx),
        }
    }
}

impl RawStream {
    /// Takes over a source that is ready for `backend`.
    pub(crate) fn new(source: impl Into<OwnedSource>, backend: Backend) -> Rc<RawStream> {
        RawStream::on(Endpoint::new(source), backend)
    }

    pub(super) fn on(endpoint: Endpoint, backend: Backend) -> Rc<RawStream> {
        Rc::new(RawStream {
            endpoint,
            backend,
            ahead: RefCell::default(),
            identity: Cell::new(None),
            write_failure: Cell::new(None),
            is_closed: Cell::new(false),
        })
    }

    /// Makes present and future waits on `sides` fail. Shutting the writing side shows the peer
    /// the end of the stream.
    pub(crate) fn shutdown(&self, sides: u32) -> Result<()> {
        match &self.backend {
            _ if sides & WRITE == 0 => {}
            Backend::Tcp | Backend::Socket => {
                (self.endpoint).with_source(|source| source.socket().shutdown_write())?
            }
            Backend::Pipe(pipe) => pipe.shutdown_write(self)?,
            Backend::File(_) => {}
            Backend::Memory(end) => end.finish(),
        }
        self.endpoint.shut(sides);
        Ok(())
    }

    /// Closes the source now, although waits may still hold the stream. It is closed even if this
    /// fails.
    pub(crate) fn close(&self) -> Result<()> {
        if self.is_closed.replace(true) {
            return Ok(());
        }
        self.leave_table();
        let mut finished = Ok(());
        match &self.backend {
            Backend::Tcp | Backend::Socket => {}
            Backend::Pipe(pipe) => pipe.close_twin(),
            Backend::File(file) => {
                // A worker may keep the file open, but its number is no longer the user's.
                self.endpoint.watch.fail_borrowers();
                finished = file.finish(self);
            }
            Backend::Memory(end) => end.close(),
        }
        let written = self.write_failure.take().map_or(Ok(()), Err);
        [finished, self.endpoint.try_close()]
            .into_iter()
            .fold(written, first_failure)
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        report_close_failure(self.close());
    }
}

/// If both have failed in different ways, the second failure goes to the error hook.
fn first_failure(first: Result<()>, second: Result<()>) -> Result<()> {
    if first.is_err() && first != second {
        report_close_failure(second);
    }
    first.and(second)
}
