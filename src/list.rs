//! Typed intrusive doubly linked lists, so that waiting allocates nothing.
//!
//! A list is circular, which lets a node leave without knowing its list. Both sides detach when they
//! are dropped, so a node in a list is always alive. That leaves two rules: neither moves while they
//! are linked, and a reference from a list is not kept across a call that can free its node.

use crate::pointer::NodeRef;
use std::cell::Cell;
use std::marker::{PhantomData, PhantomPinned};
use std::ptr::{self, NonNull};

/// A node's place in a list. Null pointers mean that it is in none.
#[derive(Default)]
pub(crate) struct Link {
    previous: Cell<*const Link>,
    next: Cell<*const Link>,
    _pinned: PhantomPinned,
}

/// Where a debugger finds the next node, in a link or a list.
pub(crate) const NEXT: usize = std::mem::offset_of!(Link, next);

impl Link {
    #[inline]
    pub(crate) fn is_linked(&self) -> bool {
        !self.next.get().is_null()
    }

    #[inline]
    pub(crate) fn unlink(&self) {
        if !self.is_linked() {
            return;
        }
        let (previous, next) = (self.previous.take(), self.next.take());
        // Only the head remains when both neighbours are the same. An empty head holds nulls
        // rather than its own address, so that it may move.
        let (to_previous, to_next) = if previous == next {
            (ptr::null(), ptr::null())
        } else {
            (previous, next)
        };
        // SAFETY: linked neighbours have not moved, and would have unlinked when dropped.
        unsafe {
            (*previous).next.set(to_next);
            (*next).previous.set(to_previous);
        }
    }
}

impl Drop for Link {
    #[inline]
    fn drop(&mut self) {
        self.unlink();
    }
}

/// What can be in a [`List`].
///
/// # Safety
/// The type is `repr(C)`, and its first field is a [`Link`].
pub(crate) unsafe trait Node {}

/// A first-in, first-out list of nodes that it does not own.
#[repr(transparent)]
pub(crate) struct List<T: Node> {
    head: Link,
    nodes: PhantomData<*const T>,
}

impl<T: Node> Default for List<T> {
    #[inline]
    fn default() -> Self {
        List {
            head: Link::default(),
            nodes: PhantomData,
        }
    }
}

impl<T: Node> List<T> {
    /// # Safety
    /// `node` is in no list. Neither it nor this list moves while they are linked.
    #[inline]
    pub(crate) unsafe fn push_back(&self, node: NodeRef<'_, T>) {
        let (head, link) = (&raw const self.head, node.pointer().as_ptr().cast::<Link>());
        let last = if self.head.is_linked() {
            self.head.previous.get()
        } else {
            head
        };
        // SAFETY: a node starts with its link, and `last` is the head or a linked node.
        unsafe {
            (*link).previous.set(last);
            (*link).next.set(head);
            (*last).next.set(link);
        }
        self.head.previous.set(link);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.head.is_linked()
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<NodeRef<'_, T>> {
        let first = NonNull::new(self.head.next.get().cast_mut())?;
        // SAFETY: any link in the list but the head starts a live `T`.
        Some(unsafe { NodeRef::new(first.cast()) })
    }

    /// The node after `node`.
    ///
    /// # Safety
    /// `node` is in this list, or in none.
    #[inline]
    pub(crate) unsafe fn after(&self, node: &T) -> Option<NodeRef<'_, T>> {
        // SAFETY: a node starts with its link, and any link in the list but the head starts a live `T`.
        unsafe {
            let next = (*ptr::from_ref(node).cast::<Link>()).next.get();
            let next = NonNull::new(next.cast_mut()).filter(|_| !ptr::eq(next, &self.head))?;
            Some(NodeRef::new(next.cast()))
        }
    }

    /// The nodes in order. None may leave before the iterator has gone past it.
    pub(crate) fn iter(&self) -> impl Iterator<Item = NodeRef<'_, T>> {
        // SAFETY: the node came from this list.
        std::iter::successors(self.first(), |node| unsafe { self.after(node) })
    }
}

impl<T: Node> Drop for List<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a link in the list is alive.
        while let Some(link) = unsafe { self.head.next.get().as_ref() } {
            link.unlink();
        }
    }
}
