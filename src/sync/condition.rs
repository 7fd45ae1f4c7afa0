//! The condition variable: waiting for a change to what a mutex guards.

use super::mutex::MutexGuard;
use super::raw_resource_pool::RawResourcePool;
use super::slots::{SlotGuard, SlotWait, Slots};
use crate::owner::Owner;
use crate::runtime::{Cx, Progress, Reason, Task, WaitQueue, Waiter, awaited, wait};
use crate::{Error, Result};
use std::cell::Cell;
use std::rc::Rc;

pub(crate) struct RawCondition {
    pub(crate) owner: Owner,
    waiters: WaitQueue,
    closed: Cell<bool>,
}

#[derive(Default)]
struct ConditionWait {
    waiter: Waiter,
    relock: SlotWait,
}

impl RawCondition {
    pub(crate) fn new() -> Rc<RawCondition> {
        Rc::new(RawCondition {
            owner: Owner::current(),
            waiters: WaitQueue::default(),
            closed: Cell::new(false),
        })
    }

    pub(crate) fn signal(&self) {
        self.waiters.wake_first(Ok(()));
    }

    pub(crate) fn broadcast(&self) {
        self.waiters.wake_all(Ok(()));
    }

    pub(crate) fn destroy(&self) {
        self.closed.set(true);
        self.waiters.wake_all(Err(Error::CLOSED));
    }

    /// Unlocks, waits for a signal or for cancellation, and then for the mutex whatever is cancelled.
    fn step<'s>(
        &'s self,
        state: &'s ConditionWait,
        mutex: &'s Slots,
        cx: Cx<'s>,
        unlock: impl FnOnce() -> Result<()>,
        relocked: impl FnOnce(usize),
    ) -> Progress<()> {
        if cx.is_first() {
            if self.closed.get() {
                return Progress::Done(Err(Error::CLOSED));
            }
            if let Err(error) = unlock() {
                return Progress::Done(Err(error));
            }
            self.waiters.join(&state.waiter, cx);
            return Progress::ParkWakeOnCancel;
        }
        // A cancelled waiter must not swallow a signal while it waits for the mutex.
        state.waiter.leave();
        match mutex.step(&state.relock, cx).map(relocked) {
            Progress::Done(Ok(())) => match state.waiter.outcome() {
                Some(outcome) => Progress::Done(outcome),
                None => cx.cut_short(),
            },
            Progress::Park if cx.is_stuck() => Progress::Done(Err(Error::DEADLOCK)),
            Progress::Park => Progress::ParkWakeOnCancel,
            failed => failed,
        }
    }

    /// Waits with a C mutex.
    pub(crate) fn wait(self: &Rc<Self>, mutex: &Rc<RawResourcePool>) -> Result<()> {
        wait(
            Reason::Condition,
            || (ConditionWait::default(), Rc::clone(self), Rc::clone(mutex)),
            |(state, this, mutex), cx| {
                let unlock = || mutex.release(std::ptr::null_mut());
                this.step(state, &mutex.slots, cx, unlock, |slot| {
                    mutex.hand_out(slot);
                })
            },
        )
    }
}

/// Lets tasks wait until the value in a [`Mutex`](crate::Mutex) has changed.
///
/// ```
/// let (ready, changed) = (coweave::Mutex::new(false), coweave::Condition::new());
/// coweave::run(|| {
///     coweave::group(|group| {
///         group.spawn(|| {
///             *ready.lock()? = true;
///             Ok(changed.signal())
///         })?;
///         let mut ready = ready.lock()?;
///         while !*ready {
///             changed.wait(&mut ready)?;
///         }
///         Ok(())
///     })
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Condition(Rc<RawCondition>);

impl Condition {
    /// A condition with no waiters.
    pub fn new() -> Self {
        Condition(RawCondition::new())
    }

    /// Unlocks the mutex, waits for a signal, and locks it again. A cancelled wait has used up no
    /// signal, and it too returns with the mutex locked.
    ///
    /// If the mutex can never be had again, this fails with [`Error::DEADLOCK`], and using the guard
    /// then panics.
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) -> Result<()> {
        Task::require_stackful()?;
        let (mutex, mut relocked) = (guard.mutex, None);
        let slots = &mutex.slots;
        let result = wait(
            Reason::Condition,
            || {
                (
                    ConditionWait::default(),
                    Rc::clone(&self.0),
                    Rc::clone(slots),
                )
            },
            |(state, this, slots), cx| {
                let unlock = || guard.held.take().map(drop).ok_or(Error::STATE);
                this.step(state, slots, cx, unlock, |slot| relocked = Some(slot))
            },
        );
        if let Some(slot) = relocked {
            *guard = mutex.guard(SlotGuard { slots, slot });
        }
        result
    }

    /// The `async` form of [`wait`](Self::wait). It takes the guard, and gives it back on success;
    /// after a failure, or if it is dropped, the mutex is not held.
    pub async fn wait_async<'a, T>(&self, guard: MutexGuard<'a, T>) -> Result<MutexGuard<'a, T>> {
        /// Passes a signal on, unless the wait gets as far as holding the mutex again.
        struct Signalled(Waiter, Rc<RawCondition>, Cell<bool>);
        impl Drop for Signalled {
            fn drop(&mut self) {
                if self.0.outcome() == Some(Ok(())) && !self.2.get() {
                    self.1.signal();
                }
            }
        }
        let (mutex, mut guard) = (guard.mutex, Some(guard));
        let slots = &mutex.slots;
        let state = || {
            let signalled = Signalled(Waiter::default(), Rc::clone(&self.0), Cell::new(false));
            (SlotWait::default(), signalled, Rc::clone(slots))
        };
        let slot = awaited(|| {
            wait(
                Reason::Condition,
                state,
                |(relock, Signalled(waiter, this, used), slots), cx| {
                    if waiter.outcome().is_some() {
                        return slots.step(relock, cx).and_then(|slot| {
                            used.set(true);
                            Progress::Done(Ok(slot))
                        });
                    }
                    guard.take();
                    this.waiters.join(waiter, cx);
                    Progress::Park
                },
            )
        });
        slot.await
            .map(|slot| mutex.guard(SlotGuard { slots, slot }))
    }

    /// Wakes the task that has waited longest, if there is one.
    pub fn signal(&self) {
        self.0.signal();
    }

    /// Wakes every task that waits.
    pub fn broadcast(&self) {
        self.0.broadcast();
    }
}

impl Default for Condition {
    fn default() -> Self {
        Condition::new()
    }
}

opaque_debug!(Condition);
