//! The system's monotonic clock.

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

/// Nanoseconds since a fixed moment.
#[inline]
pub(crate) fn monotonic() -> i64 {
    const SECOND: i64 = 1_000_000_000;
    /// What nearly every machine reports. It needs no division.
    const USUAL: i64 = 10_000_000;
    let (mut ticks, mut per_second) = (0, 0);
    // SAFETY: both places are valid, and the calls cannot fail.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut per_second);
    }
    match per_second {
        USUAL => ticks * (SECOND / USUAL),
        _ => ticks / per_second * SECOND + ticks % per_second * SECOND / per_second,
    }
}

/// The system's quicker clocks start at other moments, so none can stand for [`monotonic`].
#[inline]
pub(crate) fn coarse() -> i64 {
    monotonic()
}
