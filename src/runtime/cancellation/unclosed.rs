//! Closing the scopes and groups that a task or a coroutine has left open at its end.

use super::{Kind, RawScope, ScopeRef};
use crate::coro::Coro;
use crate::report_error;
use crate::runtime::task::{State, Task, TaskRef};
use crate::runtime::wait::{self, Reason};
use std::ptr::{self, NonNull};

/// Cancels and leaves the task's scopes, innermost first, while `is_unclosed`. Returns false if a
/// group still has members: the task is then parked until they have ended.
pub(in crate::runtime) fn close_while(
    task: TaskRef<'_>,
    is_unclosed: impl Fn(&RawScope) -> bool,
) -> bool {
    // All at once: a member of one group may be waiting for a member of another.
    (task.own_scopes())
        .take_while(|scope| is_unclosed(scope) && !scope.is_closing.replace(true))
        .for_each(RawScope::cancel);
    while task.scope().opener.is(&task) && is_unclosed(&task.scope()) {
        let scope = task.scope();
        let Some(group) = scope.group.get().and_then(|group| group.share()) else {
            // SAFETY: it is innermost. A scope that is no group came from `enter`, other than that of
            // `while_cancelled`, which is never left open.
            let _ = unsafe { RawScope::pop_and_free(scope.pointer().as_ptr()) };
            continue;
        };
        if !group.poll_empty() {
            task.state.set(State::Uninterruptible);
            task.note_wait(Reason::Join);
            return false;
        }
        group.leave();
        if let Some(error) = group.failure.get() {
            let (label, code) = (task.label(), error.code());
            let message = format!("a group that {label} never joined failed: {error} ({code})");
            report_error(error, &message);
        }
    }
    true
}

/// Like [`close_while`], for the calling task, which waits.
#[inline]
pub(in crate::runtime) fn close_and_wait(is_unclosed: impl Fn(&RawScope) -> bool) {
    let _ = Task::with_current(|task| {
        while is_unclosed(&task.scope()) && !close_while(task, &is_unclosed) {
            let stack = task.coro();
            let stack = stack.expect("a coroutine under a stackless task opens no group");
            // SAFETY: the caller runs in the task.
            unsafe { wait::park(task, stack) };
        }
    });
}

/// For a coroutine that has ended with scopes open.
pub(in crate::runtime) fn close_scopes_of(coro: &Coro) {
    close_and_wait(|scope| ptr::eq(scope.coro, coro));
}

/// Runs `body` in a cancelled scope that nothing else can see or leave.
pub(in crate::runtime) fn while_cancelled(body: &mut dyn FnMut()) {
    // SAFETY: `body` resumes a coroutine until it ends, which closes every scope that it opens and
    // never unwinds. So this one is innermost again, and is popped before it moves.
    let in_task = Task::with_current(|task| unsafe {
        let scope = RawScope::around(task, Kind::Plain);
        ScopeRef::new(NonNull::from(&scope)).push().cancel();
        body();
        let _ = scope.pop();
    });
    if in_task.is_err() {
        body();
    }
}
