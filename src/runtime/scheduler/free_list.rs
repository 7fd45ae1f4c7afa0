//! A free list of records, so that the next needs no allocation. The C library's own cache holds only
//! seven of a size.

use crate::coro::Thread;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

const MOST_KEPT: usize = 256;

pub(crate) struct FreeList<T> {
    /// A free record starts with the pointer to the next.
    first: Cell<*mut MaybeUninit<T>>,
    room: Cell<usize>,
}

impl<T> FreeList<T> {
    pub(super) fn new(thread: &Thread) -> Self {
        let list = FreeList::closed();
        list.open(thread);
        list
    }

    /// One that keeps nothing.
    pub(crate) const fn closed() -> Self {
        const { assert!(size_of::<T>() >= size_of::<usize>() && align_of::<T>() >= align_of::<usize>()) };
        FreeList {
            first: Cell::new(ptr::null_mut()),
            room: Cell::new(0),
        }
    }

    /// It still keeps nothing under a sanitizer or Valgrind, so that they see any use after free.
    pub(crate) fn open(&self, thread: &Thread) {
        (self.room).set(if thread.has_checker() { 0 } else { MOST_KEPT });
    }

    pub(crate) fn close(&self) {
        while !self.first.get().is_null() {
            drop(self.take());
        }
        self.room.set(0);
    }

    #[inline(always)]
    pub(crate) fn take(&self) -> Box<MaybeUninit<T>> {
        let record = self.first.get();
        if record.is_null() {
            return Box::new_uninit();
        }
        self.room.set(self.room.get() + 1);
        // SAFETY: `give` left the box to the list, and wrote the link.
        unsafe {
            self.first.set(record.cast::<*mut MaybeUninit<T>>().read());
            Box::from_raw(record)
        }
    }

    /// Drops the value, and keeps its memory if there is room.
    #[inline(always)]
    pub(crate) fn give(&self, record: Box<T>) {
        let record = Box::into_raw(record);
        // SAFETY: the box is ours, and `closed` checked that it can hold a link. The list is read only
        // after the destructor, which may have used it.
        unsafe {
            record.drop_in_place();
            let record = record.cast::<MaybeUninit<T>>();
            let Some(room) = self.room.get().checked_sub(1) else {
                return drop(Box::from_raw(record));
            };
            self.room.set(room);
            let next = self.first.replace(record);
            record.cast::<*mut MaybeUninit<T>>().write(next);
        }
    }
}

impl<T> Drop for FreeList<T> {
    fn drop(&mut self) {
        self.close();
    }
}
