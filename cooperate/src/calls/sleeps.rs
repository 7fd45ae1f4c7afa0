//! The sleeps. They go by the loop's clock, and one that is cancelled reports the time left.

use crate::call::{Call, Result, Stop, WOULD_BLOCK};
use crate::wait::{self, Deadline};
use libc::{c_int, c_uint, clockid_t, timespec};

replace! {
    fn sleep(seconds: c_uint) -> c_uint = |call| {
        let mut left = wait::to_timespec(0);
        if let Err(Stop::Error(errno)) = sleep_for(call, i64::from(seconds) * 1_000_000_000, &mut left) {
            call.errno.set(errno);
        }
        // Rounded up, since 0 would say that it slept to the end.
        Ok(left.tv_sec as c_uint + c_uint::from(left.tv_nsec > 0))
    };
    fn usleep(microseconds: c_uint) -> c_int =
        |call| sleep_for(call, i64::from(microseconds) * 1000, std::ptr::null_mut());
    fn nanosleep(duration: *const timespec, left: *mut timespec) -> c_int =
        |call| sleep_for(call, read_time(duration)?, left);
    fn thrd_sleep(duration: *const timespec, left: *mut timespec) -> c_int = |call| {
        // -1 would mean a signal, after which callers try again.
        sleep_for(call, read_time(duration)?, left).or_else(|stop| {
            call.errno.set(error_number(stop)?);
            Ok(-2)
        })
    };
    fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int =
        |call| {
            use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_TAI};
            if !matches!(clock, CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME | CLOCK_TAI) {
                return Err(Stop::Pass);
            }
            let time = read_time(time)?;
            if flags & libc::TIMER_ABSTIME == 0 {
                return sleep_for(call, time, left).or_else(error_number);
            }
            let mut now = wait::to_timespec(0);
            libc::clock_gettime(clock, &mut now);
            sleep_for(call, time - read_time(&now)?, std::ptr::null_mut()).or_else(error_number)
        };
}

/// For a function that returns its error, and leaves `errno` alone.
fn error_number(stop: Stop) -> Result<c_int> {
    match stop {
        Stop::Error(errno) => Ok(errno),
        Stop::Pass => Err(stop),
    }
}

/// Passes what the call would refuse.
///
/// # Safety
/// The pointer is null or valid.
unsafe fn read_time(time: *const timespec) -> Result<i64> {
    // SAFETY: by the contract.
    let time = unsafe { time.as_ref() }.ok_or(Stop::Pass)?;
    wait::nanoseconds(time.tv_sec, time.tv_nsec).ok_or(Stop::Pass)
}

/// # Safety
/// `left` is null, or valid for writing.
unsafe fn sleep_for(call: &Call, duration: i64, left: *mut timespec) -> Result<c_int> {
    let deadline = Deadline::after(duration);
    let outcome = match duration {
        ..=0 => call.give_way(),
        _ => call
            .admit(|| true)
            .and_then(|()| call.wait(deadline, |_| {}, || Err(WOULD_BLOCK))),
    };
    let time_left = deadline.time_left();
    match outcome {
        Ok(()) | Err(WOULD_BLOCK) => Ok(0),
        // Code that sleeps again for what is left, whatever the error, then comes to an end.
        Err(_) if duration > 0 && time_left == 0 => Ok(0),
        Err(stop) => {
            if !left.is_null() {
                // SAFETY: by the contract.
                unsafe { left.write(wait::to_timespec(time_left)) };
            }
            Err(stop)
        }
    }
}
