//! `cw_signals`.

use super::{Handle, boundary, create, handle, put, range, release};
use crate::Signals;
use crate::owner::Owner;
use crate::reactor::READ;
use crate::signal::RawSignals;
use std::ffi::c_int;

/// Signals that are caught, for tasks to wait for.
pub struct cw_signals;

impl Handle for cw_signals {
    type Object = RawSignals;

    fn owner(set: &RawSignals) -> Owner {
        set.endpoint.owner
    }
}

/// Starts catching the `count` signals in `numbers`, whichever thread they are delivered to. It needs
/// no task, and changes no signal mask. Several handles may hold the same signal, and each sees every
/// arrival.
///
/// Returns `CW_EINVAL` for an empty list, a signal that cannot be caught, and a fault (`SIGSEGV`,
/// `SIGBUS`, `SIGFPE`, `SIGILL`).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_signals_open(
    set: *mut *mut cw_signals,
    numbers: *const c_int,
    count: usize,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let numbers = &*range(numbers.cast_mut(), count)?;
        create(set, || Ok(Signals::open(numbers)?.0))
    })
}

/// Waits for one of the signals, and stores its number. One that arrives while no task waits is kept
/// for the next wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_signals_wait(set: *mut cw_signals, number: *mut c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(set)?.wait().map(|caught| put(number, caught)) })
}

/// Makes present and future waits return `CW_ECLOSED`, and frees nothing. The signals stay caught.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_signals_shutdown(set: *mut cw_signals) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(set) }.map(|set| set.endpoint.shut(READ)))
}

/// Frees the handle. Tasks that wait on it get `CW_ECLOSED`. A signal that no other handle holds gets
/// its old action back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_signals_close(set: *mut cw_signals) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(set) }.map(|set| set.close()))
}
