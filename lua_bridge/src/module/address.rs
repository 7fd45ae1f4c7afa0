//! Socket addresses, which Lua sees as a host and a port, and `cw.resolve`.

use crate::call::{Wait, with_descriptors};
use crate::frame::{At, Frame, Function, Push};
use crate::state::Result;
use crate::sys;
use std::ffi::{CStr, c_int};
use std::net::{IpAddr, Ipv6Addr};

pub(super) const FUNCTIONS: &[Function] = &[Function::new("resolve", resolve)];

/// More than fit in a usual DNS answer.
const MAX_RESOLVED: usize = 256;

pub(super) const EMPTY: sys::cw_address = sys::cw_address {
    host: [0; 64],
    port: 0,
};

fn host(address: &sys::cw_address) -> Vec<u8> {
    address
        .host
        .iter()
        .map(|&c| c as u8)
        .take_while(|&byte| byte != 0)
        .collect()
}

impl Push for &sys::cw_address {
    fn push(self, frame: &Frame) -> Result<()> {
        (&host(self)[..], i64::from(self.port)).push(frame)
    }
}

/// Returns the address that `get` stores.
pub(super) fn push_results(
    frame: &Frame,
    get: impl FnOnce(&mut sys::cw_address) -> c_int,
) -> Result<c_int> {
    let mut address = EMPTY;
    frame.check(get(&mut address))?;
    frame.push_results(&address)
}

pub(super) fn port(frame: &Frame, index: c_int) -> Result<u16> {
    Ok(frame.integer(index, 0..=u16::MAX.into())? as u16)
}

pub(super) const NOT_NUMERIC: &str = "IP address expected; for a name, use cw.resolve";

/// `None` unless `host` is an IPv4 or IPv6 address. The latter may end in `%` and its interface's number.
pub(super) fn numeric(host: &CStr, port: u16) -> Option<sys::cw_address> {
    let text = host.to_str().ok()?;
    let is_numeric = match text.split_once('%') {
        Some((ip, scope)) => ip.parse::<Ipv6Addr>().is_ok() && scope.parse::<u32>().is_ok(),
        None => text.parse::<IpAddr>().is_ok(),
    };
    let mut address = sys::cw_address { port, ..EMPTY };
    for (slot, byte) in address.host.iter_mut().zip(text.bytes()) {
        *slot = byte as _;
    }
    (is_numeric && text.len() < address.host.len()).then_some(address)
}

/// An address as the subject of a message.
pub(super) fn label(host: Option<&CStr>, port: u16) -> String {
    match host.unwrap_or(c"localhost").to_string_lossy() {
        host if host.contains(':') => format!("[{host}]:{port}"),
        host => format!("{host}:{port}"),
    }
}

fn resolve(frame: &Frame) -> Result<c_int> {
    let name = frame.c_string(1)?;
    frame.charge(MAX_RESOLVED * size_of_val(&EMPTY))?;
    let (mut found, mut count) = (vec![EMPTY; MAX_RESOLVED], 0);
    // SAFETY: the pointers outlive the wait, and `found` has the room.
    let mut resolve = || unsafe {
        sys::cw_host_resolve(
            name.as_ptr(),
            0,
            found.as_mut_ptr(),
            found.len(),
            &mut count,
        )
    };
    with_descriptors(frame, || frame.wait(&mut resolve))
        .map_err(|error| error.about(name.to_string_lossy()))?;
    let list = frame.push_table()?;
    for (position, address) in (1i64..).zip(&found[..count]) {
        frame.set(list, position, &host(address)[..])?;
    }
    frame.push_results(At(list))
}
