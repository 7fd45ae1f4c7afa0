//! The loop's timers. One that is a task's wakes the task, and one that is a scope's cancels the scope.

use crate::clock::{self, COARSE_LAG, FOREVER};
use crate::runtime::cancellation::RawScope;
use crate::runtime::task::{Task, TaskRef};
use crate::timer::{Timer, TimerHeap};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::ptr::NonNull;

/// What a timer is a field of.
#[derive(Clone, Copy)]
pub(in crate::runtime) enum TimerOwner {
    Task,
    Scope,
}

pub(crate) struct Timers {
    /// Each pointer in it was derived from one to the timer's whole owner.
    heap: RefCell<TimerHeap<TimerOwner>>,
    /// The time up to which timers have been fired.
    fired_at: Cell<i64>,
}

impl Timers {
    pub(super) fn new() -> Timers {
        Timers {
            heap: RefCell::new(TimerHeap::new()),
            fired_at: Cell::new(0),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.heap.borrow().len()
    }

    /// The earliest deadline, or `FOREVER`.
    #[inline(always)]
    pub(in crate::runtime) fn next_deadline(&self) -> i64 {
        // SAFETY: the heap is borrowed only in this file, and never across a call of anything else.
        unsafe { &*self.heap.as_ptr() }.next_deadline()
    }

    /// Whether the kernel's clock has not ticked since timers were last fired, and `deadline` is too
    /// far off to have passed meanwhile. `None` if it is too near for the coarse clock to tell.
    #[inline(always)]
    pub(super) fn is_same_tick_before(&self, deadline: i64) -> Option<bool> {
        let fired_at = self.fired_at.get();
        (deadline > fired_at.saturating_add(COARSE_LAG)).then(|| clock::coarse() <= fired_at)
    }

    /// Sees to it that setting the next timer does not allocate.
    #[inline]
    pub(in crate::runtime) fn reserve(&self) -> Result<()> {
        self.heap.borrow_mut().make_room()
    }

    /// Has `task` woken at `deadline`, unless something else wakes it first.
    pub(in crate::runtime) fn wake_at(&self, task: TaskRef<'_>, deadline: i64) {
        let mut heap = self.heap.borrow_mut();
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
            self.heap.borrow_mut().set(timer.cast(), deadline);
        }
    }

    /// Does nothing if `timer` is not set.
    #[inline]
    pub(in crate::runtime) fn clear(&self, timer: &Timer<TimerOwner>) {
        if timer.is_set() {
            self.heap.borrow_mut().clear(timer);
        }
    }

    /// Fires the timers whose deadlines have passed while a task was computing.
    // Every wait has this call, and reading the clock costs far more than making it.
    #[inline(never)]
    pub(in crate::runtime) fn fire_overdue(&self) {
        let next = self.next_deadline();
        if next != FOREVER && self.is_same_tick_before(next) != Some(true) {
            self.fire(clock::now());
        }
    }

    /// Fires the timers that are due at `now`.
    #[inline]
    pub(super) fn fire(&self, now: i64) {
        self.fired_at.set(now);
        if now >= self.next_deadline() {
            self.fire_due(now);
        }
    }

    #[inline(never)]
    fn fire_due(&self, now: i64) {
        loop {
            let Some(timer) = self.heap.borrow_mut().pop_due(now) else {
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
