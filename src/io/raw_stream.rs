//! A byte stream, and what its waits have in common.

use super::endpoint::{Endpoint, Turn};
use super::line_buffer::LineBuffer;
use super::transport::Transport;
use crate::offload::Call;
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress};
use crate::sys::descriptor;
use crate::sys::handle::OwnedSource;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::os::fd::{AsFd, AsRawFd};
use std::rc::Rc;

pub(crate) struct RawStream {
    pub(crate) endpoint: Endpoint,
    pub(super) transport: Transport,
    pub(super) ahead: RefCell<LineBuffer>,
}

/// The state of a wait on a stream.
pub(super) struct Access {
    pub(super) turn: Turn,
    /// For a file: the call on a worker, and whether it is one whose result must be reported.
    call: OnceCell<Box<Call<u64>>>,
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

    pub(super) fn call(&self) -> &Call<u64> {
        self.call.get_or_init(Box::default)
    }

    /// Done once it is this wait's turn, or with `CLOSED` if the direction is shut.
    #[inline]
    pub(super) fn claim<'s>(&'s self, direction: u32, cx: Cx<'s>) -> Progress<()> {
        let endpoint = &self.stream.endpoint;
        match &self.stream.transport {
            Transport::File(_) if endpoint.is_shut(direction) => Progress::Done(Err(Error::CLOSED)),
            Transport::File(file) => self.turn.ticket.claim(&file.turn, cx),
            _ => endpoint.claim(direction, &self.turn, cx),
        }
    }
}

impl RawStream {
    /// Takes over a descriptor that is ready for `transport`.
    pub(crate) fn new(fd: impl Into<OwnedSource>, transport: Transport) -> Rc<RawStream> {
        RawStream::on(Endpoint::new(fd), transport)
    }

    pub(super) fn on(endpoint: Endpoint, transport: Transport) -> Rc<RawStream> {
        Rc::new(RawStream {
            endpoint,
            transport,
            ahead: RefCell::default(),
        })
    }

    /// Makes present and future waits on `sides` fail. Shutting the writing side shows the peer
    /// the end of the stream.
    pub(crate) fn shutdown(&self, sides: u32) -> Result<()> {
        match &self.transport {
            _ if sides & WRITE == 0 => {}
            Transport::Tcp | Transport::Socket => {
                // SAFETY: the call takes no pointer.
                match crate::sys::check(unsafe {
                    libc::shutdown(self.endpoint.fd()?, libc::SHUT_WR)
                }) {
                    Err(error) if error.errno() != Some(libc::ENOTCONN) => return Err(error),
                    _ => {} // If the peer is gone already, there is no one to tell.
                }
            }
            Transport::Pipe => self.hang_up()?,
            Transport::File(_) => {}
            Transport::Memory(end) => end.finish(),
        }
        self.endpoint.shut(sides);
        Ok(())
    }

    /// A pipe's reader sees the end only when the writing end is closed. But the number has been
    /// lent out for the stream's life, so it is kept, with nothing behind it.
    fn hang_up(&self) -> Result<()> {
        let fd = self.endpoint.share()?;
        if descriptor::flags(fd.as_fd())? & libc::O_ACCMODE != libc::O_WRONLY {
            return Ok(());
        }
        let nothing = descriptor::open(c"/dev/null", libc::O_WRONLY, 0)?;
        self.endpoint.watch.unregister();
        // SAFETY: the stream owns its descriptor.
        unsafe { descriptor::replace(fd.as_fd().as_raw_fd(), nothing) }
    }

    /// Closes the descriptor now, although waits may still hold the stream.
    pub(crate) fn close(&self) {
        self.endpoint.close();
        match &self.transport {
            Transport::File(file) => file.turn.close(),
            Transport::Memory(end) => end.close(),
            _ => {}
        }
    }
}
