//! The typed future and its promise.

use super::raw_future::{RawFuture, Value};
use super::{FutureWaker, block_thread_on};
use crate::runtime::Task;
use crate::{Error, Result};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::task::Poll;

/// Makes a value that arrives later, and the promise that delivers it. A callback or another thread
/// may keep the promise, and complete it before or after the wait begins.
///
/// ```
/// let (promise, answer) = coweave::promise();
/// std::thread::spawn(move || promise.complete(6 * 7));
/// assert_eq!(coweave::run(|| answer.wait()), Ok(42));
/// ```
///
/// A value that may not leave its thread keeps both ends there:
///
/// ```compile_fail,E0277
/// let (promise, _answer) = coweave::promise();
/// std::thread::spawn(move || promise.complete(std::rc::Rc::new(0)));
/// ```
pub fn promise<T>() -> (Promise<T>, FutureValue<T>) {
    let raw = RawFuture::new(None);
    let promise = Promise(Some(Arc::clone(&raw)), PhantomData);
    (promise, FutureValue(raw, PhantomData))
}

/// The end of a [`promise`] that delivers. If it is dropped, the wait fails with [`Error::CLOSED`].
pub struct Promise<T>(Option<Arc<RawFuture>>, PhantomData<Mutex<T>>);

/// The end of a [`promise`] that waits. A task that waits on it is never counted as deadlocked.
pub struct FutureValue<T>(pub(super) Arc<RawFuture>, PhantomData<Mutex<T>>);

/// # Safety
/// `pointer` came from a `Promise<T>`, and the future has given it up to the caller alone.
unsafe fn unbox<T>(pointer: *mut c_void) -> T {
    // SAFETY: by the contract.
    *unsafe { Box::from_raw(pointer.cast()) }
}

impl<T> Promise<T> {
    fn settle(&mut self, result: Result<T>) {
        if let Some(raw) = self.0.take() {
            let unwanted = raw.complete(result.map(|value| Box::into_raw(Box::new(value)).cast()));
            // SAFETY: it is the value that was just boxed.
            drop(unwanted.map(|pointer| unsafe { unbox::<T>(pointer) }));
        }
    }

    /// Delivers `value`, or drops it if the other end is gone.
    pub fn complete(mut self, value: T) {
        self.settle(Ok(value));
    }

    /// Makes the wait fail with `error`. If no wait receives it, it goes to the
    /// [error hook](crate::set_error_hook), unless it is [`Error::CANCELED`] or [`Error::CLOSED`].
    pub fn fail(mut self, error: Error) {
        self.settle(Err(error));
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        self.settle(Err(Error::CLOSED));
    }
}

impl<T> FutureValue<T> {
    /// # Safety
    /// `value` is what a claim on this future has just returned.
    pub(super) unsafe fn take(&self, value: Value) -> Result<T> {
        // SAFETY: one claim alone finds it unclaimed.
        let taken = value.is_unclaimed.then(|| unsafe { unbox(value.pointer) });
        taken.ok_or(Error::CLOSED)
    }

    /// Waits for the value and takes it. Later waits fail with [`Error::CLOSED`].
    pub fn wait(&self) -> Result<T> {
        // It could repeat the wait on a future of another type.
        Task::refuse_protothread()?;
        // SAFETY: the wait claims it.
        unsafe { self.take(self.0.wait(true)?) }
    }

    /// Like [`wait`](Self::wait), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_wait(&self) -> Result<T> {
        // SAFETY: the poll claims it.
        unsafe { self.take(self.0.poll(true).ok_or(Error::WOULDBLOCK)??) }
    }

    /// Like [`wait_async`](Self::wait_async), for any executor. The future is `Send` if `T` is, and knows
    /// nothing of scopes: to give up, drop it, and the value stays for the next wait.
    pub async fn wait_anywhere(&self) -> Result<T> {
        let mut place = Place {
            future: &self.0,
            ticket: None,
            waker: FutureWaker::default(),
        };
        std::future::poll_fn(|context| {
            let Place { ticket, waker, .. } = &mut place;
            match waker.renew(context, |waker| self.0.add_waiter(ticket, waker())) {
                true => Poll::Pending,
                false => Poll::Ready(self.try_wait()),
            }
        })
        .await
    }

    /// Like [`wait`](Self::wait), but outside a task it blocks the thread.
    pub fn wait_blocking(&self) -> Result<T> {
        match Task::with_current(|_| ()) {
            Ok(()) => self.wait(),
            Err(_) => block_thread_on(self.wait_anywhere()),
        }
    }
}

/// The place of another executor's future among the waiters.
struct Place<'a> {
    future: &'a RawFuture,
    ticket: Option<u64>,
    waker: FutureWaker,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.future.remove_waiter(self.ticket);
    }
}

impl<T> Drop for FutureValue<T> {
    fn drop(&mut self) {
        // SAFETY: closing gives up a value that no one claimed.
        drop(self.0.close().map(|pointer| unsafe { unbox::<T>(pointer) }));
    }
}

opaque_debug!(Promise<T>);
opaque_debug!(FutureValue<T>);
