//! [`Generator`]: a coroutine that may borrow, because it cannot outlive the call that makes it.

use super::Yielder;
use super::coroutine::{dispose, drop_box, enter, step};
use super::outcome::next_item;
use crate::Result;
use crate::arch::Word;
use crate::coro::raw::Coro;
use crate::coro::{Options, Status};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::{fmt, process};

/// An iterator over what a function with its own stack yields. Unlike a
/// [`Coroutine`](crate::Coroutine), the function may borrow local data, and yield references to it.
///
/// ```
/// use coweave::{Generator, Yielder};
///
/// struct Tree(String, Vec<Tree>);
///
/// fn walk<'a>(tree: &'a Tree, yielder: &Yielder<(), &'a str>) {
///     yielder.suspend(&tree.0);
///     tree.1.iter().for_each(|child| walk(child, yielder));
/// }
///
/// let tree = Tree("root".into(), vec![Tree("leaf".into(), vec![])]);
/// let names: Vec<&str> = Generator::with(|yielder| walk(&tree, yielder), |all| all.collect())?;
/// assert_eq!(names, ["root", "leaf"]);
/// # Ok::<(), coweave::Error>(())
/// ```
///
/// When the consumer returns, a function that has not finished is unwound, as when a `Coroutine` is
/// dropped. Its frames may have lent the borrowed data on, as to a scoped thread, so they cannot be
/// abandoned: **the process aborts** if it yields again instead. So it does in a program built with
/// `panic = "abort"`, unless the function uses [`Yielder::try_suspend`] and returns at its error.
///
/// The iterator cannot leave its consumer:
///
/// ```compile_fail
/// let escaped = coweave::Generator::<u8>::with(|_| (), |generator| generator);
/// ```
///
/// Nor can a reference to the function's own locals leave it:
///
/// ```compile_fail,E0597
/// coweave::Generator::with(|yielder| { let own = 1; yielder.suspend(&own) }, |all| all.count());
/// ```
pub struct Generator<'a, Y> {
    coro: &'a Coro,
    items: PhantomData<*mut Y>,
}

/// The one owner of a generator's coroutine. It is a local that no one else can reach, so it is dropped
/// before anything that the coroutine borrows, or else never, and then neither is that.
struct Owner {
    coro: NonNull<Coro>,
    drop_body: unsafe fn(*mut c_void),
}

impl<Y> Generator<'_, Y> {
    /// Calls `consumer` with an iterator over what `body` yields, and returns its result. `body` runs
    /// only as items are asked for, on a default stack. A panic in it comes out of the iterator.
    pub fn with<T>(
        body: impl FnOnce(&Yielder<(), Y>),
        consumer: impl FnOnce(Generator<'_, Y>) -> T,
    ) -> Result<T> {
        Self::with_options(Options::new(), body, consumer)
    }

    /// Like [`with`](Self::with), with settings.
    pub fn with_options<T>(
        options: Options<'_>,
        body: impl FnOnce(&Yielder<(), Y>),
        consumer: impl FnOnce(Generator<'_, Y>) -> T,
    ) -> Result<T> {
        let owner = Owner::new(&options, move |yielder, ()| body(yielder))?;
        // SAFETY: only the owner frees the record, and the consumer cannot keep the reference.
        let (coro, items) = (unsafe { owner.coro.as_ref() }, PhantomData);
        Ok(consumer(Generator { coro, items }))
    }
}

impl Owner {
    fn new<Y, F: FnOnce(&Yielder<(), Y>, ())>(options: &Options<'_>, body: F) -> Result<Owner> {
        let coro = Coro::create(options, enter::<(), Y, (), F>, ptr::null_mut())?;
        // SAFETY: it has just been made.
        (unsafe { coro.as_ref() }.argument).set(Box::into_raw(Box::new(body)).cast());
        let drop_body = drop_box::<F>;
        Ok(Owner { coro, drop_body })
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        fn abort() {
            let message = "coweave: a generator that borrows was left unfinished, and could not be \
                           unwound: have it return when `try_suspend` fails\n";
            crate::sys::fault::print(message.as_bytes());
            process::abort();
        }
        // SAFETY: only this frees the record.
        let coro = unsafe { self.coro.as_ref() };
        if coro.check_thread().is_err() || coro.status() == Status::Running {
            abort();
        }
        // SAFETY: just checked. It returns `()`, and `drop_body` is its closure's.
        unsafe { dispose::<()>(self.coro, self.drop_body, abort) }
    }
}

impl<Y> Iterator for Generator<'_, Y> {
    type Item = Y;

    /// # Panics
    /// If the function panics or ends in an error, as by returning with a scope open.
    #[inline]
    fn next(&mut self) -> Option<Y> {
        // SAFETY: `next_item` checks that it is resumable. It takes nothing, yields `Y`s and returns
        // nothing, and `self` cannot leave its thread.
        next_item(self.coro, || unsafe {
            step(self.coro.into(), Ok(Word::uninit()))
        })
    }
}

impl<Y> fmt::Debug for Generator<'_, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.coro.status();
        f.debug_struct("Generator")
            .field("status", &status)
            .finish()
    }
}
