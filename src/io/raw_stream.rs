//! The stream behind both `Stream` and `cw_stream`, and the state that its waits have in common.

use super::backend::Backend;
use super::endpoint::{Endpoint, Turn, report_close_failure};
use super::file::Receipt;
use super::read_buffer::ReadBuffer;
use super::staging::Staging;
use crate::lowlevel::Registrations;
use crate::offload::Call;
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress, Ticket};
use crate::sys::descriptor::Identity;
use crate::sys::handle::OwnedSource;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub(crate) struct RawStream {
    pub(crate) endpoint: Endpoint,
    pub(super) backend: Backend,
    pub(super) ahead: RefCell<ReadBuffer>,
    pub(super) staging: OnceCell<Box<Staging>>,
    /// The object behind the source, once others can reach it too. See [`sharing`](super::sharing).
    pub(super) identity: Cell<Option<Identity>>,
    /// The failure of a partial `std::io::Write::write`, which could only return its count.
    pub(super) write_failure: Cell<Option<Error>>,
    /// Counts the stream among the connections of the thread that took it from a shared listener.
    pub(crate) load: Cell<Option<Arc<AtomicUsize>>>,
    is_closed: Cell<bool>,
}

/// The state of a wait on a stream.
pub(super) struct Access {
    pub(super) turn: Turn,
    extra: OnceCell<Box<Extra>>,
    /// Whether a worker is making a call on a file whose result must be reported.
    pub(super) is_changing: Cell<bool>,
    pub(super) stream: Rc<RawStream>,
}

/// The state that a wait on a socket or pipe does without.
#[derive(Default)]
struct Extra {
    /// For a file.
    call: Call<Receipt>,
    /// For a user's transport.
    registrations: Registrations,
}

impl Access {
    #[inline]
    pub(super) fn new(stream: &Rc<RawStream>) -> Access {
        Access {
            turn: Turn::default(),
            extra: OnceCell::new(),
            is_changing: Cell::new(false),
            stream: Rc::clone(stream),
        }
    }

    pub(super) fn call(&self) -> &Call<Receipt> {
        &self.extra.get_or_init(Box::default).call
    }

    pub(super) fn registrations(&self) -> &Registrations {
        &self.extra.get_or_init(Box::default).registrations
    }

    /// Done once it is this wait's turn, or with `CLOSED` if the direction is shut.
    #[inline(always)]
    pub(super) fn claim<'s>(&'s self, direction: u32, cx: Cx<'s>) -> Progress<()> {
        self.claim_with(&self.turn.ticket, direction, cx)
    }

    #[inline(always)]
    pub(super) fn claim_with<'s>(
        &'s self,
        ticket: &'s Ticket,
        direction: u32,
        cx: Cx<'s>,
    ) -> Progress<()> {
        let endpoint = &self.stream.endpoint;
        match &self.stream.backend {
            Backend::File(_) if endpoint.is_shut(direction) => Progress::Done(Err(Error::CLOSED)),
            Backend::File(file) => {
                file.free_abandoned_turn();
                ticket.claim(&file.turn, cx)
            }
            _ => ticket.claim(endpoint.turns(direction), cx),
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
            staging: OnceCell::new(),
            identity: Cell::new(None),
            write_failure: Cell::new(None),
            load: Cell::new(None),
            is_closed: Cell::new(false),
        })
    }

    /// Makes present and future waits on `sides` fail. Shutting the writing side shows the peer
    /// the end of the stream.
    pub(crate) fn shutdown(self: &Rc<Self>, sides: u32) -> Result<()> {
        match &self.backend {
            _ if sides & WRITE == 0 => {}
            Backend::Tcp | Backend::Socket => {
                (self.endpoint).with_source(|source| source.socket().shutdown_write())?
            }
            Backend::Pipe(pipe) => self.shutdown_pipe(pipe)?,
            Backend::File(_) => {}
            Backend::Custom(custom) => {
                let _kept = Rc::clone(self); // The transport may close a C handle.
                self.endpoint.shut(sides);
                return self.finish_output(|context| custom.poll_shutdown(context));
            }
        }
        self.endpoint.shut(sides);
        Ok(())
    }

    /// Waits until a transport has sent what it took in a write that was cut short.
    pub(super) fn flush(self: &Rc<Self>) -> Result<()> {
        match &self.backend {
            Backend::Custom(custom) => self.finish_output(|context| custom.poll_flush(context)),
            _ => Ok(()),
        }
    }

    /// Closes the source now, although waits may still hold the stream. It is closed even if this
    /// fails.
    pub(crate) fn close(&self) -> Result<()> {
        if self.is_closed.replace(true) {
            return Ok(());
        }
        self.leave_table();
        self.staging.get().inspect(|staging| staging.close());
        let mut finished = Ok(());
        match &self.backend {
            Backend::Tcp if !self.is_shared() => self.endpoint.registration.unregister_to_close(),
            Backend::Tcp | Backend::Socket => {}
            Backend::Pipe(pipe) => pipe.release(),
            Backend::File(file) => {
                // A worker may keep the file open, but its number is no longer the user's.
                self.endpoint.registration.fail_borrowers();
                finished = file.finish(self);
            }
            Backend::Custom(custom) => {
                // This lets go of an inner stream's source, so that it is closed with that stream.
                let released = self.endpoint.try_close();
                finished = first_failure(released, custom.close());
            }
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
pub(crate) fn first_failure(first: Result<()>, second: Result<()>) -> Result<()> {
    if first.is_err() && first != second {
        report_close_failure(second);
    }
    first.and(second)
}
