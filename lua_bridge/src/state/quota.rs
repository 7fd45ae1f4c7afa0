//! The limits that a host sets on what a state's scripts hold, and how much they hold now.
//!
//! Use is counted whether or not there is a limit, so that one can be set at any time.

use std::cell::Cell;
use std::rc::Rc;

/// Something of which a host can limit how much its scripts hold at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quota {
    /// Tasks that scripts have started, and that have not ended.
    Tasks,
    /// Bytes that the module holds for scripts outside Lua's own heap: stacks, buffers and handles.
    Memory,
    /// Open streams, listeners, UDP sockets, processes and signal sets.
    Descriptors,
}

impl Quota {
    /// In the order of their `CW_LUA_QUOTA_` numbers.
    pub(crate) const ALL: [Quota; 3] = [Quota::Tasks, Quota::Memory, Quota::Descriptors];

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Quota::Tasks => "tasks",
            Quota::Memory => "bytes of native memory",
            Quota::Descriptors => "descriptors",
        }
    }
}

/// One quota's limit and use.
#[derive(Default)]
pub(crate) struct Account {
    pub limit: Cell<Option<usize>>,
    /// It counts capacities that are not allocated yet, so it may exceed a 32-bit address space.
    used: Cell<u64>,
}

impl Account {
    pub fn used(&self) -> usize {
        usize::try_from(self.used.get()).unwrap_or(usize::MAX)
    }

    pub fn has_room_for(&self, amount: usize) -> bool {
        let total = self.used.get().checked_add(amount as u64);
        total.is_some_and(|total| self.limit.get().is_none_or(|limit| total <= limit as u64))
    }

    /// Adds `amount` if it fits, and returns whether it did.
    pub fn try_add(&self, amount: usize) -> bool {
        let fits = self.has_room_for(amount);
        if fits {
            self.used.set(self.used.get() + amount as u64);
        }
        fits
    }

    pub fn release(&self, amount: usize) {
        self.used.set(self.used.get() - amount as u64);
    }
}

#[derive(Default)]
pub(crate) struct Quotas {
    pub tasks: Rc<Account>,
    pub memory: Rc<Account>,
    /// Its use is that of the calls which are opening descriptors. `Objects` counts those of handles.
    pub descriptors: Rc<Account>,
    /// The nanoseconds by which a shield may outlast a cancellation from outside.
    pub shield: Cell<Option<i64>>,
}

impl Quotas {
    pub fn account(&self, quota: Quota) -> &Rc<Account> {
        match quota {
            Quota::Tasks => &self.tasks,
            Quota::Memory => &self.memory,
            Quota::Descriptors => &self.descriptors,
        }
    }
}

/// An amount that counts against a quota until this is dropped.
pub(crate) struct Charge {
    account: Rc<Account>,
    amount: usize,
}

impl Charge {
    /// For memory that must not be refused, such as an error's. What is over the limit then makes
    /// other charges fail.
    pub fn regardless_of_limit(account: &Rc<Account>, amount: usize) -> Charge {
        let amount = (amount as u64).min(u64::MAX - account.used.get());
        account.used.set(account.used.get() + amount);
        Charge::of_added(account, amount as usize)
    }

    /// Takes over an `amount` that has been added to `account`.
    pub fn of_added(account: &Rc<Account>, amount: usize) -> Charge {
        Charge {
            account: account.clone(),
            amount,
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.release(self.amount);
    }
}
