//! C's resource pool, whose resources belong to the task that took them and go back when it ends. C's
//! mutex is such a pool of one null pointer, and its connection pool one that starts with nothing but those.

use super::raw_connection_pool::Connector;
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
    /// For a connection pool.
    pub(super) connector: Option<Connector>,
    /// The address, holder and slot of each resource that is out. A small pool does without.
    taken: RefCell<BTreeSet<(usize, u64, usize)>>,
}

struct Resource {
    pointer: Cell<*mut c_void>,
    /// The number of the task that has it, while it is out.
    holder: Cell<Option<u64>>,
    /// That task's list, and the resource's index there.
    list: Cell<Weak<HeldList>>,
    index: Cell<usize>,
}

/// What one task holds, in no order.
#[derive(Default)]
pub(super) struct HeldList {
    entries: RefCell<Vec<Held>>,
    acquisitions: Cell<u64>,
    /// Whether the task has ended holding a reader-writer lock.
    had_rwlock: Cell<bool>,
}

struct Held {
    pool: Rc<RawResourcePool>,
    slot: usize,
    /// Greater for what the task took later.
    order: u64,
}

impl HeldList {
    pub(super) fn note_rwlock(&self) {
        self.had_rwlock.set(true);
    }

    pub(super) fn of(task: &Task) -> Rc<HeldList> {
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
        }
        // Apart, since closing a connection runs the user's code, which may give another back.
        for Held { pool, slot, .. } in &entries {
            match pool.connector {
                _ if pool.resources[*slot].holder.get() != Some(task.id) => {}
                Some(_) => pool.empty(*slot),
                None => pool.give_back(*slot),
            }
        }
        let rwlock = self.had_rwlock.get().then_some("an rwlock");
        let noun = entries.first().map(|first| first.pool.noun).or(rwlock);
        if let Some(noun) = noun.filter(|_| !task.ended_cancelled()) {
            let task = task.label();
            let message = match entries.len() + usize::from(rwlock.is_some()) - 1 {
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
            pointer: Cell::new(pointer),
            holder: Cell::new(None),
            list: Cell::default(),
            index: Cell::new(0),
        }
    }
}

impl RawResourcePool {
    fn with(
        noun: &'static str,
        slots: Slots,
        resources: Vec<Resource>,
        connector: Option<Connector>,
    ) -> Rc<Self> {
        Rc::new(RawResourcePool {
            slots,
            owner: Owner::current(),
            noun,
            resources: resources.into(),
            connector,
            taken: RefCell::default(),
        })
    }

    pub(crate) fn new(pointers: &[*mut c_void]) -> Result<Rc<Self>> {
        if pointers.is_empty() {
            return Err(Error::INVAL);
        }
        let slots = Slots::new(Reason::Resource, pointers.len(), true)?;
        let resources = fallible::collect(pointers.iter().copied().map(Resource::new))?;
        Ok(Self::with("a pool's resource", slots, resources, None))
    }

    pub(crate) fn on_demand(limit: usize, connector: Connector) -> Result<Rc<Self>> {
        if limit == 0 {
            return Err(Error::INVAL);
        }
        let slots = Slots::new(Reason::Resource, limit, true)?;
        let resources = fallible::collect((0..limit).map(|_| Resource::new(ptr::null_mut())))?;
        Ok(Self::with(
            "a pool's connection",
            slots,
            resources,
            Some(connector),
        ))
    }

    pub(crate) fn mutex() -> Rc<Self> {
        let resources = vec![Resource::new(ptr::null_mut())];
        Self::with("a mutex", Slots::one(true), resources, None)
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
            (self.taken.borrow_mut()).insert((resource.pointer.get().addr(), holder, slot));
        }
        resource.pointer.get()
    }

    pub(crate) fn acquire(self: &Rc<Self>) -> Result<*mut c_void> {
        self.acquire_slot().map(|(_, pointer)| pointer)
    }

    pub(super) fn acquire_slot(self: &Rc<Self>) -> Result<(usize, *mut c_void)> {
        // The step hands it out: after the wait, the handle may have been freed.
        wait(
            self.slots.node.reason,
            || (SlotWait::default(), Rc::clone(self)),
            |(state, this), cx| {
                this.slots
                    .step(state, cx)
                    .map(|slot| (slot, this.hand_out(slot)))
            },
        )
    }

    pub(crate) fn try_acquire(self: &Rc<Self>) -> Result<*mut c_void> {
        self.slots.try_take().map(|slot| self.hand_out(slot))
    }

    /// A task may give back what it took, and code outside any task, such as a task-local destructor,
    /// whatever is out. A pointer may be in the pool several times.
    pub(super) fn find(&self, pointer: *mut c_void) -> Result<usize> {
        let (first, last) = Task::with_current(|task| (task.id, task.id)).unwrap_or((0, u64::MAX));
        let slot = if self.resources.len() <= MAX_SEARCHED {
            let is_callers = |id| (first..=last).contains(&id);
            let mut resources = self.resources.iter();
            resources.position(|it| {
                it.pointer.get() == pointer && it.holder.get().is_some_and(is_callers)
            })
        } else {
            let range = (pointer.addr(), first, 0)..=(pointer.addr(), last, usize::MAX);
            self.taken.borrow().range(range).next().map(|it| it.2)
        };
        slot.ok_or(Error::STATE)
    }

    pub(crate) fn release(&self, pointer: *mut c_void) -> Result<()> {
        self.find(pointer).map(|slot| self.give_back(slot))
    }

    /// Puts `replacement` in the place of a resource that is out, or with null does without.
    pub(crate) fn discard(&self, pointer: *mut c_void, replacement: *mut c_void) -> Result<()> {
        let slot = self.find(pointer)?;
        self.take_from_holder(slot);
        self.resources[slot].pointer.set(replacement);
        match replacement.is_null() {
            true => self.slots.retire(slot),
            false => self.slots.give_back(slot),
        }
        Ok(())
    }

    pub(super) fn is_out(&self, slot: usize) -> bool {
        self.resources[slot].holder.get().is_some()
    }

    /// Changes what the caller holds at `slot`.
    pub(super) fn set_pointer(self: &Rc<Self>, slot: usize, pointer: *mut c_void) {
        self.take_from_holder(slot);
        self.resources[slot].pointer.set(pointer);
        self.hand_out(slot);
    }

    /// Returns whether `slot` had a holder.
    #[inline]
    fn take_from_holder(&self, slot: usize) -> bool {
        let resource = &self.resources[slot];
        let Some(holder) = resource.holder.take() else {
            return false;
        };
        if self.resources.len() > MAX_SEARCHED {
            (self.taken.borrow_mut()).remove(&(resource.pointer.get().addr(), holder, slot));
        }
        if let Some(list) = resource.list.take().upgrade() {
            list.remove(resource.index.get());
        }
        true
    }

    /// Takes `slot` back from its holder, if it has one.
    pub(super) fn give_back(&self, slot: usize) {
        if self.take_from_holder(slot) {
            self.slots.give_back(slot);
        }
    }

    /// Like [`give_back`](Self::give_back), and closes the slot's connection. That comes last, since
    /// the user's code may destroy the pool.
    pub(super) fn empty(&self, slot: usize) {
        if self.take_from_holder(slot) {
            let (connector, connection) = (self.connector, self.resources[slot].pointer.take());
            self.slots.give_back_as_spare(slot);
            connector.inspect(|it| it.close(connection));
        }
    }

    /// Fails the waiters, makes the holders forget what they hold, and closes the idle connections.
    pub(crate) fn destroy(&self) {
        self.slots.close();
        for (slot, resource) in self.resources.iter().enumerate() {
            match self.connector {
                Some(connector) if !self.is_out(slot) => connector.close(resource.pointer.take()),
                _ => self.give_back(slot),
            }
        }
    }
}
