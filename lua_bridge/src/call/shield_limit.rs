//! The host's limit on how long a script's shields may outlast a cancellation from outside.
//!
//! A task in a shield does not notice such a cancellation, so another one must: the watcher. It lives
//! in a group that is opened around the call, outside any scope of the script's, and is started by the
//! first shield. The tasks of the script's groups share their opener's watch.

use crate::state::{OpenScopes, State};
use crate::sys::{self, Owned};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::rc::Rc;

pub(crate) struct ShieldWatch {
    /// In nanoseconds.
    limit: i64,
    /// Open from `open` to `close`.
    group: *mut sys::cw_group,
    /// A channel that carries nothing. It is made for the watcher, and closed when the call ends.
    ended: Owned<sys::cw_chan>,
    has_expired: Cell<bool>,
    pub shields: OpenScopes,
}

impl ShieldWatch {
    /// A watch around what the running task does next, if the host has set a limit. Outside a task
    /// there is none, and no shield either. The error is the core's status.
    #[inline]
    pub(super) fn open(state: &State) -> Result<Option<Rc<ShieldWatch>>, c_int> {
        let Some(limit) = state.quotas.shield.get() else {
            return Ok(None);
        };
        let mut group = null_mut();
        // SAFETY: `group` is valid for writing, and `cw_chan_destroy` frees any channel.
        unsafe {
            if sys::cw_task_can_wait() != 0 {
                return Ok(None);
            }
            match sys::cw_group_open(&mut group, 0, 0) {
                0 => Ok(Some(Rc::new(ShieldWatch {
                    limit,
                    group,
                    ended: Owned::new(sys::cw_chan_destroy),
                    has_expired: Cell::new(false),
                    shields: OpenScopes::default(),
                }))),
                status => Err(status),
            }
        }
    }

    /// # Safety
    /// The task that opened it calls this once, when every task that shares it has ended.
    pub(super) unsafe fn close(&self) {
        // SAFETY: the caller's promise. The join can only fail by being cancelled, and still joins.
        unsafe {
            self.ended.with(|raw| sys::cw_chan_close(raw));
            sys::cw_group_join(self.group);
        }
    }

    /// Whether shields no longer protect anything.
    pub fn has_expired(&self) -> bool {
        self.has_expired.get()
    }

    /// Starts the watcher, unless it has been started. Returns the core's status.
    ///
    /// # Safety
    /// The watch has not been closed.
    pub unsafe fn start(&self) -> c_int {
        if !self.ended.is_closed() {
            return 0;
        }
        let watch = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the group is open, and its opener keeps the watch until it has joined the watcher.
        unsafe {
            let status = match sys::cw_chan_create(self.ended.out(), 0, 0) {
                0 => sys::cw_spawn(self.group, Some(watcher), watch, null()),
                status => status,
            };
            if status != 0 {
                self.ended.close();
            }
            status
        }
    }

    /// Waits for the call to end. Returns false if the wait is cancelled first.
    fn call_ends(&self) -> bool {
        // SAFETY: the channel's items have no size.
        let receive = |raw| unsafe { sys::cw_chan_recv(raw, null_mut()) };
        self.ended.with(receive) != sys::CW_ECANCELED
    }

    fn call_ends_within_limit(&self) -> bool {
        let mut scope = null_mut();
        // SAFETY: the scope is exited by the code that entered it.
        unsafe {
            if sys::cw_scope_enter(&mut scope, self.limit, sys::CW_SHIELD as _) != 0 {
                return false;
            }
            let has_ended = self.call_ends();
            sys::cw_scope_exit(scope);
            has_ended
        }
    }
}

unsafe extern "C" fn watcher(watch: *mut c_void) -> c_int {
    // SAFETY: `start` passes a watch that outlives this task, and the name is a string.
    let watch = unsafe {
        sys::cw_task_name_set(c"lua shield limit".as_ptr());
        &*watch.cast::<ShieldWatch>()
    };
    if !watch.call_ends() && !watch.call_ends_within_limit() {
        watch.has_expired.set(true);
        watch.shields.cancel_all();
    }
    0
}
