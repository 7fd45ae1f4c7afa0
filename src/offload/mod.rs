//! Blocking calls, made on other threads while their tasks wait.

mod backlog;
mod call;
mod workers;

pub(crate) mod public {
    pub use super::call::{offload, offload_detached};
    pub use super::workers::set_offload_limit;
}

pub(crate) use call::{Call, run_detached};
#[cfg(feature = "capi")]
pub(crate) use workers::{GENERAL, WorkerSet};
pub(crate) use workers::{LOOKUPS, queue_length};
