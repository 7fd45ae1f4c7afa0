//! The system's monotonic clock.

/// Nanoseconds since a fixed moment.
#[inline]
pub(crate) fn monotonic() -> i64 {
    read(libc::CLOCK_MONOTONIC)
}

/// What [`monotonic`] was at the kernel's last tick, which is quicker to read.
#[inline]
pub(crate) fn coarse() -> i64 {
    #[cfg(target_os = "linux")]
    return read(libc::CLOCK_MONOTONIC_COARSE);
    #[cfg(not(target_os = "linux"))]
    monotonic()
}

#[inline(always)]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid, and these clocks always exist.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
