//! Groups inside a future.
//!
//! A future can be leaked at any `await`, and a task that borrowed from it would then run on with
//! dangling references. So the members are not tasks of the loop: the group's own future holds and
//! polls them. If it is dropped they are too, and if it is leaked they never run again.

use super::members::Members;
use super::nested::{Nested, open_scope, poll_inside};
use crate::runtime::{FutureScope, Payload, Summary, Task, panic_message, report_panics};
use crate::{Error, Failure, GroupOptions, Permit, Result, Semaphore, clock, report_error};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// An open group of futures. They may borrow anything that outlives the call to [`group`], and the group
/// itself. They fail with an `E`, which [`try_group`] lets you choose.
///
/// They all run in the task that awaits the group, and share its number and its task-local values.
pub struct Group<'group, 'env: 'group, E: 'env = Error> {
    /// They borrow the group, so [`Closer`] drops them while it is still whole.
    members: Members<Member<'group, E>>,
    state: State<E>,
    // Invariant, as in `std::thread::Scope`: neither lifetime may be shortened.
    lifetimes: PhantomData<(&'group mut &'group (), &'env mut &'env ())>,
}

type BoxedFuture<'group, E> = Pin<Box<dyn Future<Output = Result<(), E>> + 'group>>;

struct Member<'group, E> {
    /// `None` once it has ended.
    future: Option<BoxedFuture<'group, E>>,
    /// Whether it is the block that opened the group, whose failure is never isolated.
    is_block: bool,
    _place: Option<Permit>,
}

/// The part of a group that borrows nothing.
struct State<E> {
    scope: FutureScope,
    places: Option<Semaphore>,
    isolate: bool,
    /// Whether the group has cancelled itself.
    has_cancelled: Cell<bool>,
    is_closed: Cell<bool>,
    /// The first failure, and the first panic.
    failure: Cell<Option<E>>,
    panic: Cell<Option<Payload>>,
    summarize: fn(&E) -> Summary,
}

impl<'group, E: From<Error>> Group<'group, '_, E> {
    /// Queues a future. Waits only if the group is at its limit.
    pub async fn spawn(
        &'group self,
        future: impl Future<Output = Result<(), E>> + 'group,
    ) -> Result<(), E> {
        let place = match &self.state.places {
            None => None,
            Some(places) => Some(match places.try_acquire() {
                Ok(place) => place,
                Err(_) => places.acquire_async().await?,
            }),
        };
        if self.state.is_closed.get() {
            return Err(Error::CLOSED.into());
        }
        self.add(future, false, place);
        Ok(())
    }
}

impl<'group, E> Group<'group, '_, E> {
    /// Cancels every future in the group, and the waits of the block that opened it.
    pub fn cancel(&self) {
        self.state.cancel();
    }

    fn add(
        &self,
        future: impl Future<Output = Result<(), E>> + 'group,
        is_block: bool,
        place: Option<Permit>,
    ) {
        self.members.add(Member {
            future: Some(Box::pin(future)),
            is_block,
            _place: place,
        });
    }

    /// Polls the members until all have ended.
    async fn join(&self) -> Result<()> {
        let (scope, mut has_told_members) = (&self.state.scope, false);
        poll_inside(scope, |cx| {
            // A future that knows nothing of scopes is not woken by a cancellation.
            if !has_told_members && scope.is_cancelled() {
                has_told_members = true;
                self.members.wake_all();
            }
            let poll = |member: &mut _, level: &mut _| self.state.poll_member(member, level);
            self.members.poll(cx.waker(), poll).map(Ok)
        })
        .await
    }
}

impl<E> State<E> {
    fn cancel(&self) {
        self.has_cancelled.set(true);
        if !self.is_closed.get() {
            self.scope.raw().cancel();
        }
    }

    fn poll_member(&self, member: &mut Member<'_, E>, level: &mut Nested) -> Poll<()> {
        let (is_isolated, waker) = (self.isolate && !member.is_block, level.waker());
        let poll = || match &mut member.future {
            Some(future) => level.poll(future.as_mut(), &mut Context::from_waker(&waker)),
            None => Poll::Ready(Ok(Ok(()))),
        };
        match panic::catch_unwind(AssertUnwindSafe(poll)) {
            Err(payload) => self.note_panic(payload, is_isolated),
            // The outer error says that it was cancelled, and has been given up.
            Ok(polled) => {
                if let Ok(Err(failure)) = ready!(polled) {
                    self.note_failure(failure, is_isolated);
                }
            }
        }
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| member.future = None)) {
            self.note_panic(payload, is_isolated);
        }
        Poll::Ready(())
    }

    /// Keeps `ending` in `first` and cancels the group, or gives it back if it is to be reported.
    fn keep_first<T>(&self, first: &Cell<Option<T>>, ending: T, is_isolated: bool) -> Option<T> {
        let earlier = first.take();
        if is_isolated || earlier.is_some() {
            first.set(earlier);
            return Some(ending);
        }
        first.set(Some(ending));
        self.cancel();
        None
    }

    fn note_failure(&self, failure: E, is_isolated: bool) {
        let summary = (self.summarize)(&failure);
        let is_obeying = summary.code == Error::CANCELED && self.scope.is_cancelled();
        if !is_obeying
            && self
                .keep_first(&self.failure, failure, is_isolated)
                .is_some()
        {
            summary.report(&format!("{} failed", member_label()));
        }
    }

    fn note_panic(&self, payload: Payload, is_isolated: bool) {
        self.keep_first(&self.panic, payload, is_isolated)
            .inspect(report_panic);
    }

    /// Leaves the group, whose members have ended, and gives what it comes to. A panic continues from
    /// here.
    fn finish(&self) -> Result<(), E>
    where
        E: From<Error>,
    {
        self.is_closed.set(true);
        let was_cut_short = self.scope.is_cancelled() && !self.has_cancelled.get();
        // A group's own cancellation ends with it, and leaving passes any other on.
        let _ = self.scope.exit();
        if let Some(payload) = self.panic.take() {
            panic::resume_unwind(payload);
        }
        self.failure.take().map_or(Ok(()), Err)?;
        let around = Task::with_current(|task| {
            let is_reached = !self.scope.is_shield() && task.is_cancelled();
            (was_cut_short || is_reached).then(|| task.charge())
        })?;
        around.map_or(Ok(()), |cancelled| Err(cancelled.into()))
    }
}

/// What reports call a member.
fn member_label() -> String {
    let task = Task::with_current(|task| format!(" in {}", task.label()));
    format!("a group's future{}", task.unwrap_or_default())
}

fn report_panic(payload: &Payload) {
    let (member, message) = (member_label(), panic_message(&**payload));
    report_error(Error::PANIC, &format!("{member} panicked: {message:?}"));
}

/// Ends a group however its future does: drops the members, and reports what no caller has received.
struct Closer<'group, 'env, E>(&'group Group<'group, 'env, E>);

impl<E> Drop for Closer<'_, '_, E> {
    fn drop(&mut self) {
        let Group { members, state, .. } = self.0;
        state.is_closed.set(true);
        for member in members.close() {
            report_panics("the destructor of a group's future", || drop(member));
        }
        if let Some(failure) = state.failure.take() {
            (state.summarize)(&failure).report(&format!("{} failed", member_label()));
        }
        state.panic.take().inspect(report_panic);
    }
}

impl<E> fmt::Debug for Group<'_, '_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").finish_non_exhaustive()
    }
}

impl GroupOptions {
    /// Runs a [`future::group`](group()) with these settings.
    pub async fn run_async<'env, T>(
        self,
        body: impl for<'group> AsyncFnOnce(&'group Group<'group, 'env>) -> Result<T>,
    ) -> Result<T> {
        self.try_run_async(body).await
    }

    /// Runs a [`future::try_group`](try_group()) with these settings.
    pub async fn try_run_async<'env, T, E: Failure<K>, K>(
        self,
        body: impl for<'group> AsyncFnOnce(&'group Group<'group, 'env, E>) -> Result<T, E>,
    ) -> Result<T, E> {
        let value = Cell::new(None);
        let group = Group {
            members: Members::new(),
            state: State {
                scope: open_scope(clock::FOREVER, false)?,
                places: (self.limit > 0).then(|| Semaphore::new(self.limit)),
                isolate: self.isolate,
                has_cancelled: Cell::new(false),
                is_closed: Cell::new(false),
                failure: Cell::new(None),
                panic: Cell::new(None),
                summarize: Summary::of,
            },
            lifetimes: PhantomData,
        };
        let _closer = Closer(&group);
        let block = async { body(&group).await.map(|it| value.set(Some(it))) };
        group.add(block, true, None);
        group.join().await?;
        group.state.finish()?;
        Ok(value.take().ok_or(Error::CANCELED)?)
    }
}

/// The `async` form of [`coweave::group`](crate::group()), whose members are futures.
///
/// The first failure, of a member or of `body`, cancels the group and is the result. Later ones go to
/// the [error hook](crate::set_error_hook). A panic continues from here. Dropping the group's future
/// drops the members at once.
///
/// ```
/// use coweave::{Channel, future};
///
/// let numbers = Channel::new(0)?;
/// let both = future::group(async |group| {
///     group.spawn(async { Ok(numbers.send_async(7).await?) }).await?;
///     numbers.recv_async().await
/// });
/// assert_eq!(coweave::run(|| future::block_on(both)?), Ok(7));
/// # Ok::<(), coweave::Error>(())
/// ```
pub async fn group<'env, T>(
    body: impl for<'group> AsyncFnOnce(&'group Group<'group, 'env>) -> Result<T>,
) -> Result<T> {
    GroupOptions::new().try_run_async(body).await
}

/// Like [`group`], with your own error type: see [`Failure`].
pub async fn try_group<'env, T, E: Failure<K>, K>(
    body: impl for<'group> AsyncFnOnce(&'group Group<'group, 'env, E>) -> Result<T, E>,
) -> Result<T, E> {
    GroupOptions::new().try_run_async(body).await
}
