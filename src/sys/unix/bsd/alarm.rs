//! A descriptor that becomes readable at a given time.

use super::queue;
use crate::Result;
use crate::sys::clock;
use crate::sys::handle::RawSource;
use std::os::fd::{AsRawFd, OwnedFd};

/// The timer is not put off to save power. Like the monotonic clock, it counts while the machine sleeps.
#[cfg(target_os = "macos")]
const EXACT: u32 = libc::NOTE_CRITICAL | libc::NOTE_MACH_CONTINUOUS_TIME;
#[cfg(target_os = "freebsd")]
const EXACT: u32 = 0;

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
        let mut timer = queue::event(libc::EVFILT_TIMER, 0, libc::EV_DELETE);
        // This also clears a timer that has fired, so that the next is a new edge. The first time, it fails.
        let _ = queue::change(&self.0, timer);

        timer.flags = libc::EV_ADD | libc::EV_ONESHOT;
        timer.fflags = libc::NOTE_NSECONDS | EXACT;
        timer.data = deadline.saturating_sub(clock::monotonic()).clamp(1, DAY) as _;
        queue::change(&self.0, timer)
    }
}
