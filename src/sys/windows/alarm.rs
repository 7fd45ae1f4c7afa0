//! A timer that is signalled at a given time. The poller's own timeout would count ticks of 15.6 ms.
//! This counts half-milliseconds, or ticks before Windows 10's version 1803.

use super::handle::{BorrowedSource, OwnedHandle, RawSource};
use super::{check, clock};
use crate::Result;
use std::ptr::null;
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateWaitableTimerExW, SetWaitableTimer,
    TIMER_ALL_ACCESS,
};

pub(crate) struct Alarm(OwnedHandle);

impl Alarm {
    pub(crate) fn new() -> Result<Alarm> {
        // SAFETY: both pointers may be null, and the new handle is ours alone.
        let create = |flags| unsafe {
            OwnedHandle::from_call(CreateWaitableTimerExW(
                null(),
                null(),
                flags,
                TIMER_ALL_ACCESS,
            ))
        };
        let timer = create(CREATE_WAITABLE_TIMER_HIGH_RESOLUTION).or_else(|_| create(0));
        timer.map(Alarm)
    }

    pub(crate) fn source(&self) -> RawSource {
        BorrowedSource::from(self.0.borrowed()).raw()
    }

    /// Replaces any earlier setting with `deadline`, on the monotonic clock.
    pub(crate) fn set(&self, deadline: i64) -> Result<()> {
        // A negative time counts from now, in units of 100 ns. Zero is a date that is long past.
        let wait = deadline.saturating_sub(clock::monotonic()).max(0) as u64;
        let due = -(wait.div_ceil(100) as i64);
        // SAFETY: the call only reads `due`, and is given no routine to run.
        check(unsafe { SetWaitableTimer(self.0.borrowed().raw(), &due, 0, None, null(), 0) })
    }
}
