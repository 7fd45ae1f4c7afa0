//! Coordination between tasks, all written on the runtime's one wait function.

/// Implements `Debug` with the type's name alone.
macro_rules! opaque_debug {
    ($name:ident $(<$($parameter:tt),*>)?) => {
        impl $(<$($parameter),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;

mod batch;
mod channel;
mod channel_async;
mod condition;
mod event;
mod future;
mod gather;
mod holding;
pub(crate) mod local;
mod mutex;
mod raw_channel;
mod raw_future;
pub(crate) mod raw_select;
mod raw_task_handle;
mod resource_pool;
mod select;
pub(crate) mod semaphore;
mod slots;
mod task_handle;
pub(crate) mod ticker;

pub(crate) mod public {
    pub use super::channel::{Channel, SendError};
    pub use super::condition::Condition;
    pub use super::event::Event;
    pub use super::future::{FutureValue, Promise, promise};
    pub use super::gather::{gather, gather_limited, race};
    pub use super::local::TaskLocal;
    pub use super::mutex::{Mutex, MutexGuard};
    pub use super::resource_pool::{Resource, ResourcePool};
    pub use super::select::Select;
    pub use super::semaphore::{Permit, Semaphore};
    pub use super::task_handle::{TaskHandle, start};
    pub use super::ticker::Ticker;
}

pub(crate) use channel::{give, take};
pub(crate) use raw_future::RawFuture;

#[cfg(feature = "capi")]
pub(crate) use {
    batch::Batch, condition::RawCondition, event::RawEvent, gather::run_jobs, holding::Lender,
    raw_channel::RawChannel, raw_task_handle::RawTaskHandle,
};
