//! What other threads can do to a loop: wake a wait, cancel a scope, and start a task.
//!
//! No other thread touches a loop's records. It posts a number, the *key*, to the loop's remote queue,
//! and the loop looks up what the key stands for. A key whose wait has ended stands for nothing.

mod proxy;
mod queue;
mod reporter;
mod wake_flag;
mod waker;
mod worker;

pub(crate) use proxy::GroupProxy;
pub(super) use queue::RemoteQueue;
pub(crate) use queue::drain_remote_queue;
pub(crate) use reporter::RemoteReporter;
pub(crate) use wake_flag::WakeFlag;
pub(crate) use waker::{RemoteWait, RemoteWaker};
pub(super) use worker::end_remote_task;
pub(crate) use worker::{RemoteOwner, Worker};

use std::sync::Arc;
use waker::RemoteCancel;

/// What ties a group to another thread, which can cancel it.
pub(super) struct RemoteLink {
    cancel: RemoteCancel,
    peer: Peer,
}

enum Peer {
    /// The group was opened here, and stands for tasks on other threads.
    Proxy(Arc<dyn GroupProxy>),
    /// The group holds one task, which belongs to a group on another thread.
    Owner(Box<dyn RemoteOwner>),
}
