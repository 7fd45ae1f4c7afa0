//! Waiting for a child process.
//!
//! `waitid` is left alone: the core reaps with it, where its task must not be parked.

use crate::abi::CW_READ;
use crate::call::{Call, Result, Retry, Stop, WOULD_BLOCK, check};
use crate::wait::{Deadline, Waiter};
use libc::{WNOHANG, c_int, pid_t, rusage};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

replace! {
    fn wait(status: *mut c_int) -> pid_t =
        |call| wait_with(call, -1, 0, || next::waitpid(-1, status, WNOHANG));
    fn waitpid(pid: pid_t, status: *mut c_int, options: c_int) -> pid_t =
        |call| wait_with(call, pid, options, || next::waitpid(pid, status, options | WNOHANG));
    fn wait3(status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t =
        |call| wait_with(call, -1, options, || next::wait3(status, options | WNOHANG, usage));
    fn wait4(pid: pid_t, status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t =
        |call| wait_with(call, pid, options, || next::wait4(pid, status, options | WNOHANG, usage));
}

/// A descriptor that becomes readable when the child ends. Linux before 5.3 has none.
fn exit_descriptor(pid: pid_t) -> Option<OwnedFd> {
    // SAFETY: the call takes no pointer, and the new descriptor is ours alone and close-on-exec.
    unsafe {
        let fd = check(libc::syscall(libc::SYS_pidfd_open, pid, 0) as c_int).ok()?;
        Some(OwnedFd::from_raw_fd(fd))
    }
}

fn wait_with(
    call: &Call,
    pid: pid_t,
    options: c_int,
    try_once: impl Fn() -> pid_t,
) -> Result<pid_t> {
    if options & WNOHANG != 0 {
        call.may_be_retried(Retry::OnZero);
        return Err(Stop::Pass);
    }
    call.admit(|| true)?;
    let attempt = || match check(try_once())? {
        0 => Err(WOULD_BLOCK),
        child => Ok(child),
    };
    match attempt() {
        Err(WOULD_BLOCK) => {}
        done => return done,
    }
    // Only `SIGCHLD` tells of any other change, and that belongs to the program.
    let is_one_exit = pid > 0 && options & (libc::WUNTRACED | libc::WCONTINUED) == 0;
    let exit = is_one_exit.then(|| exit_descriptor(pid)).flatten();
    let register = |waiter: &mut Waiter| match &exit {
        Some(exit) => waiter.watch(exit.as_raw_fd(), CW_READ),
        None => waiter.retry_soon(),
    };
    call.wait(Deadline::NEVER, register, attempt)
}
