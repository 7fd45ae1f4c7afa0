//! Earlier names, until their last users have moved to the new ones.
#![allow(dead_code, unused_imports)]

use super::*;
use crate::Result;

pub(crate) use super::{
    GroupProxy as Relay, LockNode as Ledger, RemoteOwner as Sponsor, WaitEdge as Want,
    Worker as Server, drain_remote_queue as hear_now,
};
pub(crate) use crate::sys::stderr::write as write_to_stderr;

impl Task {
    pub(crate) fn current<'a>() -> Result<&'a Task> {
        // SAFETY: the reference is not kept past the task's end.
        Task::with_current(|task| unsafe { task.pointer().as_ref() })
    }

    pub(crate) fn current_stackful() -> Result<()> {
        Task::require_stackful()
    }
}

impl RemoteWait {
    pub(crate) fn listen<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        self.register(cx)
    }

    pub(crate) fn listen_closely<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        self.register_spinning(cx)
    }

    pub(crate) fn listen_locally<'s>(&'s self, cx: Cx<'s>) -> Result<&'s RemoteWaker> {
        self.register_local(cx)
    }
}

impl RawGroup {
    pub(crate) unsafe fn open_relayed(
        proxy: std::sync::Arc<dyn GroupProxy>,
        member: TaskFn,
    ) -> Result<*const Self> {
        // SAFETY: the same contract.
        unsafe { RawGroup::open_proxy(proxy, member) }.map(|group| std::rc::Rc::as_ptr(&group))
    }

    pub(crate) unsafe fn join_relayed(this: *const RawGroup) -> Result<()> {
        // SAFETY: it is open.
        unsafe { &*this }.share().ok_or(crate::Error::SCOPE)?.join()
    }
}

impl Worker {
    pub(crate) fn gather(&self, may_sleep: bool) {
        self.poll_events(may_sleep);
    }

    pub(crate) fn visit<S: RemoteOwner + 'static>(
        &self,
        owner: Box<S>,
    ) -> Result<(), (crate::Error, Box<S>)> {
        self.start(owner)
    }
}
