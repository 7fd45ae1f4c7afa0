//! A function that the loop calls when a descriptor becomes readable.
//!
//! It is for what must wake a sleeping loop although no task waits for it, such as Ctrl-C. A task
//! that waited would hide a deadlock, and would keep the loop from ending.

use super::Scheduler;
use crate::Result;
use crate::reactor::READ;
use crate::runtime::IoRegistration;
use crate::sys::handle::OwnedSource;
use std::rc::Rc;

pub(super) struct FdHook {
    registration: Rc<IoRegistration>,
    call: Option<Box<dyn FnOnce()>>,
    _source: OwnedSource,
}

impl Drop for FdHook {
    fn drop(&mut self) {
        self.registration.unregister();
    }
}

impl Scheduler {
    /// Has `call` run once `source` is readable, in place of any earlier hook.
    #[cfg_attr(not(feature = "capi"), allow(dead_code))]
    pub(crate) fn set_fd_hook(&self, source: OwnedSource, call: Box<dyn FnOnce()>) -> Result<()> {
        let hook = FdHook {
            registration: IoRegistration::new(source.borrowed().raw(), 0),
            call: Some(call),
            _source: source,
        };
        hook.registration.register_with(self)?;
        self.io.hook.replace(Some(hook));
        Ok(())
    }
}

impl super::IoDriver {
    pub(super) fn call_hook_if_ready(&self) {
        let is_ready = |hook: &mut FdHook| hook.registration.ready(READ) != 0;
        let due = self.hook.borrow_mut().take_if(is_ready);
        if let Some(call) = due.and_then(|mut hook| hook.call.take()) {
            call();
        }
    }
}
