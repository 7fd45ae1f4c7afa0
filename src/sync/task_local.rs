//! Rust's task-local storage.

use crate::Result;
use crate::runtime::{Task, report_panics};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::atomic::AtomicU8;

/// A value of which each task has its own. A new task has none.
///
/// A task's values are dropped when it has ended, last set first. Their destructors run outside any
/// task, so they cannot wait, and a panic in one goes to the [error hook](crate::set_error_hook).
///
/// ```
/// static REQUEST: coweave::TaskLocal<u32> = coweave::TaskLocal::new();
///
/// coweave::run(|| {
///     REQUEST.set(7)?;
///     coweave::group(|group| group.spawn(|| Ok(assert_eq!(REQUEST.get(), None))))?;
///     assert_eq!(REQUEST.get().as_deref(), Some(&7));
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct TaskLocal<T> {
    /// Its address is the key. It is writable so that no two statics are merged.
    key: AtomicU8,
    value: PhantomData<fn(T) -> T>,
}

/// Keeps a destructor's panic from unwinding the loop.
struct Stored<T>(Option<Rc<T>>);

impl<T> Drop for Stored<T> {
    fn drop(&mut self) {
        report_panics("a task-local value's destructor", || drop(self.0.take()));
    }
}

impl<T: 'static> TaskLocal<T> {
    /// A key, to be kept in a `static`.
    #[expect(clippy::new_without_default, reason = "only a static is of use")]
    pub const fn new() -> Self {
        TaskLocal {
            key: AtomicU8::new(0),
            value: PhantomData,
        }
    }

    fn key(&'static self) -> usize {
        self.key.as_ptr().addr()
    }

    /// Gives the calling task this value, and drops the one it had.
    pub fn set(&'static self, value: T) -> Result<()> {
        let value = Rc::new(Stored(Some(Rc::new(value))));
        Task::with_current(|task| task.replace_local(self.key(), Some(value))).map(drop)
    }

    /// The calling task's value.
    pub fn get(&'static self) -> Option<Rc<T>> {
        let stored = Task::with_current(|task| task.local::<Stored<T>>(self.key()));
        stored.ok()??.0.clone()
    }

    /// Takes the calling task's value away.
    pub fn take(&'static self) -> Option<Rc<T>> {
        let value = self.get()?;
        Task::with_current(|task| task.replace_local(self.key(), None)).ok()?;
        Some(value)
    }
}

opaque_debug!(TaskLocal<T>);
