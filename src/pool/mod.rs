//! The loop pool (a thread and a loop for each core), parallel groups, and channels between threads.
//!
//! | object | typed Rust API | untyped, shared with C | shared between threads |
//! |---|---|---|---|
//! | pool | `loop_pool` | `worker`, `job` | `job_queues` |
//! | parallel group | `group`, `group_wait` | `raw_group` | `group_state`, `crate::countdown` |
//! | thread channel | `channel`, `channel_select`, `channel_anywhere` | `raw_channel` | `channel_state`, `waiter_queue` |
//!
//! The files of the last column know nothing of tasks, and `tests/loom` runs them as they are.

mod channel;
mod channel_anywhere;
mod channel_select;
mod channel_state;
mod group;
mod group_state;
mod group_wait;
mod job;
mod job_queues;
mod loop_pool;
mod raw_channel;
mod raw_group;
mod waiter_queue;
mod worker;

pub(crate) mod public {
    pub use super::channel::ThreadChannel;
    pub use super::group::ParallelGroup;
    pub use super::loop_pool::{LoopPool, loop_index};
}

#[cfg(feature = "capi")]
pub(crate) use {
    channel_state::Side, job::Work, raw_channel::RawThreadChannel, raw_group::RawParallel,
};
