//! A group: a scope that owns tasks, and is not left before they end.

use super::{GroupRules, Kind, RawScope, ScopeRef};
use crate::coro::Options;
use crate::list::List;
use crate::pointer::NodeRef;
use crate::runtime::remote::RemoteLink;
use crate::runtime::scheduler::Scheduler;
use crate::runtime::task::protothread::is_repeating_a_wait;
use crate::runtime::task::{Task, TaskFn, TaskRef};
use crate::runtime::wait::{
    Permits, Progress, Reason, Ticket, WaitQueue, Waiter, wait, wait_always,
};
use crate::{Error, Result, report_error};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::rc::Rc;

#[repr(C)]
pub(crate) struct RawGroup {
    /// First, so that C can use one pointer for both.
    pub(crate) scope: RawScope,
    pub(in crate::runtime) members: List<Task>,
    /// The free places, if there is a limit.
    places: Option<Permits>,
    pub(in crate::runtime) isolate: bool,
    /// The first failure of a member.
    pub(in crate::runtime) failure: Cell<Option<Error>>,
    /// Whether the opener is waiting for the last member to end.
    joining: Cell<bool>,
    /// The waits for it to have no members, other than the join.
    watchers: WaitQueue,
    left: Cell<bool>,
    /// The count that keeps the group alive, and so in place, for as long as it is in the tree.
    tree_count: RefCell<Option<Rc<RawGroup>>>,
    /// What ties the group to another thread, if anything.
    pub(in crate::runtime) remote: RefCell<Option<Box<RemoteLink>>>,
}

impl RawGroup {
    #[inline]
    fn new(scope: RawScope, limit: usize, isolate: bool) -> Rc<RawGroup> {
        let group = Rc::new(RawGroup {
            scope,
            members: List::default(),
            places: (limit > 0).then(|| Permits::new(limit)),
            isolate,
            failure: Cell::new(None),
            joining: Cell::new(false),
            watchers: WaitQueue::default(),
            left: Cell::new(false),
            tree_count: RefCell::new(None),
            remote: RefCell::new(None),
        });
        // SAFETY: the scope is a part of the group, and so cannot outlive it.
        unsafe { (group.scope.group).set(Some(NodeRef::new(NonNull::from(&*group)))) };
        group
    }

    /// The loop's root group.
    ///
    /// # Safety
    /// The result is kept in `scheduler`.
    pub(in crate::runtime) unsafe fn root(scheduler: NodeRef<'_, Scheduler>) -> Rc<RawGroup> {
        // SAFETY: by the contract.
        let scope = unsafe { RawScope::new(scheduler, None, None, Kind::Group) };
        RawGroup::new(scope, 0, true)
    }

    /// Makes a group of `scope`, and puts it into the tree until [`leave`](Self::leave).
    ///
    /// # Safety
    /// `scope` is new, and has a parent.
    #[inline]
    pub(in crate::runtime) unsafe fn push(
        scope: RawScope,
        limit: usize,
        isolate: bool,
    ) -> Rc<RawGroup> {
        let group = RawGroup::new(scope, limit, isolate);
        group.tree_count.replace(Some(Rc::clone(&group)));
        // SAFETY: by the contract, and the tree's count holds it in place.
        unsafe { group.scope_ref().push() };
        group
    }

    /// Opens a group around the calling task, until [`join`](Self::join).
    pub(crate) fn open(limit: usize, isolate: bool) -> Result<Rc<RawGroup>> {
        Task::with_current(|task| {
            if task.coro().is_none() && !task.thread().current.get().is_null() {
                return Err(Error::NOTASK); // A coroutine under a stackless task could never join.
            }
            // SAFETY: the scope is pushed at once.
            Ok(unsafe { RawGroup::push(RawScope::around(task, Kind::Group), limit, isolate) })
        })?
    }

    #[inline(always)]
    pub(in crate::runtime) fn scope_ref(&self) -> ScopeRef<'_> {
        // SAFETY: it is borrowed, and a group is never freed through its scope.
        unsafe { ScopeRef::new(NonNull::from(&self.scope)) }
    }

    /// Another count of a group that is open, other than the root.
    pub(crate) fn share(&self) -> Option<Rc<RawGroup>> {
        self.tree_count.borrow().clone()
    }

    pub(crate) fn cancel(&self) {
        self.scope.cancel();
    }

    #[inline]
    pub(in crate::runtime) fn is_empty(&self) -> bool {
        self.members.is_empty()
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
        prepare: impl Fn(TaskRef<'_>),
    ) -> Result<()> {
        if self.left.get() && !is_repeating_a_wait() {
            return Err(Error::CLOSED);
        }
        let add = |group: &RawGroup| {
            if group.left.get() {
                return Err(Error::CLOSED);
            }
            // SAFETY: by the contract, and the group is open.
            unsafe { Task::spawn(group.scope_ref(), function, argument, options) }.map(&prepare)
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
                let Some(places) = &group.places else {
                    return Progress::Done(Err(Error::CLOSED));
                };
                ticket
                    .claim(places, cx)
                    .and_then(|()| Progress::Done(add(group).map(|()| ticket.keep())))
            },
        )
    }

    /// Takes in the result of a member that has ended. Returns true if it was a remote task, whose
    /// group has no opener here to wake.
    #[inline]
    pub(in crate::runtime) fn remove_member(&self, task: &Task) -> bool {
        let scheduler = task.scheduler();
        if scheduler.outcome.take_if_main(task) {
            self.cancel();
        } else if let Some(error) = Error::from_code(task.result.get()) {
            self.task_failed(task, error);
        }
        task.member.unlink();
        if let Some(places) = &self.places {
            places.give();
        }
        if !self.is_empty() {
            return false;
        }
        self.watchers.wake_all(Ok(()));
        self.joining.take() && self.scope.opener.get().map(TaskRef::wake).is_none()
    }

    /// Whether every member has ended. If not, the last to end will wake the opener.
    pub(in crate::runtime) fn poll_empty(&self) -> bool {
        if self.remote.borrow().is_some() {
            // In a forked child no other thread is left to wake a proxy's member.
            self.members.iter().for_each(TaskRef::wake);
        }
        self.joining.set(!self.is_empty());
        self.is_empty()
    }

    /// Waits until there are no members, and leaves the group open.
    pub(crate) fn wait_until_empty(self: &Rc<Self>) -> Result<()> {
        let state = || (Waiter::default(), Rc::clone(self));
        wait(Reason::Join, state, |(waiter, group), cx| {
            if group.is_empty() {
                return Progress::Done(Ok(()));
            }
            // The first scope that the caller has not opened is the group that it is a member of.
            let own_group = (cx.task.scope().get().and_ancestors())
                .find(|scope| scope.opener.get().is_none_or(|it| it.id != cx.task.id));
            if own_group.is_some_and(|scope| std::ptr::eq(scope, &group.scope)) {
                return Progress::Done(Err(Error::STATE));
            }
            group.watchers.join(waiter, cx);
            Progress::Park
        })
    }

    /// Fails if [`join`](Self::join) would be refused.
    pub(crate) fn check_joinable(&self) -> Result<()> {
        self.scope.check_innermost()?;
        let may_wait = Task::with_current(|task| {
            task.coro().is_some() || task.scheduler().turn.awaiting.get()
        })?;
        may_wait.then_some(()).ok_or(Error::NOTASK)
    }

    /// Waits for every member, and then leaves the group.
    pub(crate) fn join(self: Rc<Self>) -> Result<()> {
        self.scope.check_innermost()?;
        wait_always(
            Reason::Join,
            || (),
            |(), _| match self.poll_empty() {
                true => Progress::Done(Ok(())),
                false => Progress::ParkUninterruptible,
            },
        )?;
        self.leave();
        self.failure.get().map_or(Ok(()), Err)?;
        Task::with_current(|task| match task.is_cancelled() {
            true => Err(task.charge()),
            false => Ok(()),
        })?
    }

    /// Takes the group out of the tree. It must be empty, and have no scope inside it.
    pub(in crate::runtime) fn leave(self: &Rc<Self>) {
        self.left.set(true);
        if let Some(places) = &self.places {
            places.close();
        }
        // A group's own cancellation ends with it, and `pop` passes any other on.
        let _ = self.scope.pop();
        self.remote.take().inspect(|link| link.group_left());
        self.tree_count.take();
    }
}

impl GroupRules for RawGroup {
    fn is_cancelled(&self) -> bool {
        self.scope.is_cancelled_by_now()
    }

    fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    fn fail_first(&self, error: Error) -> bool {
        let is_first = !self.isolate && !self.has_failed();
        if is_first {
            self.failure.set(Some(error));
            self.cancel();
        }
        is_first
    }

    fn report_task(&self, error: Error, task: &str, description: &str) {
        report_error(error, &format!("{task} failed: {description}"));
    }
}
