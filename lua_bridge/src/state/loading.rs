//! The modules that tasks are loading with `require`, and the tasks that wait for them.

use crate::sys::{self, Owned};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Loading {
    pub modules: RefCell<BTreeMap<Vec<u8>, Rc<Load>>>,
    /// For each task that waits for a module, the load that it waits for.
    pub waits_for: RefCell<BTreeMap<u64, Rc<Load>>>,
    /// Whether the global `require` has been wrapped.
    pub is_wrapped: Cell<bool>,
}

pub(crate) struct Load {
    pub task: u64,
    /// Nothing is sent: closing it wakes those who wait.
    pub finished: Owned<sys::cw_chan>,
}

impl Loading {
    pub fn find(&self, name: &[u8]) -> Option<Rc<Load>> {
        self.modules.borrow().get(name).cloned()
    }

    /// Whether `task` is `other`, or waits for it, however indirectly.
    pub fn depends_on(&self, task: u64, other: u64) -> bool {
        let waits_for = self.waits_for.borrow();
        let loader = |task: &u64| {
            waits_for
                .get(task)
                .filter(|load| !load.finished.is_closed())
        };
        std::iter::successors(Some(task), |task| Some(loader(task)?.task)).any(|task| task == other)
    }
}
