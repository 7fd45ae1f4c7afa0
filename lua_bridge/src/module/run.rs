//! `cw.run` and `cw.simulate`: an event loop for a stand-alone script.

use crate::call::{Job, with_descriptor_count};
use crate::frame::{Frame, Function};
use crate::state::{Anchor, Error, Result, native_stack};
use crate::sys;
use std::ffi::{c_int, c_void};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("run", |frame| run(frame, 1, None)),
    Function::new("simulate", simulate),
];

struct Main {
    job: Option<Job>,
    outcome: Option<Result<Vec<Anchor>>>,
}

unsafe extern "C" fn start(main: *mut c_void) -> c_int {
    // SAFETY: `run` lends it until the loop ends.
    let main = unsafe { &mut *main.cast::<Main>() };
    // Background tasks still run after this one, and could reach results left on its thread.
    main.outcome = main
        .job
        .take()
        .map(|job| native_stack::run(move || job.anchor_results(job.run()?))?);
    0
}

fn simulate(frame: &Frame) -> Result<c_int> {
    let mut simulation = sys::cw_simulation {
        size: size_of::<sys::cw_simulation>(),
        seed: 0,
        patience: 0,
    };
    if !frame.starts_with_options() {
        return run(frame, 1, Some(&simulation));
    }
    frame.options(1, &["patience", "seed"])?;
    let patience = |frame: &Frame, index| match frame.duration(index)? {
        ..0 => Err(frame.bad_argument(index, "the patience is negative")),
        patience => Ok(patience),
    };
    simulation.patience = frame.field(1, "patience", patience)?.unwrap_or(0);
    let seed = frame.field(1, "seed", |frame, seed| frame.integer(seed, 0..=1 << 53))?;
    simulation.seed = seed.unwrap_or(0) as u64;
    run(frame, 2, Some(&simulation))
}

/// Runs the function at `first`.
fn run(frame: &Frame, first: c_int, simulation: Option<&sys::cw_simulation>) -> Result<c_int> {
    frame.callable(first)?;
    frame.refuse_in_finalizer()?;
    if sys::task_id() != 0 {
        return Err(frame.misuse("already inside a task; call the function, or use cw.group"));
    }
    let mut main = Main {
        job: Some(Job::of_arguments(frame, first)?),
        outcome: None,
    };
    // A loop needs descriptors of its own. Without them, it starts nothing.
    let status = with_descriptor_count(frame, 0, || {
        // SAFETY: `main` outlives the loop.
        let status = unsafe {
            match simulation {
                Some(simulation) => {
                    sys::cw_simulate(Some(start), (&raw mut main).cast(), simulation)
                }
                None => sys::cw_run(Some(start), (&raw mut main).cast()),
            }
        };
        if main.job.is_some() {
            frame.check(status)
        } else {
            Ok(status)
        }
    })
    .map_err(|error| frame.raise_failure(error))?;
    match main.outcome {
        Some(Ok(results)) if status == 0 => frame.push_results(&results[..]),
        Some(Err(error)) if error.is_failure() => Err(error),
        _ => frame.check_or_raise(status).and(Err(Error::Cancelled)),
    }
}
