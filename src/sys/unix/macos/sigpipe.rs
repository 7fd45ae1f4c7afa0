//! Writing to a pipe without raising SIGPIPE. Blocking the signal would not do: macOS sends it to
//! the process, not to the thread that wrote.

use crate::sys::descriptor::control;
use std::ffi::c_int;
use std::os::fd::{BorrowedFd, RawFd};

const F_SETNOSIGPIPE: c_int = 73;
const F_GETNOSIGPIPE: c_int = 74;

/// Runs `write` with the signal turned off for `fd`. Other processes may share the setting, so it is
/// put back afterwards.
pub(crate) fn suppressed<T>(fd: RawFd, write: impl FnOnce() -> T) -> T {
    // SAFETY: the caller is about to write to it, so it is open.
    let fd = unsafe { BorrowedFd::borrow_raw(fd) };
    let is_changed =
        control(fd, F_GETNOSIGPIPE, 0) == Ok(0) && control(fd, F_SETNOSIGPIPE, 1).is_ok();
    let result = write();
    if is_changed {
        let _ = control(fd, F_SETNOSIGPIPE, 0);
    }
    result
}

/// Here the result makes no difference.
pub(crate) fn suppressed_if<T>(
    fd: RawFd,
    write: impl FnOnce() -> T,
    _: impl FnOnce(&T) -> bool,
) -> T {
    suppressed(fd, write)
}
