//! Making a task, giving it a turn, and freeing it.

use super::{Body, Extras, State, Task, TaskFn, TaskRef, protothread};
use crate::arch::Word;
use crate::coro::{Coro, Options, Reservation};
use crate::list::Link;
use crate::pointer::{BackRef, OptionalRef};
use crate::runtime::Scheduler;
use crate::runtime::cancellation::{ScopeRef, unclosed};
use crate::runtime::remote::end_remote_task;
use crate::runtime::scheduler::{TimerOwner, next_id};
use crate::runtime::wait::Reason;
use crate::stack::{DEFAULT_STACK_SIZE, SizeClass};
use crate::timer::Timer;
use crate::{Error, Result, report_error};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

impl Task {
    /// Makes a task in the group whose scope this is, and queues it. It is stackless if it has no
    /// `options`.
    ///
    /// # Safety
    /// The group is open. `function` may be called with `argument` until the task ends, if this
    /// succeeds. The result is not kept once the loop goes on.
    #[inline]
    pub(in crate::runtime) unsafe fn spawn<'a>(
        scope: ScopeRef<'a>,
        function: TaskFn,
        argument: *mut c_void,
        options: Option<&Options<'_>>,
    ) -> Result<TaskRef<'a>> {
        let scheduler = scope.scheduler();
        let thread = scheduler.thread;
        let (body, extras) = match options {
            None => (Body::STACKLESS, None),
            Some(options) if options.is_default() && thread.allocator.get().is_none() => {
                let size = thread.stacks.borrow_mut().reserve(DEFAULT_STACK_SIZE)?;
                (Body::Reserved(size), None)
            }
            Some(options) => Task::parts_for(scheduler, options)?,
        };
        let record = scheduler.free_tasks.take();
        // SAFETY: the task is boxed, and only `end` frees it. A group is on the heap, and is not left
        // while it has a member.
        unsafe {
            let group = scope.group.get().unwrap_unchecked();
            let task = Task {
                group: OptionalRef::new(Some(group)),
                function,
                argument,
                extras: extras.map_or_else(Default::default, Into::into),
                ..Task::blank(scope, body, next_id())
            };
            let task = TaskRef::new(Box::leak(Box::write(record, task)).into());
            group.members.push_back(task);
            scheduler.enqueue(task);
            Ok(task)
        }
    }

    #[inline(never)]
    fn parts_for(
        scheduler: &Scheduler,
        options: &Options<'_>,
    ) -> Result<(Body, Option<Box<Extras>>)> {
        let thread = scheduler.thread;
        let body = match Reservation::new(thread, options)? {
            Reservation::Pooled(size) if !options.own_fp_env && !options.measure_stack => {
                Body::Reserved(size)
            }
            now => Body::Stackful(now.build(thread, options, enter, ptr::null_mut())),
        };
        let extras = (!options.name.is_empty()).then(|| {
            let extras = Extras {
                name: Cell::new(options.padded_name()),
                ..Extras::default()
            };
            Box::write(scheduler.free_extras.take(), extras)
        });
        Ok((body, extras))
    }

    /// A record in no group.
    ///
    /// # Safety
    /// It is moved out of `scope` before that is freed, and the loop's record outlives it.
    #[inline(always)]
    pub(super) unsafe fn blank(scope: ScopeRef<'_>, body: Body, id: u64) -> Task {
        extern "C" fn nothing(_: *mut c_void) -> c_int {
            0
        }
        // SAFETY: by the contract.
        let (scheduler, scope) =
            unsafe { (BackRef::new(scope.scheduler.get()), BackRef::new(scope)) };
        Task {
            member: Link::default(),
            next_ready: OptionalRef::default(),
            scheduler,
            scope,
            body: Cell::new(body),
            state: Cell::new(State::Running),
            queued: Cell::new(false),
            interrupted: Cell::new(false),
            external: Cell::new(false),
            returned: Cell::new(false),
            reason: Cell::new(Reason::Sleep),
            result: Cell::new(0),
            timer: Timer::new(TimerOwner::Task),
            since: Cell::new(0),
            group: OptionalRef::default(),
            function: nothing,
            argument: ptr::null_mut(),
            suspended: Cell::new(None),
            id,
            extras: Default::default(),
        }
    }

    /// Gives a task that has not started its stack.
    #[inline(never)]
    fn start(&self, size: SizeClass) -> NonNull<Coro> {
        let (thread, argument) = (self.scheduler().thread, ptr::null_mut());
        let coro = if size.is_default()
            && let Some(coro) = Coro::revive(thread, enter, argument)
        {
            thread.stacks.borrow_mut().release(size);
            coro
        } else {
            Reservation::Pooled(size).build(thread, &Options::new(), enter, argument)
        };
        self.body.set(Body::Stackful(coro));
        coro
    }

    /// Runs the task, and any that it switches to, until one gives control back. Returns whether that
    /// one's function has returned.
    ///
    /// # Safety
    /// The loop is the caller, and has just taken the task from the ready queue.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn resume(task: TaskRef<'_>) -> bool {
        let coro = match task.body.get() {
            Body::Stackful(coro) => coro,
            Body::Reserved(size) => task.start(size),
            Body::Stackless { .. } | Body::FutureWaiter => return protothread::step(task),
        };
        // SAFETY: the loop runs outside any coroutine, and a ready task is new or parked.
        unsafe { coro.as_ref().unpark() }
    }

    /// Ends a task whose function has returned, or parks it until the groups that it left open are
    /// empty.
    ///
    /// # Safety
    /// No task is running, and this one is in no queue. The reference is not used again.
    #[inline]
    pub(in crate::runtime) unsafe fn end(task: TaskRef<'_>) {
        // SAFETY: only a future waiter has no group, and it has no function either.
        let group = unsafe { task.group.get().unwrap_unchecked() };
        if !ptr::eq(task.scope().get(), &group.scope) && !Task::close_scopes(task) {
            return;
        }
        if let Some(extras) = task.extras_if_any() {
            extras.locals.end(&task);
        }
        let scheduler = task.scheduler();
        // SAFETY: its function has returned, so nothing points to its stack.
        if task.coro().is_some_and(|coro| !unsafe { Coro::free(coro) }) {
            scheduler.stack_trimmer.schedule(scheduler.thread);
        }
        if group.remove_member(&task) {
            end_remote_task(group, &task);
        }
        // SAFETY: `spawn` boxed it, and nothing points to a task that has no scope, wait or group.
        let mut record = unsafe { Box::from_raw(task.pointer().as_ptr()) };
        if let Some(extras) = record.extras.take() {
            Task::free_extras(scheduler, extras);
        }
        scheduler.free_tasks.give(record);
    }

    #[inline(never)]
    fn free_extras(scheduler: &Scheduler, extras: Box<Extras>) {
        scheduler.free_extras.give(extras);
    }

    /// For a task that has returned with scopes open. Returns whether they are all closed.
    #[cold]
    fn close_scopes(task: TaskRef<'_>) -> bool {
        if !task.returned.replace(true) {
            let own = Error::from_code(task.result.replace(Error::SCOPE.code()));
            if let Some(error) = own.filter(|&it| it != Error::CANCELED && it != Error::SCOPE) {
                let (label, failure) = (task.label(), task.describe(error));
                report_error(
                    error,
                    &format!("{label} failed with a scope open: {failure}"),
                );
            }
        }
        unclosed::close_while(task, |_| true)
    }
}

/// The outermost frame of every stackful task.
unsafe extern "C" fn enter(coro: *const (), _: Word) -> ! {
    // SAFETY: the scheduler starts a task's coroutine with that task running, and whoever spawned
    // the task vouched for its function and argument.
    unsafe {
        let coro = &*coro.cast::<Coro>();
        coro.begin();
        Task::with_current(|task| task.result.set((task.function)(task.argument)))
            .unwrap_unchecked();
        // The scheduler closes what the task left open, and keeps off this stack while it does.
        coro.finish_as_task()
    }
}
