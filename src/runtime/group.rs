//! A group: a scope that owns tasks, and is not left before they end.

use super::permits::{Permits, Ticket};
use super::reason::Reason;
use super::report::report_error;
use super::scheduler::Scheduler;
use super::scope::{Kind, RawScope};
use super::stackless::is_repeating_a_wait;
use super::task::{Task, TaskFn};
use super::wait::{Progress, wait, wait_always};
use crate::coro::Options;
use crate::list::List;
use crate::{Error, Result};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::rc::Rc;

/// The tree of scopes holds one count of the `Rc`, from `open` to `leave`.
#[repr(C)]
pub(crate) struct RawGroup {
    /// First, so that a scope of this kind is its group.
    pub(crate) scope: RawScope,
    pub(super) members: List,
    /// The free places, if there is a limit.
    places: Option<Permits>,
    pub(super) isolate: bool,
    pub(super) failure: Cell<Option<Error>>,
    /// Whether the opener is waiting for the last member to end.
    joining: Cell<bool>,
    left: Cell<bool>,
    /// Whether it stands for tasks on other threads: see `relay`.
    pub(super) has_relay: Cell<bool>,
}

impl RawGroup {
    fn new(scope: RawScope, limit: usize, isolate: bool) -> Rc<RawGroup> {
        Rc::new(RawGroup::unshared(scope, limit, isolate))
    }

    #[inline(always)]
    pub(super) fn unshared(scope: RawScope, limit: usize, isolate: bool) -> RawGroup {
        RawGroup {
            scope,
            members: List::default(),
            places: (limit > 0).then(|| Permits::new(limit)),
            isolate,
            failure: Cell::new(None),
            joining: Cell::new(false),
            left: Cell::new(false),
            has_relay: Cell::new(false),
        }
    }

    pub(super) fn root(scheduler: &Scheduler) -> Rc<RawGroup> {
        RawGroup::new(RawScope::new(scheduler, None, Kind::Group), 0, true)
    }

    /// Opens a group around the calling task. It lives until [`join`](Self::join).
    pub(crate) fn open(limit: usize, isolate: bool) -> Result<*const RawGroup> {
        let task = Task::current()?;
        if task.coro().is_none() && !task.scheduler().thread.current.get().is_null() {
            return Err(Error::NOTASK); // A coroutine under a stackless task could never join.
        }
        let group = Rc::into_raw(RawGroup::new(
            RawScope::new(task.scheduler(), Some(task), Kind::Group),
            limit,
            isolate,
        ));
        // SAFETY: it is new, and the count that `into_raw` keeps holds it in place.
        unsafe { RawScope::push(group.cast()) };
        Ok(group)
    }

    pub(crate) fn cancel(&self) {
        self.scope.cancel();
    }

    /// Makes `error` the group's failure and cancels it, unless it is isolated or has failed already.
    /// Returns whether it did.
    #[cfg(feature = "capi")]
    pub(crate) fn fail_first(&self, error: Error) -> bool {
        let is_first = !self.isolate && !self.has_failed();
        if is_first {
            self.failure.set(Some(error));
            self.cancel();
        }
        is_first
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.members.first().is_none()
    }

    pub(super) fn for_each_member(&self, mut visit: impl FnMut(&Task)) {
        // SAFETY: the links among members are live tasks.
        self.members
            .iter()
            .for_each(|link| visit(unsafe { link.cast().as_ref() }));
    }

    /// Queues a new task, stackless if it has no `options`. Waits only if the group is full.
    ///
    /// # Safety
    /// `function` may be called with `argument` until the task ends, if this succeeds.
    #[inline]
    pub(crate) unsafe fn spawn(
        self: &Rc<Self>,
        function: TaskFn,
        argument: *mut c_void,
        options: Option<&Options<'_>>,
    ) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.spawn_then(function, argument, options, |_| ()) }
    }

    /// Like [`spawn`](Self::spawn), and shows the new task to `prepare` before any other task runs.
    ///
    /// # Safety
    /// As for `spawn`.
    #[inline]
    pub(crate) unsafe fn spawn_then(
        self: &Rc<Self>,
        function: TaskFn,
        argument: *mut c_void,
        options: Option<&Options<'_>>,
        prepare: impl Fn(&Task),
    ) -> Result<()> {
        if self.left.get() && !is_repeating_a_wait() {
            return Err(Error::CLOSED);
        }
        // SAFETY: by the contract. A task that has not run yet is alive.
        let add = |group: &RawGroup| unsafe {
            let task = group.add(function, argument, options)?;
            prepare(task.as_ref());
            Ok(())
        };
        let Some(places) = &self.places else {
            return add(self);
        };
        if !is_repeating_a_wait() && places.try_take() {
            return add(self).inspect_err(|_| places.give());
        }
        wait(
            Reason::Spawn,
            || (Ticket::default(), Rc::clone(self)),
            |(ticket, group), cx| {
                let Some(places) = group.places.as_ref().filter(|_| !group.left.get()) else {
                    return Progress::Done(Err(Error::CLOSED));
                };
                ticket
                    .claim(places, cx)
                    .and_then(|()| Progress::Done(add(group).map(|()| ticket.keep())))
            },
        )
    }

    /// # Safety
    /// As for [`spawn`](Self::spawn). The group is open, and has a place for the task.
    #[inline]
    pub(super) unsafe fn add(
        &self,
        function: TaskFn,
        argument: *mut c_void,
        options: Option<&Options<'_>>,
    ) -> Result<NonNull<Task>> {
        let task = Task::new(self, function, argument, options)?;
        // SAFETY: both are on the heap, and the group is not left while it has a member.
        unsafe {
            self.members.push_back(task.as_ptr().cast());
            self.scope.scheduler().enqueue(task.as_ref());
        }
        Ok(task)
    }

    /// Takes in the result of a member that has ended.
    #[inline]
    pub(super) fn retire(&self, task: &Task) {
        let scheduler = task.scheduler();
        if ptr::eq(task, scheduler.main.get()) {
            scheduler.main.take();
            scheduler.main_result.set(task.result.get());
            self.cancel();
        } else if let Some(error) = Error::from_code(task.result.get()) {
            self.fail(task, error);
        }
        task.member.unlink();
        if let Some(places) = &self.places {
            places.give();
        }
        if self.is_empty() && self.joining.take() {
            // SAFETY: only a scope's task joins it, and that task outlives it. The one group that is
            // joined with no task is a visit's.
            unsafe {
                match self.scope.task.as_ref() {
                    Some(opener) => opener.wake(false),
                    None => super::serving::end_visit(task),
                }
            }
        }
    }

    #[cold]
    fn fail(&self, task: &Task, error: Error) {
        if error == Error::CANCELED && self.scope.is_cancelled_by_now() {
            return;
        }
        if self.isolate {
            report_error(
                error,
                &format!("{} failed: {}", task.label(), describe(error)),
            );
        } else if self.failure.get().is_none() {
            self.failure.set(Some(error));
            self.cancel();
        }
    }

    /// Whether every member has ended. If not, the last to end will wake the opener.
    pub(super) fn poll_empty(&self) -> bool {
        if self.has_relay.get() {
            // In a forked child no other thread is left to wake it.
            self.for_each_member(|member| member.wake(false));
        }
        self.joining.set(!self.is_empty());
        self.is_empty()
    }

    /// Waits for every member, then leaves the group and gives up the tree's count.
    ///
    /// # Safety
    /// `this` came from [`open`](Self::open) on this thread, and has not been left.
    pub(crate) unsafe fn join(this: *const RawGroup) -> Result<()> {
        // SAFETY: by the contract.
        let group = || unsafe { &*this };
        group().scope.check_innermost()?;
        wait_always(
            Reason::Join,
            || (),
            |(), _| {
                if group().poll_empty() {
                    Progress::Done(Ok(()))
                } else {
                    Progress::ParkUninterruptible
                }
            },
        )?;
        let failure = group().failure.get();
        // SAFETY: it is innermost and empty.
        unsafe { RawGroup::leave(this) };
        let task = Task::current()?;
        match failure {
            Some(error) => Err(error),
            None if task.is_cancelled() => Err(task.scope().charge()),
            None => Ok(()),
        }
    }

    /// # Safety
    /// The group is its task's innermost scope, and is empty.
    pub(super) unsafe fn leave(this: *const RawGroup) {
        // SAFETY: by the contract; this takes back the count that `open` kept.
        unsafe {
            let group = Rc::from_raw(this);
            group.left.set(true);
            if let Some(places) = &group.places {
                places.close();
            }
            // A group's own cancellation ends with it, and `pop` passes any other on.
            let _ = group.scope.pop();
        }
    }
}

/// Tasks also fail with codes of their own, which the text alone would misname.
fn describe(error: Error) -> String {
    format!("{error} ({})", error.code())
}
