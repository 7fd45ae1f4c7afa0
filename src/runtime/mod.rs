//! The event loop: tasks, the one wait function, and cancellation. `docs/architecture.md` has the
//! diagrams.
//!
//! | folder | job |
//! |---|---|
//! | `task` | a task's record, and the three ways in which one runs |
//! | `scheduler` | the loop's record, its parts, and its rounds |
//! | `cancellation` | the tree of scopes, and groups |
//! | `wait` | the wait function, and the queues that waits are built from |
//! | `remote` | wake-ups, cancellation and tasks that come from other threads |
//! | `diagnostics` | the error hook, statistics, deadlock detection, and views for dumps and debuggers |
//! | `api` | the safe Rust interface |
//!
//! A loop and all its records belong to one thread. They refer to each other with the types of
//! [`crate::pointer`], which is sound because of how they nest: a loop outlives its tasks and scopes,
//! a group outlives its members, and a scope's parent and opener outlive the scope.

mod api;
mod cancellation;
mod diagnostics;
mod remote;
mod scheduler;
mod task;
mod wait;

pub(crate) mod public {
    pub use super::api::*;
    pub use super::diagnostics::error_hook::{report_error, set_error_hook};
    pub use super::wait::Sides;
}

pub(crate) use api::{
    Payload, Summary, call_boxed, catch_task_panic, code_of, note_panic, run_block, scope_result,
    task_failure,
};
pub(crate) use cancellation::{FutureScope, GroupRules, RawGroup, RawScope};
pub(crate) use diagnostics::error_hook::{panic_message, report_panics};
pub(crate) use diagnostics::introspection::Activity;
pub(crate) use diagnostics::statistics::{Observer, set_observer};
pub(crate) use diagnostics::switch_hook;
pub(crate) use diagnostics::wait_for_graph::{LockNode, WaitEdge};
pub(crate) use remote::{
    GroupProxy, RemoteOwner, RemoteReporter, RemoteWait, RemoteWaker, WakeFlag, Worker,
    drain_remote_queue,
};
pub(crate) use scheduler::{FreeList, Scheduler};
#[cfg(any(feature = "futures-io", feature = "tokio"))]
pub(crate) use task::future_waiter::Awaiter;
pub(crate) use task::future_waiter::{PollState, awaited};
pub(crate) use task::locals::EndHook;
pub(crate) use task::protothread::{PT_WAITING, is_repeating_a_wait, set_awaiting};
pub(crate) use task::{Task, TaskFn, TaskRef, outside_task};
pub(crate) use wait::{
    Cx, FdWait, IoRegistration, Permits, Progress, Reason, Ticket, WaitQueue, Waiter,
    charge_for_bytes, finish_at_once, has_budget, sleep_for, wait, wait_always, wait_in_queue,
};

#[cfg(feature = "capi")]
pub(crate) use {
    diagnostics::error_hook::{Hook, replace_hook},
    task::protothread::{await_at, is_suspension},
};
