//! What a task owns until it ends: its task-local values, and what else must hear of its end.

use super::Task;
use crate::number_map::NumberMap;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A value, with the number of the call that set it.
type Numbered = (u64, Rc<dyn Any>);

/// Told of a task's end, outside any task.
pub(crate) trait EndHook: Any {
    fn task_ended(&self, task: &Task);
}

/// The fields are dealt with in their order when the task ends. So a value's destructor may still give
/// back a lock, and a joiner finds every lock given back.
#[derive(Default)]
pub(crate) struct Locals {
    /// By key.
    values: RefCell<NumberMap<Numbered>>,
    sets: Cell<u64>,
    /// The C mutexes and resources that it holds.
    pub(crate) held: RefCell<Option<Rc<dyn EndHook>>>,
    /// What passes its result to its handle.
    pub(crate) handle: RefCell<Option<Rc<dyn EndHook>>>,
}

impl Locals {
    #[inline(never)]
    pub(super) fn end(&self, task: &Task) {
        if self.sets.get() > 0 {
            let values = self.values.take().into_values();
            let last_first = values.map(|(number, value)| (!number, (number, value)));
            (NumberMap::<Numbered>::from_iter(last_first).into_values()).for_each(drop);
        }
        for hook in [&self.held, &self.handle] {
            hook.take().inspect(|hook| hook.task_ended(task));
        }
    }
}

impl Task {
    /// Its value under `key`, if that is a `T`.
    pub(crate) fn local<T: 'static>(&self, key: usize) -> Option<Rc<T>> {
        let values = self.extras_if_any()?.locals.values.borrow();
        Rc::clone(&values.get(key as u64)?.1).downcast().ok()
    }

    /// Stores or removes a value. Returns the old one, whose destructor may use the storage.
    pub(crate) fn replace_local(
        &self,
        key: usize,
        value: Option<Rc<dyn Any>>,
    ) -> Option<Rc<dyn Any>> {
        let Locals { values, sets, .. } = &self.extras().locals;
        sets.set(sets.get() + 1);
        let old = match value {
            Some(value) => values.borrow_mut().insert(key as u64, (sets.get(), value)),
            None => values.borrow_mut().remove(key as u64),
        };
        old.map(|(_, value)| value)
    }
}
