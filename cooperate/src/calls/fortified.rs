//! What `_FORTIFY_SOURCE` calls in place of the plain functions. A call that would overflow its buffer
//! is passed to the C library, which reports that and aborts.

use super::{messages, polling, read_write};
use crate::call::{Result, Stop};
use crate::transfer::Direction;
use libc::{c_int, c_void, nfds_t, pollfd, sigset_t, sockaddr, socklen_t, timespec};
use std::ptr;

fn fits(count: usize, room: usize) -> Result<()> {
    if count <= room {
        Ok(())
    } else {
        Err(Stop::Pass)
    }
}

replace! {
    fn __read_chk(fd: c_int, buffer: *mut c_void, length: usize, size: usize) -> isize = |call| {
        fits(length, size)?;
        read_write::single(call, fd, Direction::In, buffer, length)
    };
    fn __recv_chk(fd: c_int, buffer: *mut c_void, length: usize, size: usize, flags: c_int) -> isize = |call| {
        fits(length, size)?;
        messages::receive_from(call, fd, buffer, length, flags, ptr::null_mut(), ptr::null_mut())
    };
    fn __recvfrom_chk(
        fd: c_int, buffer: *mut c_void, length: usize, size: usize, flags: c_int,
        address: *mut sockaddr, address_length: *mut socklen_t,
    ) -> isize = |call| {
        fits(length, size)?;
        messages::receive_from(call, fd, buffer, length, flags, address, address_length)
    };
    fn __poll_chk(entries: *mut pollfd, count: nfds_t, timeout: c_int, size: usize) -> c_int = |call| {
        fits(count as usize, size / size_of::<pollfd>())?;
        polling::poll_for(call, entries, count, timeout)
    };
    fn __ppoll_chk(
        entries: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t, size: usize,
    ) -> c_int = |call| {
        fits(count as usize, size / size_of::<pollfd>())?;
        polling::ppoll_for(call, entries, count, timeout, mask)
    };
}
