//! `cw_simulation`.

use super::boundary;
use super::options::growable;
use super::task::cw_task_fn;
use crate::runtime::Scheduler;
use crate::{Error, Simulation};
use std::ffi::{c_int, c_void};
use std::time::Duration;

/// Settings for `cw_simulate`. Zero means the default, and so does a NULL pointer to the whole.
#[repr(C)]
pub struct cw_simulation {
    /// `sizeof(cw_simulation)`, which lets the struct grow.
    pub size: usize,
    /// Shuffles the ready tasks, in the same way whenever the seed is the same. They then need not
    /// start in order, and may sit out another's `cw_pause`. Zero shuffles nothing.
    pub seed: u64,
    /// How many real nanoseconds a descriptor or another thread gets to wake a task before the clock
    /// jumps. It is never given longer than the jump.
    pub patience: i64,
}

/// Like `cw_run`, for tests: `cw_now` starts at 0, and jumps to the next deadline whenever no task is
/// ready.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_simulate(
    main_task: cw_task_fn,
    arg: *mut c_void,
    simulation: *const cw_simulation,
) -> c_int {
    boundary(|| {
        let mut settings = Simulation::new();
        if !simulation.is_null() {
            // SAFETY: the module's contract, and the struct starts with its size.
            let given = unsafe { growable(simulation) }?;
            let patience = u64::try_from(given.patience).map_err(|_| Error::INVAL)?;
            settings = settings
                .seed(given.seed)
                .patience(Duration::from_nanos(patience));
        }
        // SAFETY: the caller vouches for the function and its argument.
        Ok(unsafe { Scheduler::run(Some(settings), main_task.ok_or(Error::INVAL)?, arg) })
    })
}
