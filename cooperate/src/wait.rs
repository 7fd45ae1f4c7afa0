//! Parking the task between tries of a call that does not block. It is written on `cw_wait`.

use crate::abi::{self, CW_FOREVER};
use crate::call::{Call, Result, Stop, WOULD_BLOCK};
use crate::calls::polling;
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

const SECOND: i64 = 1_000_000_000;

/// `None` unless it is a valid time. One that is too long becomes `CW_FOREVER`.
pub(crate) fn nanoseconds(seconds: i64, nanoseconds: i64) -> Option<i64> {
    (seconds >= 0 && (0..SECOND).contains(&nanoseconds))
        .then(|| seconds.saturating_mul(SECOND).saturating_add(nanoseconds))
}

pub(crate) fn to_timespec(nanoseconds: i64) -> libc::timespec {
    libc::timespec {
        tv_sec: nanoseconds / SECOND,
        tv_nsec: nanoseconds % SECOND,
    }
}

/// A time on the loop's clock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline(i64);

impl Deadline {
    pub(crate) const NEVER: Deadline = Deadline(CW_FOREVER);

    pub(crate) fn after(duration: i64) -> Deadline {
        match duration {
            CW_FOREVER => Deadline::NEVER,
            _ => Deadline(abi::cw_now().saturating_add(duration)),
        }
    }

    pub(crate) fn time_left(self) -> i64 {
        self.0.saturating_sub(abi::cw_now()).max(0)
    }

    fn has_passed(self) -> bool {
        self != Deadline::NEVER && self.time_left() == 0
    }
}

/// An edge-triggered epoll set, which is readable after anything has happened to one of its members.
struct Changes(OwnedFd);

impl Changes {
    fn new() -> Option<Changes> {
        // SAFETY: the call takes no pointer, and the new descriptor is ours alone.
        unsafe {
            let fd = libc::epoll_create1(libc::EPOLL_CLOEXEC);
            (fd >= 0).then(|| Changes(OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Returns whether no change of `fd` will be missed. What a file reports never changes.
    fn add(&self, fd: c_int) -> bool {
        let events =
            libc::EPOLLET | libc::EPOLLIN | libc::EPOLLOUT | libc::EPOLLPRI | libc::EPOLLRDHUP;
        let mut event = libc::epoll_event {
            events: events as u32,
            u64: 0,
        };
        // SAFETY: the event is valid.
        let added =
            unsafe { libc::epoll_ctl(self.0.as_raw_fd(), libc::EPOLL_CTL_ADD, fd, &mut event) };
        added == 0 || matches!(crate::thread::errno(), libc::EEXIST | libc::EPERM)
    }

    fn clear(&self) {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; 16];
        // SAFETY: there is room for that many.
        while unsafe { polling::next::epoll_wait(self.0.as_raw_fd(), events.as_mut_ptr(), 16, 0) }
            == 16
        {}
    }
}

/// Takes what should wake the task for its next try.
pub(crate) struct Waiter<'a> {
    /// Valid, since a `Waiter` exists only during the poll that was given it.
    raw: *mut abi::cw_waiter,
    /// The earliest time that has been asked for.
    wake_at: Deadline,
    tries: u32,
    changes: &'a mut Option<Changes>,
}

impl Waiter<'_> {
    /// Tries again once `fd` is ready for `CW_READ`, `CW_WRITE` or either, or has failed or hung up.
    pub(crate) fn watch(&mut self, fd: c_int, events: u32) {
        // SAFETY: the pointer is valid. A failure ends the wait by itself.
        unsafe { abi::cw_waiter_watch(self.raw, fd, events) };
    }

    /// Tries again after anything has happened to `fd`. It is for a call that readiness does not
    /// satisfy, such as one that wants urgent data, which `watch` would wake without end.
    pub(crate) fn watch_changes(&mut self, fd: c_int) {
        if self.changes.is_none() {
            *self.changes = Changes::new();
        }
        match self.changes.as_ref().filter(|changes| changes.add(fd)) {
            Some(changes) => self.watch(changes.0.as_raw_fd(), abi::CW_READ),
            None => self.retry_soon(),
        }
    }

    /// For what no descriptor reports: tries again after 1 ms, and less often up to every 16 ms.
    pub(crate) fn retry_soon(&mut self) {
        let delay = 1_000_000 << self.tries.min(4);
        self.wake_at = self.wake_at.min(Deadline::after(delay));
    }
}

impl Call {
    /// Calls `attempt` whenever the task is woken, until it gives anything but `EAGAIN`. That remains the
    /// result if `deadline` passes. `register` says what is to wake the task.
    ///
    /// The caller has just made an attempt of its own, so this begins by parking.
    pub(crate) fn wait<T>(
        &self,
        deadline: Deadline,
        mut register: impl FnMut(&mut Waiter),
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let (mut tries, mut outcome) = (0u32, Err(WOULD_BLOCK));
        let changes = &mut None::<Changes>;
        let mut poll = |raw| {
            if tries > 0 {
                changes.as_ref().inspect(|changes| changes.clear());
                outcome = attempt();
                if !matches!(outcome, Err(WOULD_BLOCK)) || deadline.has_passed() {
                    return 0;
                }
            }
            let mut waiter = Waiter {
                raw,
                wake_at: deadline,
                tries,
                changes,
            };
            tries = tries.saturating_add(1);
            register(&mut waiter);
            match waiter.wake_at {
                Deadline::NEVER => abi::CW_PENDING,
                // SAFETY: the pointer is the one that this poll was given.
                Deadline(time) => unsafe { abi::cw_waiter_wake_at(raw, time) },
            }
        };
        abi::check(self.wait_with(&mut poll)).map_err(Stop::from_code)?;
        outcome
    }

    /// The bare `cw_wait`, under the call's name.
    pub(crate) fn wait_with<F: FnMut(*mut abi::cw_waiter) -> c_int>(&self, poll: &mut F) -> c_int {
        unsafe extern "C" fn call<F: FnMut(*mut abi::cw_waiter) -> c_int>(
            poll: *mut c_void,
            waiter: *mut abi::cw_waiter,
        ) -> c_int {
            // SAFETY: it is the closure below, which outlives the wait.
            unsafe { (*poll.cast::<F>())(waiter) }
        }
        // SAFETY: the name is static, and `call` takes this argument.
        unsafe {
            abi::cw_wait(
                self.name.as_ptr(),
                call::<F>,
                std::ptr::from_mut(poll).cast(),
            )
        }
    }
}
