//! Calling a user's [`Transport`]. Its code may do anything, even close the stream that it serves, so
//! every call goes through one function that allows for that, and its counts are checked.

use super::endpoint::report_close_failure;
use super::raw_stream::{Access, RawStream, first_failure};
use super::transport::Transport;
use crate::lowlevel::{Context, Registrations};
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress, Reason, charge_for_bytes, is_repeating_a_wait, wait_always};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::task::{Poll, ready};

/// How far the writing side has come.
#[derive(Clone, Copy, PartialEq)]
enum Output {
    /// The transport has sent all that it took.
    Flushed,
    Unflushed,
    /// `poll_shutdown` has been called, and has not yet succeeded.
    Ending,
    Ended,
}

pub(crate) struct Custom {
    /// Borrowed during each call, and `None` once closed.
    transport: RefCell<Option<Box<dyn Transport>>>,
    pub(super) inner: Weak<RawStream>,
    output: Cell<Output>,
    is_closed: Cell<bool>,
}

impl Custom {
    pub(super) fn new(transport: Box<dyn Transport>) -> Custom {
        Custom {
            inner: (transport.inner()).map_or_else(Weak::new, |inner| Rc::downgrade(&inner.0)),
            transport: RefCell::new(Some(transport)),
            output: Cell::new(Output::Flushed),
            is_closed: Cell::new(false),
        }
    }

    fn call<T>(&self, poll: impl FnOnce(&mut dyn Transport) -> Poll<Result<T>>) -> Poll<Result<T>> {
        let polled = {
            let mut transport = self.transport.try_borrow_mut().or(Err(Error::STATE))?;
            poll(transport.as_deref_mut().ok_or(Error::CLOSED)?)
        };
        if self.is_closed.get() {
            report_close_failure(self.close()); // The poll closed its own stream.
        }
        polled
    }

    pub(super) fn poll_read(&self, context: &Context<'_>, space: &mut [u8]) -> Poll<Result<usize>> {
        let count = ready!(self.call(|transport| transport.poll_read(context, space)))?;
        charge_for_bytes(count);
        Poll::Ready((count <= space.len()).then_some(count).ok_or(Error::EIO))
    }

    pub(super) fn poll_write(&self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        self.output.set(Output::Unflushed);
        let count = ready!(self.call(|transport| transport.poll_write(context, data)))?;
        charge_for_bytes(count);
        let is_possible = (1..=data.len()).contains(&count); // Zero would be retried for ever.
        Poll::Ready(is_possible.then_some(count).ok_or(Error::EIO))
    }

    pub(super) fn poll_flush(&self, context: &Context<'_>) -> Poll<Result<()>> {
        if matches!(self.output.get(), Output::Flushed | Output::Unflushed) {
            ready!(self.call(|transport| transport.poll_flush(context)))?;
            if self.output.get() == Output::Unflushed {
                self.output.set(Output::Flushed);
            }
        }
        Poll::Ready(Ok(()))
    }

    /// The stream's writing side must have been shut.
    pub(super) fn poll_shutdown(&self, context: &Context<'_>) -> Poll<Result<()>> {
        ready!(self.poll_flush(context))?;
        if self.output.get() != Output::Ended {
            self.output.set(Output::Ending);
            ready!(self.call(|transport| transport.poll_shutdown(context)))?;
            self.output.set(Output::Ended);
        }
        Poll::Ready(Ok(()))
    }

    /// Closes and drops the transport or, if this comes from one of its polls, has that done after it.
    pub(super) fn close(&self) -> Result<()> {
        self.is_closed.set(true);
        let Some(mut transport) = self
            .transport
            .try_borrow_mut()
            .ok()
            .and_then(|mut it| it.take())
        else {
            return Ok(());
        };
        let mut closed = Ok(());
        let _: Poll<Result<()>> = Registrations::default().poll(None, |context| {
            // What cannot go at once belongs to a write that has reported being cut short.
            if self.output.get() == Output::Unflushed
                && let Poll::Ready(flushed) = transport.poll_flush(context)
            {
                closed = flushed.or_else(ignore_if_peer_is_gone);
            }
            closed = first_failure(closed, transport.close(context));
            drop(transport);
            Poll::Pending
        });
        closed
    }
}

/// Closing a connection whose peer has left is no failure, whatever was still to be sent.
fn ignore_if_peer_is_gone(error: Error) -> Result<()> {
    match error {
        Error::EPIPE | Error::ECONNRESET | Error::CLOSED => Ok(()),
        _ => Err(error),
    }
}

impl Access {
    /// A wait's step that makes one poll of a transport. Shutting `direction` wakes the task too.
    #[inline(never)]
    pub(super) fn step_custom<'s, T>(
        &'s self,
        direction: u32,
        cx: Cx<'s>,
        poll: impl FnOnce(&Context<'_>) -> Poll<Result<T>>,
    ) -> Progress<T> {
        let endpoint = &self.stream.endpoint;
        let before = endpoint.shut_state();
        match self.registrations().step(cx, poll) {
            Progress::Park if endpoint.shut_state() != before => Progress::Again,
            Progress::Park => {
                Progress::park_unless(endpoint.registration.join(direction, &self.turn.waiter, cx))
            }
            done @ Progress::Done(_) => {
                // The wait may go on to park elsewhere, and must not keep an inner stream's turn.
                self.registrations().sweep();
                done
            }
            other => other,
        }
    }
}

impl RawStream {
    /// Drives `poll` to its end, for a call that needs no task on any other kind of stream. If it must
    /// wait and the caller cannot, it fails with `WOULDBLOCK`.
    pub(super) fn finish_output(
        self: &Rc<Self>,
        poll: impl Fn(&Context<'_>) -> Poll<Result<()>>,
    ) -> Result<()> {
        if !is_repeating_a_wait()
            && let Poll::Ready(result) = Registrations::default().poll(None, &poll)
        {
            return result;
        }
        let mut has_polled = false;
        let waited = wait_always(
            Reason::Write,
            || Access::new(self),
            |access, cx| {
                has_polled = true;
                access.step_custom(WRITE, cx, &poll)
            },
        );
        match waited {
            Err(Error::NOTASK) if !has_polled => Err(Error::WOULDBLOCK),
            other => other,
        }
    }
}
