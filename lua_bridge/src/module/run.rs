//! `cw.run` and `cw.simulate`: an event loop for a stand-alone script.

use crate::call::ctrl_c::Catcher;
use crate::call::{Job, with_descriptor_count};
use crate::frame::{Frame, Function};
use crate::state::{Anchor, Error, Result, State, native_stack};
use crate::sys;
use std::ffi::{c_int, c_void};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("run", |frame| {
        if frame.starts_with_options() {
            frame.options(1, &["strict"])?;
        }
        run(frame, None)
    }),
    Function::new("simulate", simulate),
];

struct Main<'a> {
    state: &'a State,
    ctrl_c: Catcher,
    job: Option<Job>,
    outcome: Option<Result<Vec<Anchor>>>,
}

unsafe extern "C" fn start(main: *mut c_void) -> c_int {
    // SAFETY: `run` lends it until the loop ends.
    let main = unsafe { &mut *main.cast::<Main>() };
    let (job, scope) = (main.job.take(), &main.state.main_scope);
    // SAFETY: the cell is valid for writing.
    let status = unsafe { sys::cw_scope_enter(scope.as_ptr(), i64::MAX, 0) };
    if status != 0 {
        return status;
    }
    main.ctrl_c.begin();
    // Background tasks still run after this one, and could reach results left on its thread.
    main.outcome = job.map(|job| native_stack::run(move || job.anchor_results(job.run()?))?);
    // SAFETY: entered above, on this stack.
    unsafe { sys::cw_scope_exit(scope.take()) };
    0
}

fn simulate(frame: &Frame) -> Result<c_int> {
    let mut simulation = sys::cw_simulation {
        size: size_of::<sys::cw_simulation>(),
        seed: 0,
        patience: 0,
    };
    if !frame.starts_with_options() {
        return run(frame, Some(&simulation));
    }
    frame.options(1, &["patience", "seed", "strict"])?;
    let patience = |frame: &Frame, index| match frame.duration(index)? {
        ..0 => Err(frame.bad_argument(index, "the patience is negative")),
        patience => Ok(patience),
    };
    simulation.patience = frame.field(1, "patience", patience)?.unwrap_or(0);
    let seed = frame.field(1, "seed", |frame, seed| frame.integer(seed, 0..=1 << 53))?;
    simulation.seed = seed.unwrap_or(0) as u64;
    run(frame, Some(&simulation))
}

/// Runs the function that follows the options, if there are any.
fn run(frame: &Frame, simulation: Option<&sys::cw_simulation>) -> Result<c_int> {
    let (first, is_strict) = match frame.starts_with_options() {
        true => (2, frame.field(1, "strict", Frame::boolean)? == Some(true)),
        false => (1, false),
    };
    frame.callable(first)?;
    frame.refuse_in_finalizer()?;
    if sys::task_id() != 0 {
        return Err(frame.misuse("already inside a task; call the function, or use cw.group"));
    }
    let mut main = Main {
        state: frame.state(),
        // SAFETY: it ends in this function.
        ctrl_c: unsafe { Catcher::new(frame) }?,
        job: Some(Job::of_arguments(frame, first)?),
        outcome: None,
    };
    main.state.strict.is_on.set(is_strict);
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
    .map_err(|error| frame.raise_failure(error));

    let was_interrupted = main.ctrl_c.end();
    let own_failure = main
        .outcome
        .as_ref()
        .and_then(|it| it.as_ref().err().cloned());
    let failures = own_failure.into_iter().chain(main.state.strict.end());
    let mut failures = failures.filter(Error::is_failure);
    if let Some(first) = failures.next() {
        failures.for_each(|other| frame.report(&other));
        return Err(first);
    }
    match (main.outcome, status?) {
        // The interpreter's own words.
        _ if was_interrupted => Err(Error::Misuse("interrupted!".into())),
        (Some(Ok(results)), 0) => frame.push_results(&results[..]),
        (_, status) => frame.check_or_raise(status).and(Err(Error::Cancelled)),
    }
}
