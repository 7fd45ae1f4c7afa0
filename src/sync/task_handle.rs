//! Rust's handle to a task, which can be joined for its result.

use super::raw_task_handle::RawTaskHandle;
use crate::runtime::note_panic;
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
pub struct TaskHandle<T> {
    raw: Rc<RawTaskHandle>,
    value: Rc<Cell<Option<std::thread::Result<T>>>>,
}

impl<T> TaskHandle<T> {
    /// A handle, and the body to spawn for it.
    fn wrap(body: impl FnOnce() -> Result<T>) -> (Self, impl FnOnce() -> Result<()>) {
        let (raw, value) = (RawTaskHandle::new(), Rc::new(Cell::new(None)));
        let handle = TaskHandle {
            raw: Rc::clone(&raw),
            value: Rc::clone(&value),
        };
        (handle, move || {
            raw.begin(None)?;
            let outcome = panic::catch_unwind(AssertUnwindSafe(body));
            raw.finish();
            let (kept, result) = match outcome {
                Ok(result) => (Ok(result?), Ok(())),
                Err(payload) => {
                    let error = note_panic(&payload);
                    (Err(payload), Err(error))
                }
            };
            value.set(Some(kept));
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
    pub fn join(&self) -> Result<T> {
        match (Error::from_code(self.raw.join()?), self.value.take()) {
            (_, Some(Err(payload))) => panic::resume_unwind(payload),
            (None, Some(Ok(value))) => Ok(value),
            (error, _) => Err(error.unwrap_or(Error::STATE)),
        }
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        self.raw.detach();
    }
}

opaque_debug!(TaskHandle<T>);

impl<'group> Group<'group, '_> {
    /// Like [`spawn`](Self::spawn), and returns a handle to the task.
    pub fn start<T: 'group>(
        &'group self,
        body: impl FnOnce() -> Result<T> + 'group,
    ) -> Result<TaskHandle<T>> {
        self.start_with(Options::new(), body)
    }

    /// Like [`start`](Self::start), with settings.
    pub fn start_with<T: 'group>(
        &'group self,
        options: Options<'_>,
        body: impl FnOnce() -> Result<T> + 'group,
    ) -> Result<TaskHandle<T>> {
        let (handle, body) = TaskHandle::wrap(body);
        self.spawn_with(options, body).map(|()| handle)
    }
}

/// Like [`spawn`](crate::spawn), and returns a handle to the task.
pub fn start<T: 'static>(body: impl FnOnce() -> Result<T> + 'static) -> Result<TaskHandle<T>> {
    let (handle, body) = TaskHandle::wrap(body);
    crate::spawn(body).map(|()| handle)
}
