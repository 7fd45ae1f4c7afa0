//! Layer 4: calls between Lua and Rust inside tasks, with their waits, errors and interruption.

pub(crate) mod awaiting;
pub(crate) mod ctrl_c;
pub(crate) mod dispatch;
mod dump;
mod enter;
pub(crate) mod interrupt;
mod interrupt_state;
mod invoke;
pub(crate) mod job;
pub(crate) mod lifetime;
mod reclaim;
mod record;
pub(crate) mod require;
mod shield_limit;
mod stack_charge;
pub(crate) mod thread_reuse;
pub(crate) mod traceback;
mod wait;

pub(crate) use invoke::Invoke;
pub(crate) use job::Job;
pub(crate) use reclaim::{with_descriptor_count, with_descriptors};
pub(crate) use record::Call;
pub(crate) use shield_limit::ShieldWatch;
pub(crate) use wait::Wait;
