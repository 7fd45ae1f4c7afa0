//! `poll`, `select` and `epoll_wait`, and their variants. Each try is the call itself with a timeout of
//! zero, so the results are the kernel's own. A variant's signal mask holds only during a try.

use crate::abi::{CW_FOREVER, CW_READ, CW_WRITE};
use crate::call::{Call, Result, Retry, Stop, WOULD_BLOCK, check};
use crate::wait::{self, Deadline, Waiter};
use libc::{POLLIN, POLLOUT, POLLRDNORM, POLLWRNORM};
use libc::{c_int, c_ulong, epoll_event, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval};
use std::slice;

const ZERO: timespec = timespec {
    tv_sec: 0,
    tv_nsec: 0,
};

replace! {
    fn poll(entries: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int =
        |call| poll_for(call, entries, count, timeout);
    fn ppoll(entries: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t) -> c_int =
        |call| ppoll_for(call, entries, count, timeout, mask);

    fn select(
        limit: c_int, read: *mut fd_set, write: *mut fd_set, except: *mut fd_set, timeout: *mut timeval,
    ) -> c_int = |call| {
        let duration = timeout.as_ref().map_or(Ok(CW_FOREVER), from_timeval)?;
        let deadline = Deadline::after(duration);
        let result = select_with(call, limit, [read, write, except], duration, |limit| {
            next::select(limit, read, write, except, &mut timeval { tv_sec: 0, tv_usec: 0 })
        });
        if let Some(timeout) = timeout.as_mut().filter(|_| result != Err(Stop::Pass)) {
            let left = wait::to_timespec(deadline.time_left());
            (timeout.tv_sec, timeout.tv_usec) = (left.tv_sec, left.tv_nsec / 1000);
        }
        result
    };
    fn pselect(
        limit: c_int, read: *mut fd_set, write: *mut fd_set, except: *mut fd_set,
        timeout: *const timespec, mask: *const sigset_t,
    ) -> c_int = |call| select_with(call, limit, [read, write, except], from_timespec(timeout)?, |limit| {
        next::pselect(limit, read, write, except, &ZERO, mask)
    });

    fn epoll_wait(fd: c_int, events: *mut epoll_event, capacity: c_int, timeout: c_int) -> c_int =
        |call| epoll_with(call, fd, from_milliseconds(timeout), || next::epoll_wait(fd, events, capacity, 0));
    fn epoll_pwait(
        fd: c_int, events: *mut epoll_event, capacity: c_int, timeout: c_int, mask: *const sigset_t,
    ) -> c_int = |call| epoll_with(call, fd, from_milliseconds(timeout), || {
        next::epoll_pwait(fd, events, capacity, 0, mask)
    });
    fn epoll_pwait2(
        fd: c_int, events: *mut epoll_event, capacity: c_int, timeout: *const timespec, mask: *const sigset_t,
    ) -> c_int = |call| epoll_with(call, fd, from_timespec(timeout)?, || {
        next::epoll_pwait(fd, events, capacity, 0, mask)
    });
}

fn from_milliseconds(timeout: c_int) -> i64 {
    match timeout {
        ..0 => CW_FOREVER,
        _ => i64::from(timeout) * 1_000_000,
    }
}

/// Passes a time that the call would refuse.
///
/// # Safety
/// The pointer is null or valid.
unsafe fn from_timespec(timeout: *const timespec) -> Result<i64> {
    // SAFETY: by the contract.
    unsafe { timeout.as_ref() }.map_or(Ok(CW_FOREVER), |time| {
        wait::nanoseconds(time.tv_sec, time.tv_nsec).ok_or(Stop::Pass)
    })
}

/// `select` accepts more than a second's worth of microseconds.
fn from_timeval(time: &timeval) -> Result<i64> {
    let seconds = wait::nanoseconds(time.tv_sec, 0).filter(|_| time.tv_usec >= 0);
    Ok(seconds
        .ok_or(Stop::Pass)?
        .saturating_add(time.tv_usec.saturating_mul(1000)))
}

/// Tries until something is ready or `duration` has passed.
fn until_ready(
    call: &Call,
    duration: i64,
    register: impl FnMut(&mut Waiter),
    mut try_once: impl FnMut() -> c_int,
) -> Result<c_int> {
    if duration == 0 {
        call.may_be_retried(Retry::OnZero);
        return Err(Stop::Pass);
    }
    let deadline = Deadline::after(duration);
    call.admit(|| true)?;
    let mut attempt = || loop {
        match check(try_once()) {
            Err(Stop::Error(libc::EINTR)) => {}
            Ok(0) => return Err(WOULD_BLOCK),
            done => return done,
        }
    };
    match attempt().or_else(|stop| match stop {
        WOULD_BLOCK => call.wait(deadline, register, attempt),
        _ => Err(stop),
    }) {
        Err(WOULD_BLOCK) => Ok(0),
        done => done,
    }
}

/// # Safety
/// As for `poll`.
pub(super) unsafe fn poll_for(
    call: &Call,
    entries: *mut pollfd,
    count: nfds_t,
    timeout: c_int,
) -> Result<c_int> {
    // SAFETY: by the contract.
    unsafe {
        let register = |waiter: &mut Waiter| watch_entries(waiter, entries, count);
        until_ready(call, from_milliseconds(timeout), register, || {
            next::poll(entries, count, 0)
        })
    }
}

/// # Safety
/// As for `ppoll`.
pub(super) unsafe fn ppoll_for(
    call: &Call,
    entries: *mut pollfd,
    count: nfds_t,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> Result<c_int> {
    // SAFETY: by the contract.
    unsafe {
        let register = |waiter: &mut Waiter| watch_entries(waiter, entries, count);
        until_ready(call, from_timespec(timeout)?, register, || {
            next::ppoll(entries, count, &ZERO, mask)
        })
    }
}

/// # Safety
/// There are `count` entries.
unsafe fn watch_entries(waiter: &mut Waiter, entries: *const pollfd, count: nfds_t) {
    for index in 0..count as usize {
        // SAFETY: by the contract.
        let (fd, events) = unsafe { ((*entries.add(index)).fd, (*entries.add(index)).events) };
        let wants = |wanted| events & wanted != 0;
        if fd >= 0 {
            let is_special = wants(libc::POLLPRI | libc::POLLRDHUP);
            watch(
                waiter,
                fd,
                [
                    wants(POLLIN | POLLRDNORM),
                    wants(POLLOUT | POLLWRNORM),
                    is_special,
                ],
            );
        }
    }
}

fn watch(waiter: &mut Waiter, fd: c_int, [reading, writing, special]: [bool; 3]) {
    let events = (u32::from(reading) * CW_READ) | (u32::from(writing) * CW_WRITE);
    if events != 0 {
        waiter.watch(fd, events);
    }
    // Errors and hang-ups are reported even if nothing is asked for.
    if special || events == 0 {
        waiter.watch_changes(fd);
    }
}

fn epoll_with(
    call: &Call,
    fd: c_int,
    duration: i64,
    try_once: impl FnMut() -> c_int,
) -> Result<c_int> {
    until_ready(call, duration, |waiter| waiter.watch(fd, CW_READ), try_once)
}

/// How many descriptors of a set the kernel looks at. Old programs pass the process's limit with sets of
/// the ordinary size, and get away with it because the kernel stops at the size of its own table.
/// Without `/proc`, the size of the sets is unknown, and the call is passed.
fn descriptors_examined(limit: usize) -> Result<usize> {
    if limit <= libc::FD_SETSIZE {
        return Ok(limit);
    }
    let table_size = std::fs::read_to_string("/proc/thread-self/status")
        .ok()
        .and_then(|status| {
            let size = status
                .lines()
                .find_map(|line| line.strip_prefix("FDSize:"))?;
            size.trim().parse().ok()
        });
    Ok(limit.min(table_size.ok_or(Stop::Pass)?))
}

/// `try_once` is given the limit to use, since other tasks may make the kernel's table grow meanwhile.
///
/// # Safety
/// As for `select`, with the sets for reading, writing and exceptions.
unsafe fn select_with(
    call: &Call,
    limit: c_int,
    sets: [*mut fd_set; 3],
    duration: i64,
    mut try_once: impl FnMut(c_int) -> c_int,
) -> Result<c_int> {
    const BITS: usize = c_ulong::BITS as usize;
    let limit = descriptors_examined(usize::try_from(limit).map_err(|_| Stop::Pass)?)?;
    // SAFETY: by the contract a set has that many words. No slice is kept while the kernel writes to it.
    let words = |set: *mut fd_set| unsafe {
        match set.is_null() {
            true => &mut [],
            false => slice::from_raw_parts_mut(set.cast::<c_ulong>(), limit.div_ceil(BITS)),
        }
    };
    // A try that finds nothing clears the sets.
    let wanted = sets.map(|set| words(set).to_vec());
    let restore = || (0..3).for_each(|index| words(sets[index]).copy_from_slice(&wanted[index]));
    let register = |waiter: &mut Waiter| {
        for fd in 0..limit {
            let has = |set: &Vec<c_ulong>| {
                set.get(fd / BITS)
                    .is_some_and(|word| word >> (fd % BITS) & 1 != 0)
            };
            let sides = wanted.each_ref().map(has);
            if sides.contains(&true) {
                watch(waiter, fd as c_int, sides);
            }
        }
    };
    until_ready(call, duration, register, || {
        restore();
        try_once(limit as c_int)
    })
    .inspect_err(|_| restore())
}
