//! Groups as blocks, whose tasks may borrow.

use super::scope::run_inside;
use super::task::{Payload, note_panic, spawn_closure};
use super::{Failure, Summary, as_plain, code_of};
use crate::coro::Options;
use crate::runtime::{GroupRules, RawGroup, Task, panic_message};
use crate::{Error, Result, report_error};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

/// An open group. Its tasks may borrow anything that outlives the call to [`group`], and the group
/// itself. They fail with an `E`, which [`try_group`] lets you choose.
///
/// They cannot borrow what ends sooner:
///
/// ```compile_fail,E0597
/// coweave::group(|group| {
///     let local = 1;
///     let borrowed = &local;
///     group.spawn(move || Ok(println!("{borrowed}")))
/// });
/// ```
// `E: 'env` tells the compiler that a borrow need only last for `'env`. Without it, the lifetime in an `E`
// such as `Box<dyn Error>` is a second bound on `'group`, and every borrow must be `'static`.
pub struct Group<'group, 'env: 'group, E: 'env = Error> {
    pub(crate) raw: Rc<RawGroup>,
    isolate: bool,
    panic: Cell<Option<Payload>>,
    /// The group's failure, if that is an error of the user's own type.
    failure: Cell<Option<E>>,
    pub(crate) summarize: fn(&E) -> Summary,
    // Invariant, as in `std::thread::Scope`: neither lifetime may be shortened.
    lifetimes: PhantomData<(&'group mut &'group (), &'env mut &'env ())>,
}

impl<'group, E: From<Error> + 'static> Group<'group, '_, E> {
    /// Queues a task. Waits only if the group is at its limit.
    pub fn spawn(&'group self, body: impl FnOnce() -> Result<(), E> + 'group) -> Result<(), E> {
        self.spawn_with(Options::new(), body)
    }

    /// Like [`spawn`](Self::spawn), with settings.
    pub fn spawn_with(
        &'group self,
        options: Options<'_>,
        body: impl FnOnce() -> Result<(), E> + 'group,
    ) -> Result<(), E> {
        let body = move || body().or_else(|failure| self.keep_failure(failure));
        Ok(self.spawn_plain(options, body)?)
    }

    /// Queues a task whose result goes to the loop as it is.
    pub(crate) fn spawn_plain(
        &'group self,
        options: Options<'_>,
        body: impl FnOnce() -> Result<()> + 'group,
    ) -> Result<()> {
        let body = move || catch_task_panic(body, |payload| self.keep_panic(payload));
        // SAFETY: `GroupOptions::try_run` joins every task before `'group` ends, even on a panic. It
        // cannot be left half-way: a coroutine cannot yield while its group is open, and one that is
        // abandoned joins the group first and keeps its stack.
        unsafe { spawn_closure(&self.raw, &options, body) }
    }

    /// What a task that has failed is to return to the loop.
    pub(crate) fn keep_failure(&self, failure: E) -> Result<()> {
        let keep = |first| self.failure.set(Some(first));
        task_failure(&*self.raw, failure, self.summarize, keep)
    }

    /// Keeps a task's panic for the join, if it is the first.
    pub(crate) fn keep_panic(&self, payload: Payload) {
        if !self.isolate {
            self.panic.set(self.panic.take().or(Some(payload)));
        }
    }
}

impl<E> Group<'_, '_, E> {
    /// Cancels every task in the group, and the waits of the block that opened it.
    pub fn cancel(&self) {
        self.raw.cancel();
    }
}

impl<E> fmt::Debug for Group<'_, '_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").finish_non_exhaustive()
    }
}

/// Settings for a [`group`].
///
/// ```
/// let running = std::cell::Cell::new(0);
/// let job = || {
///     running.set(running.get() + 1);
///     coweave::pause()?;
///     assert!(running.replace(running.get() - 1) <= 2);
///     Ok(())
/// };
/// let two_at_a_time = coweave::GroupOptions::new().limit(2);
/// coweave::run(|| two_at_a_time.run(|group| (0..10).try_for_each(|_| group.spawn(job))))?;
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct GroupOptions {
    pub(crate) limit: usize,
    pub(crate) isolate: bool,
}

impl GroupOptions {
    /// The defaults: no limit, and the first failure cancels the rest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes spawning wait while the group has this many tasks. Zero is no limit.
    pub fn limit(self, limit: usize) -> Self {
        GroupOptions { limit, ..self }
    }

    /// Sends the tasks' failures to the [error hook](crate::set_error_hook), and cancels nothing.
    pub fn isolate(self) -> Self {
        GroupOptions {
            isolate: true,
            ..self
        }
    }

    /// Runs a [`group`] with these settings.
    pub fn run<'env, T>(
        self,
        body: impl for<'group> FnOnce(&'group Group<'group, 'env>) -> Result<T>,
    ) -> Result<T> {
        self.try_run(body)
    }

    /// Runs a [`try_group`] with these settings.
    pub fn try_run<'env, T, E: Failure<K>, K>(
        self,
        body: impl for<'group> FnOnce(&'group Group<'group, 'env, E>) -> Result<T, E>,
    ) -> Result<T, E> {
        Task::require_stackful()?;
        let group = Group {
            raw: RawGroup::open(self.limit, self.isolate)?,
            isolate: self.isolate,
            panic: Cell::new(None),
            failure: Cell::new(None),
            summarize: Summary::of,
            lifetimes: PhantomData,
        };
        let join = || {
            let joined = Rc::clone(&group.raw).join();
            let first = |code: Error| group.failure.take().unwrap_or_else(|| code.into());
            (joined.map_err(first), group.panic.take())
        };
        run_block(&*group.raw, &group.raw, || body(&group), join)
    }
}

/// Takes in the `failure` of the calling task, and gives what the task is to return to the loop.
///
/// The loop can carry only a code. So an error of the user's type that comes first fails the group from
/// here, and `keep` has it for the opener. A later one leaves its text for the error hook.
pub(crate) fn task_failure<E: 'static>(
    group: &impl GroupRules,
    failure: E,
    summarize: fn(&E) -> Summary,
    keep: impl FnOnce(E),
) -> Result<()> {
    as_plain(&failure).map_or(Ok(()), Err)?;
    let summary = summarize(&failure);
    if group.is_obeying(summary.code) {
        return Err(summary.code);
    } else if !group.fail_first(summary.code) {
        return Err(summary.note());
    }
    keep(failure);
    Ok(())
}

/// Runs the body of a group's task, and lets `keep` have its panic for the opener.
#[inline]
pub(crate) fn catch_task_panic(
    body: impl FnOnce() -> Result<()>,
    keep: impl FnOnce(Payload),
) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let error = note_panic(&payload);
        keep(payload);
        Err(error)
    })
}

/// The block of a plain or parallel `group` that a stackful task has just opened. `local` is that
/// group, or its proxy. `join` also returns the first panic of a task.
#[inline]
pub(crate) fn run_block<T, E: Failure<K>, K>(
    group: &impl GroupRules,
    local: &RawGroup,
    body: impl FnOnce() -> Result<T, E>,
    join: impl FnOnce() -> (Result<(), E>, Option<Payload>),
) -> Result<T, E> {
    let outcome = run_inside(&local.scope, body);
    let task_failed_first = group.has_failed();
    if !matches!(outcome, Ok(Ok(_))) {
        local.cancel();
    }
    // The task has a stack and the group is innermost, so this does wait for every task.
    let (joined, task_panic) = join();
    block_result(outcome, task_panic, task_failed_first, joined)
}

/// What a group's block comes to. A panic continues from here, the body's before a task's.
/// Otherwise the first failure is the result. Whichever loses is reported.
fn block_result<T, E: Failure<K>, K>(
    body: std::thread::Result<Result<T, E>>,
    task_panic: Option<Payload>,
    task_failed_first: bool,
    joined: Result<(), E>,
) -> Result<T, E> {
    const BODY: &str = "a group's block";
    const TASK: &str = "a task of a group";
    let report = |loser: Option<&E>, what, returned: Summary| {
        if let Some(loser) = loser {
            Summary::of(loser).report_superseded(what, &returned);
        }
    };
    match (body, task_panic, joined.err()) {
        (Err(payload), task_panic, first) => {
            report(first.as_ref(), TASK, Error::PANIC.into());
            // Any panic but the group's first failure has been reported already.
            let has_panicked_first = first.is_some_and(|it| code_of(&it) == Error::PANIC);
            if let Some(other) = task_panic.filter(|_| has_panicked_first) {
                let message = panic_message(&*other);
                report_error(Error::PANIC, &format!("{TASK} panicked too: {message:?}"));
            }
            panic::resume_unwind(payload)
        }
        (Ok(result), Some(payload), first) => {
            report(first.as_ref(), TASK, Error::PANIC.into());
            report(result.err().as_ref(), BODY, Error::PANIC.into());
            panic::resume_unwind(payload)
        }
        (Ok(result), None, None) => result,
        (Ok(Ok(_)), None, Some(first)) => Err(first),
        (Ok(Err(own)), None, Some(first)) => {
            let (winner, loser, what) = match task_failed_first || code_of(&own) == Error::CANCELED
            {
                true => (first, own, BODY),
                false => (own, first, TASK),
            };
            report(Some(&loser), what, Summary::of(&winner));
            Err(winner)
        }
    }
}

/// Runs `body` with a group to spawn tasks into, and then waits for them all.
///
/// The first failure, of a task or of `body`, cancels the group and is the result. Later ones go to
/// the [error hook](crate::set_error_hook). A panic continues from here.
///
/// ```
/// use std::cell::Cell;
///
/// let total = Cell::new(0);
/// coweave::run(|| {
///     coweave::group(|group| {
///         for n in 1..=3 {
///             let total = &total;
///             group.spawn(move || Ok(total.set(total.get() + n)))?;
///         }
///         Ok(())
///     })
/// })?;
/// assert_eq!(total.get(), 6);
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn group<'env, T>(
    body: impl for<'group> FnOnce(&'group Group<'group, 'env>) -> Result<T>,
) -> Result<T> {
    GroupOptions::new().run(body)
}

/// Like [`group`], with your own error type: see [`Failure`]. The first failure comes out as it was
/// returned, and later ones go to the [error hook](crate::set_error_hook) with their text.
///
/// ```
/// use std::io;
/// use std::time::Duration;
///
/// let result: io::Result<()> = coweave::try_run(|| {
///     coweave::try_group(|group| {
///         group.spawn(|| Ok(coweave::sleep(Duration::MAX)?))?;
///         group.spawn(|| Err(io::Error::other("no such user")))
///     })
/// });
/// assert_eq!(result.unwrap_err().to_string(), "no such user");
/// ```
pub fn try_group<'env, T, E: Failure<K>, K>(
    body: impl for<'group> FnOnce(&'group Group<'group, 'env, E>) -> Result<T, E>,
) -> Result<T, E> {
    GroupOptions::new().try_run(body)
}
