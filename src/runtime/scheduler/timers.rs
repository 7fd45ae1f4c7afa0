//! The loop's timers. One that is a task's wakes the task, and one that is a scope's cancels the scope.

use crate::clock::{self, FOREVER};
use crate::runtime::cancellation::RawScope;
use crate::runtime::task::{Task, TaskRef};
use crate::timer::{Timer, TimerHeap};
use crate::{Error, Result};
use std::cell::RefCell;
use std::mem::offset_of;
use std::ptr::NonNull;

/// What a timer is a field of.
#[derive(Clone, Copy)]
pub(in crate::runtime) enum TimerOwner {
    Task,
    Scope,
}

/// Each pointer in the heap was derived from one to the timer's whole owner.
pub(crate) struct Timers(RefCell<TimerHeap<TimerOwner>>);

impl Timers {
    pub(super) fn new() -> Timers {
        Timers(RefCell::new(TimerHeap::new()))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// The earliest deadline, or `FOREVER`.
    #[inline]
    pub(in crate::runtime) fn next_deadline(&self) -> i64 {
        self.0.borrow().next_deadline()
    }

    /// Sees to it that setting the next timer does not allocate.
    #[inline]
    pub(in crate::runtime) fn reserve(&self) -> Result<()> {
        self.0.borrow_mut().make_room()
    }

    /// Has `task` woken at `deadline`, unless something else wakes it first.
    pub(in crate::runtime) fn wake_at(&self, task: TaskRef<'_>, deadline: i64) {
        let mut heap = self.0.borrow_mut();
        if task.timer.is_set() && deadline < heap.deadline_of(&task.timer) {
            heap.clear(&task.timer);
        }
        if deadline != FOREVER && !task.timer.is_set() {
            // SAFETY: a task is boxed, and is disarmed before it runs again or is freed.
            unsafe {
                heap.set(
                    task.pointer().byte_add(offset_of!(Task, timer)).cast(),
                    deadline,
                )
            };
        }
    }

    /// Has `scope` cancelled at `deadline`.
    ///
    /// # Safety
    /// Its timer is not set, and is cleared before the scope moves or is freed.
    #[inline]
    pub(in crate::runtime) unsafe fn time_out_at(&self, scope: &RawScope, deadline: i64) {
        // SAFETY: by the contract.
        unsafe {
            let timer = NonNull::from(scope).byte_add(offset_of!(RawScope, timer));
            self.0.borrow_mut().set(timer.cast(), deadline);
        }
    }

    /// Does nothing if `timer` is not set.
    #[inline]
    pub(in crate::runtime) fn clear(&self, timer: &Timer<TimerOwner>) {
        if timer.is_set() {
            self.0.borrow_mut().clear(timer);
        }
    }

    /// Fires the timers whose deadlines have passed while a task was computing.
    // Every wait has this call, and reading the clock costs far more than making it.
    #[inline(never)]
    pub(in crate::runtime) fn fire_overdue(&self) {
        let next = self.next_deadline();
        if next != FOREVER {
            let now = clock::now();
            if now >= next {
                self.fire(now);
            }
        }
    }

    /// Fires the timers that are due at `now`.
    pub(super) fn fire(&self, now: i64) {
        loop {
            let Some(timer) = self.0.borrow_mut().pop_due(now) else {
                return;
            };
            // SAFETY: a timer that was set is alive, and its kind says what it is a field of.
            unsafe {
                match timer.as_ref().kind {
                    TimerOwner::Task => {
                        TaskRef::new(timer.byte_sub(offset_of!(Task, timer)).cast()).wake()
                    }
                    TimerOwner::Scope => {
                        let scope = timer.byte_sub(offset_of!(RawScope, timer));
                        scope
                            .cast::<RawScope>()
                            .as_ref()
                            .cancel_for(Error::TIMEDOUT);
                    }
                }
            }
        }
    }
}
