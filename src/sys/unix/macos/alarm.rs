//! A descriptor that becomes readable at a given time.

use super::queue;
use crate::Result;
use crate::sys::handle::RawSource;
use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};

pub(crate) struct Alarm(OwnedFd);

impl Alarm {
    pub(crate) fn new() -> Result<Alarm> {
        queue::new().map(Alarm)
    }

    pub(crate) fn source(&self) -> RawSource {
        self.0.as_raw_fd().into()
    }

    /// Replaces any earlier setting with `deadline`, on the monotonic clock.
    pub(crate) fn set(&self, deadline: i64) -> Result<()> {
        // The kernel refuses a time that overflows its own units. Firing early is harmless.
        const DAY: i64 = 86_400_000_000_000;
        let mut timer = queue::event(libc::EVFILT_TIMER, 0);
        // This also clears a timer that has fired, so that the next is a new edge. The first time, it fails.
        timer.flags = libc::EV_DELETE;
        let _ = queue::change(&self.0, timer);

        // SAFETY: a zeroed time is valid, and this clock always exists.
        let now = unsafe {
            let mut now = mem::zeroed::<libc::timespec>();
            libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now);
            now.tv_sec * 1_000_000_000 + now.tv_nsec
        };
        timer.flags = libc::EV_ADD | libc::EV_ONESHOT;
        // Like that clock, the timer goes on counting while the machine sleeps.
        timer.fflags = libc::NOTE_NSECONDS | libc::NOTE_CRITICAL | libc::NOTE_MACH_CONTINUOUS_TIME;
        timer.data = deadline.saturating_sub(now).clamp(1, DAY) as isize;
        queue::change(&self.0, timer)
    }
}
