//! Holding a script to its host's limits: the parts that it may use, and its quotas.

use super::stack::Frame;
use crate::state::{Charge, Error, Part, Quota, Result};
use crate::sys;
use std::time::Instant;

/// A handle may hold others, as a process does its pipes, and each level takes a collection.
const MAX_COLLECTIONS: usize = 4;

impl Frame<'_> {
    /// Fails unless the host lets scripts use `part`.
    pub fn require(&self, part: Part) -> Result<()> {
        if self.state.parts.allow(part) {
            return Ok(());
        }
        let name = part.name();
        Err(self.misuse(format_args!("the host does not allow the part '{name}'")))
    }

    /// Counts `bytes` of native memory until the running function returns. Call it before any
    /// allocation whose size a script chooses. Like a push, it may run finalizers.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.add_memory(bytes)?;
        self.charged.set(self.charged.get() + bytes);
        Ok(())
    }

    /// Like `charge`, for memory that outlives the function: keep the result beside that memory.
    pub fn hold(&self, bytes: usize) -> Result<Charge> {
        self.add_memory(bytes)?;
        Ok(Charge::of_added(&self.state.quotas.memory, bytes))
    }

    #[inline]
    fn add_memory(&self, bytes: usize) -> Result<()> {
        if self.state.quotas.memory.try_add(bytes) {
            return Ok(());
        }
        self.add_memory_after_collecting(bytes)
    }

    #[cold]
    fn add_memory_after_collecting(&self, bytes: usize) -> Result<()> {
        let attempt = || Ok(self.state.quotas.memory.try_add(bytes));
        match self.retry_after_collecting(attempt, |added| matches!(added, Ok(false)))? {
            true => Ok(()),
            false => Err(self.over_quota(Quota::Memory)),
        }
    }

    /// Counts a task until the result is dropped.
    pub fn hold_task(&self) -> Result<Charge> {
        let tasks = &self.state.quotas.tasks;
        match tasks.try_add(1) {
            true => Ok(Charge::of_added(tasks, 1)),
            false => Err(self.over_quota(Quota::Tasks)),
        }
    }

    /// Counts descriptors that are about to be opened, until the result is dropped. Past the quota,
    /// it fails as the system does past its own limit.
    pub fn hold_descriptors(&self, count: usize) -> Result<Charge> {
        let account = &self.state.quotas.descriptors;
        if count == 0 || (self.state.has_room_for_descriptors(count) && account.try_add(count)) {
            return Ok(Charge::of_added(account, count));
        }
        Err(Error::Failed(-sys::os::EMFILE, None))
    }

    #[cold]
    pub fn over_quota(&self, quota: Quota) -> Error {
        match self.state.quotas.account(quota).limit.get() {
            Some(limit) => self.misuse(format_args!(
                "over the host's quota of {limit} {}",
                quota.unit()
            )),
            None => Error::NoMemory,
        }
    }

    /// Runs `attempt`. While its outcome `lacks` what unreachable handles may hold, collects garbage
    /// and runs it again.
    ///
    /// The collector's pace follows Lua's memory, of which a handle takes little, so a script that
    /// leaves its handles to the collector can run short long before the next collection.
    pub fn retry_after_collecting<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T>,
        lacks: impl Fn(&Result<T>) -> bool,
    ) -> Result<T> {
        let (limit, objects) = (&self.state.collection_limit, &self.state.objects);
        let mut outcome = attempt();
        for _ in 0..MAX_COLLECTIONS {
            if !lacks(&outcome) || self.in_finalizer()? {
                break;
            }
            let (start, count) = (Instant::now(), objects.count());
            if !limit.allows(start) {
                break;
            }
            self.retry_after_finalizers(|| {
                // SAFETY: it takes no operands.
                self.protected(|lua| unsafe { sys::cwl_collect_garbage(lua) })
            })?;
            let (taken, closed_any) = (start.elapsed(), objects.count() < count);
            outcome = attempt();
            if lacks(&outcome) {
                limit.charge(taken);
                if !closed_any {
                    break;
                }
            }
        }
        outcome
    }
}
