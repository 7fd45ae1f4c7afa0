//! The stall hook, which names a task that held the loop too long.

use super::observer;
use crate::clock;
use crate::runtime::{Task, report_panics};
use std::rc::Rc;
use std::time::Duration;

/// A turn in which a task kept the others waiting.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stall<'a> {
    /// The task's [number](crate::task_id).
    pub task: u64,
    /// Its name, or `""`.
    pub name: &'a str,
    /// How long it held the loop.
    pub duration: Duration,
}

#[derive(Clone)]
pub(super) struct StallHook {
    pub(super) limit: i64,
    hook: Rc<dyn Fn(Stall<'_>)>,
}

impl StallHook {
    pub(super) fn call(self, task: &Task, duration: i64) {
        let stall = Stall {
            task: task.id,
            name: task.name(),
            duration: Duration::from_nanos(duration as u64),
        };
        report_panics("the stall hook", move || (self.hook)(stall));
    }
}

/// Has `hook` called after each turn of a task of this thread that lasted longer than `limit`. While
/// it is set, the loop reads the clock twice a turn.
///
/// The hook runs outside any task, so it cannot wait. A panic in it goes to the error hook.
pub fn set_stall_hook(limit: Duration, hook: impl Fn(Stall<'_>) + 'static) {
    let hook = StallHook {
        limit: clock::nanoseconds(limit),
        hook: Rc::new(hook),
    };
    // At the very end of a thread there is nowhere to keep it.
    let _ = observer::change(|observing| observing.stall.replace(Some(hook)));
}

/// Undoes [`set_stall_hook`].
pub fn clear_stall_hook() {
    let _ = observer::change(|observing| observing.stall.take());
}
