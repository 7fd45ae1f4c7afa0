//! The error hook, where a failure goes when no caller can receive it.

use crate::Error;
use crate::runtime::outside_task;
use crate::sys::stderr;
use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

pub(crate) type Hook = Rc<dyn Fn(Error, &str)>;

thread_local! {
    static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
}

/// Sets this thread's hook for failures that no caller can receive: those of tasks in the root
/// group or an isolated one, those that follow a group's first, and deadlocks. Without a hook they are written to standard error.
///
/// The hook runs outside any task, and cannot wait or yield. If it panics, the failure is written to
/// standard error.
///
/// ```
/// use coweave::Error;
///
/// let (sender, failures) = std::sync::mpsc::channel();
/// coweave::set_error_hook(move |error, _message| sender.send(error).unwrap());
/// coweave::run(|| coweave::spawn(|| Err(Error::INVAL)))?;
/// assert_eq!(failures.try_recv(), Ok(Error::INVAL));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn set_error_hook(hook: impl Fn(Error, &str) + 'static) {
    replace_hook(Some(Rc::new(hook)));
}

pub(crate) fn replace_hook(hook: Option<Hook>) {
    // At the very end of a thread there is nowhere to keep it, and reports go to standard error.
    let _ = HOOK.try_with(|slot| slot.replace(hook));
}

/// Hands a failure to this thread's [error hook](set_error_hook).
pub fn report_error(error: Error, message: &str) {
    let print = || stderr::write(&format!("coweave: {message}\n"));
    let hook = HOOK.try_with(|slot| slot.borrow().clone()).ok().flatten();
    // The loop may be the caller, and must not be unwound. Dropping a payload could panic again.
    let call = || {
        // Printing, too, is done outside the task: in `cw_cooperate` it would be a wait.
        let Some(hook) = hook else {
            return print();
        };
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(move || hook(error, message))) {
            std::mem::forget(payload);
            print();
        }
    };
    outside_task(call);
}

impl Error {
    /// Reports this failure of `what`, since the caller gets `returned` in its place. A cancellation
    /// is no loss.
    #[cold]
    pub(crate) fn report_superseded(self, what: &str, returned: Error) {
        if self != Error::CANCELED && self != returned {
            report_error(
                self,
                &format!("{what} failed too: {self} ({})", self.code()),
            );
        }
    }
}

/// The text of a panic, if it has one.
pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    (payload.downcast_ref().copied().or_else(owned)).unwrap_or_default()
}

/// Runs the user's code on behalf of the loop, which must not be unwound, and reports any panic.
pub(crate) fn report_panics(what: &str, body: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
        let message = format!("{what} panicked: {:?}", panic_message(&*payload));
        report_error(Error::PANIC, &message);
        // Dropping a payload could panic again.
        let dropped = panic::catch_unwind(AssertUnwindSafe(|| drop(payload)));
        std::mem::forget(dropped);
    }
}
