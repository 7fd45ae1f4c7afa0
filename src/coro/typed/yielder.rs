//! [`Yielder`]: the coroutine's own side.

use super::Coroutine;
use super::outcome::{Unwind, conclude};
use super::value::{pack, unpack};
use crate::coro::raw::Coro;
use crate::{Error, Result};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{fmt, panic};

/// A running coroutine's way to give up control. A coroutine that takes and returns nothing is an
/// [`Iterator`] of what it yields.
///
/// ```
/// let letters = coweave::Coroutine::new(|yielder, ()| {
///     "abc".chars().for_each(|letter| yielder.suspend(letter))
/// })?;
/// assert_eq!(letters.collect::<String>(), "abc");
/// # Ok::<(), coweave::Error>(())
/// ```
#[repr(transparent)]
pub struct Yielder<I, Y> {
    coro: *const Coro,
    types: PhantomData<*mut (I, Y)>,
}

impl<I, Y> Yielder<I, Y> {
    /// # Safety
    /// The caller is `coro`, which takes `I`s and yields `Y`s, and keeps the result on its stack.
    #[inline(always)]
    pub(super) unsafe fn new(coro: &Coro) -> Self {
        let types = PhantomData;
        Yielder { coro, types }
    }

    #[inline(always)]
    fn raw(&self) -> &Coro {
        // SAFETY: a yielder lives in a frame of its own coroutine.
        unsafe { &*self.coro }
    }

    /// Gives `value` to the resumer, and returns the next resume's input. Unwinds the coroutine if
    /// it is dropped or thrown into instead.
    ///
    /// # Panics
    /// If the coroutine has a scope or group open, or if another task or coroutine calls this.
    #[inline(always)]
    pub fn suspend(&self, value: Y) -> I {
        let input = self.suspend_or(value, |error| refuse(error));
        input.unwrap_or_else(|error| self.unwind(error))
    }

    /// Like [`suspend`](Self::suspend), but returns errors: one that was thrown,
    /// [`Error::CANCELED`] when the coroutine is being dropped and should return,
    /// [`Error::SCOPE`] or [`Error::STATE`].
    #[inline(always)]
    pub fn try_suspend(&self, value: Y) -> Result<I> {
        self.suspend_or(value, Err)
    }

    /// Suspends, or returns what `refused` makes of the reason why it may not.
    #[inline(always)]
    fn suspend_or(&self, value: Y, refused: impl FnOnce(Error) -> Result<I>) -> Result<I> {
        let coro = self.raw();
        // SAFETY: each is just checked; whoever resumes or transfers to this coroutine packs an `I`.
        // The value is packed in this frame, which lasts until the resumer has unpacked it.
        unsafe {
            if coro.can_suspend_bare() {
                let input = coro.suspend_bare(pack(&mut ManuallyDrop::new(value)));
                return input.map(|word| unpack(word));
            }
            if let Err(error) = coro.check_yieldable() {
                return refused(error);
            }
            let input = coro.suspend_rarely(pack(&mut ManuallyDrop::new(value)));
            input.map(|word| unpack(word))
        }
    }

    #[cold]
    fn unwind(&self, error: Error) -> ! {
        if cfg!(panic = "unwind") {
            panic::resume_unwind(Box::new(Unwind(error)));
        }
        // SAFETY: the caller is this coroutine, and `Coroutine` leaks an abandoned stack.
        unsafe { self.raw().abandon() }
    }

    /// Yields all that `source` yields, and forwards to it all that this coroutine is given or
    /// thrown, starting with `first`. Returns what `source` returns.
    pub fn delegate<R>(&self, source: &Coroutine<I, Y, R>, first: I) -> Result<R> {
        self.raw().check_yieldable()?;
        source.raw().check_resumable()?;
        // SAFETY: just checked; the types match, and `source` is borrowed throughout.
        unsafe {
            let discard = |input| drop(unpack::<I>(input));
            let (word, status) = self.raw().delegate(
                source.coro.as_ptr(),
                pack(&mut ManuallyDrop::new(first)),
                discard,
            )?;
            conclude(word, status)
        }
    }
}

impl<I, Y> fmt::Debug for Yielder<I, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Yielder").finish_non_exhaustive()
    }
}

#[cold]
#[track_caller]
fn refuse(error: Error) -> ! {
    panic!("cannot yield here: {error}")
}
