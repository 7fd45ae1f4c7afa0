//! The pointers with which records that nest refer to each other, such as a task and its scope.
//!
//! Storing such a pointer is `unsafe`, and is where the code says why its target stays alive.
//! Following one is safe, and gives a [`NodeRef`] that is borrowed from where the pointer is stored.
//! As with [`List`](crate::list::List), none may be kept across a call that can free its target.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};

/// A shared reference that keeps the provenance of the pointer it was made from.
///
/// A pointer made from a `&T` may only read that `T`. One that has only ever been a `NodeRef` can
/// still free the allocation, or reach a struct whose first field the `T` is.
pub(crate) struct NodeRef<'a, T>(NonNull<T>, PhantomData<&'a T>);

impl<'a, T> NodeRef<'a, T> {
    /// # Safety
    /// `pointer` is valid as a `&'a T`. If the target is to be freed through the result, it is the
    /// pointer that the allocation gave.
    #[inline(always)]
    pub(crate) unsafe fn new(pointer: NonNull<T>) -> Self {
        NodeRef(pointer, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> &'a T {
        // SAFETY: by the contract of `new`.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn pointer(self) -> NonNull<T> {
        self.0
    }
}

impl<T> Clone for NodeRef<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for NodeRef<'_, T> {}

impl<T> Deref for NodeRef<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.get()
    }
}

/// A pointer to a record that outlives the holder. It is never null.
#[repr(transparent)]
pub(crate) struct BackRef<T>(Cell<NonNull<T>>);

impl<T> BackRef<T> {
    /// # Safety
    /// `target` stays alive and in place for as long as it is read through this.
    #[inline(always)]
    pub(crate) unsafe fn new(target: NodeRef<'_, T>) -> Self {
        BackRef(Cell::new(target.0))
    }

    /// # Safety
    /// As for [`new`](Self::new).
    #[inline(always)]
    pub(crate) unsafe fn set(&self, target: NodeRef<'_, T>) {
        self.0.set(target.0);
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> NodeRef<'_, T> {
        NodeRef(self.0.get(), PhantomData)
    }
}

/// Like [`BackRef`], but it may be empty.
#[repr(transparent)]
pub(crate) struct OptionalRef<T>(Cell<Option<NonNull<T>>>);

impl<T> OptionalRef<T> {
    /// # Safety
    /// `target` stays alive and in place for as long as it is read through this.
    #[inline(always)]
    pub(crate) unsafe fn new(target: Option<NodeRef<'_, T>>) -> Self {
        OptionalRef(Cell::new(target.map(NodeRef::pointer)))
    }

    /// # Safety
    /// As for [`new`](Self::new).
    #[inline(always)]
    pub(crate) unsafe fn set(&self, target: Option<NodeRef<'_, T>>) {
        self.0.set(target.map(NodeRef::pointer));
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<NodeRef<'_, T>> {
        self.0.get().map(|pointer| NodeRef(pointer, PhantomData))
    }

    #[inline(always)]
    pub(crate) fn take(&self) -> Option<NodeRef<'_, T>> {
        self.0.take().map(|pointer| NodeRef(pointer, PhantomData))
    }

    /// Whether it points to `target`.
    #[inline(always)]
    pub(crate) fn is(&self, target: &T) -> bool {
        (self.0.get()).is_some_and(|pointer| ptr::eq(pointer.as_ptr(), target))
    }
}

impl<T> Default for OptionalRef<T> {
    #[inline(always)]
    fn default() -> Self {
        OptionalRef(Cell::new(None))
    }
}
