//! What the kernel says of a memory fault.

use std::ffi::{c_int, c_void};

/// What a touch of a guard raises.
#[cfg(target_os = "macos")]
pub(crate) const GUARD_SIGNAL: c_int = libc::SIGBUS;
#[cfg(target_os = "freebsd")]
pub(crate) const GUARD_SIGNAL: c_int = libc::SIGSEGV;

/// The address that could not be accessed, or `None` for a signal that was sent.
///
/// # Safety
/// The arguments are those of the running signal handler.
pub(crate) unsafe fn address(info: &libc::siginfo_t, _: *mut c_void) -> Option<usize> {
    const FIRST_SENT_CODE: c_int = 0x1_0000;
    ((1..FIRST_SENT_CODE).contains(&info.si_code)).then_some(info.si_addr.addr())
}

/// Makes sure that the signal comes again once its handler returns.
///
/// # Safety
/// The arguments are those of the running signal handler.
pub(crate) unsafe fn repeat(info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::raise(info.si_signo) };
}
