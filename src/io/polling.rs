//! The poll forms of a stream's calls, for layered transports and low-level waits.
//!
//! A poll does not overtake a wait that has the stream's turn. But it keeps no turn while it is
//! pending, since it may never be repeated, and every pending poll is woken by each event.

use super::backend::Backend;
use super::raw_stream::{Access, RawStream};
use super::stream::Stream;
use crate::lowlevel::Context;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Progress, Waiter, charge_for_bytes};
use crate::sys::handle::BorrowedSource;
use crate::{Error, Result};
use std::rc::Rc;
use std::task::{Poll, ready};

impl RawStream {
    /// What this stream's parts of a wait's state are kept under.
    pub(super) fn key(self: &Rc<Self>, direction: u32) -> (usize, u32) {
        (Rc::as_ptr(self).addr(), direction)
    }

    /// Ready once no wait is ahead of the caller in `direction`, or with `CLOSED` if that is shut.
    pub(super) fn poll_turn(
        self: &Rc<Self>,
        context: &Context<'_>,
        direction: u32,
    ) -> Poll<Result<()>> {
        if self.endpoint.is_shut(direction) {
            return Poll::Ready(Err(Error::CLOSED));
        }
        if self.endpoint.is_free(direction) {
            return Poll::Ready(Ok(()));
        }
        let (key, new) = (self.key(direction), || Access::new(self));
        match context.with_state(key, new, |access, cx| access.claim(direction, cx)) {
            Some(Progress::Done(result)) => {
                context.release_state::<Access>(key);
                Poll::Ready(result)
            }
            _ => {
                self.watch_shutdown(context, direction);
                Poll::Pending
            }
        }
    }

    /// For a poll that is pending on something other than the source. The queue for a turn wakes no task
    /// that is running, so without this a wait that went on to shut `direction` itself would never learn.
    pub(super) fn watch_shutdown(&self, context: &Context<'_>, direction: u32) {
        let registration = &self.endpoint.registration;
        context.with_state(
            (Rc::as_ptr(registration).addr(), direction),
            || (Waiter::default(), Rc::clone(registration)),
            |(waiter, _), cx| registration.join_unregistered(direction, waiter, cx),
        );
    }

    /// Makes `attempt`. If it is pending, the task is also woken when `direction` is ready or shut.
    pub(super) fn poll_or_watch<T>(
        &self,
        context: &Context<'_>,
        direction: u32,
        attempt: impl FnOnce() -> Poll<Result<T>>,
    ) -> Poll<Result<T>> {
        let before = self.endpoint.shut_state();
        let polled = attempt();
        if polled.is_pending() {
            // The state does not keep the stream, so dropping that closes it and wakes the task.
            let registration = &self.endpoint.registration;
            let joined = context.with_state(
                (Rc::as_ptr(registration).addr(), direction),
                || (Waiter::default(), Rc::clone(registration)),
                |(waiter, _), cx| registration.join(direction, waiter, cx),
            );
            joined.transpose()?;
            if self.endpoint.shut_state() != before {
                context.poll_again(); // The task was not waiting then, and so missed the wake-up.
            }
        }
        polled
    }

    fn poll_source(
        &self,
        direction: u32,
        call: impl FnMut(BorrowedSource<'_>) -> Result<usize>,
    ) -> Poll<Result<usize>> {
        (self.endpoint.call_if_ready(direction, call)).map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn poll_read(
        self: &Rc<Self>,
        context: &Context<'_>,
        space: &mut [u8],
    ) -> Poll<Result<usize>> {
        if space.is_empty() {
            return Poll::Ready(Err(Error::INVAL));
        }
        if let Backend::File(file) = &self.backend {
            return file.poll_read(self, context, space);
        }
        ready!(self.poll_turn(context, READ))?;
        // Only a transport that polls its own stream can find the buffer in use.
        let mut ahead = self.ahead.try_borrow_mut().or(Err(Error::STATE))?;
        if ahead.has_answer() {
            return Poll::Ready(Ok(ahead.read(space)));
        }
        drop(ahead);
        self.poll_or_watch(context, READ, || match &self.backend {
            Backend::Custom(custom) => custom.poll_read(context, space),
            _ => self.poll_source(READ, |source| self.receive(source, space)),
        })
    }

    pub(crate) fn poll_write(
        self: &Rc<Self>,
        context: &Context<'_>,
        data: &[u8],
    ) -> Poll<Result<usize>> {
        if let Backend::File(file) = &self.backend {
            return file.poll_write(self, context, data);
        }
        ready!(self.poll_turn(context, WRITE))?;
        self.poll_or_watch(context, WRITE, || match &self.backend {
            _ if data.is_empty() => Poll::Ready(Ok(0)),
            Backend::Custom(custom) => custom.poll_write(context, data),
            _ => self.poll_source(WRITE, |source| {
                (self.send(source, data)).inspect(|&count| charge_for_bytes(count))
            }),
        })
    }

    pub(crate) fn poll_flush(self: &Rc<Self>, context: &Context<'_>) -> Poll<Result<()>> {
        match &self.backend {
            Backend::File(file) => file.poll_flush(self, context),
            Backend::Custom(custom) => {
                self.poll_or_watch(context, WRITE, || custom.poll_flush(context))
            }
            _ => Poll::Ready(Ok(())),
        }
    }

    pub(crate) fn poll_shutdown(self: &Rc<Self>, context: &Context<'_>) -> Poll<Result<()>> {
        if let Backend::Custom(custom) = &self.backend {
            self.endpoint.shut(WRITE);
            return self.poll_or_watch(context, WRITE, || custom.poll_shutdown(context));
        }
        ready!(self.poll_flush(context))?;
        Poll::Ready(self.shutdown(WRITE))
    }
}

/// The poll forms, for a [`Transport`](crate::Transport) or a [low-level wait](crate::lowlevel). Each
/// does what it can at once, or has `context` woken when it is worth repeating. A pending poll has had
/// no effect.
impl Stream {
    /// The poll form of [`read`](Self::read).
    pub fn poll_read(&self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
        self.0.poll_read(context, buffer)
    }

    /// Takes some of `data`, and returns how much. A file or a transport may keep it until
    /// [`poll_flush`](Self::poll_flush).
    pub fn poll_write(&self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        self.0.poll_write(context, data)
    }

    /// Ready once all that [`poll_write`](Self::poll_write) took has gone out.
    pub fn poll_flush(&self, context: &Context<'_>) -> Poll<Result<()>> {
        self.0.poll_flush(context)
    }

    /// Flushes, and [before](Self::shutdown) the writing side.
    pub fn poll_shutdown(&self, context: &Context<'_>) -> Poll<Result<()>> {
        self.0.poll_shutdown(context)
    }
}
