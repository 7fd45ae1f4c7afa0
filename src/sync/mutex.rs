//! Rust's mutex: a lock that may be held across waits.

use super::slots::{SlotGuard, Slots};
use crate::Result;
use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// A value that the tasks of one thread take turns at, first come, first served.
///
/// A task needs it only to keep others out across a wait. It is not recursive, and a panic does not
/// poison it.
///
/// ```
/// let count = coweave::Mutex::new(0);
/// let add_one = || {
///     let mut count = count.lock()?;
///     let seen = *count;
///     coweave::pause()?;
///     Ok(*count = seen + 1)
/// };
/// coweave::run(|| coweave::gather([add_one; 3]))?;
/// assert_eq!(count.into_inner(), 3);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Mutex<T> {
    pub(super) slots: Rc<Slots>,
    value: RefCell<T>,
}

/// A [`Mutex`] that is locked until this is dropped.
#[must_use = "the mutex is unlocked at once"]
pub struct MutexGuard<'a, T> {
    pub(super) mutex: &'a Mutex<T>,
    /// `None` during a wait on a condition.
    pub(super) held: Option<(RefMut<'a, T>, SlotGuard<'a>)>,
}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub fn new(value: T) -> Self {
        Mutex {
            slots: Rc::new(Slots::one(false)),
            value: RefCell::new(value),
        }
    }

    pub(super) fn guard<'a>(&'a self, slot: SlotGuard<'a>) -> MutexGuard<'a, T> {
        MutexGuard {
            mutex: self,
            held: Some((self.value.borrow_mut(), slot)),
        }
    }

    /// Waits for the lock.
    pub fn lock(&self) -> Result<MutexGuard<'_, T>> {
        SlotGuard::take(&self.slots).map(|slot| self.guard(slot))
    }

    /// Like [`lock`](Self::lock), but fails with [`WOULDBLOCK`](crate::Error::WOULDBLOCK) rather than
    /// wait.
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>> {
        SlotGuard::try_take(&self.slots).map(|slot| self.guard(slot))
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Mutex::new(T::default())
    }
}

const LOST: &str = "a deadlock kept the condition from taking the mutex back";

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.held.as_ref().expect(LOST).0
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.held.as_mut().expect(LOST).0
    }
}

impl<T: fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.held.as_ref().map(|(value, _)| value);
        f.debug_tuple("MutexGuard").field(&value).finish()
    }
}

opaque_debug!(Mutex<T>);
