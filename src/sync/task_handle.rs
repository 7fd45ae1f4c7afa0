//! Rust's handle to a task, which can be joined for its result.

use super::raw_task_handle::RawTaskHandle;
use crate::runtime::{Payload, Summary, awaited, note_panic};
use crate::{Error, Group, Options, Result};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

/// A task that can be joined for its result, or cancelled alone.
///
/// Its failure goes to whoever joins it, and does not cancel its group. Dropping the handle makes it an
/// ordinary task of the group; a failure that it has had by then goes to the
/// [error hook](crate::set_error_hook).
///
/// ```
/// use std::time::Duration;
///
/// coweave::run(|| {
///     coweave::group(|group| {
///         let slow = group.start(|| coweave::sleep(Duration::MAX))?;
///         let quick = group.start(|| Ok("done"))?;
///         assert_eq!(quick.join()?, "done");
///         slow.cancel();
///         assert_eq!(slow.join(), Err(coweave::Error::CANCELED));
///         Ok(())
///     })
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
#[must_use = "use `spawn` for a task that is not joined"]
pub struct TaskHandle<T, E = Error> {
    raw: Rc<RawTaskHandle>,
    ending: Rc<Cell<Option<Ending<T, E>>>>,
}

/// How a task's function ended.
enum Ending<T, E> {
    Returned(T),
    /// With the code that the loop was given for it.
    Failed(E, Error),
    Panicked(Payload),
}

impl<T, E: From<Error>> TaskHandle<T, E> {
    /// A handle, and the body to spawn for it. `fail_group` takes a failure that comes after the handle
    /// was dropped.
    fn wrap(
        body: impl FnOnce() -> Result<T, E>,
        summarize: fn(&E) -> Summary,
        fail_group: impl FnOnce(E) -> Result<()>,
    ) -> (Self, impl FnOnce() -> Result<()>) {
        let (raw, ending) = (RawTaskHandle::new(), Rc::new(Cell::new(None)));
        let handle = TaskHandle {
            raw: Rc::clone(&raw),
            ending: Rc::clone(&ending),
        };
        (handle, move || {
            raw.begin(None)?;
            let outcome = panic::catch_unwind(AssertUnwindSafe(body));
            raw.finish();
            let (kept, result) = match outcome {
                Ok(Ok(value)) => (Ending::Returned(value), Ok(())),
                Ok(Err(failure)) => {
                    let code = summarize(&failure).note();
                    // Only the raw handle knows whether a cancellation was asked for.
                    if Rc::strong_count(&ending) == 1 && code != Error::CANCELED {
                        return fail_group(failure);
                    }
                    (Ending::Failed(failure, code), Err(code))
                }
                Err(payload) => {
                    let error = note_panic(&payload);
                    (Ending::Panicked(payload), Err(error))
                }
            };
            ending.set(Some(kept));
            result
        })
    }

    /// Cancels this task alone.
    pub fn cancel(&self) {
        self.raw.cancel();
    }

    /// Whether the task has ended.
    pub fn has_ended(&self) -> bool {
        self.raw.has_ended()
    }

    /// Waits for the task to end, and returns its result. Its panic continues from here.
    ///
    /// If this wait is cancelled the task is unaffected, and can be joined later. Once it has been
    /// joined, this fails with [`Error::CLOSED`].
    pub fn join(&self) -> Result<T, E> {
        self.take_result(self.raw.join()?)
    }

    /// The `async` form of [`join`](Self::join).
    pub async fn join_async(&self) -> Result<T, E> {
        self.take_result(awaited(|| self.raw.join()).await?)
    }

    /// The result of a task that the loop has ended with `code`.
    fn take_result(&self, code: i32) -> Result<T, E> {
        match (Error::from_code(code), self.ending.take()) {
            (_, Some(Ending::Panicked(payload))) => panic::resume_unwind(payload),
            (None, Some(Ending::Returned(value))) => Ok(value),
            (Some(error), Some(Ending::Failed(failure, own))) if error == own => Err(failure),
            (error, _) => Err(error.unwrap_or(Error::STATE).into()),
        }
    }
}

impl<T, E> Drop for TaskHandle<T, E> {
    fn drop(&mut self) {
        self.raw.detach();
    }
}

opaque_debug!(TaskHandle<T, E>);

impl<'group, E: From<Error> + 'static> Group<'group, '_, E> {
    /// Like [`spawn`](Self::spawn), and returns a handle to the task.
    pub fn start<T: 'group>(
        &'group self,
        body: impl FnOnce() -> Result<T, E> + 'group,
    ) -> Result<TaskHandle<T, E>, E> {
        self.start_with(Options::new(), body)
    }

    /// Like [`start`](Self::start), with settings.
    pub fn start_with<T: 'group>(
        &'group self,
        options: Options<'_>,
        body: impl FnOnce() -> Result<T, E> + 'group,
    ) -> Result<TaskHandle<T, E>, E> {
        let (handle, body) = TaskHandle::wrap(body, self.summarize, |it| self.keep_failure(it));
        Ok(self.spawn_plain(options, body).map(|()| handle)?)
    }
}

/// Like [`spawn`](crate::spawn), and returns a handle to the task.
pub fn start<T: 'static>(body: impl FnOnce() -> Result<T> + 'static) -> Result<TaskHandle<T>> {
    let (handle, body) = TaskHandle::wrap(body, Summary::of, Err);
    crate::spawn(body).map(|()| handle)
}
