//! What macOS and FreeBSD share: kqueue, and the sockets and processes of BSD. Each system's own folder
//! re-exports these modules. They are linked in CI, and have never been run.

#[cfg(feature = "runtime")]
pub(crate) mod alarm;
#[cfg(feature = "runtime")]
pub(crate) mod descriptor;
pub(crate) mod fault;
pub(crate) mod memory;
#[cfg(feature = "runtime")]
pub(crate) mod page_cache;
#[cfg(feature = "runtime")]
pub(crate) mod poller;
#[cfg(feature = "runtime")]
pub(crate) mod process;
#[cfg(feature = "runtime")]
pub(crate) mod queue;
#[cfg(feature = "runtime")]
pub(crate) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(crate) mod splice;

use std::ffi::{CStr, c_char, c_int};

/// The C library's description of an `errno` that it knows. FreeBSD's `strerror` would copy it to a buffer that
/// every call shares.
pub(crate) fn errno_text(errno: c_int) -> Option<&'static CStr> {
    unsafe extern "C" {
        static sys_errlist: [*const c_char; 0];
        safe static sys_nerr: c_int;
    }
    let list = (&raw const sys_errlist).cast::<*const c_char>();
    // SAFETY: the list has `sys_nerr` constant strings.
    (1..sys_nerr)
        .contains(&errno)
        .then(|| unsafe { CStr::from_ptr(*list.add(errno as usize)) })
}
