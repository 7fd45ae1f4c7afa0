//! Futures as tasks, and tasks that wait for futures.

use super::driver::Driver;
use crate::runtime::{
    PT_WAITING, Payload, RawGroup, Scheduler, Task, TaskRef, note_panic, report_panics,
    set_awaiting,
};
use crate::{Error, Group, Result};
use std::ffi::{c_int, c_void};
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Poll;

/// Waits for `future` in a stackful task, while the other tasks go on.
///
/// If the task is cancelled, the future is polled once more, and if it is still pending it is
/// dropped and the result is [`Error::CANCELED`].
///
/// ```
/// let answer = coweave::run(|| coweave::future::block_on(async { 42 }));
/// assert_eq!(answer, Ok(42));
/// ```
pub fn block_on<F: IntoFuture>(future: F) -> Result<F::Output> {
    Task::require_stackful()?;
    let (mut future, mut driver) = (pin!(future.into_future()), Driver::new());
    loop {
        match driver.poll(future.as_mut()) {
            Poll::Ready(result) => return result,
            // SAFETY: a stackful task's wait is never left pending.
            Poll::Pending => unsafe { driver.park() }?,
        }
    }
}

/// A future's task is a protothread with this state.
struct FutureTask<F, H, P> {
    future: Pin<Box<F>>,
    driver: Driver,
    is_parked: bool,
    /// Turns the future's failure into the task's result.
    on_failure: H,
    on_panic: P,
}

impl<E, F: Future<Output = Result<(), E>>, H: Fn(E) -> Result<()>, P> FutureTask<F, H, P> {
    fn advance(&mut self) -> Result<()> {
        loop {
            if self.is_parked {
                set_awaiting(true);
                // SAFETY: the loop never ends a task that is in a wait, and the last step drops the driver.
                unsafe { self.driver.park() }?;
            }
            if let Poll::Ready(result) = self.driver.poll(self.future.as_mut()) {
                return result?.or_else(&self.on_failure);
            }
            self.is_parked = true;
        }
    }
}

unsafe extern "C" fn step<
    E,
    F: Future<Output = Result<(), E>>,
    H: Fn(E) -> Result<()>,
    P: Fn(Payload),
>(
    state: *mut c_void,
) -> c_int {
    let state = state.cast::<FutureTask<F, H, P>>();
    // SAFETY: the task was spawned with this box, and only its steps use it.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| unsafe { (*state).advance() }));
    if matches!(outcome, Ok(Err(Error::PENDING))) {
        return PT_WAITING;
    }
    // SAFETY: this is the last step.
    let FutureTask {
        future, on_panic, ..
    } = *unsafe { Box::from_raw(state) };
    let outcome = match outcome {
        Ok(Ok(()) | Err(Error::CANCELED)) => {
            panic::catch_unwind(AssertUnwindSafe(|| drop(future))).and(outcome)
        }
        failed => {
            report_panics("the destructor of a failed future", || drop(future));
            failed
        }
    };
    let result = outcome.unwrap_or_else(|payload| {
        let error = note_panic(&payload);
        on_panic(payload);
        Err(error)
    });
    result.map_or_else(Error::code, |()| 0)
}

/// # Safety
/// What the future and the closures borrow outlives the task. The call cannot be left pending.
#[track_caller]
unsafe fn spawn_into<
    E,
    F: Future<Output = Result<(), E>>,
    H: Fn(E) -> Result<()>,
    P: Fn(Payload),
>(
    group: &Rc<RawGroup>,
    future: F,
    on_failure: H,
    on_panic: P,
) -> Result<()> {
    let state = FutureTask {
        future: Box::pin(future),
        driver: Driver::new(),
        is_parked: false,
        on_failure,
        on_panic,
    };
    let state = Box::into_raw(Box::new(state));
    let origin = Some(Location::caller());
    let mark = |task: TaskRef<'_>| task.extras().future_origin.set(origin);
    // SAFETY: the task takes the box exactly when the spawn succeeds.
    unsafe {
        group
            .spawn_then(step::<E, F, H, P>, state.cast(), None, mark)
            .inspect_err(|_| drop(Box::from_raw(state)))
    }
}

/// Like [`coweave::spawn`](crate::spawn), for a future. Its task has no stack, so in it only the
/// `async` waits work.
///
/// ```
/// let (sender, receiver) = futures::channel::oneshot::channel();
/// let received = coweave::run(|| {
///     coweave::future::spawn(async { Ok(sender.send(7).unwrap()) })?;
///     coweave::future::block_on(receiver)
/// })?;
/// assert_eq!(received, Ok(7));
/// # Ok::<(), coweave::Error>(())
/// ```
#[track_caller]
pub fn spawn(future: impl Future<Output = Result<()>> + 'static) -> Result<()> {
    // SAFETY: nothing is borrowed, and the root group has no limit to wait for.
    unsafe { spawn_into(Scheduler::current()?.root(), future, Err, drop) }
}

impl<'group, E: From<Error> + 'static> Group<'group, '_, E> {
    /// Like [`spawn`](Self::spawn), for a future. Its task has no stack, so in it only the `async`
    /// waits work.
    #[track_caller]
    pub fn spawn_future(
        &'group self,
        future: impl Future<Output = Result<(), E>> + 'group,
    ) -> Result<(), E> {
        let on_failure = |failure| self.keep_failure(failure);
        // SAFETY: as in `spawn_with`. Only a `CW_PT_AWAIT` or an `async` wait can be left pending.
        Ok(unsafe {
            spawn_into(&self.raw, future, on_failure, |payload| {
                self.keep_panic(payload)
            })
        }?)
    }
}
