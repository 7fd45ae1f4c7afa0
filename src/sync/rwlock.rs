//! Rust's reader-writer lock.

use super::raw_rwlock::{Access, LockWait, NAME, RawRwLock};
use crate::runtime::{Task, awaited};
use crate::{Result, lowlevel};
use std::cell::{Ref, RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// A value that many tasks of one thread may read across their waits, or one may write.
///
/// It is first come, first served: a reader does not pass a writer that waits. So a task must not ask
/// for it while holding it, even to read. A panic does not poison it.
///
/// ```
/// let routes = coweave::RwLock::new(vec!["/"]);
/// coweave::run(|| {
///     routes.write()?.push("/new");
///     let seen = routes.read()?;
///     assert!(routes.try_read().is_ok() && routes.try_write().is_err());
///     Ok(assert_eq!(seen.len(), 2))
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Default)]
pub struct RwLock<T> {
    raw: Rc<RawRwLock>,
    value: RefCell<T>,
}

/// Releases the lock when it is dropped, after the borrow beside it.
struct Hold<'a>(&'a RawRwLock);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

/// A [`RwLock`] that no task can write until this is dropped.
#[must_use = "the lock is released at once"]
pub struct RwLockReadGuard<'a, T> {
    value: Ref<'a, T>,
    _hold: Hold<'a>,
}

/// A [`RwLock`] that no other task can use until this is dropped.
#[must_use = "the lock is released at once"]
pub struct RwLockWriteGuard<'a, T> {
    value: RefMut<'a, T>,
    _hold: Hold<'a>,
}

impl<T> RwLock<T> {
    /// A lock that no one holds.
    pub fn new(value: T) -> Self {
        RwLock {
            raw: Rc::default(),
            value: RefCell::new(value),
        }
    }

    fn take(&self, access: Access) -> Result<()> {
        // It could repeat the wait on another lock.
        Task::refuse_protothread()?;
        lowlevel::wait_with(NAME, || LockWait::new(&self.raw, access), LockWait::poll)
    }

    fn read_guard(&self) -> RwLockReadGuard<'_, T> {
        let (_hold, value) = (Hold(&self.raw), self.value.borrow());
        RwLockReadGuard { value, _hold }
    }

    fn write_guard(&self) -> RwLockWriteGuard<'_, T> {
        let (_hold, value) = (Hold(&self.raw), self.value.borrow_mut());
        RwLockWriteGuard { value, _hold }
    }

    /// Waits until no writer holds the lock or is ahead in the queue.
    pub fn read(&self) -> Result<RwLockReadGuard<'_, T>> {
        self.take(Access::Read).map(|()| self.read_guard())
    }

    /// Waits until no one holds the lock or is ahead in the queue.
    pub fn write(&self) -> Result<RwLockWriteGuard<'_, T>> {
        self.take(Access::Write).map(|()| self.write_guard())
    }

    /// The `async` form of [`read`](Self::read).
    pub async fn read_async(&self) -> Result<RwLockReadGuard<'_, T>> {
        awaited(|| self.read()).await
    }

    /// The `async` form of [`write`](Self::write).
    pub async fn write_async(&self) -> Result<RwLockWriteGuard<'_, T>> {
        awaited(|| self.write()).await
    }

    /// Like [`read`](Self::read), but fails with [`WOULDBLOCK`](crate::Error::WOULDBLOCK) rather than wait.
    pub fn try_read(&self) -> Result<RwLockReadGuard<'_, T>> {
        self.raw.try_take(Access::Read).map(|()| self.read_guard())
    }

    /// Like [`write`](Self::write), but fails with [`WOULDBLOCK`](crate::Error::WOULDBLOCK) rather than
    /// wait.
    pub fn try_write(&self) -> Result<RwLockWriteGuard<'_, T>> {
        (self.raw.try_take(Access::Write)).map(|()| self.write_guard())
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for RwLockReadGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: fmt::Debug> fmt::Debug for RwLockWriteGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

opaque_debug!(RwLock<T>);
