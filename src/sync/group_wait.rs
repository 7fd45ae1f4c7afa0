//! Rust's form of waiting for a group to have no tasks, without joining it.

use crate::runtime::awaited;
use crate::{Group, Result};

impl<E> Group<'_, '_, E> {
    /// Waits until the group has no tasks. The group stays open, and a timeout around this wait leaves
    /// its tasks running. One of those tasks gets [`Error::STATE`](crate::Error::STATE), since it would
    /// wait for itself.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// coweave::run(|| {
    ///     coweave::group(|group| {
    ///         group.spawn(|| coweave::sleep(Duration::MAX))?;
    ///         if coweave::timeout(Duration::from_millis(1), || group.wait()).is_err() {
    ///             group.cancel(); // They have had their time.
    ///         }
    ///         Ok(())
    ///     })
    /// })?;
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn wait(&self) -> Result<()> {
        self.raw.wait_until_empty()
    }

    /// The `async` form of [`wait`](Self::wait).
    pub async fn wait_async(&self) -> Result<()> {
        awaited(|| self.wait()).await
    }
}
