//! C's connection pool: a resource pool in which a null pointer stands for a connection that has yet to
//! be opened.
//!
//! The user's `open` may make any number of waits, so it needs a stack. A stackless task has it run by a
//! task of its own, in a group that the acquire joins.

use super::raw_resource_pool::RawResourcePool;
use crate::runtime::{RawGroup, Task, outside_task, set_awaiting};
use crate::{Error, Options, Result};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::rc::Rc;

/// Whoever makes one vouches that the functions may be called with `context` while the pool is in use.
#[derive(Clone, Copy)]
pub(crate) struct Connector {
    pub(crate) open: unsafe extern "C" fn(*mut c_void, *mut *mut c_void) -> c_int,
    pub(crate) close: unsafe extern "C" fn(*mut c_void, *mut c_void),
    pub(crate) context: *mut c_void,
}

impl Connector {
    fn open(self) -> Result<*mut c_void> {
        let mut connection = ptr::null_mut();
        // SAFETY: by the type's contract.
        let status = unsafe { (self.open)(self.context, &mut connection) };
        match Error::from_code(status) {
            None if connection.is_null() => Err(Error::INVAL),
            error => error.map_or(Ok(connection), Err),
        }
    }

    pub(super) fn close(self, connection: *mut c_void) {
        if !connection.is_null() {
            // SAFETY: by the type's contract.
            outside_task(|| unsafe { (self.close)(self.context, connection) });
        }
    }
}

/// A stackless task's acquire while another task opens its connection. It is one of the first task's
/// local values, which outlast the groups that it has open.
struct Opening {
    /// This also keeps the handle valid for the repeated calls.
    pool: Rc<RawResourcePool>,
    connector: Connector,
    slot: usize,
    group: Rc<RawGroup>,
    opened: Cell<Option<Result<*mut c_void>>>,
}

unsafe extern "C" fn open_for_another_task(opening: *mut c_void) -> c_int {
    // SAFETY: it outlasts the group that this task is in.
    let opening = unsafe { &*opening.cast::<Opening>() };
    opening.opened.set(Some(opening.connector.open()));
    0
}

impl Drop for Opening {
    /// For a task that has ended in the middle of its acquire.
    fn drop(&mut self) {
        if let Some(Ok(connection)) = self.opened.take() {
            self.connector.close(connection);
        }
    }
}

impl RawResourcePool {
    /// Not the handle itself, which a user may choose as a key.
    fn key(&self) -> usize {
        ptr::from_ref(self).addr() + 1
    }

    pub(crate) fn acquire_connection(self: Rc<Self>) -> Result<*mut c_void> {
        let connector = self.connector.ok_or(Error::INVAL)?;
        if let Some(opening) = Task::with_current(|task| task.local(self.key()))? {
            return Self::join_opener(&opening);
        }
        let (slot, connection) = self.acquire_slot()?;
        if !connection.is_null() {
            Ok(connection)
        } else if Task::require_stackful().is_ok() {
            self.fill(slot, connector.open())
        } else {
            let opening = self.start_opener(connector, slot);
            let opening = opening.inspect_err(|_| self.empty(slot))?;
            set_awaiting(true); // The same call goes on to a second wait.
            Self::join_opener(&opening)
        }
    }

    fn start_opener(self: &Rc<Self>, connector: Connector, slot: usize) -> Result<Rc<Opening>> {
        let opening = Rc::new(Opening {
            pool: Rc::clone(self),
            connector,
            slot,
            group: RawGroup::open(0, false)?,
            opened: Cell::new(None),
        });
        Task::with_current(|task| task.replace_local(self.key(), Some(opening.clone())))?;
        let (argument, options) = (Rc::as_ptr(&opening).cast_mut().cast(), Options::new());
        // SAFETY: the calling task keeps the argument until it has joined the group.
        let spawned =
            unsafe { (opening.group).spawn(open_for_another_task, argument, Some(&options)) };
        opening.opened.set(spawned.err().map(Err));
        Ok(opening)
    }

    fn join_opener(opening: &Opening) -> Result<*mut c_void> {
        let Opening { pool, group, .. } = opening;
        let joined = Rc::clone(group).join();
        if group.share().is_some() {
            return Err(joined.err().unwrap_or(Error::STATE)); // It is pending, or was refused.
        }
        Task::with_current(|task| task.replace_local(pool.key(), None))?;
        let opened = opening.opened.take().unwrap_or(Err(Error::STATE));
        pool.fill(opening.slot, opened)
    }

    /// Puts what was opened in the caller's empty slot, or gives that up.
    fn fill(self: &Rc<Self>, slot: usize, opened: Result<*mut c_void>) -> Result<*mut c_void> {
        let connection = opened.inspect_err(|_| self.empty(slot))?;
        if !self.is_out(slot) {
            // The pool was destroyed meanwhile.
            self.connector.inspect(|it| it.close(connection));
            return Err(Error::CLOSED);
        }
        self.set_pointer(slot, connection);
        Ok(connection)
    }

    pub(crate) fn release_connection(&self, connection: *mut c_void, is_sound: bool) -> Result<()> {
        let slot = self.find(connection)?;
        match is_sound && Task::with_current(|task| task.is_cancelled()) != Ok(true) {
            true => self.give_back(slot),
            false => self.empty(slot),
        }
        Ok(())
    }
}
