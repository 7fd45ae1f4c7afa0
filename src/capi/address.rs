//! `cw_address`, and resolving names.

use super::{boundary, put, range, required, text};
use crate::net::address;
use crate::{Error, Result};
use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::mem::MaybeUninit;
use std::net::SocketAddr;

/// An IPv4 or IPv6 address and a port, in the form that is printed and that `cw_tcp_connect` takes.
#[repr(C)]
pub struct cw_address {
    /// Such as "127.0.0.1", "::1" or "fe80::1%2", with a NUL. Never a name.
    pub host: [c_char; 64],
    /// In the machine's byte order.
    pub port: u16,
}

impl From<SocketAddr> for cw_address {
    fn from(address: SocketAddr) -> cw_address {
        let mut host = [0; 64];
        // The longest has 50 bytes, so it fits with its NUL.
        let _ = match address {
            SocketAddr::V6(v6) if v6.scope_id() != 0 => {
                write!(&mut host[..], "{}%{}", v6.ip(), v6.scope_id())
            }
            _ => write!(&mut host[..], "{}", address.ip()),
        };
        cw_address {
            host: host.map(|byte| byte as c_char),
            port: address.port(),
        }
    }
}

impl cw_address {
    pub(super) fn parse(&self) -> Result<SocketAddr> {
        let bytes = self.host.map(|byte| byte.to_ne_bytes()[0]);
        let host = CStr::from_bytes_until_nul(&bytes).ok();
        host.and_then(|host| address::parse(host.to_str().ok()?, self.port))
            .ok_or(Error::INVAL)
    }
}

pub(super) unsafe fn put_address(out: *mut cw_address, address: Result<SocketAddr>) -> Result<()> {
    // SAFETY: the module's contract.
    unsafe { required(out)?.write(address?.into()) };
    Ok(())
}

/// The host to bind to. With none, the socket is out of other machines' reach.
pub(super) unsafe fn local_host<'a>(host: *const c_char) -> Result<&'a str> {
    if host.is_null() {
        return Ok("127.0.0.1");
    }
    // SAFETY: the module's contract.
    unsafe { text(host) }
}

/// Waits for the addresses of `host`. It stores the first `capacity` of them, in the system's order of
/// preference and each with `port`, and how many that is in `count`. There is at least one, or the
/// result is `CW_ERESOLVE`.
///
/// A failure that may pass is not `CW_ERESOLVE`: it is `-EAGAIN` when no name server answers, `-ENOMEM`
/// or `-EMFILE`. The lookup runs on a thread that is kept for lookups. Cancellation ends the wait at
/// once, and leaves the lookup to finish alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_host_resolve(
    host: *const c_char,
    port: u16,
    addresses: *mut cw_address,
    capacity: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(count, 0);
        let space = range(addresses.cast::<MaybeUninit<cw_address>>(), capacity)?;
        if capacity == 0 {
            return Err(Error::INVAL);
        }
        let found = crate::resolve(text(host)?, port)?;
        put(count, found.len().min(capacity));
        for (slot, address) in (*space).iter_mut().zip(found) {
            slot.write(address.into());
        }
        Ok(())
    })
}
