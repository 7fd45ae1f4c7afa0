//! The system's resolver. The standard library's wrapper is not used, because it keeps only the text
//! of a failure, and so cannot tell "try again" from "no such name".

use crate::sys::unix::os::signal::errno_location;
use crate::{Error, Result};
use socket2::SockAddr;
use std::ffi::{CString, c_int};
use std::net::SocketAddr;
use std::{iter, mem, ptr};

/// Blocks until it has the addresses of `host`, in the system's order of preference. There is at
/// least one.
pub(crate) fn look_up(host: &str, port: u16) -> Result<Vec<SocketAddr>> {
    let host = CString::new(host).map_err(|_| Error::RESOLVE)?;
    let mut list = ptr::null_mut();
    // SAFETY: zeroed hints are valid, the name ends in a NUL, and `errno` is this thread's.
    let (code, errno) = unsafe {
        let mut hints = mem::zeroed::<libc::addrinfo>();
        hints.ai_socktype = libc::SOCK_STREAM;
        *errno_location() = 0;
        let code = libc::getaddrinfo(host.as_ptr(), ptr::null(), &hints, &mut list);
        (code, *errno_location())
    };
    if code != 0 {
        return Err(failure(code, errno));
    }
    // SAFETY: the call has succeeded, so the list is valid until it is freed, which is its last use.
    let mut addresses: Vec<_> = unsafe {
        let entries = iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref());
        let addresses = entries.filter_map(|entry| address_of(entry)).collect();
        libc::freeaddrinfo(list);
        addresses
    };
    for address in &mut addresses {
        address.set_port(port);
    }
    if addresses.is_empty() {
        return Err(Error::RESOLVE);
    }
    Ok(addresses)
}

/// # Safety
/// The entry is one that `getaddrinfo` made.
unsafe fn address_of(entry: &libc::addrinfo) -> Option<SocketAddr> {
    // SAFETY: the entry's address has `ai_addrlen` bytes, and no more are copied than there is room for.
    let copied = unsafe {
        SockAddr::try_init(|storage, length| {
            *length = entry.ai_addrlen.min(*length);
            ptr::copy_nonoverlapping(entry.ai_addr.cast::<u8>(), storage.cast(), *length as usize);
            Ok(())
        })
    };
    copied.ok()?.1.as_socket()
}

fn failure(code: c_int, errno: c_int) -> Error {
    match (code, errno) {
        (libc::EAI_MEMORY, _) => Error::NO_MEMORY,
        // glibc says "no such name" when it has no descriptor for its files, and only `errno` tells.
        (libc::EAI_SYSTEM, 1..) | (_, libc::EMFILE | libc::ENFILE | libc::ENOMEM) => {
            Error::from_errno(errno)
        }
        (libc::EAI_AGAIN, _) => Error::EAGAIN,
        _ => Error::RESOLVE,
    }
}
