//! Coordination between tasks: channels, select, locks, futures, task handles and task-local storage.
//!
//! A `raw_` file has the untyped object that C and Rust share, and the file without that prefix has
//! Rust's typed API to it.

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

mod any_waker;
mod batch;
mod channel;
mod channel_async;
mod condition;
mod connection_pool;
mod dependency;
mod event;
mod future;
mod gather;
mod group_wait;
mod mutex;
mod raw_channel;
mod raw_connection_pool;
mod raw_future;
mod raw_resource_pool;
mod raw_rwlock;
pub(crate) mod raw_select;
mod raw_task_handle;
mod resource_pool;
mod ring;
mod rwlock;
mod select;
mod select_async;
mod select_cases;
pub(crate) mod semaphore;
mod slots;
mod task_handle;
mod task_local;
mod task_rwlock;
pub(crate) mod ticker;
mod typed_channel;

pub(crate) mod public {
    pub use super::channel::Channel;
    pub use super::condition::Condition;
    pub use super::connection_pool::{ConnectionPool, Lease};
    pub use super::dependency::Dependency;
    pub use super::event::Event;
    pub use super::future::{FutureValue, Promise, promise};
    pub use super::gather::{
        gather, gather_limited, race, try_gather, try_gather_limited, try_race,
    };
    pub use super::mutex::{Mutex, MutexGuard};
    pub use super::resource_pool::{Resource, ResourcePool};
    pub use super::rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
    pub use super::select::Select;
    pub use super::semaphore::{Permit, Semaphore};
    pub use super::task_handle::{TaskHandle, start};
    pub use super::task_local::TaskLocal;
    pub use super::ticker::Ticker;
    pub use super::typed_channel::SendError;
}

pub(crate) use any_waker::{AnyWaker, FutureWaker, block_thread_on};
pub(crate) use raw_future::RawFuture;
pub(crate) use raw_select::pending_if_blocked;
pub(crate) use ring::{ItemBox, Ring};
pub(crate) use typed_channel::{ByteChannel, TypedChannel, recv_as_bytes, send_as_bytes};

#[cfg(feature = "capi")]
pub(crate) use {
    batch::Batch, condition::RawCondition, event::RawEvent, gather::run_jobs,
    raw_channel::RawChannel, raw_connection_pool::Connector, raw_resource_pool::RawResourcePool,
    raw_rwlock::Access, raw_task_handle::RawTaskHandle, select_cases::poll_sleep,
    task_rwlock::TaskRwLock,
};
