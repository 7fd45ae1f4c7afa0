//! `cw_udp`.

use super::address::{cw_address, local_host, put_address};
use super::stream::offer;
use super::{Handle, boundary, create, handle, put, range, release, text};
use crate::net::{RawUdp, address};
use crate::owner::Owner;
use crate::{Sides, Udp};
use std::ffi::{c_char, c_int, c_void};

/// A UDP socket.
pub struct cw_udp;

impl Handle for cw_udp {
    type Object = RawUdp;

    fn owner(udp: &RawUdp) -> Owner {
        udp.endpoint.owner
    }
}

/// Opens a UDP socket on `host`, at `port` or with 0 at any free one. A NULL host is 127.0.0.1;
/// "0.0.0.0" and "::" are every address. It needs no task, and waits only to resolve a name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_bind(
    udp: *mut *mut cw_udp,
    host: *const c_char,
    port: u16,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(udp, || Ok(crate::udp_bind(local_host(host)?, port)?.0)) })
}

/// Opens a UDP socket that sends to `host` and `port`, and receives from there alone. It needs no task,
/// and waits only to resolve a name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_connect(
    udp: *mut *mut cw_udp,
    host: *const c_char,
    port: u16,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(udp, || Ok(crate::udp_connect(text(host)?, port)?.0)) })
}

/// Takes over a UDP socket that was opened elsewhere. On success the handle owns `fd`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_adopt(udp: *mut *mut cw_udp, fd: c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(udp, || Ok(offer(fd, Udp::adopt)?.0)) })
}

/// Sends one datagram to `to`, or with NULL to where the socket is connected. It waits while the
/// system's buffer is full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_send(
    udp: *mut cw_udp,
    data: *const c_void,
    length: usize,
    to: *const cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let to = to.as_ref().map(cw_address::parse).transpose()?;
        handle(udp)?.send(&*range(data.cast_mut().cast(), length)?, to)
    })
}

/// Waits for a datagram, and stores it, its `length` and its `sender`. It may be empty.
///
/// Returns `CW_ETOOLONG` if it has more than `capacity` bytes: that many are stored, with the sender,
/// and the rest is lost. Any datagram fits in 65,536 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_recv(
    udp: *mut cw_udp,
    buffer: *mut c_void,
    capacity: usize,
    length: *mut usize,
    sender: *mut cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        put(length, 0);
        let datagram = handle(udp)?.recv(&mut *range(buffer.cast(), capacity)?)?;
        put(length, datagram.length);
        if !sender.is_null() {
            sender.write(datagram.sender.into());
        }
        datagram.check_whole()
    })
}

/// Stores the address that it receives at.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_local_address(
    udp: *const cw_udp,
    address: *mut cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { put_address(address, address::local(&handle(udp)?.endpoint)) })
}

/// Returns the socket's descriptor, which stays the handle's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_fd(udp: *const cw_udp) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(udp) }?.endpoint.raw().map(c_int::from))
}

/// Makes present and future waits on `sides` (`CW_READ`, `CW_WRITE` or both) return `CW_ECLOSED`, and
/// frees nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_shutdown(udp: *mut cw_udp, sides: u32) -> c_int {
    boundary(|| {
        let sides = Sides::from_bits(sides)?;
        // SAFETY: the module's contract.
        unsafe { handle(udp) }.map(|udp| udp.endpoint.shut(sides.0))
    })
}

/// Closes and frees the socket. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_udp_close(udp: *mut cw_udp) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(udp) }.map(|udp| udp.endpoint.close()))
}
