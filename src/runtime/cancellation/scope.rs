//! The tree of cancellation scopes.
//!
//! Each scope caches two facts about the scopes around it: since when a cancellation reaches it, and
//! whether a deadline may. So a wait looks at its innermost scope alone. Each fact changes only once,
//! so passing it down visits no scope twice, however often scopes are cancelled or deadlines moved.

use super::RawGroup;
use crate::clock::{self, FOREVER};
use crate::coro::Coro;
use crate::list::{Link, List, Node};
use crate::owner::Owner;
use crate::pointer::{BackRef, NodeRef, OptionalRef};
use crate::runtime::scheduler::{Scheduler, TimerOwner};
use crate::runtime::task::{Task, TaskRef};
use crate::timer::Timer;
use crate::{Error, Result};
use std::cell::Cell;
use std::ptr::{self, NonNull};

/// A reference to a scope that can be stored in its children and tasks.
pub(in crate::runtime) type ScopeRef<'a> = NodeRef<'a, RawScope>;

/// The loop numbers its cancellations from 1, and these numbers serve as times. This is none of them.
const NEVER: u64 = 0;

#[repr(u8)]
#[derive(Clone, Copy, PartialEq)]
pub(in crate::runtime) enum Kind {
    Plain,
    /// Neither the cancellation nor the deadline of a scope around it reaches it.
    Shield,
    /// The first field of a [`RawGroup`].
    Group,
}

#[repr(C)]
pub(crate) struct RawScope {
    /// Its place among its parent's children.
    sibling: Link,
    pub(in crate::runtime) children: List<RawScope>,
    /// The waits of Rust futures that are pending in it.
    future_waiters: List<Task>,
    parent: OptionalRef<RawScope>,
    pub(in crate::runtime) scheduler: BackRef<Scheduler>,
    /// Read before anything else, since another thread may be the one asking.
    pub(crate) owner: Owner,
    /// The task, and the coroutine in it, that opened the scope. The loop's own scopes have none,
    /// and neither has a future's between its polls.
    pub(in crate::runtime) opener: OptionalRef<Task>,
    pub(super) coro: *const Coro,
    /// The group whose scope this is, if any.
    pub(in crate::runtime) group: OptionalRef<RawGroup>,
    /// When a cancellation first reached it, its own or one from outside.
    cancelled_at: Cell<u64>,
    /// When a wait in it was last cut short.
    charged_at: Cell<u64>,
    /// Why this scope itself was first cancelled.
    cause: Cell<Option<Error>>,
    pub(in crate::runtime) kind: Kind,
    /// Whether it has, or has had, a deadline of its own or from outside.
    is_timed: Cell<bool>,
    /// Whether it was left open, and has been cancelled so that it can be closed.
    pub(super) is_closing: Cell<bool>,
    deadline: Cell<i64>,
    pub(in crate::runtime) timer: Timer<TimerOwner>,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for RawScope {}

impl RawScope {
    /// A scope that is not yet in the tree.
    ///
    /// # Safety
    /// Its loop, `parent` and `opener` outlive its use.
    #[inline]
    pub(in crate::runtime) unsafe fn new(
        scheduler: NodeRef<'_, Scheduler>,
        parent: Option<ScopeRef<'_>>,
        opener: Option<TaskRef<'_>>,
        kind: Kind,
    ) -> RawScope {
        let outside = parent.filter(|_| kind != Kind::Shield);
        // SAFETY: by the contract.
        unsafe {
            RawScope {
                sibling: Link::default(),
                children: List::default(),
                future_waiters: List::default(),
                parent: OptionalRef::new(parent),
                scheduler: BackRef::new(scheduler),
                owner: Owner::current(),
                opener: OptionalRef::new(opener),
                coro: opener.map_or(ptr::null(), |_| scheduler.thread.current.get()),
                group: OptionalRef::default(),
                cancelled_at: Cell::new(outside.map_or(NEVER, |it| it.cancelled_at.get())),
                charged_at: Cell::new(NEVER),
                cause: Cell::new(None),
                kind,
                is_timed: Cell::new(outside.is_some_and(|it| it.is_timed.get())),
                is_closing: Cell::new(false),
                deadline: Cell::new(FOREVER),
                timer: Timer::new(TimerOwner::Scope),
            }
        }
    }

    /// A scope for `task` to enter.
    ///
    /// # Safety
    /// It is pushed before the task opens or leaves another.
    #[inline]
    pub(super) unsafe fn around(task: TaskRef<'_>, kind: Kind) -> RawScope {
        let parent = task.scope();
        // SAFETY: scopes are left innermost first, and a task does not end with one open.
        unsafe { RawScope::new(parent.scheduler.get(), Some(parent), Some(task), kind) }
    }

    /// Opens a scope around the calling task. It lives until [`exit`](Self::exit).
    #[inline]
    pub(crate) fn enter(timeout: i64, shield: bool) -> Result<NonNull<RawScope>> {
        Task::with_current(|task| {
            if timeout != FOREVER {
                task.scheduler().timers.reserve()?;
            }
            let kind = if shield { Kind::Shield } else { Kind::Plain };
            let record = task.scheduler().free_scopes.take();
            // SAFETY: it is boxed, and is pushed at once. Only `exit` frees it.
            let scope = unsafe {
                let scope = Box::leak(Box::write(record, RawScope::around(task, kind)));
                ScopeRef::new(scope.into()).push()
            };
            if timeout != FOREVER {
                scope.start_timeout(timeout);
            }
            Ok(scope.pointer())
        })?
    }

    /// Leaves and frees the scope. The inner result says why its waits were cut short; the outer
    /// one is an error if nothing was done.
    ///
    /// # Safety
    /// `this` came from [`enter`](Self::enter) on this thread, and has not been freed.
    #[inline]
    pub(crate) unsafe fn exit(this: *const RawScope) -> Result<Result<()>> {
        // SAFETY: by the contract, and once it is popped nothing points to it.
        unsafe {
            (*this).check_innermost()?;
            Ok(RawScope::pop_and_free(this))
        }
    }

    /// # Safety
    /// `this` came from [`enter`](Self::enter), and is its task's innermost scope.
    #[inline]
    pub(super) unsafe fn pop_and_free(this: *const RawScope) -> Result<()> {
        // SAFETY: by the contract. Once it is popped nothing points to it, and the loop outlives it.
        unsafe {
            let (outcome, scheduler) = ((*this).pop(), (*this).scheduler());
            scheduler.free_scopes.give(Box::from_raw(this.cast_mut()));
            outcome
        }
    }

    /// Whether the caller opened this scope, and has left every scope that it opened since.
    #[inline]
    pub(super) fn check_innermost(&self) -> Result<()> {
        let is_innermost = Task::with_current(|task| {
            self.opener.is(&task)
                && task.thread().current.get() == self.coro
                && ptr::eq(task.scope().get(), self)
        })?;
        is_innermost.then_some(()).ok_or(Error::SCOPE)
    }

    /// Takes the scope out of the tree, and says why its waits were cut short. It must have no member,
    /// and no scope inside it but the idle ones of futures, which move to its parent.
    #[inline]
    pub(in crate::runtime) fn pop(&self) -> Result<()> {
        self.scheduler().timers.clear(&self.timer);
        self.sibling.unlink();
        // SAFETY: only the loop's own scopes have no parent, and they are never popped. A parent
        // outlives the tasks in it, and a coroutine its scopes.
        let parent = unsafe {
            let parent = self.parent.get().unwrap_unchecked();
            self.opener.get().inspect(|task| task.scope.set(parent));
            self.coro.as_ref().inspect(|coro| coro.count_scope(-1));
            while let Some(waiter) = self.future_waiters.first() {
                parent.attach(waiter);
            }
            while let Some(idle) = self.children.first() {
                parent.adopt(idle);
            }
            parent
        };
        match self.is_cancelled() {
            true => self.outcome_when_cancelled(&parent),
            false => Ok(()),
        }
    }

    /// A wait that was cut short is charged to the outermost scope that was cancelled at the time.
    #[cold]
    fn outcome_when_cancelled(&self, parent: &RawScope) -> Result<()> {
        let outside_was_cancelled =
            |time| self.kind != Kind::Shield && (1..=time).contains(&parent.cancelled_at.get());
        // A protothread that leaves the scope whose cancellation it saw has answered it.
        let seen = &self.scheduler().turn.cancellation_seen;
        let is_answered = |time| self.cancelled_at.get() <= time && !outside_was_cancelled(time);
        if self.opener.get().is_some() && seen.get().is_some_and(is_answered) {
            seen.set(None);
        }
        match self.charged_at.get() {
            NEVER => Ok(()),
            time if outside_was_cancelled(time) => {
                parent.charged_at.set(parent.charged_at.get().max(time));
                Err(Error::CANCELED)
            }
            _ => self.cause.get().map_or(Ok(()), Err),
        }
    }

    #[inline(always)]
    pub(in crate::runtime) fn scheduler(&self) -> &Scheduler {
        self.scheduler.get().get()
    }

    /// This scope and those around it, innermost first.
    pub(in crate::runtime) fn and_ancestors(&self) -> impl Iterator<Item = &RawScope> {
        std::iter::successors(Some(self), |scope| scope.parent.get().map(NodeRef::get))
    }

    #[inline(always)]
    pub(in crate::runtime) fn is_cancelled(&self) -> bool {
        self.cancelled_at.get() != NEVER
    }

    /// Whether it is not cancelled, and no deadline could have changed that.
    #[inline(always)]
    pub(in crate::runtime) fn is_undisturbed(&self) -> bool {
        !self.is_cancelled() && !self.is_timed.get()
    }

    /// Like `is_cancelled`, and counts a deadline that passed while the task was computing.
    #[inline(always)]
    pub(in crate::runtime) fn is_cancelled_by_now(&self) -> bool {
        if self.is_timed.get() {
            self.scheduler().timers.fire_overdue();
        }
        self.is_cancelled()
    }

    /// The earliest deadline that reaches this scope, given the earliest that reaches its parent.
    pub(in crate::runtime) fn deadline_within(&self, outer: i64) -> i64 {
        match self.kind {
            Kind::Shield => self.deadline.get(),
            _ => self.deadline.get().min(outer),
        }
    }

    /// Whether any deadline reaches this scope.
    pub(in crate::runtime) fn has_deadline(&self) -> bool {
        let mut timed = self.and_ancestors().take_while(|it| it.is_timed.get());
        let decisive = timed.find(|it| it.deadline.get() != FOREVER || it.kind == Kind::Shield);
        decisive.is_some_and(|scope| scope.deadline.get() != FOREVER)
    }

    /// Notes that a wait in this scope was cut short, and returns its error.
    #[cold]
    #[inline(never)]
    pub(in crate::runtime) fn charge(&self) -> Error {
        if self.is_cancelled() {
            self.charged_at.set(self.scheduler().cancellations.get());
        }
        Error::CANCELED
    }

    /// Whether a wait in this scope has been cut short.
    pub(in crate::runtime) fn is_charged(&self) -> bool {
        self.charged_at.get() != NEVER
    }

    pub(crate) fn cancel(&self) {
        if self.timer.is_set() {
            // A deadline that has passed is the first cause.
            self.scheduler().timers.fire_overdue();
        }
        self.cancel_for(Error::CANCELED);
    }

    pub(in crate::runtime) fn cancel_for(&self, cause: Error) {
        if self.cause.get().is_some() {
            return;
        }
        self.cause.set(Some(cause));
        let scheduler = self.scheduler();
        scheduler.timers.clear(&self.timer);
        let now = scheduler.cancellations.get() + 1;
        scheduler.cancellations.set(now);
        self.spread_cancellation(now);
    }

    /// Lets the cancellation numbered `now` reach this scope and those inside it.
    fn spread_cancellation(&self, now: u64) {
        self.walk(|scope| {
            let is_affected = self.reaches(scope) && !scope.is_cancelled();
            if is_affected {
                scope.cancelled_at.set(now);
                scope.for_each_task(TaskRef::interrupt);
                scope.group.get().inspect(|group| group.tell_proxy());
            }
            is_affected
        });
    }

    /// Cancels this scope and every shield inside it.
    pub(in crate::runtime) fn cancel_with_shields(&self) {
        self.walk(|scope| {
            if scope.kind == Kind::Shield || ptr::eq(scope, self) {
                scope.cancel_for(Error::CANCELED);
            }
            true
        });
    }

    /// Wakes the tasks in this scope as a cancellation would, even those that one has reached before.
    pub(in crate::runtime) fn interrupt_all(&self) {
        self.walk(|scope| {
            scope.for_each_task(TaskRef::interrupt);
            true
        });
    }

    /// Moves the deadline to `timeout` from now, unless the scope is already cancelled or past it.
    pub(crate) fn set_timeout(&self, timeout: i64) {
        let scheduler = self.scheduler();
        if self.timer.is_set() {
            scheduler.timers.fire_overdue();
            scheduler.timers.clear(&self.timer);
        }
        if self.cause.get().is_some() {
            return;
        }
        if timeout != FOREVER {
            self.spread_deadline();
        }
        self.start_timeout(timeout);
        if self.timer.is_set() && scheduler.turn.running().is_none() {
            scheduler.wake_host();
        }
    }

    /// Tells this scope and those inside it that a deadline may reach them.
    fn spread_deadline(&self) {
        self.walk(|scope| self.reaches(scope) && !scope.is_timed.replace(true));
    }

    /// For a scope whose timer is not set, and whose children know of the deadline already.
    #[inline]
    fn start_timeout(&self, timeout: i64) {
        if timeout <= 0 {
            return self.cancel_for(Error::TIMEDOUT);
        }
        let deadline = clock::after(timeout);
        self.deadline.set(deadline);
        if deadline != FOREVER {
            self.is_timed.set(true);
            // SAFETY: a scope stays in place until it is popped, which clears the timer.
            unsafe { self.scheduler().timers.time_out_at(self, deadline) };
        }
    }

    /// Whether what happens to this scope passes into `inner`, given that it reaches its parent.
    fn reaches(&self, inner: &RawScope) -> bool {
        inner.kind != Kind::Shield || ptr::eq(inner, self)
    }

    /// Visits this scope, and the children of each scope for which `visit` returns true. No visit may
    /// add or remove a scope. It does not recurse, since groups may nest deeper than any stack.
    #[inline]
    pub(in crate::runtime) fn walk(&self, mut visit: impl FnMut(&RawScope) -> bool) {
        let mut scope = self;
        loop {
            let mut next = visit(scope).then(|| scope.children.first()).flatten();
            scope = loop {
                if let Some(next) = next {
                    break next.get();
                }
                let Some(parent) = scope.parent.get().filter(|_| !ptr::eq(scope, self)) else {
                    return;
                };
                // SAFETY: a scope in the tree is among its parent's children.
                next = unsafe { parent.get().children.after(scope) };
                scope = parent.get();
            };
        }
    }

    /// Visits the tasks whose innermost scope this is.
    pub(in crate::runtime) fn for_each_task<'a>(&'a self, visit: impl FnMut(TaskRef<'a>)) {
        let members = self.group.get().map(|group| group.get().members.iter());
        // Future waiters first, so that a future hears of a cancellation before its task does.
        (self.future_waiters.iter().chain(self.opener.get()))
            .chain(members.into_iter().flatten())
            .filter(|task| ptr::eq(task.scope().get(), self))
            .for_each(visit);
    }
}

impl ScopeRef<'_> {
    /// Puts a new scope into the tree, as its opener's innermost.
    ///
    /// # Safety
    /// It has a parent, and stays in place until it is popped.
    #[inline]
    pub(in crate::runtime) unsafe fn push(self) -> Self {
        // SAFETY: by the contract. Popping it moves the task out, and its coroutine is running.
        unsafe {
            self.parent
                .get()
                .unwrap_unchecked()
                .children
                .push_back(self);
            self.opener.get().inspect(|task| task.scope.set(self));
            self.coro.as_ref().inspect(|coro| coro.count_scope(1));
        }
        self
    }

    /// Moves a future's idle scope into this one. A cancellation that has reached it stays with it.
    ///
    /// # Safety
    /// Both are in the tree, and this one is not inside `idle`.
    #[inline(never)]
    pub(super) unsafe fn adopt(self, idle: ScopeRef<'_>) {
        if idle.parent.is(&self) {
            return;
        }
        idle.sibling.unlink();
        // SAFETY: a scope in the tree stays in place, and passes its idle children on when it is left.
        unsafe {
            idle.parent.set(Some(self));
            self.children.push_back(idle);
        }
        if idle.kind != Kind::Shield && self.is_timed.get() {
            idle.spread_deadline();
        }
        if idle.kind != Kind::Shield && self.is_cancelled() {
            idle.spread_cancellation(self.cancelled_at.get());
        }
    }

    /// Moves a future waiter into this scope.
    ///
    /// # Safety
    /// `waiter` stays in place until it is dropped.
    pub(in crate::runtime) unsafe fn attach(self, waiter: TaskRef<'_>) {
        if waiter.member.is_linked() && waiter.scope().pointer() == self.pointer() {
            return;
        }
        waiter.member.unlink();
        // SAFETY: by the contract. A scope stays in place, and passes its waiters on when it is left.
        unsafe {
            waiter.scope.set(self);
            self.future_waiters.push_back(waiter);
        }
        if self.is_cancelled() {
            waiter.interrupt();
        }
    }
}
