//! `read`, `write` and their vector forms, and `sendfile`.

use super::messages;
use crate::call::{Call, Result, Stop, WOULD_BLOCK, check};
use crate::descriptor::{self, Kind};
use crate::transfer::{Buffers, Direction, Moved, Transfer};
use crate::wait::{Deadline, Waiter};
use libc::{c_int, c_void, iovec, off_t};
use std::ptr;

replace! {
    fn read(fd: c_int, buffer: *mut c_void, length: usize) -> isize =
        |call| single(call, fd, Direction::In, buffer, length);
    fn write(fd: c_int, data: *const c_void, length: usize) -> isize =
        |call| single(call, fd, Direction::Out, data.cast_mut(), length);
    fn readv(fd: c_int, buffers: *const iovec, count: c_int) -> isize =
        |call| vectored(call, fd, Direction::In, Buffers::new(buffers, count as usize)?);
    fn writev(fd: c_int, buffers: *const iovec, count: c_int) -> isize =
        |call| vectored(call, fd, Direction::Out, Buffers::new(buffers, count as usize)?);
    fn sendfile(to: c_int, from: c_int, offset: *mut off_t, count: usize) -> isize =
        |call| send_file(call, to, from, offset, count);
    fn sendfile64(to: c_int, from: c_int, offset: *mut off_t, count: usize) -> isize =
        |call| send_file(call, to, from, offset, count);
}

/// # Safety
/// As for `read` or `write`.
pub(super) unsafe fn single(
    call: &Call,
    fd: c_int,
    direction: Direction,
    iov_base: *mut c_void,
    iov_len: usize,
) -> Result<isize> {
    // SAFETY: by the contract.
    unsafe {
        vectored(
            call,
            fd,
            direction,
            Buffers::one(&iovec { iov_base, iov_len }),
        )
    }
}

/// # Safety
/// As for `readv` or `writev`.
unsafe fn vectored(
    call: &Call,
    fd: c_int,
    direction: Direction,
    buffers: Buffers,
) -> Result<isize> {
    // An empty read never blocks, and unlike an empty `recv` it leaves a datagram where it is.
    if buffers.length() == 0 {
        return Err(Stop::Pass);
    }
    let mut transfer = Transfer::begin(call, fd, direction)?;
    // SAFETY: by the contract. Most are sockets, so trying is the cheapest way to find out.
    let count = unsafe {
        let as_socket = match direction {
            Direction::In => messages::receive(&mut transfer, buffers, 0, None),
            Direction::Out => messages::transmit(&mut transfer, buffers, 0, None),
        };
        match as_socket {
            Err(Stop::Error(libc::ENOTSOCK)) => not_a_socket(transfer, buffers),
            done => done,
        }
    };
    count.map(|count| count as isize)
}

/// # Safety
/// As for `readv` or `writev`.
unsafe fn not_a_socket(transfer: Transfer, buffers: Buffers) -> Result<usize> {
    let Transfer { fd, direction, .. } = transfer;
    let kind = descriptor::kind(fd)?;
    if kind == Kind::Other {
        return Err(Stop::Pass);
    }
    let step = |before| {
        // SAFETY: by the contract.
        buffers.after(before, |rest| unsafe {
            try_once(fd, kind, direction, rest)
        })
    };
    if direction == Direction::Out {
        return transfer.run(|before| Ok(buffers.progress(before, step(before)?)));
    }
    match (kind == Kind::Terminal).then(|| descriptor::terminal_thresholds(fd)) {
        Some(Some((least, gap))) => read_raw(transfer, least.min(buffers.length()), gap, step),
        _ => transfer.run(|_| step(0).map(Moved::Last)),
    }
}

/// # Safety
/// As for `readv` or `writev`.
unsafe fn try_once(
    fd: c_int,
    kind: Kind,
    direction: Direction,
    buffers: &[iovec],
) -> Result<usize> {
    let (first, count) = (buffers.as_ptr(), buffers.len() as c_int);
    // SAFETY: by the contract.
    unsafe {
        // Since Linux 6.4 a pipe takes a flag for one call, which no other process can see.
        if kind == Kind::Pipe {
            match check(match direction {
                Direction::In => libc::preadv2(fd, first, count, -1, libc::RWF_NOWAIT),
                Direction::Out => libc::pwritev2(fd, first, count, -1, libc::RWF_NOWAIT),
            }) {
                Err(Stop::Error(libc::EOPNOTSUPP | libc::ENOSYS)) => {}
                done => return done.map(|count| count as usize),
            }
        }
        descriptor::without_blocking(fd, || match direction {
            Direction::In => check(next::readv(fd, first, count)),
            Direction::Out => check(next::writev(fd, first, count)),
        })
        .map(|count| count as usize)
    }
}

/// Reads a terminal that is not in line mode. The read ends when `least` bytes have come, or after a
/// silence of `gap` (0: never), which with a `least` counts only from the first byte.
fn read_raw(
    transfer: Transfer,
    least: usize,
    gap: i64,
    step: impl Fn(usize) -> Result<usize>,
) -> Result<usize> {
    let register = |waiter: &mut Waiter| {
        // With no gap, the terminal reports nothing until a whole `VMIN` is there.
        if least > 1 && gap == 0 {
            waiter.retry_soon();
        }
        waiter.watch(transfer.fd, transfer.direction.event())
    };
    let mut total = 0;
    loop {
        let deadline = match gap > 0 && (least == 0 || total > 0) {
            true => Deadline::after(gap),
            false => Deadline::NEVER,
        };
        let result = match step(total) {
            Err(WOULD_BLOCK) => transfer.call.wait(deadline, register, || step(total)),
            done => done,
        };
        match result {
            Ok(count) if count > 0 && total + count < least => total += count,
            Ok(count) => return Ok(total + count),
            Err(stop) if total == 0 && stop != WOULD_BLOCK => return Err(stop),
            Err(_) => return Ok(total),
        }
    }
}

/// # Safety
/// As for `sendfile`.
unsafe fn send_file(
    call: &Call,
    to: c_int,
    from: c_int,
    offset: *mut off_t,
    count: usize,
) -> Result<isize> {
    let transfer = Transfer::begin(call, to, Direction::Out)?;
    let kind = descriptor::kind(to)?;
    if kind == Kind::Other {
        return Err(Stop::Pass);
    }
    let whole = iovec {
        iov_base: ptr::null_mut(),
        iov_len: count,
    };
    let sent = transfer.run(|before| {
        // SAFETY: by the contract. The kernel moves the offset on.
        let send = || check(unsafe { next::sendfile(to, from, offset, count - before) });
        let sent = descriptor::without_blocking(to, send)? as usize;
        Ok(match kind {
            // The blocking call, too, stops when a pipe is full.
            Kind::Pipe => Moved::Last(sent),
            _ => Buffers::one(&whole).progress(before, sent),
        })
    });
    sent.map(|sent| sent as isize)
}
