//! What a task of a parallel group can be spawned to start after.

use super::future::FutureValue;
use super::raw_future::RawFuture;
use std::sync::Arc;

/// The end of a task or the completion of a promise, for
/// [`spawn_after`](crate::ParallelGroup::spawn_after). It carries no value, and dropping it changes nothing.
#[derive(Clone)]
pub struct Dependency(pub(crate) Arc<RawFuture>);

impl<T> FutureValue<T> {
    /// The completion of its promise. That holds whatever becomes of this future, so the task that depends
    /// on it can be given the future, to take the value.
    pub fn dependency(&self) -> Dependency {
        Dependency(Arc::clone(&self.0))
    }
}

opaque_debug!(Dependency);
