//! Which signals the process is catching, and how many arrivals each user has taken.

use crate::locked::Locked;
use crate::number_map::NumberMap;
use crate::sys::handle::OwnedHandle;
use crate::sys::signal::{self, Action, HandlerNotifier, Wakeups};
use crate::{Error, Result};
use std::mem;

static TABLE: Locked<Option<Table>> = Locked::new(None);

/// It exists while any signal is caught.
struct Table {
    caught: NumberMap<Caught>,
    notifier: HandlerNotifier,
}

struct Caught {
    subscriptions: usize,
    /// The latest action that was not ours.
    before: Action,
}

impl Table {
    fn new() -> Result<Table> {
        Ok(Table {
            caught: NumberMap::default(),
            notifier: HandlerNotifier::new()?,
        })
    }

    /// Lets `change` use the table, and frees that if it is then empty.
    fn change(change: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
        // Here, since registering a fork handler under the lock could deadlock with a fork.
        crate::sys::fork::watch();
        TABLE.with(|slot| {
            let mut table = slot.take().map_or_else(Table::new, Ok)?;
            let result = change(&mut table);
            *slot = Some(table).filter(|table| !table.caught.is_empty());
            result
        })
    }

    fn add(&mut self, number: i32) -> Result<()> {
        // Every time, since another library may have taken the signal over.
        let before = signal::install_handler(number)?;
        let mut caught = self.caught.remove(number as u64).unwrap_or(Caught {
            subscriptions: 0,
            before,
        });
        caught.subscriptions += 1;
        if !before.is_ours() {
            caught.before = before;
        }
        self.caught.insert(number as u64, caught);
        Ok(())
    }

    fn remove(&mut self, number: i32) -> Result<()> {
        let caught = self.caught.get_mut(number as u64).ok_or(Error::STATE)?;
        caught.subscriptions -= 1;
        if caught.subscriptions == 0 {
            signal::restore(number, &caught.before);
            self.caught.remove(number as u64);
        }
        Ok(())
    }
}

/// Keeps one signal caught, and counts the arrivals that its owner has taken. Dropping the last one
/// for a signal brings the old action back.
pub(crate) struct Subscription {
    number: i32,
    taken: usize,
}

impl Subscription {
    pub(crate) fn new(number: i32) -> Result<Subscription> {
        if !signal::may_be_caught(number) {
            return Err(Error::INVAL);
        }
        let taken = signal::arrivals(number);
        Table::change(|table| table.add(number))?;
        Ok(Subscription { number, taken })
    }

    pub(crate) fn number(&self) -> i32 {
        self.number
    }

    /// A source that gets an edge for reading whenever any caught signal arrives.
    pub(crate) fn open_source(&self) -> Result<(Wakeups, OwnedHandle)> {
        TABLE.with(|table| table.as_ref().ok_or(Error::STATE)?.notifier.open_source())
    }

    /// Takes one arrival, and returns whether there was one.
    pub(crate) fn take(&mut self) -> bool {
        let has_arrived = signal::arrivals(self.number) != self.taken;
        self.taken = self.taken.wrapping_add(usize::from(has_arrived));
        has_arrived
    }

    /// Takes every arrival, and returns whether there were any.
    pub(crate) fn take_all(&mut self) -> bool {
        let arrivals = signal::arrivals(self.number);
        mem::replace(&mut self.taken, arrivals) != arrivals
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let removed = Table::change(|table| table.remove(self.number));
        debug_assert!(removed.is_ok(), "a subscription is in the table");
    }
}
