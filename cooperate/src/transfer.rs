//! What all reads and writes share: going on until the call is whole, timeouts, and partial counts.

use crate::abi::{CW_FOREVER, CW_READ, CW_WRITE};
use crate::call::{Call, Result, Retry, Stop, WOULD_BLOCK};
use crate::descriptor::{self, Kind};
use crate::wait::{Deadline, Waiter};
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    Out,
}

impl Direction {
    pub(crate) fn event(self) -> u32 {
        match self {
            Direction::In => CW_READ,
            Direction::Out => CW_WRITE,
        }
    }

    /// When a socket's blocking call would give up, if it began now.
    pub(crate) fn deadline(self, fd: c_int) -> Deadline {
        let option = match self {
            Direction::In => libc::SO_RCVTIMEO,
            Direction::Out => libc::SO_SNDTIMEO,
        };
        Deadline::after(descriptor::timeout_option(fd, option).unwrap_or(CW_FOREVER))
    }
}

/// What one system call has moved.
pub(crate) enum Moved {
    /// The blocking call would return now.
    Last(usize),
    /// The blocking call would go on.
    Part(usize),
}

/// What shows that another try is worth making.
#[derive(Clone, Copy)]
pub(crate) enum Trigger {
    Readiness,
    AnyChange,
    /// Readiness, unless it is a Unix socket, which hears nothing of the queue at that address.
    ReadinessForAddress,
}

pub(crate) struct Transfer<'a> {
    pub(crate) call: &'a Call,
    pub(crate) fd: c_int,
    pub(crate) direction: Direction,
    pub(crate) trigger: Trigger,
}

impl<'a> Transfer<'a> {
    /// Fails if the call is cancelled, and passes if it is none of this library's business.
    pub(crate) fn begin(call: &'a Call, fd: c_int, direction: Direction) -> Result<Self> {
        call.may_be_retried(Retry::OnError);
        // This comes first, since the core's own calls must be passed untouched.
        if descriptor::is_blocking(fd) == Ok(false) {
            return Err(Stop::Pass);
        }
        call.admit(|| descriptor::kind(fd) != Ok(Kind::Other))?;
        Ok(Transfer {
            call,
            fd,
            direction,
            trigger: Trigger::Readiness,
        })
    }

    /// Does what the blocking call would, by calls of `step`, which never blocks and is told how much has
    /// been moved so far. Once anything has, the count is the result, whatever stops the rest.
    pub(crate) fn run(&self, mut step: impl FnMut(usize) -> Result<Moved>) -> Result<usize> {
        // On a busy loop the peer has often acted by the time that the other tasks have run, and a try
        // is cheaper than a wait. So the task gives way once before it waits, and straight after a
        // request, when there can hardly be a reply yet, before it even tries.
        let expects_reply = self.direction == Direction::In && self.call.take_request(self.fd);
        if expects_reply {
            self.call.give_way()?;
        }
        let mut total = match step(0) {
            Ok(Moved::Last(count)) => return Ok(count),
            Ok(Moved::Part(count)) => count,
            Err(WOULD_BLOCK) => 0,
            Err(stop) => return Err(stop),
        };
        let is_under_way = total > 0;
        let mut attempt = || loop {
            if total > 0 && self.has_error_to_report() {
                return Ok(());
            }
            match step(total)? {
                Moved::Part(count) => total += count,
                Moved::Last(count) => {
                    total += count;
                    return Ok(());
                }
            }
        };
        let mut outcome = if is_under_way {
            attempt()
        } else {
            Err(WOULD_BLOCK)
        };
        if outcome == Err(WOULD_BLOCK) && !expects_reply {
            outcome = self.call.give_way().and_then(|()| attempt());
        }
        if outcome == Err(WOULD_BLOCK) {
            outcome = self.wait(attempt);
        }
        match outcome {
            Err(stop) if total == 0 => Err(stop),
            _ => Ok(total),
        }
    }

    fn wait(&self, attempt: impl FnMut() -> Result<()>) -> Result<()> {
        let register = |waiter: &mut Waiter| match self.trigger {
            Trigger::AnyChange => waiter.watch_changes(self.fd),
            Trigger::ReadinessForAddress if descriptor::is_unix(self.fd) => waiter.retry_soon(),
            _ => waiter.watch(self.fd, self.direction.event()),
        };
        self.call
            .wait(self.direction.deadline(self.fd), register, attempt)
    }

    /// Whether the next step would take a socket's error, which it reports only once. A call that has
    /// moved something returns its count, and so must leave the error for the next call.
    fn has_error_to_report(&self) -> bool {
        let is_datagram =
            || descriptor::integer_option(self.fd, libc::SO_TYPE) == Some(libc::SOCK_DGRAM);
        // Alone, `POLLERR` on a stream may stand for a notice in its error queue.
        descriptor::reports(self.fd, libc::POLLERR)
            && (is_datagram()
                || descriptor::reports(self.fd, libc::POLLHUP)
                    && !(self.direction == Direction::In && descriptor::has_unread_bytes(self.fd)))
    }
}

/// The buffers of one call.
#[derive(Clone, Copy)]
pub(crate) struct Buffers<'a>(&'a [libc::iovec]);

impl<'a> Buffers<'a> {
    /// Passes what the kernel would refuse.
    ///
    /// # Safety
    /// `first` is null, or points to `count` entries that last for `'a`.
    pub(crate) unsafe fn new(first: *const libc::iovec, count: usize) -> Result<Self> {
        match count {
            0 => Ok(Buffers(&[])),
            _ if first.is_null() || count > libc::UIO_MAXIOV as usize => Err(Stop::Pass),
            // SAFETY: by the contract.
            _ => Ok(Buffers(unsafe { std::slice::from_raw_parts(first, count) })),
        }
    }

    pub(crate) fn one(buffer: &'a libc::iovec) -> Self {
        Buffers(std::slice::from_ref(buffer))
    }

    pub(crate) fn length(self) -> usize {
        let lengths = self.0.iter().map(|buffer| buffer.iov_len);
        lengths.fold(0, usize::saturating_add)
    }

    /// Gives `call` what comes after the first `skipped` bytes, or a first part of that.
    pub(crate) fn after<T>(self, mut skipped: usize, call: impl FnOnce(&[libc::iovec]) -> T) -> T {
        let mut rest = self.0;
        while let [first, others @ ..] = rest
            && skipped > 0
        {
            if skipped < first.iov_len {
                return call(&[libc::iovec {
                    iov_base: first.iov_base.wrapping_byte_add(skipped),
                    iov_len: first.iov_len - skipped,
                }]);
            }
            (skipped, rest) = (skipped - first.iov_len, others);
        }
        call(rest)
    }

    /// For a call that goes on until all has been moved, and whose step moved `count` after `before`.
    pub(crate) fn progress(self, before: usize, count: usize) -> Moved {
        if count == 0 || before + count >= self.length() {
            Moved::Last(count)
        } else {
            Moved::Part(count)
        }
    }
}
