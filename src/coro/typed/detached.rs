//! [`DetachedCoroutine`]: a coroutine on its way to another thread.

use super::{Coroutine, thread_locals};
use crate::Result;
use crate::coro::raw::Coro;
use std::fmt;
use std::mem::ManuallyDrop;

/// A [`Coroutine`] that belongs to no thread, from [`Coroutine::detach`]. Dropping it drops the
/// coroutine on the calling thread.
pub struct DetachedCoroutine<I: 'static, Y: 'static, R: 'static>(
    /// Taken by `attach`.
    Option<ManuallyDrop<Coroutine<I, Y, R>>>,
);

// SAFETY: the record shares nothing with a thread, and whoever detached it vouched for its frames.
unsafe impl<I: Send, Y: Send, R: Send> Send for DetachedCoroutine<I, Y, R> {}

impl<I, Y, R> Coroutine<I, Y, R> {
    /// Takes the coroutine from this thread, so that it can go on in another. Fails with
    /// [`Error::STATE`](crate::Error::STATE) if it is running, and then leaks it, as a drop would.
    ///
    /// ```
    /// use coweave::{Coroutine, Step};
    ///
    /// let job = Coroutine::new(|yielder, first: u32| first + yielder.suspend(()))?;
    /// job.resume(1)?;
    /// // SAFETY: its frames hold one number, and use no thread-local.
    /// let job = unsafe { job.detach() }?;
    /// let worker = std::thread::spawn(move || job.attach()?.resume(2));
    /// assert_eq!(worker.join().unwrap()?, Step::Done(3));
    /// # Ok::<(), coweave::Error>(())
    /// ```
    ///
    /// # Safety
    /// It did not yield inside `LocalKey::with`. And if it goes to another thread:
    ///
    /// - All that its closure and its frames hold is fit to be sent, as if it were `Send`. That rules out
    ///   an `Rc` that is shared with this thread, a lock's guard, and this crate's handles.
    /// - No function that is under way in it uses a thread-local both before and after the yield,
    ///   even through an inlined call: the compiler may keep its address. This crate's functions use
    ///   them, except for those of [`Yielder`](crate::Yielder). Put such code in an `#[inline(never)]`
    ///   function that does not yield.
    /// - It did not yield in a destructor, during a panic.
    pub unsafe fn detach(self) -> Result<DetachedCoroutine<I, Y, R>> {
        let coro = self.raw();
        coro.check_thread()?;
        // SAFETY: by the contract, and it is a Rust coroutine of this thread.
        unsafe { coro.detach(|| thread_locals::unlist(coro)) }?;
        Ok(DetachedCoroutine(Some(ManuallyDrop::new(self))))
    }
}

impl<I, Y, R> DetachedCoroutine<I, Y, R> {
    /// Makes it a coroutine of the calling thread. If the thread cannot have any, as when the process is
    /// out of thread-specific keys, this fails and the coroutine is leaked.
    pub fn attach(mut self) -> Result<Coroutine<I, Y, R>> {
        (self.take()).expect("only `attach` and `drop` take it")
    }

    fn take(&mut self) -> Option<Result<Coroutine<I, Y, R>>> {
        let coroutine = self.0.take()?;
        // SAFETY: this is its only handle, and `detach` took it off its list.
        let attached = unsafe {
            Coro::attach(coroutine.coro.as_ptr()).map(|()| thread_locals::relist(coroutine.raw()))
        };
        Some(attached.map(|()| ManuallyDrop::into_inner(coroutine)))
    }
}

impl<I, Y, R> Drop for DetachedCoroutine<I, Y, R> {
    fn drop(&mut self) {
        self.take();
    }
}

impl<I, Y, R> fmt::Debug for DetachedCoroutine<I, Y, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DetachedCoroutine").finish_non_exhaustive()
    }
}
