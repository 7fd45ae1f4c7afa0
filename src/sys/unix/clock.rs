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
    #[cfg(target_os = "freebsd")]
    return read(libc::CLOCK_MONOTONIC_FAST);
    #[cfg(target_os = "macos")]
    monotonic()
}

#[inline(always)]
#[allow(clippy::useless_conversion, reason = "the fields may have 32 bits")]
fn read(clock: libc::clockid_t) -> i64 {
    // SAFETY: a zeroed time is valid, and these clocks always exist.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    i64::from(time.tv_sec) * 1_000_000_000 + i64::from(time.tv_nsec)
}
