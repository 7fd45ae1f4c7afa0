//! The settings of a simulation, and running one.

use crate::{Failure, Result, clock};
use std::time::Duration;

/// Runs a loop on a virtual clock, which starts at zero and jumps to the next deadline whenever no
/// task is ready.
///
/// ```
/// use std::time::Duration;
///
/// let hour = Duration::from_secs(3600);
/// let woken_at = coweave::Simulation::new().seed(7).run(|| {
///     coweave::sleep(hour)?;
///     Ok(coweave::now())
/// });
/// assert_eq!(woken_at, Ok(hour));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Simulation {
    pub(in crate::runtime) seed: u64,
    pub(in crate::runtime) patience: i64,
}

impl Simulation {
    /// Virtual time, with tasks in their usual order.
    pub fn new() -> Simulation {
        Simulation::default()
    }

    /// Shuffles the ready tasks, in the same way whenever the seed is the same. They then need not
    /// start in order, and may sit out another's [`pause`](crate::pause). Zero shuffles nothing.
    pub fn seed(self, seed: u64) -> Simulation {
        Simulation { seed, ..self }
    }

    /// How much real time a descriptor or another thread gets to wake a task before the clock
    /// jumps. It is none by default, and is never more than the jump.
    pub fn patience(self, patience: Duration) -> Simulation {
        Simulation {
            patience: clock::nanoseconds(patience),
            ..self
        }
    }

    /// Like [`run`](crate::run), on the virtual clock.
    pub fn run<T>(self, main: impl FnOnce() -> Result<T>) -> Result<T> {
        super::task::run_on(Some(self), main)
    }

    /// Like [`try_run`](crate::try_run), on the virtual clock.
    pub fn try_run<T, E: Failure<K>, K>(self, main: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        super::task::run_on(Some(self), main)
    }
}
