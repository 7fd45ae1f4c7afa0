//! The C ABI: one file per C object. It holds no logic: it checks pointers, calls the code that Rust
//! users run, and maps errors. `make header` turns its doc comments into `include/coweave/api.h`.
//!
//! Every function here has the same contract, which is what each `SAFETY` note rests on: a pointer
//! is null, or is valid for what the doc comment says; a handle is null, or has not been freed. A
//! panic cannot leave an `extern "C"` function: it aborts.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod address;
mod argument;
mod batch;
mod channel;
mod condition;
mod connection_pool;
mod copy;
mod coro;
mod detached_stream;
mod embed;
mod error;
mod event;
mod fd_hook;
mod fd_wait_many;
mod file;
mod framing;
mod future;
mod gather;
mod group;
mod group_wait;
mod inspect;
mod listener;
mod loop_pool;
mod mutex;
mod offload;
mod options;
mod owned;
mod parallel;
mod passing;
mod path;
mod process;
mod raw;
mod resource_pool;
mod rwlock;
mod scope;
mod select;
mod select_cases;
mod semaphore;
mod shared_listener;
mod signals;
mod simulation;
mod socket;
mod stream;
mod switch_hook;
mod task;
mod task_handle;
mod task_local;
mod thread_channel;
mod ticker;
mod transport;
mod udp;
mod wait;
mod wait_queue;
mod waker;
mod writer;

use crate::owner::Owner;
use crate::{Error, Result};
use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;

/// What a call may succeed with: nothing, or a status or count.
trait Success {
    fn code(self) -> c_int;
}

impl Success for () {
    fn code(self) -> c_int {
        0
    }
}

impl Success for c_int {
    fn code(self) -> c_int {
        self
    }
}

#[inline(always)]
fn boundary<T: Success>(call: impl FnOnce() -> Result<T>) -> c_int {
    call().map_or_else(Error::code, T::code)
}

/// The opaque C name of a counted object that belongs to one thread.
///
/// C's handle is one count. Each wait holds another, so closing the handle under a parked task, or
/// before a protothread repeats its call, frees nothing that is still needed.
trait Handle {
    type Object;

    fn owner(object: &Self::Object) -> Owner;
}

/// Borrows the object behind a handle, if this is its thread.
#[inline(always)]
unsafe fn handle<H: Handle>(pointer: *const H) -> Result<ManuallyDrop<Rc<H::Object>>> {
    // SAFETY: a handle is the pointer of a live `Rc`. The count is not touched before the thread is
    // known to be right, and an owner never changes.
    let object = ManuallyDrop::new(unsafe {
        Rc::from_raw(required(pointer.cast_mut())?.cast::<H::Object>())
    });
    check_owner(H::owner(&object)).map(|()| object)
}

/// Borrows the object behind a handle that any thread may use.
unsafe fn counted<H, T>(pointer: *const H) -> Result<ManuallyDrop<Arc<T>>> {
    // SAFETY: such a handle is the pointer of a live `Arc`.
    Ok(ManuallyDrop::new(unsafe {
        Arc::from_raw(required(pointer.cast_mut())?.cast())
    }))
}

/// Takes C's count back.
unsafe fn release<H: Handle>(pointer: *const H) -> Result<Rc<H::Object>> {
    // SAFETY: as in `handle`; the caller gives the handle up.
    unsafe { handle(pointer) }.map(ManuallyDrop::into_inner)
}

/// Makes an object, and gives C its handle. Nothing is made if there is nowhere to put it.
#[inline]
unsafe fn create<H: Handle>(
    out: *mut *mut H,
    make: impl FnOnce() -> Result<Rc<H::Object>>,
) -> Result<()> {
    let out = required(out)?;
    let object = make()?;
    // SAFETY: the module's contract.
    unsafe { out.write(Rc::into_raw(object).cast_mut().cast()) };
    Ok(())
}

#[inline(always)]
fn check_owner(owner: Owner) -> Result<()> {
    if owner.is_current() {
        Ok(())
    } else {
        Err(Error::THREAD)
    }
}

#[inline(always)]
fn required<T>(pointer: *mut T) -> Result<*mut T> {
    if pointer.is_null() {
        Err(Error::INVAL)
    } else {
        Ok(pointer)
    }
}

/// Stores an optional result.
#[inline(always)]
unsafe fn put<T>(out: *mut T, value: T) {
    if !out.is_null() {
        // SAFETY: the module's contract.
        unsafe { out.write(value) };
    }
}

/// The boundary of a call that adds up its progress, which goes to `count` whatever the result.
#[inline(always)]
unsafe fn counting<N: Default, T: Success>(
    count: *mut N,
    call: impl FnOnce(&mut N) -> Result<T>,
) -> c_int {
    let mut done = N::default();
    let status = boundary(|| call(&mut done));
    // SAFETY: the module's contract.
    unsafe { put(count, done) };
    status
}

/// Refuses a count of more than 256 TiB of `T`s, or of half the address space if that is less. No object
/// is that large, so it is a mistake, such as a negative number.
#[inline]
fn check_count<T>(count: usize) -> Result<()> {
    const MOST_BYTES: usize = match 1_usize.checked_shl(48) {
        Some(bytes) => bytes,
        None => isize::MAX as usize,
    };
    if count <= MOST_BYTES / size_of::<T>() {
        Ok(())
    } else {
        Err(Error::INVAL)
    }
}

/// Checks a caller's range. An empty one may be null.
#[inline]
fn range<T>(start: *mut T, length: usize) -> Result<*mut [T]> {
    check_count::<T>(length)?;
    let start = if length == 0 {
        std::ptr::dangling_mut()
    } else {
        required(start)?
    };
    Ok(std::ptr::slice_from_raw_parts_mut(start, length))
}

unsafe fn c_string<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the module's contract.
    Ok(unsafe { CStr::from_ptr(required(text.cast_mut())?) })
}

unsafe fn text<'a>(text: *const c_char) -> Result<&'a str> {
    // SAFETY: the module's contract.
    unsafe { c_string(text) }?
        .to_str()
        .map_err(|_| Error::INVAL)
}

/// Whether `flag` is set. Any other bit is an error, so that it can be given a meaning later.
fn only_flag(flags: u32, flag: u32) -> Result<bool> {
    if flags & !flag == 0 {
        Ok(flags != 0)
    } else {
        Err(Error::INVAL)
    }
}
