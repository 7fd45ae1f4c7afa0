//! The safe Rust interface to the loop: tasks, scopes and groups as closures and blocks.

mod embed;
mod failure;
mod group;
mod scope;
mod simulation;
mod task;

pub use embed::{Loop, step_wait};
pub use failure::Failure;
use failure::as_plain;
pub(crate) use failure::{Summary, code_of};
pub use group::{Group, GroupOptions, group, try_group};
pub(crate) use group::{catch_task_panic, run_block, task_failure};
pub use scope::{Scope, scope, shield, timeout, try_scope, try_shield, try_timeout};
pub(crate) use scope::{run_inside, scope_result};
pub use simulation::Simulation;
pub(crate) use task::{Payload, call_boxed, note_panic};
pub use task::{
    is_cancelled, now, pause, run, set_task_name, sleep, spawn, spawn_with, task_id,
    task_stack_used, try_run,
};
