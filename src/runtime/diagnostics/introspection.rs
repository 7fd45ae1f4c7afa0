//! Read-only views of tasks and groups, for dumps, metrics and reports. No reference from here may be
//! kept while a task runs.

use super::statistics::stamp_of;
use crate::clock::MILLISECOND;
use crate::coro::{Coro, Status};
use crate::pointer::NodeRef;
use crate::runtime::task::{Body, State};
use crate::runtime::{RawGroup, Reason, Scheduler, Task};
use crate::{Result, fallible};
use std::borrow::Cow;
use std::ffi::CStr;
use std::panic::Location;

/// What a task is doing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Activity {
    Running,
    Ready,
    Waiting(Reason),
    /// Its function has returned, and the loop is clearing up after it.
    Ending,
}

impl Activity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Activity::Running => "running",
            Activity::Ready => "ready",
            Activity::Waiting(_) => "waiting",
            Activity::Ending => "ending",
        }
    }
}

impl Scheduler {
    /// Visits every task, and every pending wait of a Rust future.
    pub(crate) fn for_each_task(&self, visit: &mut dyn FnMut(&Task)) {
        for top in [self.root().scope_ref(), self.shield_scope()] {
            top.walk(|scope| {
                scope.for_each_task(|task| visit(&task));
                true
            });
        }
    }

    /// On a pool's loop, a group for each task that a parallel group has here.
    pub(crate) fn remote_task_groups(&self) -> impl Iterator<Item = &RawGroup> {
        (self.root().scope.children.iter().map(NodeRef::get))
            .filter(|scope| scope.opener.get().is_none())
            .filter_map(|scope| scope.group.get().map(NodeRef::get))
    }
}

impl Task {
    pub(crate) fn activity(&self) -> Activity {
        let running = self.scheduler().turn.task();
        let is_caller = !self.is_future_waiter() && running.is_some_and(|it| it.id == self.id);
        match self.state.get() {
            _ if is_caller => Activity::Running,
            State::Running => Activity::Ending,
            State::Ready => Activity::Ready,
            State::Parked | State::Uninterruptible => Activity::Waiting(self.reason.get()),
        }
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self.body.get() {
            Body::Reserved(_) | Body::Stackful(_) => "stackful",
            _ if self.future_origin().is_some() => "future",
            _ => "protothread",
        }
    }

    pub(crate) fn future_origin(&self) -> Option<&'static Location<'static>> {
        self.extras_if_any()?.future_origin.get()
    }

    /// How long a waiting task has waited, to the millisecond.
    pub(crate) fn waited(&self, now: i64) -> i64 {
        i64::from(stamp_of(now).wrapping_sub(self.since.get())) * MILLISECOND
    }

    /// The name of the wait that it last parked in.
    pub(crate) fn wait_name(&self) -> Cow<'static, str> {
        match (self.reason.get(), self.extras_if_any()) {
            (Reason::Custom, Some(extras)) => extras.wait_label.borrow().name.clone().into(),
            (reason, _) => reason.name().into(),
        }
    }

    /// The first few descriptors that it watches, if it is parked in a low-level wait.
    pub(crate) fn watched_descriptors(&self) -> Vec<i64> {
        let is_custom = self.is_waiting() && self.reason.get() == Reason::Custom;
        let extras = self.extras_if_any().filter(|_| is_custom);
        extras.map_or_else(Vec::new, |it| it.wait_label.borrow().descriptors.clone())
    }

    /// Like `is_cancelled`, without firing any timer.
    pub(crate) fn was_cancelled(&self) -> bool {
        self.scope().is_cancelled()
    }

    /// Whether a descriptor or another thread may wake it.
    pub(crate) fn expects_outside(&self) -> bool {
        self.external.get()
    }

    /// A number for its innermost scope, which no other open scope has.
    pub(crate) fn scope_stamp(&self) -> usize {
        self.scope().pointer().addr().get()
    }

    /// The address of its function or step.
    pub(crate) fn entry(&self) -> usize {
        self.function as usize
    }

    /// The file and line of the `CW_PT_AWAIT` that a protothread is in, or of a future's spawn.
    pub(crate) fn place(&self) -> Option<(Cow<'_, str>, u32)> {
        match self.body.get() {
            Body::Stackless {
                has_frames: false,
                line,
                place: file,
            } if !file.is_null() => {
                // SAFETY: whoever noted the place vouched that the name outlives the wait.
                Some((unsafe { CStr::from_ptr(file) }.to_string_lossy(), line))
            }
            _ => match self.future_origin() {
                Some(at) => Some((at.file().into(), at.line())),
                None => self.awaits().next().map(|(_, file, line)| (file, line)),
            },
        }
    }

    /// Its coroutine, if that has frames and their registers are saved.
    pub(crate) fn parked_stack(&self) -> Option<&Coro> {
        // The stack of a task that is ending may have been freed.
        let is_off = matches!(self.activity(), Activity::Ready | Activity::Waiting(_));
        is_off
            .then(|| self.coro())?
            .filter(|coro| coro.status() == Status::Suspended)
    }

    /// Given the earliest deadline that reaches its group, returns the earliest that reaches the task,
    /// and the groups that it has open, outermost first, each with the earliest that reaches it.
    pub(crate) fn deadline_and_groups(
        &self,
        mut deadline: i64,
    ) -> Result<(i64, Vec<(&RawGroup, i64)>)> {
        let mut groups = Vec::new();
        for scope in fallible::collect(self.own_scopes())?.into_iter().rev() {
            deadline = scope.deadline_within(deadline);
            if let Some(group) = scope.group.get() {
                fallible::push(&mut groups, (group.get(), deadline))?;
            }
        }
        Ok((deadline, groups))
    }
}

impl RawGroup {
    pub(crate) fn members(&self) -> impl Iterator<Item = &Task> {
        self.members.iter().map(NodeRef::get)
    }

    pub(crate) fn is_isolated(&self) -> bool {
        self.isolate
    }

    pub(crate) fn was_cancelled(&self) -> bool {
        self.scope.is_cancelled()
    }
}
