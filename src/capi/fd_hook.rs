//! `cw_fd_hook_set`.

use super::boundary;
use crate::Error;
use crate::runtime::Scheduler;
use crate::sys::handle::RawSource;
use std::ffi::{c_int, c_void};

/// Called by the loop, outside any task. It cannot wait.
pub type cw_fd_hook = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Has this thread's loop call `hook` once, when a poll finds `fd` readable, in place of any earlier
/// hook. The loop keeps a copy of the descriptor until then, or until it ends.
///
/// It lets a signal handler wake a sleeping loop, by writing to a pipe. Unlike a task that waits for
/// the pipe, it hides no deadlock. A busy loop in which no task waits for a descriptor does not poll.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_fd_hook_set(
    fd: c_int,
    hook: cw_fd_hook,
    context: *mut c_void,
) -> c_int {
    boundary(|| {
        let (hook, source) = (hook.ok_or(Error::INVAL)?, RawSource::from(fd));
        source.index()?;
        let scheduler = Scheduler::current()?;
        // SAFETY: the number is not negative, and the copy fails if it is not open.
        let copy = unsafe { source.assume_open() }.duplicate()?;
        // SAFETY: the caller vouched for the hook and its context.
        scheduler.set_fd_hook(copy, Box::new(move || unsafe { hook(context) }))
    })
}
