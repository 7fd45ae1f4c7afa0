//! Finding a program, the environment, and a child's end.

use super::queue;
use crate::sys::poller::{self, READ};
use crate::sys::process::status;
use crate::sys::{check, uninterrupted};
use crate::{Error, Result, fallible};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};
use std::{env, thread};

#[cfg(target_os = "macos")]
pub(crate) fn environ() -> *const *mut c_char {
    // SAFETY: whoever changes it must exclude its readers.
    unsafe { *libc::_NSGetEnviron() }
}

#[cfg(target_os = "freebsd")]
pub(crate) fn environ() -> *const *mut c_char {
    unsafe extern "C" {
        static mut environ: *const *mut c_char;
    }
    // SAFETY: whoever changes it must exclude its readers.
    unsafe { environ }
}

/// Has `spawn` try each path that `program` may stand for, as `posix_spawnp` would in `directory`.
///
/// That function is not used. On macOS it starts a program whose path is relative to `directory`, and then
/// reports `ENOENT`. On both systems it gives a file that is no program to the shell.
pub(crate) fn search(
    program: &CStr,
    directory: Option<&CStr>,
    mut spawn: impl FnMut(&CStr) -> Result<()>,
) -> Result<()> {
    let as_path = |text| Path::new(OsStr::from_bytes(CStr::to_bytes(text)));
    let mut attempt = |program: &Path| {
        let program = match directory {
            Some(directory) => &path::absolute(as_path(directory).join(program))?,
            None => program,
        };
        spawn(&fallible::c_string(program.as_os_str().as_bytes())?)
    };
    if program.is_empty() {
        return Err(Error::ENOENT);
    } else if program.to_bytes().contains(&b'/') {
        return attempt(as_path(program));
    }
    let folders = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let mut failure = Error::ENOENT;
    for folder in env::split_paths(&folders) {
        match attempt(&folder.join(as_path(program))) {
            Err(Error::EACCES) => failure = Error::EACCES,
            Err(Error::ENOENT | Error::ENOTDIR | Error::ESTALE) => {}
            done => return done,
        }
    }
    Err(failure)
}

/// A descriptor that becomes readable when the child ends. One that is ending already may get none.
pub(crate) fn exit_descriptor(pid: libc::pid_t) -> Option<OwnedFd> {
    let mut exit = queue::event(libc::EVFILT_PROC, pid as usize, libc::EV_ADD);
    exit.fflags = libc::NOTE_EXIT;
    queue::new()
        .ok()
        .filter(|fd| queue::change(fd, exit).is_ok())
}

/// The descriptor becomes readable a moment before the status is there, and gets no second edge.
/// If it is readable, this waits that moment out.
pub(crate) fn finish_exit(fd: BorrowedFd<'_>, pid: libc::pid_t) {
    if poller::probe(fd.as_raw_fd().into(), READ) == Ok(READ) {
        // A child that was killed while it was stopped is reported as stopped until then.
        while uninterrupted(|| status(pid, libc::WNOWAIT)) == Ok(None) {
            thread::yield_now();
        }
    }
}

/// What it means that a signal for the unreaped child `pid`, or its group, failed with `error`. One that
/// finds only ended processes gets `ESRCH`, or `EPERM` from a group on macOS, and that is no failure.
pub(crate) fn excuse_signal(pid: libc::pid_t, error: Error) -> Result<c_int> {
    match error {
        Error::ESRCH => Ok(0),
        // SAFETY: the call takes no pointer. It refuses only a child that runs as another user.
        Error::EPERM => match check(unsafe { libc::kill(pid, 0) }) {
            Err(Error::EPERM) => Err(error),
            _ => Ok(0),
        },
        _ => Err(error),
    }
}
