//! A local group that is the proxy of tasks on other threads: the opener's side of a parallel group.
//!
//! Its one member is a stackless task that lasts as long as they do, so the group is joined, or closed
//! when it was left open, like any other. Cancellation cannot wait for that member's turn: a task that
//! computes until it is cancelled may be what keeps the loop from giving it one.

use super::waker::RemoteCancel;
use super::{Peer, RemoteLink, RemoteWaker};
use crate::Result;
use crate::runtime::cancellation::RawGroup;
use crate::runtime::task::TaskFn;
use std::rc::Rc;
use std::sync::Arc;

/// The part of such a group that the threads share.
pub(crate) trait GroupProxy {
    /// The group is open here. Posting to `cancel` cancels it.
    fn opened(&self, cancel: &RemoteWaker);

    /// The group has been cancelled here. This must not touch the loop, other than by posting.
    fn cancelled(&self);

    /// How many of its tasks wait for their dependencies, and so are on no loop.
    fn blocked_tasks(&self) -> usize;

    /// The group has been left.
    fn left(&self);
}

impl RawGroup {
    /// Opens a group around the calling task, which keeps `proxy` until it is left.
    ///
    /// # Safety
    /// `member` is a protothread's step that may be called with the address of the proxy.
    pub(crate) unsafe fn open_proxy(
        proxy: Arc<dyn GroupProxy>,
        member: TaskFn,
    ) -> Result<Rc<Self>> {
        let group = RawGroup::open(0, false)?;
        // SAFETY: by the contract. The group keeps the proxy and the `RemoteCancel` until it is left,
        // which is after its member has ended.
        let cancel = unsafe {
            RemoteCancel::new(group.scope_ref()).and_then(|cancel| {
                let argument = Arc::as_ptr(&proxy).cast_mut().cast();
                group.spawn(member, argument, None).map(|()| cancel)
            })
        };
        let cancel = cancel.inspect_err(|_| group.leave())?;
        proxy.opened(&cancel.waker);
        if group.scope.is_cancelled_by_now() {
            proxy.cancelled();
        }
        let proxies = &cancel.scheduler.remote.proxies;
        proxies.set(proxies.get() + 1);
        let peer = Peer::Proxy(proxy);
        (group.remote).replace(Some(Box::new(RemoteLink { cancel, peer })));
        Ok(group)
    }

    /// If it is a proxy, how many of the tasks that it stands for wait for their dependencies.
    pub(crate) fn blocked_tasks(&self) -> usize {
        match self.remote.borrow().as_ref().map(|link| &link.peer) {
            Some(Peer::Proxy(proxy)) => proxy.blocked_tasks(),
            _ => 0,
        }
    }

    /// Called when cancellation has reached this group.
    #[inline]
    pub(in crate::runtime) fn tell_proxy(&self) {
        if let Some(Peer::Proxy(proxy)) = self.remote.borrow().as_ref().map(|link| &link.peer) {
            proxy.cancelled();
        }
    }
}

impl RemoteLink {
    #[cold]
    pub(in crate::runtime) fn group_left(&self) {
        if let Peer::Proxy(proxy) = &self.peer {
            let proxies = &self.cancel.scheduler.remote.proxies;
            proxies.set(proxies.get() - 1);
            proxy.left();
        }
    }
}
