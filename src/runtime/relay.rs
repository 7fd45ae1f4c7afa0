//! A group that stands for tasks on other threads.
//!
//! Its one member is a stackless task that lasts as long as they do, so the group is joined, or
//! closed as a leftover, like any other. Cancellation cannot wait for that member's turn: a task
//! that computes until it is cancelled may be what keeps the loop from giving it one.

use super::RemoteWaker;
use super::group::RawGroup;
use super::hearing::RemoteCancel;
use super::scheduler::Scheduler;
use super::scope::{Kind, RawScope};
use super::task::{Task, TaskFn};
use crate::{Error, Result};
use std::sync::Arc;

/// The part of such a group that the threads share.
pub(crate) trait Relay {
    /// The group is open here. Posting to `cancel` cancels it.
    fn opened(&self, cancel: &RemoteWaker);

    /// The group has been cancelled here. This must not touch the loop, other than by posting.
    fn cancelled(&self);

    /// The group is being left.
    fn left(&self);
}

pub(super) struct Link {
    relay: Arc<dyn Relay>,
    _cancel: RemoteCancel,
}

impl RawGroup {
    /// Opens a group around the calling task, which keeps `relay` until it is left.
    ///
    /// # Safety
    /// `member` is a protothread's step that may be called with the address of the relay.
    pub(crate) unsafe fn open_relayed(
        relay: Arc<dyn Relay>,
        member: TaskFn,
    ) -> Result<*const Self> {
        let this = RawGroup::open(0, false)?;
        // SAFETY: it is open and innermost, and on failure it is empty. `drop_relay` is called
        // before it is left, and after the member has ended.
        unsafe {
            let group = &*this;
            let linked = RemoteCancel::new(this.cast()).and_then(|cancel| {
                let hearing = group.scope.scheduler().start_hearing()?;
                group.add(member, Arc::as_ptr(&relay).cast_mut().cast(), None)?;
                relay.opened(&cancel.waker);
                if group.scope.is_cancelled_by_now() {
                    relay.cancelled();
                }
                let link = Box::into_raw(Box::new(Link {
                    relay,
                    _cancel: cancel,
                }));
                hearing.relays.insert(this.addr() as u64, link);
                group.has_relay.set(true);
                Ok(this)
            });
            linked.inspect_err(|_| RawGroup::leave(this))
        }
    }

    /// Fails if [`join`](Self::join) would be refused.
    pub(crate) fn check_joinable(&self) -> Result<()> {
        let task = self.scope.check_innermost()?;
        let may_wait = task.coro().is_some() || task.scheduler().awaiting.get();
        may_wait.then_some(()).ok_or(Error::NOTASK)
    }

    /// Like [`join`](Self::join), for a group with a relay.
    ///
    /// # Safety
    /// As there, and [`check_joinable`](Self::check_joinable) has succeeded.
    pub(crate) unsafe fn join_relayed(this: *const RawGroup) -> Result<()> {
        let task = Task::current()?;
        // SAFETY: by the contract. No ring is heard between the leaving and the dropping.
        let joined = unsafe { RawGroup::join(this) };
        // The wait may be pending, or refused because a protothread had another under way.
        if task.scope.get() != this.cast() {
            task.scheduler().drop_relay(this);
        }
        joined
    }
}

impl Scheduler {
    /// Does nothing if the group at this address has no relay.
    #[cold]
    pub(super) fn drop_relay(&self, group: *const RawGroup) {
        let link =
            (self.hearing.get()).and_then(|hearing| hearing.relays.remove(group.addr() as u64));
        if let Some(link) = link {
            // SAFETY: `open_relayed` boxed it for the map.
            let link = unsafe { Box::from_raw(link.cast_mut()) };
            link.relay.left();
        }
    }

    #[cold]
    #[inline(never)]
    fn relay_cancellation(&self, group: *const RawGroup) {
        let link = (self.hearing.get()).and_then(|hearing| hearing.relays.get(group.addr() as u64));
        // SAFETY: the map's links are alive.
        link.inspect(|link| unsafe { &**link }.relay.cancelled());
    }
}

impl RawScope {
    /// Called when cancellation has reached this scope.
    #[inline(always)]
    pub(super) fn relay_cancellation(&self) {
        let group = std::ptr::from_ref(self).cast::<RawGroup>();
        // SAFETY: a scope's kind says when it is a group's first field.
        if self.kind == Kind::Group && unsafe { (*group).has_relay.get() } {
            self.scheduler().relay_cancellation(group);
        }
    }
}
