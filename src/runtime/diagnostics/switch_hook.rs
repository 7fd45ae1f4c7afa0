//! Switch hooks, which are told when each task gets and gives up control.

use super::error_hook::report_panics;
use crate::runtime::{Scheduler, Task};
use crate::{Error, Result};
use std::sync::OnceLock;

/// A task gets or gives up control.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Switch<'a> {
    /// The task's [number](crate::task_id), which is unique in its thread.
    pub task: u64,
    /// Its name, or `""`.
    pub name: &'a str,
    /// Which way control goes.
    pub kind: SwitchKind,
}

/// Each `Enter` is followed on its thread by a `Leave` or a `Finish` of the same task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchKind {
    /// The task is about to start or to go on.
    Enter,
    /// It has given way, and will be entered again.
    Leave,
    /// Its function has returned.
    Finish,
}

/// An entry in the process's list of hooks, which only grows.
struct Entry {
    hook: Box<dyn Fn(Switch<'_>) + Send + Sync>,
    next: OnceLock<&'static Entry>,
}

static FIRST: OnceLock<&'static Entry> = OnceLock::new();

/// Has `hook` called before and after each turn of a task, of any kind, on every loop that starts
/// from now on, those of a [pool](crate::LoopPool) too. With it, what a library keeps in thread-locals
/// can follow a task. A program that adds none pays nothing.
///
/// Hooks are called in the order that they were added before a turn, and in reverse after it. They
/// run outside any task, so they cannot wait. A panic in one goes to the error hook.
///
/// Fails with [`Error::STATE`] if this thread's loop has started, since that would not call it.
///
/// ```
/// use coweave::inspect::{SwitchKind::*, add_switch_hook};
///
/// let (sender, switches) = std::sync::mpsc::channel();
/// add_switch_hook(move |switch| sender.send(switch.kind).unwrap())?;
/// coweave::run(coweave::pause)?;
/// assert!(switches.try_iter().eq([Enter, Leave, Enter, Finish]));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn add_switch_hook(hook: impl Fn(Switch<'_>) + Send + Sync + 'static) -> Result<()> {
    if Scheduler::current().is_ok() {
        return Err(Error::STATE);
    }
    let (hook, next) = (Box::new(hook), OnceLock::new());
    let (entry, mut place) = (&*Box::leak(Box::new(Entry { hook, next })), &FIRST);
    loop {
        let there = *place.get_or_init(|| entry);
        if std::ptr::eq(there, entry) {
            return Ok(());
        }
        place = &there.next;
    }
}

/// The hooks of one loop.
#[derive(Default)]
pub(in crate::runtime) struct SwitchHooks(Vec<&'static Entry>);

impl SwitchHooks {
    /// Those that have been added so far.
    pub(super) fn present() -> SwitchHooks {
        let entries = std::iter::successors(FIRST.get(), |entry| entry.next.get());
        SwitchHooks(entries.copied().collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Calls the hooks around `turn`, which returns whether the task's function has returned.
    pub(in crate::runtime) fn around(&self, task: &Task, turn: impl FnOnce() -> bool) -> bool {
        let tell = |entry: &&Entry, kind| {
            let (task, name) = (task.id, task.name());
            report_panics("a switch hook", || {
                (entry.hook)(Switch { task, name, kind })
            });
        };
        (self.0.iter()).for_each(|entry| tell(entry, SwitchKind::Enter));
        let has_returned = turn();
        // A stackless task that returns while it is queued is ended later, without another turn.
        let kind = match has_returned || task.returned.get() {
            true => SwitchKind::Finish,
            false => SwitchKind::Leave,
        };
        self.0.iter().rev().for_each(|entry| tell(entry, kind));
        has_returned
    }
}
