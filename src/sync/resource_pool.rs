//! Rust's resource pool: a few resources that many tasks share.

use super::slots::{SlotGuard, Slots};
use crate::fallible;
use crate::runtime::Reason;
use crate::{Error, Result};
use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// A fixed set of resources, lent to one task at a time, first come, first served. A resource goes back
/// as it is, however its user has fared. For connections, use a [`ConnectionPool`](crate::ConnectionPool).
///
/// ```
/// let pool = coweave::ResourcePool::new([Vec::new(), Vec::new()])?;
/// coweave::run(|| {
///     coweave::group(|group| {
///         for number in 0..100 {
///             let pool = &pool;
///             group.spawn(move || {
///                 let mut buffer = pool.acquire()?;
///                 coweave::pause()?; // If this is cancelled, the buffer still goes back.
///                 Ok(buffer.push(number))
///             })?;
///         }
///         Ok(())
///     })
/// })?;
/// assert_eq!(pool.into_inner().concat().len(), 100);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct ResourcePool<T> {
    slots: Rc<Slots>,
    /// `None` for one that was discarded.
    resources: Vec<RefCell<Option<T>>>,
}

/// One of a [`ResourcePool`]'s resources, which goes back when this is dropped. Assigning to it
/// replaces a broken resource.
#[must_use = "the resource goes back at once"]
pub struct Resource<'a, T> {
    value: RefMut<'a, Option<T>>,
    guard: SlotGuard<'a>,
}

impl<T> ResourcePool<T> {
    /// A pool of these resources. Fails with [`Error::INVAL`] if there are none.
    pub fn new(resources: impl IntoIterator<Item = T>) -> Result<Self> {
        let resources = fallible::collect(resources.into_iter().map(Some).map(RefCell::new))?;
        if resources.is_empty() {
            return Err(Error::INVAL);
        }
        let slots = Rc::new(Slots::new(Reason::Resource, resources.len(), false)?);
        Ok(ResourcePool { slots, resources })
    }

    fn resource<'a>(&'a self, guard: SlotGuard<'a>) -> Resource<'a, T> {
        Resource {
            value: self.resources[guard.slot].borrow_mut(),
            guard,
        }
    }

    /// Waits for a free resource. Fails with [`Error::CLOSED`] once all have been discarded.
    pub fn acquire(&self) -> Result<Resource<'_, T>> {
        SlotGuard::take(&self.slots).map(|guard| self.resource(guard))
    }

    /// Like [`acquire`](Self::acquire), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_acquire(&self) -> Result<Resource<'_, T>> {
        SlotGuard::try_take(&self.slots).map(|guard| self.resource(guard))
    }

    /// The resources that are left, in the order that they were given.
    pub fn into_inner(self) -> Vec<T> {
        let resources = self.resources.into_iter();
        resources.filter_map(RefCell::into_inner).collect()
    }
}

const PRESENT: &str = "a discarded resource is never lent";

impl<T> Resource<'_, T> {
    /// Takes the resource out of its pool for good, which leaves that one smaller. It is no method, so
    /// that it hides none of `T`'s: write `Resource::discard(resource)`.
    pub fn discard(mut this: Self) -> T {
        let value = this.value.take().expect(PRESENT);
        this.guard.retire();
        value
    }
}

impl<T> Deref for Resource<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect(PRESENT)
    }
}

impl<T> DerefMut for Resource<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect(PRESENT)
    }
}

impl<T: fmt::Debug> fmt::Debug for Resource<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

opaque_debug!(ResourcePool<T>);
