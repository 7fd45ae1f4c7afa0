//! Groups as blocks, whose tasks may borrow.

use super::scope::run_inside;
use super::task::{Payload, note_panic, spawn_closure};
use crate::coro::Options;
use crate::runtime::{GroupRules, RawGroup, Task, panic_message};
use crate::{Error, Result, report_error};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

/// An open group. Its tasks may borrow anything that outlives the call to [`group`], and the group
/// itself.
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
pub struct Group<'group, 'env: 'group> {
    pub(crate) raw: Rc<RawGroup>,
    isolate: bool,
    panic: Cell<Option<Payload>>,
    // Invariant, as in `std::thread::Scope`: neither lifetime may be shortened.
    lifetimes: PhantomData<(&'group mut &'group (), &'env mut &'env ())>,
}

impl<'group> Group<'group, '_> {
    /// Queues a task. Waits only if the group is at its limit.
    pub fn spawn(&'group self, body: impl FnOnce() -> Result<()> + 'group) -> Result<()> {
        self.spawn_with(Options::new(), body)
    }

    /// Like [`spawn`](Self::spawn), with settings.
    pub fn spawn_with(
        &'group self,
        options: Options<'_>,
        body: impl FnOnce() -> Result<()> + 'group,
    ) -> Result<()> {
        let body = move || catch_task_panic(body, |payload| self.keep_panic(payload));
        // SAFETY: `GroupOptions::run` joins every task before `'group` ends, even on a panic. It
        // cannot be left half-way: a coroutine cannot yield while its group is open, and one that is
        // abandoned joins the group first and keeps its stack.
        unsafe { spawn_closure(&self.raw, &options, body) }
    }

    /// Keeps a task's panic for the join, if it is the first.
    pub(crate) fn keep_panic(&self, payload: Payload) {
        if !self.isolate {
            self.panic.set(self.panic.take().or(Some(payload)));
        }
    }

    /// Cancels every task in the group, and the waits of the block that opened it.
    pub fn cancel(&self) {
        self.raw.cancel();
    }
}

impl fmt::Debug for Group<'_, '_> {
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
        Task::require_stackful()?;
        let group = Group {
            raw: RawGroup::open(self.limit, self.isolate)?,
            isolate: self.isolate,
            panic: Cell::new(None),
            lifetimes: PhantomData,
        };
        let join = || (Rc::clone(&group.raw).join(), group.panic.take());
        run_block(&*group.raw, &group.raw, || body(&group), join)
    }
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
pub(crate) fn run_block<T>(
    group: &impl GroupRules,
    local: &RawGroup,
    body: impl FnOnce() -> Result<T>,
    join: impl FnOnce() -> (Result<()>, Option<Payload>),
) -> Result<T> {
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
fn block_result<T>(
    body: std::thread::Result<Result<T>>,
    task_panic: Option<Payload>,
    task_failed_first: bool,
    joined: Result<()>,
) -> Result<T> {
    const BODY: &str = "a group's block";
    const TASK: &str = "a task of a group";
    let report = |result: Result<()>, what, returned| {
        if let Err(error) = result {
            error.report_superseded(what, returned);
        }
    };
    match (body, task_panic) {
        (Err(payload), task_panic) => {
            report(joined, TASK, Error::PANIC);
            // Any panic but the group's first failure has been reported already.
            if let Some(other) = task_panic.filter(|_| joined == Err(Error::PANIC)) {
                let message = panic_message(&*other);
                report_error(Error::PANIC, &format!("{TASK} panicked too: {message:?}"));
            }
            panic::resume_unwind(payload)
        }
        (Ok(result), Some(payload)) => {
            report(joined, TASK, Error::PANIC);
            report(result.map(drop), BODY, Error::PANIC);
            panic::resume_unwind(payload)
        }
        (Ok(Ok(value)), None) => joined.map(|()| value),
        (Ok(Err(own)), None) => match joined {
            Err(first) if task_failed_first || own == Error::CANCELED => {
                own.report_superseded(BODY, first);
                Err(first)
            }
            _ => {
                report(joined, TASK, own);
                Err(own)
            }
        },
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
