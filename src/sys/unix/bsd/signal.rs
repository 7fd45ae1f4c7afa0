//! What a signal handler needs to wake the loops.

use crate::Result;
use crate::sys::descriptor;
use std::ffi::c_int;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

pub(crate) use libc::__error as errno_location;

/// The highest signal number.
pub(crate) fn last() -> c_int {
    const FREEBSD_SIGRTMAX: c_int = 126;
    match cfg!(target_os = "freebsd") {
        true => FREEBSD_SIGRTMAX,
        false => libc::SIGUSR2,
    }
}

/// The two ends of a pipe.
pub(crate) struct Notifier([OwnedFd; 2]);

impl Notifier {
    pub(crate) fn new() -> Result<Notifier> {
        let ends = descriptor::pipe()?;
        for end in &ends {
            descriptor::set_nonblocking(end.as_fd(), true)?;
        }
        Ok(Notifier(ends))
    }

    /// A descriptor that gets an edge for reading at every [`notify`](Self::notify).
    pub(crate) fn open_source(&self) -> Result<OwnedFd> {
        Ok(self.0[0].try_clone()?)
    }

    /// A signal handler may call it. It takes earlier bytes out, so that the pipe never fills.
    pub(crate) fn notify(&self) {
        let [reader, writer] = self.0.each_ref().map(AsRawFd::as_raw_fd);
        let mut bytes = [0u8; 16];
        // SAFETY: both ranges are within `bytes`.
        unsafe {
            libc::read(reader, bytes.as_mut_ptr().cast(), bytes.len());
            libc::write(writer, bytes.as_ptr().cast(), 1);
        }
    }
}
