//! The limit on the CPU time that a task may spend in Lua between two waits.

use crate::sys;
use std::cell::Cell;

pub(crate) enum Setter {
    Host,
    Script,
}

/// A stretch of running without a wait.
#[derive(Clone, Copy)]
struct Run {
    /// The task and its wait stamp. Only the core can tell whether a function of the host's has
    /// waited.
    id: (u64, u64),
    /// The CPU clock when it was first seen.
    since: i64,
}

#[derive(Default)]
pub(crate) struct Budget {
    /// A script may lower the host's limit, but not raise it.
    of_host: Cell<Option<i64>>,
    of_script: Cell<Option<i64>>,
    run: Cell<Option<Run>>,
}

impl Budget {
    pub fn set(&self, setter: Setter, limit: Option<i64>) {
        match setter {
            Setter::Host => self.of_host.set(limit),
            Setter::Script => self.of_script.set(limit),
        }
    }

    /// In nanoseconds.
    pub fn limit(&self) -> Option<i64> {
        [self.of_host.get(), self.of_script.get()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn restart(&self) {
        self.run.set(None);
    }

    /// Whether the running task has used more than the limit since the first such check after its
    /// latest wait.
    pub fn is_exceeded(&self) -> bool {
        let Some(limit) = self.limit() else {
            return false;
        };
        // SAFETY: it takes no arguments and may be called anywhere.
        let id = (sys::task_id(), unsafe { sys::cw_task_wait_stamp() });
        let now = sys::os::cpu_time();
        match self.run.get() {
            // In a forked child the clock starts again from zero.
            Some(run) if run.id == id && now >= run.since => now - run.since > limit,
            _ => {
                self.run.set(Some(Run { id, since: now }));
                false
            }
        }
    }
}
