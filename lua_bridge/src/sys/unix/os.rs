//! What the bridge needs of Unix.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_int};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

macro_rules! by_name {
    ($($name:ident)*) => { &[$((stringify!($name), libc::$name)),*] };
}

/// The signals' names, with this system's numbers.
pub(crate) const SIGNALS: &[(&str, c_int)] = by_name! {
    SIGABRT SIGALRM SIGBUS SIGCHLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGKILL SIGPIPE SIGQUIT
    SIGSEGV SIGSTOP SIGTERM SIGTSTP SIGTTIN SIGTTOU SIGUSR1 SIGUSR2 SIGWINCH
};

/// The thread's CPU time in nanoseconds. Unlike the wall clock, it stands still while the
/// process is descheduled.
pub(crate) fn cpu_time() -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_nanos() as i64
}

pub(crate) fn host_name() -> Option<Vec<u8>> {
    let mut name = [0u8; 256];
    // SAFETY: the buffer has that much room.
    let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    let name = CStr::from_bytes_until_nul(&name).ok()?;
    (status == 0).then(|| name.to_bytes().to_vec())
}

/// Passes a copy of `fd` to `adopt`, which owns it if it returns 0. Returns that status, or `-errno`.
pub(crate) fn adopt_copy(fd: c_int, adopt: impl FnOnce(c_int) -> c_int) -> c_int {
    // SAFETY: any number is either refused or copied.
    let copy = unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) };
    if copy < 0 {
        return -std::io::Error::last_os_error()
            .raw_os_error()
            .unwrap_or(libc::EBADF);
    }
    // SAFETY: the copy is new, so nothing else owns it.
    let copy = unsafe { OwnedFd::from_raw_fd(copy) };
    let status = adopt(copy.as_raw_fd());
    if status == 0 {
        _ = copy.into_raw_fd();
    }
    status
}

/// A descriptor that is closed on request, or when this is dropped.
pub(crate) struct OwnedDescriptor(RefCell<Option<OwnedFd>>);

impl OwnedDescriptor {
    /// # Safety
    /// `fd` is open, and nothing else owns it.
    pub unsafe fn new(fd: c_int) -> OwnedDescriptor {
        // SAFETY: the caller's promise.
        OwnedDescriptor(Some(unsafe { OwnedFd::from_raw_fd(fd) }).into())
    }

    /// `None` once it is closed.
    pub fn number(&self) -> Option<c_int> {
        self.0.borrow().as_ref().map(OwnedFd::as_raw_fd)
    }

    pub fn close(&self) {
        self.0.take();
    }
}

pub(crate) fn path(text: &CStr) -> &Path {
    OsStr::from_bytes(text.to_bytes()).as_ref()
}

/// Gives the whole pages in a range of addresses back to the system.
///
/// # Safety
/// The range is private memory whose contents no one needs.
pub(crate) unsafe fn discard_pages(range: std::ops::Range<usize>) {
    // SAFETY: any name may be asked for.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let (start, end) = (range.start.next_multiple_of(page), range.end / page * page);
    if start < end {
        // SAFETY: the caller's promise. A failure, as for locked pages, leaves them as they are.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_DONTNEED) };
    }
}
