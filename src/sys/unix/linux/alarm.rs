//! A descriptor that becomes readable at a given time. The poller's own timeout counts whole
//! milliseconds; this counts nanoseconds.

use crate::Result;
use crate::sys::check;
use crate::sys::descriptor::above_standard;
use crate::sys::handle::RawSource;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{mem, ptr};

/// A field of a `timespec`, which has 32 or 64 bits.
fn narrow<T: TryFrom<i64> + From<i32>>(value: i64) -> T {
    T::try_from(value).unwrap_or_else(|_| T::from(i32::MAX))
}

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
        // SAFETY: zeros are a valid setting, which does not repeat.
        let mut setting = unsafe { mem::zeroed::<libc::itimerspec>() };
        // With 32 bits for the seconds, the latest is 68 years after the machine started.
        setting.it_value.tv_sec = narrow(deadline / SECOND);
        setting.it_value.tv_nsec = narrow(deadline % SECOND);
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
