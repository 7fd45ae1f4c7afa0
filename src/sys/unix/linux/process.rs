//! The environment, and learning of a child's end.

use crate::sys::{check, descriptor::above_standard};
use std::ffi::c_char;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

pub(crate) fn environ() -> *const *mut c_char {
    unsafe extern "C" {
        static mut environ: *const *mut c_char;
    }
    // SAFETY: whoever changes it must exclude its readers.
    unsafe { environ }
}

/// A descriptor that becomes readable when the child ends. Linux before 5.3 has none.
pub(crate) fn exit_descriptor(pid: libc::pid_t) -> Option<OwnedFd> {
    // SAFETY: the call takes no pointer, and the new descriptor is ours alone and close-on-exec.
    unsafe {
        let fd = check(libc::syscall(libc::SYS_pidfd_open, pid, 0)).ok()?;
        above_standard(OwnedFd::from_raw_fd(fd as RawFd)).ok()
    }
}

/// Nothing to do: the status is there by the time the descriptor is readable.
pub(crate) fn finish_exit(_: BorrowedFd<'_>, _: libc::pid_t) {}
