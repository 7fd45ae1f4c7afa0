//! `getaddrinfo` and `getnameinfo`. The resolver's own system calls cannot be replaced, so a look-up
//! runs whole on a worker thread, with copies of its arguments: it may outlive a cancelled caller.

use crate::call::{Call, Result, Stop};
use crate::thread;
use libc::{addrinfo, c_char, c_int, sockaddr, socklen_t};
use std::ffi::{CStr, CString};
use std::{mem, ptr, slice};

replace! {
    fn getaddrinfo(
        host: *const c_char, service: *const c_char, hints: *const addrinfo, list: *mut *mut addrinfo,
    ) -> c_int = |call| find_addresses(call, host, service, hints, list).or_else(|stop| system_error(call, stop));
    fn getnameinfo(
        address: *const sockaddr, length: socklen_t, host: *mut c_char, host_size: socklen_t,
        service: *mut c_char, service_size: socklen_t, flags: c_int,
    ) -> c_int = |call| {
        find_names(call, address, length, [(host, host_size), (service, service_size)], flags)
            .or_else(|stop| system_error(call, stop))
    };
}

fn system_error(call: &Call, stop: Stop) -> Result<c_int> {
    let Stop::Error(errno) = stop else {
        return Err(stop);
    };
    call.errno.set(errno);
    Ok(libc::EAI_SYSTEM)
}

/// Carries a worker's `errno` along with the code that refers to it.
fn with_errno(code: c_int) -> Result<c_int> {
    match code {
        libc::EAI_SYSTEM => Err(Stop::Error(thread::errno())),
        _ => Ok(code),
    }
}

/// A result of `getaddrinfo`, or null.
struct List(*mut addrinfo);

// SAFETY: it is memory from `malloc`, which nothing else points to.
unsafe impl Send for List {}

impl Drop for List {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: `getaddrinfo` made it.
            unsafe { libc::freeaddrinfo(self.0) };
        }
    }
}

/// # Safety
/// As for `getaddrinfo`.
unsafe fn find_addresses(
    call: &Call,
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    list: *mut *mut addrinfo,
) -> Result<c_int> {
    // SAFETY: by the contract.
    let (hints, copies) = unsafe {
        let hints = hints
            .as_ref()
            .map(|it| [it.ai_flags, it.ai_family, it.ai_socktype, it.ai_protocol]);
        if host.is_null() || hints.is_some_and(|[flags, ..]| flags & libc::AI_NUMERICHOST != 0) {
            return Err(Stop::Pass);
        }
        let copy =
            |text: *const c_char| (!text.is_null()).then(|| CString::from(CStr::from_ptr(text)));
        (hints, [copy(host), copy(service)])
    };
    let is_address = |host: &CString| {
        host.to_str()
            .is_ok_and(|it| it.parse::<std::net::IpAddr>().is_ok())
    };
    if copies[0].as_ref().is_some_and(is_address) {
        return Err(Stop::Pass);
    }
    let (code, mut found) = call.offload(move || {
        let [host, service] = copies
            .each_ref()
            .map(|text| text.as_deref().map_or(ptr::null(), CStr::as_ptr));
        let mut found = List(ptr::null_mut());
        // SAFETY: zeros are valid hints, and each pointer is null or to a value of this closure.
        let code = unsafe {
            let hints = hints.map(|[ai_flags, ai_family, ai_socktype, ai_protocol]| addrinfo {
                ai_flags,
                ai_family,
                ai_socktype,
                ai_protocol,
                ..mem::zeroed()
            });
            next::getaddrinfo(
                host,
                service,
                hints.as_ref().map_or(ptr::null(), ptr::from_ref),
                &mut found.0,
            )
        };
        (with_errno(code), found)
    })?;
    if code == Ok(0) {
        // SAFETY: by the contract.
        unsafe { list.write(mem::take(&mut found.0)) };
    }
    code
}

/// # Safety
/// As for `getnameinfo`, with the buffers for the host and the service.
unsafe fn find_names(
    call: &Call,
    address: *const sockaddr,
    length: socklen_t,
    buffers: [(*mut c_char, socklen_t); 2],
    flags: c_int,
) -> Result<c_int> {
    let sizes = buffers.map(|(buffer, size)| {
        if buffer.is_null() {
            0
        } else {
            size.min(libc::NI_MAXHOST)
        }
    });
    let is_too_long = length as usize > size_of::<libc::sockaddr_storage>();
    if address.is_null() || is_too_long || sizes[0] == 0 || flags & libc::NI_NUMERICHOST != 0 {
        return Err(Stop::Pass);
    }
    // SAFETY: zeros are a valid address, and by the contract the caller's has `length` bytes.
    let copy = unsafe {
        let mut copy = mem::zeroed::<libc::sockaddr_storage>();
        ptr::copy_nonoverlapping(
            address.cast::<u8>(),
            (&raw mut copy).cast(),
            length as usize,
        );
        copy
    };
    let (code, names) = call.offload(move || {
        let mut names = sizes.map(|size| vec![0u8; size as usize]);
        let [host, service] = names.each_mut().map(|name| match name.len() {
            0 => ptr::null_mut(),
            _ => name.as_mut_ptr().cast(),
        });
        let address = (&raw const copy).cast();
        // SAFETY: the buffers have those sizes.
        let code =
            unsafe { next::getnameinfo(address, length, host, sizes[0], service, sizes[1], flags) };
        (with_errno(code), names)
    })?;
    for ((buffer, _), name) in buffers.into_iter().zip(&names).filter(|_| code == Ok(0)) {
        if let Ok(name) = CStr::from_bytes_until_nul(name).map(CStr::to_bytes_with_nul) {
            // SAFETY: by the contract, the caller's buffer is no smaller than the worker's.
            unsafe { slice::from_raw_parts_mut(buffer.cast(), name.len()) }.copy_from_slice(name);
        }
    }
    code
}
