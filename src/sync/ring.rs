//! Storage for the items of both kinds of channel. An item is some bytes of a fixed size.

use crate::{Error, Result, fallible};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

/// Bytes on the heap that may be uninitialised, and are written through a shared reference.
pub(crate) struct ItemBox(Box<[Cell<MaybeUninit<u8>>]>);

impl ItemBox {
    pub(crate) fn new(size: usize) -> Result<ItemBox> {
        // SAFETY: a cell of an uninitialised byte needs no value either.
        fallible::uninit(size).map(|bytes| ItemBox(unsafe { bytes.assume_init() }))
    }

    /// # Safety
    /// `item` is readable for `size` bytes.
    pub(crate) unsafe fn copy_of(item: *const u8, size: usize) -> Result<ItemBox> {
        // SAFETY: by the contract, and the box has that size.
        ItemBox::new(size).inspect(|copy| unsafe { copy_item(item, copy.as_ptr(), size) })
    }

    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr().cast_mut().cast()
    }
}

/// # Safety
/// As for [`ptr::copy`].
#[inline(always)]
pub(crate) unsafe fn copy_item(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: by the contract. Most items are a word, for which a call would cost the most.
    unsafe {
        match size {
            8 => ptr::copy(from, to, 8),
            _ => ptr::copy(from, to, size),
        }
    }
}

/// A first-in, first-out ring buffer.
///
/// `bytes` has `capacity` slots of `item_size`. The `length` slots from `first` on, wrapping around,
/// hold items. `length` is at most `capacity`, and `first` is less, or 0.
pub(crate) struct Ring {
    bytes: ItemBox,
    item_size: usize,
    capacity: usize,
    first: Cell<usize>,
    length: Cell<usize>,
}

impl Ring {
    /// Fails with `INVAL` if no allocation could be that large.
    pub(crate) fn new(item_size: usize, capacity: usize) -> Result<Ring> {
        let fits = |size: &usize| isize::try_from(item_size.max(*size)).is_ok();
        let size = item_size.checked_mul(capacity).filter(fits);
        Ok(Ring {
            bytes: ItemBox::new(size.ok_or(Error::INVAL)?)?,
            item_size,
            capacity,
            first: Cell::new(0),
            length: Cell::new(0),
        })
    }

    #[inline(always)]
    pub(crate) fn item_size(&self) -> usize {
        self.item_size
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.len() == self.capacity
    }

    /// Forgets the items.
    pub(crate) fn clear(&self) {
        self.length.set(0);
    }

    /// The slot that is `offset` from the first, with `offset < capacity`.
    #[inline(always)]
    fn slot(&self, offset: usize) -> *mut u8 {
        let to_end = self.capacity - self.first.get();
        let index = if offset < to_end {
            self.first.get() + offset
        } else {
            offset - to_end
        };
        self.bytes.as_ptr().wrapping_add(index * self.item_size)
    }

    /// # Safety
    /// `item` holds one item, and the ring is not full.
    #[inline(always)]
    pub(crate) unsafe fn push(&self, item: *const u8) {
        // SAFETY: by the contract.
        unsafe { copy_item(item, self.slot(self.len()), self.item_size) };
        self.length.set(self.len() + 1);
    }

    /// # Safety
    /// `item` has room for one item, and the ring is not empty.
    #[inline(always)]
    pub(crate) unsafe fn pop(&self, item: *mut u8) {
        // SAFETY: by the contract.
        unsafe { copy_item(self.slot(0), item, self.item_size) };
        let second = self.first.get() + 1;
        (self.first).set(if second == self.capacity { 0 } else { second });
        self.length.set(self.len() - 1);
    }

    /// Doubles the ring if it is full.
    #[inline(always)]
    pub(crate) fn make_room(&mut self) -> Result<()> {
        if self.is_full() { self.grow() } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let larger = Ring::new(self.item_size, self.capacity.saturating_mul(2).max(1))?;
        // SAFETY: each of these slots holds an item, and the larger ring has room for them all.
        (0..self.len()).for_each(|offset| unsafe { larger.push(self.slot(offset)) });
        *self = larger;
        Ok(())
    }
}
