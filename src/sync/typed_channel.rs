//! Moving Rust values through a channel of bytes. Both `Channel` and `ThreadChannel` are this.

use crate::{Error, Result};
use std::fmt;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Mutex;

/// A counted reference to a channel whose items are bytes.
///
/// # Safety
/// A send takes the item's bytes exactly when it succeeds, and a receive that succeeds writes those of
/// one send, which no other gets. `send` and `recv` need promise that only to a caller that
/// [`check_caller`](Self::check_caller) accepts.
pub(crate) unsafe trait ByteChannel: Sized {
    fn create(item_size: usize, capacity: usize) -> Result<Self>;

    /// Refuses the kinds of task that could walk away from a pending wait, or repeat it on another
    /// channel.
    fn check_caller() -> Result<()>;

    /// # Safety
    /// `item` holds one item. A stackless task repeats the very same call.
    unsafe fn send(&self, item: *const u8) -> Result<()>;

    /// # Safety
    /// `item` has room for one item. A stackless task repeats the very same call.
    unsafe fn recv(&self, item: *mut u8) -> Result<()>;

    /// # Safety
    /// `item` holds one item.
    unsafe fn try_send(&self, item: *const u8) -> Result<()>;

    /// # Safety
    /// `item` has room for one item.
    unsafe fn try_recv(&self, item: *mut u8) -> Result<()>;

    /// Makes sends fail, and receives once there is no item left.
    fn close(&self);
}

/// A channel whose every item is a `T`. It drops those that are left.
pub(crate) struct TypedChannel<T, C: ByteChannel> {
    raw: C,
    /// Like a mutex, it can be shared between threads if `T` can be sent.
    owns: PhantomData<Mutex<T>>,
}

/// # Safety
/// `send` takes the item's bytes exactly when it succeeds.
#[inline(always)]
pub(crate) unsafe fn send_as_bytes<T>(
    item: T,
    send: impl FnOnce(*const u8) -> Result<()>,
) -> Result<(), SendError<T>> {
    let item = ManuallyDrop::new(item);
    send((&raw const item).cast()).map_err(|error| SendError {
        error,
        item: ManuallyDrop::into_inner(item),
    })
}

/// # Safety
/// `recv` writes a `T` when it succeeds.
#[inline(always)]
pub(crate) unsafe fn recv_as_bytes<T>(recv: impl FnOnce(*mut u8) -> Result<()>) -> Result<T> {
    let mut item = MaybeUninit::<T>::uninit();
    // SAFETY: by the contract.
    recv(item.as_mut_ptr().cast()).map(|()| unsafe { item.assume_init() })
}

impl<T, C: ByteChannel> TypedChannel<T, C> {
    pub(crate) fn new(capacity: usize) -> Result<Self> {
        Ok(TypedChannel {
            raw: C::create(size_of::<T>(), capacity)?,
            owns: PhantomData,
        })
    }

    /// Whatever is sent through the result must be a `T`.
    pub(crate) fn raw(&self) -> &C {
        &self.raw
    }

    #[inline]
    pub(crate) fn send(&self, item: T) -> Result<(), SendError<T>> {
        // SAFETY: the items are `T`s, and the caller is checked.
        unsafe {
            send_as_bytes(item, |it| {
                C::check_caller().and_then(|()| self.raw.send(it))
            })
        }
    }

    #[inline]
    pub(crate) fn recv(&self) -> Result<T> {
        // SAFETY: the items are `T`s, and the caller is checked.
        unsafe { recv_as_bytes(|it| C::check_caller().and_then(|()| self.raw.recv(it))) }
    }

    pub(crate) fn try_send(&self, item: T) -> Result<(), SendError<T>> {
        // SAFETY: the items are `T`s.
        unsafe { send_as_bytes(item, |it| self.raw.try_send(it)) }
    }

    pub(crate) fn try_recv(&self) -> Result<T> {
        // SAFETY: the items are `T`s.
        unsafe { recv_as_bytes(|it| self.raw.try_recv(it)) }
    }

    pub(crate) fn close(&self) {
        self.raw.close();
    }
}

impl<T, C: ByteChannel> Drop for TypedChannel<T, C> {
    fn drop(&mut self) {
        self.close(); // A future that was leaked is still in a queue, ahead of this.
        while std::mem::needs_drop::<T>() && self.try_recv().is_ok() {}
    }
}

/// A send that failed, with the item that it did not send.
pub struct SendError<T> {
    /// Why it failed.
    pub error: Error,
    /// The item, which is still the sender's.
    pub item: T,
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendError")
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not sent: {}", self.error)
    }
}

impl<T> std::error::Error for SendError<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.error)
    }
}

impl<T> From<SendError<T>> for std::io::Error {
    fn from(failure: SendError<T>) -> Self {
        failure.error.into()
    }
}

impl<T> From<SendError<T>> for Error {
    fn from(failure: SendError<T>) -> Error {
        failure.error
    }
}
