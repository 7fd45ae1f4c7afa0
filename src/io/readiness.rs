//! What a select needs of streams and endpoints: learning that a call would not wait, without making it.
//!
//! A socket or pipe is only asked, so what has come stays in the kernel, where a child or an upgrade to
//! TLS finds it. A transport cannot be asked, so it is read ahead.

use super::backend::Backend;
use super::custom::Custom;
use super::endpoint::Endpoint;
use super::raw_stream::RawStream;
use crate::lowlevel::Context;
use crate::reactor::{READ, Watcher};
use crate::runtime::{Cx, Progress};
use crate::sys::handle::BorrowedSource;
use crate::sys::poller;
use crate::{Error, Result};
use std::rc::Rc;
use std::task::{Poll, ready};

impl RawStream {
    /// Ready once a call in `direction` would not wait. While it is pending it has had no effect.
    pub(crate) fn poll_ready(
        self: &Rc<Self>,
        context: &Context<'_>,
        direction: u32,
    ) -> Poll<Result<()>> {
        ready!(self.poll_turn(context, direction))?;
        // Only a transport that polls its own stream can find the buffer in use.
        if direction == READ && self.ahead.try_borrow().or(Err(Error::STATE))?.has_answer() {
            return Poll::Ready(Ok(()));
        }
        self.poll_or_watch(context, direction, || match &self.backend {
            Backend::File(_) => Poll::Ready(Ok(())),
            _ if direction == READ && self.has_read_ahead() => Poll::Ready(Ok(())),
            Backend::Custom(custom) if direction == READ => self.poll_read_ahead(custom, context),
            Backend::Custom(custom) => {
                ready!(custom.poll_flush(context))?;
                (custom.inner.upgrade()).map_or(Poll::Ready(Ok(())), |inner| {
                    inner.poll_ready(context, direction)
                })
            }
            _ => self.endpoint.probe(direction),
        })
    }

    fn poll_read_ahead(&self, custom: &Custom, context: &Context<'_>) -> Poll<Result<()>> {
        let mut ahead = self.ahead.try_borrow_mut().or(Err(Error::STATE))?;
        let count = ready!(custom.poll_read(context, ahead.room()?))?;
        ahead.commit(count);
        ahead.is_end_next = count == 0;
        Poll::Ready(Ok(()))
    }
}

impl Endpoint {
    /// Asks the kernel. The loop may not have heard yet, and is told so that the next call goes ahead.
    fn probe(&self, direction: u32) -> Poll<Result<()>> {
        if poller::probe(self.raw()?, direction)? == 0 {
            if !poller::TRACKS_SOURCES {
                self.registration.not_ready(direction);
            }
            return Poll::Pending;
        }
        self.registration.notify(direction);
        Poll::Ready(Ok(()))
    }

    /// The poll form of a wait for one message, such as a connection or a signal. `step` is the wait's,
    /// on the state that `make` gives. A caller that will not wait makes `call` alone, unless that
    /// would overtake one that does.
    pub(crate) fn poll_message<S: 'static, T>(
        &self,
        context: &Context<'_>,
        make: impl FnOnce() -> S,
        step: impl for<'s> FnOnce(&'s S, Cx<'s>) -> Progress<T>,
        call: impl FnOnce(BorrowedSource<'_>) -> Result<T>,
    ) -> Poll<Result<T>> {
        match context.with_state((std::ptr::from_ref(self).addr(), READ), make, step) {
            Some(Progress::Done(result)) => Poll::Ready(result),
            None if self.is_shut(READ) => Poll::Ready(Err(Error::CLOSED)),
            None if self.is_free(READ) => match self.with_source(call) {
                Err(Error::EAGAIN) => Poll::Pending,
                result => Poll::Ready(result),
            },
            _ => Poll::Pending,
        }
    }
}
