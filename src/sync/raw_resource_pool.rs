//! C's resource pool, whose resources belong to the task that took them and go back when it ends. C's
//! mutex is such a pool of one null pointer.

use super::slots::{SlotWait, Slots};
use crate::fallible;
use crate::owner::Owner;
use crate::runtime::{EndHook, Reason, Task, wait};
use crate::{Error, Result, report_error};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr;
use std::rc::{Rc, Weak};

/// The holder of what was taken outside any task. No task has this number.
const NO_TASK: u64 = 0;

/// A pool of up to this many resources is searched, which is quicker than keeping an index.
const MAX_SEARCHED: usize = 16;

#[repr(C)]
pub(crate) struct RawResourcePool {
    /// First, so that reports give the address of the handle.
    pub(super) slots: Slots,
    pub(crate) owner: Owner,
    /// What reports call one of the resources.
    noun: &'static str,
    resources: Box<[Resource]>,
    /// The address, holder and slot of each resource that is out. A small pool does without.
    taken: RefCell<BTreeSet<(usize, u64, usize)>>,
}

struct Resource {
    pointer: *mut c_void,
    /// The number of the task that has it, while it is out.
    holder: Cell<Option<u64>>,
    /// That task's list, and the resource's index there.
    list: Cell<Weak<HeldList>>,
    index: Cell<usize>,
}

/// What one task holds, in no order.
#[derive(Default)]
struct HeldList {
    entries: RefCell<Vec<Held>>,
    acquisitions: Cell<u64>,
}

struct Held {
    pool: Rc<RawResourcePool>,
    slot: usize,
    /// Greater for what the task took later.
    order: u64,
}

impl HeldList {
    fn of(task: &Task) -> Rc<HeldList> {
        let mut held = task.extras().locals.held.borrow_mut();
        let list = held.get_or_insert_with(|| Rc::<HeldList>::default());
        (Rc::clone(list) as Rc<dyn Any>)
            .downcast()
            .expect("nothing else is stored there")
    }

    fn add(self: &Rc<Self>, pool: &Rc<RawResourcePool>, slot: usize) {
        let mut entries = self.entries.borrow_mut();
        pool.resources[slot].list.set(Rc::downgrade(self));
        pool.resources[slot].index.set(entries.len());
        let order = self.acquisitions.replace(self.acquisitions.get() + 1);
        let pool = Rc::clone(pool);
        entries.push(Held { pool, slot, order });
    }

    fn remove(&self, index: usize) {
        let mut entries = self.entries.borrow_mut();
        entries.swap_remove(index);
        (entries.get(index)).inspect(|moved| moved.pool.resources[moved.slot].index.set(index));
    }
}

impl EndHook for HeldList {
    fn task_ended(&self, task: &Task) {
        let mut entries = self.entries.take();
        entries.sort_unstable_by_key(|held| held.order);
        for Held { pool, slot, .. } in &entries {
            pool.resources[*slot].list.take();
            pool.give_back(*slot);
        }
        if let Some(first) = entries.first().filter(|_| !task.ended_cancelled()) {
            let (task, noun) = (task.label(), first.pool.noun);
            let message = match entries.len() - 1 {
                0 => format!("{task} ended holding {noun}, which was given back"),
                n => format!("{task} ended holding {noun} and {n} more, which were given back"),
            };
            report_error(Error::STATE, &message);
        }
    }
}

impl Resource {
    fn new(pointer: *mut c_void) -> Resource {
        Resource {
            pointer,
            holder: Cell::new(None),
            list: Cell::default(),
            index: Cell::new(0),
        }
    }
}

impl RawResourcePool {
    fn with(noun: &'static str, slots: Slots, resources: Vec<Resource>) -> Rc<Self> {
        Rc::new(RawResourcePool {
            slots,
            owner: Owner::current(),
            noun,
            resources: resources.into(),
            taken: RefCell::default(),
        })
    }

    pub(crate) fn new(pointers: &[*mut c_void]) -> Result<Rc<Self>> {
        if pointers.is_empty() {
            return Err(Error::INVAL);
        }
        let slots = Slots::new(Reason::Resource, pointers.len(), true)?;
        let resources = fallible::collect(pointers.iter().copied().map(Resource::new))?;
        Ok(Self::with("a pool's resource", slots, resources))
    }

    pub(crate) fn mutex() -> Rc<Self> {
        let resources = vec![Resource::new(ptr::null_mut())];
        Self::with("a mutex", Slots::one(true), resources)
    }

    /// Acquires a mutex, unless the caller would be waiting for itself.
    pub(crate) fn lock(self: &Rc<Self>) -> Result<()> {
        if self.resources[0].holder.get() == Some(Task::with_current(|task| task.id)?) {
            return Err(Error::STATE);
        }
        self.acquire().map(drop)
    }

    /// Notes that the caller has taken `slot`, and returns its resource.
    pub(super) fn hand_out(self: &Rc<Self>, slot: usize) -> *mut c_void {
        let holder = Task::with_current(|task| {
            HeldList::of(&task).add(self, slot);
            task.id
        });
        let (holder, resource) = (holder.unwrap_or(NO_TASK), &self.resources[slot]);
        resource.holder.set(Some(holder));
        if self.resources.len() > MAX_SEARCHED {
            (self.taken.borrow_mut()).insert((resource.pointer.addr(), holder, slot));
        }
        resource.pointer
    }

    pub(crate) fn acquire(self: &Rc<Self>) -> Result<*mut c_void> {
        // The step hands it out: after the wait, the handle may have been freed.
        wait(
            self.slots.node.reason,
            || (SlotWait::default(), Rc::clone(self)),
            |(state, this), cx| this.slots.step(state, cx).map(|slot| this.hand_out(slot)),
        )
    }

    pub(crate) fn try_acquire(self: &Rc<Self>) -> Result<*mut c_void> {
        self.slots.try_take().map(|slot| self.hand_out(slot))
    }

    /// A task may give back what it took, and code outside any task, such as a task-local destructor,
    /// whatever is out. A pointer may be in the pool several times.
    pub(crate) fn release(&self, pointer: *mut c_void) -> Result<()> {
        let (first, last) = Task::with_current(|task| (task.id, task.id)).unwrap_or((0, u64::MAX));
        let slot = if self.resources.len() <= MAX_SEARCHED {
            let is_callers = |id| (first..=last).contains(&id);
            let mut resources = self.resources.iter();
            resources
                .position(|it| it.pointer == pointer && it.holder.get().is_some_and(is_callers))
        } else {
            let range = (pointer.addr(), first, 0)..=(pointer.addr(), last, usize::MAX);
            self.taken.borrow().range(range).next().map(|it| it.2)
        };
        slot.map(|slot| self.give_back(slot)).ok_or(Error::STATE)
    }

    /// Takes `slot` back from its holder, if it has one.
    fn give_back(&self, slot: usize) {
        let resource = &self.resources[slot];
        let Some(holder) = resource.holder.take() else {
            return;
        };
        if self.resources.len() > MAX_SEARCHED {
            (self.taken.borrow_mut()).remove(&(resource.pointer.addr(), holder, slot));
        }
        if let Some(list) = resource.list.take().upgrade() {
            list.remove(resource.index.get());
        }
        self.slots.give_back(slot);
    }

    /// Fails the waiters, and makes the holders forget what they hold.
    pub(crate) fn destroy(&self) {
        self.slots.close();
        (0..self.resources.len()).for_each(|slot| self.give_back(slot));
    }
}
