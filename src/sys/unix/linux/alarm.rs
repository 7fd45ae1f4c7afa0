//! A descriptor that becomes readable at a given time. The poller's own timeout counts whole
//! milliseconds; this counts nanoseconds.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::above_standard;
use crate::sys::handle::RawSource;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr;

pub(crate) struct Alarm(OwnedFd);

impl Alarm {
    pub(crate) fn new() -> Result<Alarm> {
        let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
        // SAFETY: the call takes no pointer, and the descriptor that it returns is ours alone.
        unsafe {
            let fd = check(libc::timerfd_create(libc::CLOCK_MONOTONIC, flags))?;
            above_standard(OwnedFd::from_raw_fd(fd)).map(Alarm)
        }
    }

    pub(crate) fn source(&self) -> RawSource {
        self.0.as_raw_fd().into()
    }

    /// Replaces any earlier setting with `deadline`, on the monotonic clock.
    pub(crate) fn set(&self, deadline: i64) -> Result<()> {
        const SECOND: i64 = 1_000_000_000;
        let deadline = deadline.max(1); // zero would disarm it
        let setting = libc::itimerspec {
            it_interval: libc::timespec {
                tv_sec: 0,
                tv_nsec: 0,
            },
            it_value: libc::timespec {
                tv_sec: deadline / SECOND,
                tv_nsec: deadline % SECOND,
            },
        };
        // SAFETY: `setting` is valid, and the old value may be null.
        check(unsafe {
            libc::timerfd_settime(
                self.0.as_raw_fd(),
                libc::TFD_TIMER_ABSTIME,
                &setting,
                ptr::null_mut(),
            )
        })
        .map(drop)
    }
}
