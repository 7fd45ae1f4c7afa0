//! `connect` and `accept`. They take no `MSG_DONTWAIT`, so each try sets `O_NONBLOCK` for a moment.

use crate::abi::CW_WRITE;
use crate::call::{Call, Result, Stop, WOULD_BLOCK, check};
use crate::descriptor;
use crate::transfer::{Direction, Moved, Transfer};
use crate::wait::Waiter;
use libc::{c_int, sockaddr, socklen_t};

replace! {
    fn connect(fd: c_int, address: *const sockaddr, length: socklen_t) -> c_int =
        |call| connect_with(call, fd, || next::connect(fd, address, length));
    fn accept(fd: c_int, address: *mut sockaddr, length: *mut socklen_t) -> c_int =
        |call| accept_with(call, fd, || next::accept(fd, address, length));
    fn accept4(fd: c_int, address: *mut sockaddr, length: *mut socklen_t, flags: c_int) -> c_int =
        |call| accept_with(call, fd, || next::accept4(fd, address, length, flags));
}

fn accept_with(call: &Call, fd: c_int, accept: impl Fn() -> c_int) -> Result<c_int> {
    let transfer = Transfer::begin(call, fd, Direction::In)?;
    let try_once = || descriptor::without_blocking(fd, || check(accept()));
    let accepted = transfer.run(|_| try_once().map(|new| Moved::Last(new as usize)));
    accepted.map(|new| new as c_int)
}

fn connect_with(call: &Call, fd: c_int, connect: impl Fn() -> c_int) -> Result<c_int> {
    if descriptor::is_blocking(fd) == Ok(false) {
        return Err(Stop::Pass);
    }
    call.admit(|| true)?;
    let try_once = || descriptor::without_blocking(fd, || check(connect()));
    let unfinished = match try_once() {
        Err(stop @ Stop::Error(libc::EINPROGRESS | libc::EALREADY)) => stop,
        // The listener's queue is full, and nothing will say when it has room.
        Err(WOULD_BLOCK) if descriptor::is_unix(fd) => WOULD_BLOCK,
        done => return done,
    };
    let register = |waiter: &mut Waiter| match unfinished {
        WOULD_BLOCK => waiter.retry_soon(),
        _ => waiter.watch(fd, CW_WRITE),
    };
    // Connecting again gives the outcome. Unlike reading `SO_ERROR`, it also leaves the socket in the
    // state that a blocking call would.
    let attempt = || match try_once() {
        Err(Stop::Error(libc::EALREADY)) => Err(WOULD_BLOCK),
        Err(Stop::Error(libc::EISCONN)) => Ok(0),
        other => other,
    };
    match call.wait(Direction::Out.deadline(fd), register, attempt) {
        Err(WOULD_BLOCK) => Err(unfinished),
        done => done,
    }
}
