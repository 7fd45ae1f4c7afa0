//! Waiting for a parallel group to have no tasks, without joining it.

use super::group_state::Ticket;
use super::raw_group::RawParallel;
use crate::runtime::{Progress, Reason, RemoteWait, awaited, wait};
use crate::sync::AnyWaker;
use crate::{Error, ParallelGroup, Result};
use std::cell::Cell;
use std::sync::Arc;

/// The state of such a wait.
struct EmptyWait {
    group: Arc<RawParallel>,
    ticket: Cell<Option<Ticket>>,
    remote: RemoteWait,
}

impl Drop for EmptyWait {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.get() {
            self.group.state.stop_watching(ticket);
        }
    }
}

impl RawParallel {
    /// Only the opener's thread may wait.
    pub(crate) fn wait_until_empty(self: &Arc<Self>) -> Result<()> {
        if !self.owner.is_current() {
            return Err(Error::THREAD);
        }
        let state = || EmptyWait {
            group: Arc::clone(self),
            ticket: Cell::new(None),
            remote: RemoteWait::default(),
        };
        wait(Reason::Join, state, |state, cx| {
            if !state.group.pool.is_in_this_process() {
                return Progress::Done(Err(Error::STATE));
            }
            Progress::Done(state.remote.register(cx)).and_then(|waker| {
                let waker = AnyWaker::Task(waker.clone());
                let ticket = state.group.state.watch_empty(state.ticket.get(), waker);
                state.ticket.set(ticket);
                ticket.map_or(Progress::Done(Ok(())), |_| Progress::Park)
            })
        })
    }
}

impl<E> ParallelGroup<'_, '_, E> {
    /// Like [`Group::wait`](crate::Group::wait). Fails with [`Error::THREAD`] on any thread but the one
    /// that opened the group. A task of the group that runs on that thread would wait for itself.
    pub fn wait(&self) -> Result<()> {
        self.raw.wait_until_empty()
    }

    /// The `async` form of [`wait`](Self::wait).
    pub async fn wait_async(&self) -> Result<()> {
        awaited(|| self.wait()).await
    }
}
