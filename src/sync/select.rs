//! Rust's select, which gives each case a type and a closure.

use super::raw_select::{self, CaseState, Cases, Outcome};
use crate::lowlevel::Context;
use crate::runtime::Task;
use crate::{Channel, Error, FutureValue, Result, Sides};
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ptr;
use std::task::Poll;

/// A wait for the first of several things: channels, timers, streams, listeners, signals, descriptors,
/// futures and waits of your own. Exactly one case takes effect, and its closure makes the result.
///
/// ```
/// use coweave::{Channel, Select};
///
/// let (words, numbers) = (Channel::<String>::new(1)?, Channel::new(1)?);
/// numbers.try_send(7)?;
/// let text = coweave::run(|| {
///     Select::new()
///         .recv(&words, |word| word)
///         .recv(&numbers, |number| Ok(number?.to_string()))
///         .wait()
/// })?;
/// assert_eq!(text, "7");
/// # Ok::<(), coweave::Error>(())
/// ```
#[must_use = "a select does nothing until it is waited for"]
pub struct Select<'a, R> {
    pub(super) states: Vec<CaseState>,
    pub(super) cases: Vec<Box<dyn Case<R> + 'a>>,
    pub(super) in_order: bool,
}

pub(super) trait Case<R> {
    /// Where its item is. That stays so until the case is next used.
    fn item(&mut self) -> *mut u8;

    fn poll(&mut self, _: &Context<'_>) -> Poll<Result<()>> {
        Poll::Pending
    }

    /// Notes that a receiver has taken its item.
    fn note_sent(&mut self) {}

    fn win(self: Box<Self>, outcome: Result<Outcome>) -> Result<R>;
}

/// An item that is out of the caller's `Option` while a select has it, since a future could be leaked
/// after a receiver has taken the bytes. Dropping this puts it back.
struct Borrowed<'a, T> {
    item: Option<T>,
    home: &'a mut Option<T>,
}

impl<T> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        *self.home = self.item.take();
    }
}

/// A send's item, and what to do if it wins.
struct Sending<'a, T, F>(Borrowed<'a, T>, F);

impl<T, R, F: FnOnce(Result<()>) -> Result<R>> Case<R> for Sending<'_, T, F> {
    fn item(&mut self) -> *mut u8 {
        (self.0.item.as_mut()).map_or(ptr::null_mut(), |item| ptr::from_mut(item).cast())
    }

    fn note_sent(&mut self) {
        std::mem::forget(self.0.item.take()); // The channel has its bytes.
    }

    fn win(mut self: Box<Self>, outcome: Result<Outcome>) -> Result<R> {
        let sent = outcome.map(|_| self.note_sent());
        self.1(sent)
    }
}

/// A low-level wait, its value once it is ready, and what to do with that.
struct Custom<P, T, F> {
    poll: P,
    value: Option<T>,
    then: F,
}

impl<P, T, F, R> Case<R> for Custom<P, T, F>
where
    P: FnMut(&Context<'_>) -> Poll<Result<T>>,
    F: FnOnce(Result<T>) -> Result<R>,
{
    fn item(&mut self) -> *mut u8 {
        ptr::null_mut()
    }

    fn poll(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.poll)(context).map_ok(|value| self.value = Some(value))
    }

    fn win(self: Box<Self>, outcome: Result<Outcome>) -> Result<R> {
        (self.then)(outcome.and(self.value.ok_or(Error::STATE)))
    }
}

/// A case's item, how to find its bytes, and what to do with it if the case wins.
struct Typed<I, F>(I, fn(&mut I) -> *mut u8, F);

impl<I, R, F: FnOnce(I, Result<Outcome>) -> Result<R>> Case<R> for Typed<I, F> {
    fn item(&mut self) -> *mut u8 {
        self.1(&mut self.0)
    }

    fn win(self: Box<Self>, outcome: Result<Outcome>) -> Result<R> {
        self.2(self.0, outcome)
    }
}

impl<'a, R> Select<'a, R> {
    /// A select with no cases, which would wait until it is cancelled.
    pub fn new() -> Self {
        Select {
            states: Vec::new(),
            cases: Vec::new(),
            in_order: false,
        }
    }

    /// Of the cases that are ready at once, takes the first. By default each has a chance.
    pub fn in_order(mut self) -> Self {
        self.in_order = true;
        self
    }

    fn add<I: 'a>(
        mut self,
        state: CaseState,
        item: I,
        locate: fn(&mut I) -> *mut u8,
        win: impl FnOnce(I, Result<Outcome>) -> Result<R> + 'a,
    ) -> Self {
        self.states.push(state);
        self.cases.push(Box::new(Typed(item, locate, win)));
        self
    }

    /// Adds a receive. It also wins, with [`Error::CLOSED`], once the channel is closed and drained.
    pub fn recv<T>(
        self,
        channel: &'a Channel<T>,
        then: impl FnOnce(Result<T>) -> Result<R> + 'a,
    ) -> Self {
        let locate = |item: &mut MaybeUninit<T>| item.as_mut_ptr().cast();
        self.add(
            CaseState::recv(channel.raw()),
            MaybeUninit::uninit(),
            locate,
            |item, outcome| {
                // SAFETY: a receive that succeeds has written one of the channel's `T`s.
                then(outcome.map(|_| unsafe { item.assume_init() }))
            },
        )
    }

    /// Adds a send, which takes the item only if it succeeds. With `None` the case is left out.
    pub fn send<T>(
        mut self,
        channel: &'a Channel<T>,
        item: &'a mut Option<T>,
        then: impl FnOnce(Result<()>) -> Result<R> + 'a,
    ) -> Self {
        if item.is_none() {
            return self;
        }
        let item = Borrowed {
            item: item.take(),
            home: item,
        };
        self.states.push(CaseState::send(channel.raw()));
        self.cases.push(Box::new(Sending(item, then)));
        self
    }

    /// Adds a wait like [`fd_wait`](crate::fd_wait).
    pub fn fd(
        self,
        #[cfg(unix)] fd: std::os::fd::BorrowedFd<'a>,
        #[cfg(windows)] fd: std::os::windows::io::BorrowedSocket<'a>,
        sides: Sides,
        then: impl FnOnce(Result<Sides>) -> Result<R> + 'a,
    ) -> Self {
        self.add(
            CaseState::fd(crate::sys::handle::BorrowedSource::from(fd).raw(), sides),
            (),
            |()| ptr::null_mut(),
            |(), outcome| {
                then(outcome.and_then(|outcome| match outcome {
                    Outcome::Ready(sides) => Ok(sides),
                    _ => Err(Error::STATE),
                }))
            },
        )
    }

    /// Adds a wait like [`FutureValue::wait`].
    pub fn future<T>(
        self,
        future: &'a FutureValue<T>,
        then: impl FnOnce(Result<T>) -> Result<R> + 'a,
    ) -> Self {
        self.add(
            CaseState::future(&future.0),
            (),
            |()| ptr::dangling_mut(),
            |(), outcome| {
                then(outcome.and_then(|outcome| match outcome {
                    // SAFETY: the case's item is not null, so it has claimed the value.
                    Outcome::Value(value) => unsafe { future.take(value) },
                    _ => Err(Error::STATE),
                }))
            },
        )
    }

    /// Adds a wait like [`lowlevel::wait`](crate::lowlevel::wait). It wins when `poll` is ready.
    pub fn poll<T: 'a>(
        mut self,
        poll: impl FnMut(&Context<'_>) -> Poll<Result<T>> + 'a,
        then: impl FnOnce(Result<T>) -> Result<R> + 'a,
    ) -> Self {
        let value = None;
        self.states.push(CaseState::custom());
        self.cases.push(Box::new(Custom { poll, value, then }));
        self
    }

    /// See [`CaseState::prefer_if`].
    pub(crate) fn prefer_last_if(mut self, is_preferred: bool) -> Self {
        if let Some(last) = self.states.last_mut() {
            last.prefer_if(is_preferred);
        }
        self
    }

    fn run(mut self, may_wait: bool) -> Result<R> {
        let items: Vec<_> = self.cases.iter_mut().map(|case| case.item()).collect();
        let typed = RefCell::new(&mut self.cases[..]);
        let cases = Cases {
            item: &|index| items[index],
            poll: &|index, context| typed.borrow_mut()[index].poll(context),
            in_order: self.in_order,
        };
        // SAFETY: each item has its channel's type, and a case that has one is left alone meanwhile.
        let (index, outcome) = unsafe { raw_select::select(self.states, &cases, may_wait) }?;
        // The losers are dropped after the winner has settled who owns its item: they may panic.
        self.cases.swap_remove(index).win(outcome)
    }

    /// Waits for one case, and returns what its closure returns. If it is cancelled, no case has taken
    /// effect.
    pub fn wait(self) -> Result<R> {
        Task::require_stackful()?;
        self.run(true)
    }

    /// Like [`wait`](Self::wait), but fails with [`Error::WOULDBLOCK`] if no case is ready.
    pub fn try_wait(self) -> Result<R> {
        self.run(false)
    }
}

impl<R> Default for Select<'_, R> {
    fn default() -> Self {
        Select::new()
    }
}

opaque_debug!(Select<'a, R>);
