//! The loop: tasks, the one wait function, and cancellation.
//!
//! Everything here belongs to one thread. Tasks and scopes point to each other with raw pointers,
//! which are valid because of how they nest: a loop outlives its tasks, a group outlives its
//! members, and a scope outlives the scopes inside it and the task that opened it outlives both.

mod api;
mod closing;
mod deadlock;
mod debugger;
mod directory;
mod embed;
mod events;
mod group;
mod guest;
mod hearing;
mod io_registration;
mod ledger;
mod permits;
mod pulse;
mod queue;
mod ready;
mod reason;
mod recycler;
mod relay;
mod remote;
mod report;
mod scheduler;
mod scope;
mod serving;
mod simulation;
mod stackless;
mod survey;
mod task;
mod wait;

pub(crate) mod public {
    pub use super::api::*;
    pub use super::embed::Loop;
    pub use super::report::{report_error, set_error_hook};
    pub use super::simulation::Simulation;
}

pub(crate) use api::{Payload, block_result, call_boxed, run_inside};
pub(crate) use group::RawGroup;
pub(crate) use guest::{Polling, awaited};
pub(crate) use hearing::hear_now;
pub(crate) use io_registration::{BorrowedWatch, IoRegistration, charge_for_bytes};
pub(crate) use ledger::{Ledger, Want};
pub(crate) use permits::{Permits, Ticket};
pub(crate) use pulse::{Observer, set_observer};
pub(crate) use queue::{WaitQueue, Waiter};
pub(crate) use reason::Reason;
pub(crate) use relay::Relay;
pub(crate) use remote::{RemoteWait, RemoteWaker};
pub(crate) use report::write_to_stderr;
pub(crate) use scheduler::Scheduler;
pub(crate) use scope::RawScope;
pub(crate) use serving::{Server, Sponsor};
pub(crate) use stackless::{PT_WAITING, is_repeating_a_wait, set_awaiting};
pub(crate) use survey::Activity;
pub(crate) use task::{Task, TaskFn};
pub(crate) use wait::{Cx, Progress, finish_at_once, sleep_for, wait, wait_always};

#[cfg(feature = "capi")]
pub(crate) use {
    report::Hook, report::replace_hook, stackless::await_at, stackless::is_suspension,
};
