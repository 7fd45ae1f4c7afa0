//! Watching an object that can be waited for, such as a process, an event or a timer. It counts as
//! readable while it is signalled.

use super::READ;
use super::queue::{Key, Queue};
use crate::sys::handle::{OwnedSource, RawSource};
use crate::{Error, Result};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use windows_sys::Win32::System::Threading::{
    CloseThreadpoolWait, CreateThreadpoolWait, PTP_CALLBACK_INSTANCE, PTP_WAIT, SetThreadpoolWait,
    WaitForThreadpoolWaitCallbacks,
};

/// Where the thread pool reports to.
struct Target(Arc<Queue>, Key);

pub(super) struct WaitableWatch {
    wait: PTP_WAIT,
    /// A copy, since a handle must not be closed while the pool waits for it.
    object: OwnedSource,
    _target: Arc<Target>,
}

unsafe extern "system" fn on_signal(
    _: PTP_CALLBACK_INSTANCE,
    target: *mut c_void,
    _: PTP_WAIT,
    _: u32,
) {
    // SAFETY: the watch keeps its target until no callback is running or can start.
    let Target(queue, key) = unsafe { &*target.cast::<Target>() };
    queue.post(*key, READ);
}

impl WaitableWatch {
    pub(super) fn new(source: RawSource, queue: &Arc<Queue>, key: Key) -> Result<WaitableWatch> {
        // SAFETY: it is only copied, which fails if it is not open.
        let object = unsafe { source.assume_open() }.duplicate()?;
        let target = Arc::new(Target(Arc::clone(queue), key));
        let context = Arc::as_ptr(&target).cast_mut().cast();
        // SAFETY: the context is what the callback expects, and null is the process's own pool.
        match unsafe { CreateThreadpoolWait(Some(on_signal), context, null()) } {
            0 => Err(Error::last_os_error()),
            wait => Ok(WaitableWatch {
                wait,
                object,
                _target: target,
            }),
        }
    }

    /// Has it reported once, when it is signalled.
    pub(super) fn arm(&self) {
        // SAFETY: the wait and the object stay open until the drop has cancelled this.
        unsafe { SetThreadpoolWait(self.wait, self.object.borrowed().raw().handle(), null()) };
    }
}

impl Drop for WaitableWatch {
    fn drop(&mut self) {
        // SAFETY: the wait is ours, and is not used again. The second call drops callbacks that have
        // not started, and waits only for one that is in the middle of its post.
        unsafe {
            SetThreadpoolWait(self.wait, null_mut(), null());
            WaitForThreadpoolWaitCallbacks(self.wait, 1);
            CloseThreadpoolWait(self.wait);
        }
    }
}
