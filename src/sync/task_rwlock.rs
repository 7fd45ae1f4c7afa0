//! C's reader-writer lock, which belongs to the tasks that took it and goes back when they end. Each
//! keeps its hold among its task-local values.

use super::raw_resource_pool::HeldList;
use super::raw_rwlock::{Access, LockWait, NAME, RawRwLock};
use crate::owner::Owner;
use crate::runtime::Task;
use crate::{Error, Result, lowlevel};
use std::cell::Cell;
use std::rc::Rc;

pub(crate) struct TaskRwLock {
    pub(crate) owner: Owner,
    raw: Rc<RawRwLock>,
    /// How often it is held by code outside any task.
    outside_holds: Cell<usize>,
}

struct Hold {
    /// This keeps the hold's key from being used for another lock.
    lock: Rc<TaskRwLock>,
    /// Where to note that the task ended with it. `None` once it is unlocked.
    list: Cell<Option<Rc<HeldList>>>,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.lock.raw.release();
        if let Some(list) = self.list.take().filter(|_| !self.lock.raw.is_closed()) {
            list.note_rwlock();
        }
    }
}

impl TaskRwLock {
    pub(crate) fn new() -> Rc<TaskRwLock> {
        Rc::new(TaskRwLock {
            owner: Owner::current(),
            raw: Rc::default(),
            outside_holds: Cell::new(0),
        })
    }

    /// Not the handle itself, which a user may choose as a key.
    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr() + 1
    }

    fn is_held_by_caller(&self) -> bool {
        Task::with_current(|task| task.local::<Hold>(self.key()).is_some()) == Ok(true)
    }

    fn note_holder(self: Rc<Self>) {
        let noted = Task::with_current(|task| {
            let (lock, list) = (Rc::clone(&self), Cell::new(Some(HeldList::of(&task))));
            task.replace_local(self.key(), Some(Rc::new(Hold { lock, list })));
        });
        (self.outside_holds).set(self.outside_holds.get() + usize::from(noted.is_err()));
    }

    /// Waits for the lock, unless the caller could be waiting for itself.
    pub(crate) fn lock(self: &Rc<Self>, access: Access) -> Result<()> {
        if self.is_held_by_caller() {
            return Err(Error::STATE);
        }
        let state = || (LockWait::new(&self.raw, access), Rc::clone(self));
        lowlevel::wait_with(NAME, state, |(wait, this), context| {
            wait.poll(context).map_ok(|()| Rc::clone(this))
        })
        .map(Self::note_holder)
    }

    pub(crate) fn try_lock(self: &Rc<Self>, access: Access) -> Result<()> {
        if self.is_held_by_caller() {
            return Err(Error::WOULDBLOCK);
        }
        (self.raw.try_take(access)).map(|()| Rc::clone(self).note_holder())
    }

    pub(crate) fn unlock(&self) -> Result<()> {
        let in_task = Task::with_current(|task| {
            let hold = task.local::<Hold>(self.key()).ok_or(Error::STATE)?;
            hold.list.take();
            task.replace_local(self.key(), None);
            Ok(())
        });
        in_task.unwrap_or_else(|_| {
            let left = self.outside_holds.get().checked_sub(1);
            self.outside_holds.set(left.ok_or(Error::STATE)?);
            self.raw.release();
            Ok(())
        })
    }

    pub(crate) fn destroy(&self) {
        self.raw.close();
        if self.is_held_by_caller() {
            let _ = self.unlock();
        }
    }
}
