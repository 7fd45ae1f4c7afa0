//! Running a loop, and what a task can do by itself.

use super::{Failure, Summary};
use crate::coro::Options;
use crate::runtime::{RawGroup, Scheduler, Task, panic_message, sleep_for};
use crate::{Error, Result, Simulation, clock};
use std::any::Any;
use std::ffi::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::time::Duration;

pub(crate) type Payload = Box<dyn Any + Send>;

pub(crate) unsafe extern "C" fn call_boxed<F: FnOnce() -> Result<()>>(body: *mut c_void) -> c_int {
    // SAFETY: the task was spawned with this box, and runs once.
    let body = unsafe { Box::from_raw(body.cast::<F>()) };
    // Dropping the payload could panic again, which aborts.
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    (result.unwrap_or_else(|payload| Err(note_panic(&payload)))).map_or_else(Error::code, |()| 0)
}

/// Keeps the message of the panic that is ending the calling task, for the report of its failure.
#[cold]
pub(crate) fn note_panic(payload: &Payload) -> Error {
    let message = panic_message(&**payload);
    let _ = Task::with_current(|task| task.extras().failure_message.replace(message.into()));
    Error::PANIC
}

/// What a loop that closed with `code` comes to, given the `result` of its main task or host.
pub(super) fn with_loop_failure<T, E: Failure<K>, K>(
    code: i32,
    result: Result<T, E>,
) -> Result<T, E> {
    let Some(failure) = Error::from_code(code) else {
        return result;
    };
    if let Err(own) = result {
        Summary::of(&own).report_superseded("the main task", &failure.into());
    }
    Err(failure.into())
}

/// # Safety
/// What `body` borrows outlives the task.
pub(super) unsafe fn spawn_closure<F: FnOnce() -> Result<()>>(
    group: &Rc<RawGroup>,
    options: &Options<'_>,
    body: F,
) -> Result<()> {
    let body = Box::into_raw(Box::new(body));
    // SAFETY: the task takes the box exactly when the spawn succeeds.
    unsafe {
        group
            .spawn(call_boxed::<F>, body.cast(), Some(options))
            .inspect_err(|_| drop(Box::from_raw(body)))
    }
}

/// Runs a loop on this thread with `main` as its first task, and returns what `main` returns.
///
/// Tasks from [`spawn`] that are still running then are cancelled and waited for. Fails with
/// [`Error::DEADLOCK`] if the tasks came to wait for nothing, and with [`Error::STATE`] if the
/// thread has a loop already. A panic in `main` continues from here.
///
/// ```
/// let answer = coweave::run(|| {
///     coweave::sleep(std::time::Duration::from_millis(1))?;
///     Ok(42)
/// });
/// assert_eq!(answer, Ok(42));
/// ```
pub fn run<T>(main: impl FnOnce() -> Result<T>) -> Result<T> {
    run_on(None, main)
}

/// Like [`run`], with your own error type: see [`Failure`].
///
/// ```
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     coweave::try_run(|| {
///         let milliseconds = "1".parse()?;
///         coweave::sleep(std::time::Duration::from_millis(milliseconds))?;
///         Ok(())
///     })
/// }
/// ```
pub fn try_run<T, E: Failure<K>, K>(main: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    run_on(None, main)
}

pub(super) fn run_on<T, E: Failure<K>, K>(
    simulation: Option<Simulation>,
    main: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    unsafe extern "C" fn call(body: *mut c_void) -> c_int {
        // SAFETY: `run` passes this type, and outlives the task.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() };
        0
    }
    let (mut main, mut outcome) = (Some(main), None);
    let mut body: &mut dyn FnMut() = &mut || {
        outcome = main
            .take()
            .map(|main| panic::catch_unwind(AssertUnwindSafe(main)))
    };
    // SAFETY: `call` takes this argument.
    let code = unsafe { Scheduler::run(simulation, call, (&raw mut body).cast()) };
    let result =
        outcome.map(|outcome| outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)));
    match result {
        Some(result) => with_loop_failure(code, result),
        None => Err(Error::from_code(code).unwrap_or(Error::STATE).into()),
    }
}

/// Queues a task in the loop's root group. Its failure goes to the [error hook](crate::set_error_hook).
///
/// ```
/// let channel = coweave::Channel::new(0)?;
/// let sender = channel.clone();
/// let received = coweave::run(|| {
///     coweave::spawn(move || Ok(sender.send(7)?))?;
///     channel.recv()
/// });
/// assert_eq!(received, Ok(7));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn spawn(body: impl FnOnce() -> Result<()> + 'static) -> Result<()> {
    spawn_with(Options::new(), body)
}

/// Like [`spawn`], with settings.
pub fn spawn_with(options: Options<'_>, body: impl FnOnce() -> Result<()> + 'static) -> Result<()> {
    // SAFETY: `body` borrows nothing.
    unsafe { spawn_closure(Scheduler::current()?.root(), &options, body) }
}

/// The time on the clock that sleeps and deadlines go by: the monotonic one, or in a [`Simulation`]
/// the virtual one.
pub fn now() -> Duration {
    Duration::from_nanos(clock::now() as u64)
}

/// Waits for at least `duration`.
#[inline]
pub fn sleep(duration: Duration) -> Result<()> {
    sleep_for(clock::nanoseconds(duration))
}

/// Lets the other ready tasks run.
#[inline]
pub fn pause() -> Result<()> {
    sleep_for(0)
}

/// Whether the calling task's waits are being cut short. Long computations should ask.
pub fn is_cancelled() -> bool {
    Task::with_current(|task| task.is_cancelled_from_anywhere()).unwrap_or(false)
}

/// The calling task's number, which is unique in its thread.
pub fn task_id() -> Option<u64> {
    Task::with_current(|task| task.id).ok()
}

/// Names the calling task, of any kind, in reports, dumps and traces. The name is cut to 31 bytes.
pub fn set_task_name(name: &str) -> Result<()> {
    Task::with_current(|task| task.rename(name.as_bytes()))
}

/// The most bytes of stack that the calling task has used. Fails with [`Error::STATE`] without
/// [`Options::measure_stack`].
pub fn task_stack_used() -> Result<usize> {
    Task::with_current(|task| task.coro().ok_or(Error::STATE)?.stack_used())?
}
