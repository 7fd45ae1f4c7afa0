//! [`Coroutine`]: the owner's side.

use super::outcome::{Unwind, conclude, next_item, report_second_panic};
use super::value::{pack, unpack};
use super::{Yielder, thread_locals};
use crate::arch::Word;
use crate::coro::Options;
use crate::coro::raw::{ABANDONED, Coro, Status, YIELDED};
use crate::sys::thread_exit;
use crate::{Error, Result};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::{fmt, thread};

/// What a resume ended in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<Y, R> {
    /// The coroutine yielded, and can be resumed again.
    Yielded(Y),
    /// The coroutine returned.
    Done(R),
}

/// A function with its own stack, which takes an `I` at each resume, yields `Y`s and returns an `R`.
///
/// ```
/// use coweave::{Coroutine, Step};
///
/// let sums = Coroutine::new(|yielder, mut next: u32| {
///     let mut sum = 0;
///     while next != 0 {
///         sum += next;
///         next = yielder.suspend(sum);
///     }
///     "done"
/// })?;
/// assert_eq!(sums.resume(2)?, Step::Yielded(2));
/// assert_eq!(sums.resume(3)?, Step::Yielded(5));
/// assert_eq!(sums.resume(0)?, Step::Done("done"));
/// # Ok::<(), coweave::Error>(())
/// ```
///
/// A panic in the coroutine comes out of the resume. Dropping a suspended coroutine unwinds it, so
/// its destructors run. A panic in it then comes out of the drop, or goes to the error hook if the
/// dropping code is panicking already. If it yields again instead, even after catching the unwind, or
/// if the program is built with `panic = "abort"`, it is abandoned: its stack is leaked, with all
/// that its frames own.
///
/// One that is still suspended when its thread's thread-locals are destroyed is abandoned too, since
/// it may be borrowing one. Do not yield inside [`LocalKey::with`](std::thread::LocalKey::with):
/// the compiler cannot see that the borrow outlasts the call, and the library cannot always.
///
/// A coroutine may be leaked, so it cannot borrow, as a [`Generator`](crate::Generator) can:
///
/// ```compile_fail,E0373
/// let local = 1;
/// std::mem::forget(coweave::Coroutine::<(), (), i32>::new(|_, ()| local + 1));
/// ```
///
/// It stays on its thread, unless it is [detached](Self::detach):
///
/// ```compile_fail,E0277
/// let coroutine = coweave::Coroutine::<(), (), ()>::new(|_, ()| ()).unwrap();
/// std::thread::spawn(move || coroutine.resume(()));
/// ```
pub struct Coroutine<I: 'static, Y: 'static, R: 'static> {
    pub(super) coro: NonNull<Coro>,
    /// Drops the closure of a coroutine that never started.
    drop_body: unsafe fn(*mut c_void),
    types: PhantomData<*mut (I, Y, R)>,
}

pub(super) unsafe extern "C" fn enter<I, Y, R, F: FnOnce(&Yielder<I, Y>, I) -> R>(
    coro: *const (),
    first: Word,
) -> ! {
    // SAFETY: the record outlives the frames below it. Its argument is the boxed closure, which is
    // ours now that the coroutine has started, and a start always comes with an `I`.
    unsafe {
        let coro = &*coro.cast::<Coro>();
        coro.begin();
        let (body, first) = (
            Box::from_raw(coro.argument.get().cast::<F>()),
            unpack::<I>(first),
        );
        let yielder = Yielder::new(coro);
        let outcome = thread_locals::while_listed(coro, || {
            panic::catch_unwind(AssertUnwindSafe(|| body(&yielder, first)))
        });
        coro.finish(pack(&mut ManuallyDrop::new(outcome)))
    }
}

pub(super) unsafe fn drop_box<F>(body: *mut c_void) {
    // SAFETY: the caller passes the box that it still owns.
    drop(unsafe { Box::from_raw(body.cast::<F>()) });
}

/// Runs a coroutine until it yields or returns.
///
/// # Safety
/// It is of this thread and resumable, takes what `input` holds, yields `Y`s and returns an `R`.
#[inline(always)]
pub(super) unsafe fn step<Y, R>(coro: NonNull<Coro>, input: Result<Word>) -> Result<Step<Y, R>> {
    // SAFETY: by the contract. Control comes back from this coroutine or from one that it
    // transferred to, which has the same `Y` and `R`.
    unsafe {
        match Coro::resume(coro.as_ptr(), input) {
            (word, YIELDED) => Ok(Step::Yielded(unpack(word))),
            (word, status) => conclude(word, status).map(Step::Done),
        }
    }
}

/// Unwinds a coroutine if it is suspended, and frees it. If it is left with frames that were never
/// unwound, `if_abandoned` is called instead.
///
/// # Safety
/// It is of this thread, is not running, and is not used again. It returns an `R`, and `drop_body`
/// drops its closure.
pub(super) unsafe fn dispose<R>(
    pointer: NonNull<Coro>,
    drop_body: unsafe fn(*mut c_void),
    if_abandoned: fn(),
) {
    // SAFETY: it is freed only below.
    let coro = unsafe { pointer.as_ref() };
    let (mut unused, mut outcome) = (None, None);
    match coro.status() {
        Status::New => unused = Some(coro.argument.get()),
        // SAFETY: it has yielded, and unless abandoned it ends by packing this type.
        Status::Suspended => unsafe {
            let (word, status) = coro.cancel();
            outcome = (status != ABANDONED).then(|| unpack::<thread::Result<R>>(word));
        },
        Status::Running | Status::Finished => {}
    }
    if coro.abandoned.get() {
        // Such frames may still be pointed to, so their stack is leaked.
        if_abandoned();
    } else {
        // SAFETY: the stack has no frames left, and this was its only handle.
        unsafe { Coro::free(pointer.as_ptr()) };
    }
    if let Some(body) = unused {
        // SAFETY: the coroutine never took its closure.
        unsafe { drop_body(body) };
    }
    if let Some(Err(payload)) = outcome
        && !payload.is::<Unwind>()
    {
        if !thread::panicking() {
            panic::resume_unwind(payload);
        }
        report_second_panic(payload);
    }
}

impl<I, Y, R> Coroutine<I, Y, R> {
    /// Makes a coroutine with a default stack. `body` runs from the first resume, and gets its input.
    pub fn new(body: impl FnOnce(&Yielder<I, Y>, I) -> R + 'static) -> Result<Self> {
        Self::with_options(Options::new(), body)
    }

    /// Like [`new`](Self::new), with settings.
    pub fn with_options<F: FnOnce(&Yielder<I, Y>, I) -> R + 'static>(
        options: Options<'_>,
        body: F,
    ) -> Result<Self> {
        let coro = Coro::create(&options, enter::<I, Y, R, F>, std::ptr::null_mut())?;
        let this = Coroutine {
            coro,
            drop_body: drop_box::<F>,
            types: PhantomData,
        };
        this.raw()
            .argument
            .set(Box::into_raw(Box::new(body)).cast());
        Ok(this)
    }

    #[inline(always)]
    pub(super) fn raw(&self) -> &Coro {
        // SAFETY: only `drop` frees the record.
        unsafe { self.coro.as_ref() }
    }

    /// Runs the coroutine until it yields or returns. Fails with [`Error::STATE`] if it is running
    /// or has finished.
    #[inline(always)]
    pub fn resume(&self, input: I) -> Result<Step<Y, R>> {
        self.raw().check_resumable()?;
        // SAFETY: it is resumable, and `self` cannot leave its thread.
        unsafe { step(self.coro, Ok(pack(&mut ManuallyDrop::new(input)))) }
    }

    /// Resumes a suspended coroutine with an error in place of an input.
    ///
    /// [`Yielder::try_suspend`] returns the error. [`Yielder::suspend`] unwinds the coroutine, and
    /// then this call returns the error.
    pub fn throw(&self, error: Error) -> Result<Step<Y, R>> {
        self.raw().check_throwable()?;
        // SAFETY: as in `resume`.
        unsafe { step(self.coro, Err(error)) }
    }

    /// Suspends this coroutine, which must be the caller, and runs `to` in its place: what `to`
    /// yields or returns goes to this one's resumer. Returns as [`Yielder::try_suspend`] does.
    pub fn transfer<J>(&self, to: &Coroutine<J, Y, R>, input: J) -> Result<I> {
        self.raw().check_yieldable()?;
        to.raw().check_resumable()?;
        // SAFETY: just checked. `to` takes a `J`, and gives the resumer the types that it expects.
        unsafe {
            self.raw()
                .transfer(to.coro.as_ptr(), pack(&mut ManuallyDrop::new(input)))
                .map(|word| unpack(word))
        }
    }

    /// Where the coroutine is in its life.
    pub fn status(&self) -> Status {
        self.raw().status()
    }

    /// The name from its options, or an empty one.
    pub fn name(&self) -> &str {
        self.raw().name().to_str().unwrap_or_default()
    }

    /// The most bytes of stack that it has used. Fails with [`Error::STATE`] without
    /// [`Options::measure_stack`].
    pub fn stack_used(&self) -> Result<usize> {
        self.raw().stack_used()
    }

    /// Starts over with a new `body` on the same stack. Fails with [`Error::STATE`] unless the
    /// coroutine is new or has finished.
    pub fn reset<F: FnOnce(&Yielder<I, Y>, I) -> R + 'static>(&mut self, body: F) -> Result<()> {
        self.raw().check_resettable()?;
        if self.raw().abandoned.get() {
            return Err(Error::STATE);
        }
        let unused = (self.status() == Status::New).then(|| self.raw().argument.get());
        let drop_unused = std::mem::replace(&mut self.drop_body, drop_box::<F>);
        // SAFETY: the stack has no frames, and an unstarted coroutine still owned its closure.
        unsafe {
            self.raw()
                .reset(enter::<I, Y, R, F>, Box::into_raw(Box::new(body)).cast());
            if let Some(unused) = unused {
                drop_unused(unused);
            }
        }
        Ok(())
    }
}

impl<I, Y, R> Drop for Coroutine<I, Y, R> {
    fn drop(&mut self) {
        let coro = self.raw();
        if coro.check_thread().is_err() {
            return; // The thread's record has been closed: this is the very end of the thread.
        }
        match coro.status() {
            Status::Suspended if thread_exit::is_destroying_thread_locals() => {}
            // After a transfer, a coroutine can come to drop its own handle.
            Status::Running => {}
            // SAFETY: just checked, and this was its only handle.
            _ => unsafe { dispose::<R>(self.coro, self.drop_body, || ()) },
        }
    }
}

impl<Y> Iterator for Coroutine<(), Y, ()> {
    type Item = Y;

    /// The next value that the coroutine yields, until it has finished.
    ///
    /// # Panics
    /// If it is running already, or ends in an error, as by returning with a scope open.
    #[inline]
    fn next(&mut self) -> Option<Y> {
        next_item(self.raw(), || self.resume(()))
    }
}

impl<I, Y, R> fmt::Debug for Coroutine<I, Y, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coroutine")
            .field("name", &self.name())
            .field("status", &self.status())
            .finish()
    }
}
