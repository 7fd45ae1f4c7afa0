//! Rust's resource pool: a few resources that many tasks share.

use super::slots::{SlotGuard, Slots};
use crate::fallible;
use crate::runtime::Reason;
use crate::{Error, Result};
use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// A fixed set of resources, lent to one task at a time, first come, first served.
///
/// ```
/// let pool = coweave::ResourcePool::new([Vec::new(), Vec::new()])?;
/// coweave::run(|| {
///     coweave::group(|group| {
///         for query in 0..100 {
///             let pool = &pool;
///             group.spawn(move || {
///                 let mut connection = pool.acquire()?;
///                 coweave::pause()?; // If this is cancelled, the connection still goes back.
///                 Ok(connection.push(query))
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
    resources: Vec<RefCell<T>>,
}

/// One of a [`ResourcePool`]'s resources, which goes back when this is dropped. Assigning to it
/// replaces a broken resource.
#[must_use = "the resource goes back at once"]
pub struct Resource<'a, T> {
    value: RefMut<'a, T>,
    _guard: SlotGuard<'a>,
}

impl<T> ResourcePool<T> {
    /// A pool of these resources. Fails with [`Error::INVAL`] if there are none.
    pub fn new(resources: impl IntoIterator<Item = T>) -> Result<Self> {
        let resources = fallible::collect(resources.into_iter().map(RefCell::new))?;
        if resources.is_empty() {
            return Err(Error::INVAL);
        }
        let slots = Rc::new(Slots::new(Reason::Resource, resources.len(), false)?);
        Ok(ResourcePool { slots, resources })
    }

    fn resource<'a>(&'a self, guard: SlotGuard<'a>) -> Resource<'a, T> {
        Resource {
            value: self.resources[guard.slot].borrow_mut(),
            _guard: guard,
        }
    }

    /// Waits for a free resource.
    pub fn acquire(&self) -> Result<Resource<'_, T>> {
        SlotGuard::take(&self.slots).map(|guard| self.resource(guard))
    }

    /// Like [`acquire`](Self::acquire), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_acquire(&self) -> Result<Resource<'_, T>> {
        SlotGuard::try_take(&self.slots).map(|guard| self.resource(guard))
    }

    /// The resources, in the order that they were given.
    pub fn into_inner(self) -> Vec<T> {
        let resources = self.resources.into_iter();
        resources.map(RefCell::into_inner).collect()
    }
}

impl<T> Deref for Resource<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Resource<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Resource<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

opaque_debug!(ResourcePool<T>);
