//! A counting semaphore. It is written on the public interface alone, as a user's own wait would be.

use crate::lowlevel::{self, Context, WaitQueue};
use crate::{Error, Result};
use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::task::Poll;

/// What reports call the wait.
pub(crate) const NAME: &str = "semaphore";

/// Free permits, and the tasks that wait for one. A permit that is given back goes straight to the
/// first waiter: if it were only put back, a task that keeps taking it again would starve the queue.
pub(crate) struct PermitCount {
    free: Cell<usize>,
    waiters: WaitQueue,
}

impl PermitCount {
    pub(crate) fn new(permits: usize) -> PermitCount {
        PermitCount {
            free: Cell::new(permits),
            waiters: WaitQueue::new(),
        }
    }

    pub(crate) fn poll_take(&self, context: &Context<'_>) -> Poll<Result<()>> {
        if context.woken_by(&self.waiters) || self.try_take().is_ok() {
            return Poll::Ready(Ok(()));
        }
        context.enqueue(&self.waiters);
        Poll::Pending
    }

    pub(crate) fn try_take(&self) -> Result<()> {
        let free = self
            .free
            .get()
            .saturating_add(self.waiters.take_unclaimed());
        self.free.set(free.checked_sub(1).ok_or(Error::WOULDBLOCK)?);
        Ok(())
    }

    pub(crate) fn give(&self) {
        if !self.waiters.wake_one() {
            self.free.set(self.free.get().saturating_add(1));
        }
    }

    /// Makes present and future waits fail with [`Error::CLOSED`].
    pub(crate) fn close(&self) {
        self.waiters.close();
        self.waiters.take_unclaimed();
        self.free.set(0);
    }
}

/// A count of permits that the tasks of one thread take, first come, first served. Clones are the
/// same semaphore.
///
/// ```
/// let downloads = coweave::Semaphore::new(1);
/// let permit = coweave::run(|| downloads.acquire())?;
/// assert!(downloads.try_acquire().is_err());
/// drop(permit);
/// assert!(downloads.try_acquire().is_ok());
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone)]
pub struct Semaphore(Rc<PermitCount>);

/// One of a [`Semaphore`]'s permits, which goes back when this is dropped.
#[must_use = "the permit goes back at once"]
pub struct Permit(Option<Semaphore>);

impl Semaphore {
    /// A semaphore with this many permits, which may be none.
    pub fn new(permits: usize) -> Self {
        Semaphore(Rc::new(PermitCount::new(permits)))
    }

    /// Waits for a permit.
    pub fn acquire(&self) -> Result<Permit> {
        lowlevel::wait_with(NAME, || self.clone(), Semaphore::poll_acquire)
    }

    /// The `async` form of [`acquire`](Self::acquire).
    pub async fn acquire_async(&self) -> Result<Permit> {
        lowlevel::wait_async(NAME, |context| self.poll_acquire(context)).await
    }

    pub(super) fn poll_acquire(&self, context: &Context<'_>) -> Poll<Result<Permit>> {
        (self.0.poll_take(context)).map_ok(|()| Permit(Some(self.clone())))
    }

    /// Like [`acquire`](Self::acquire), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_acquire(&self) -> Result<Permit> {
        self.0.try_take().map(|()| Permit(Some(self.clone())))
    }

    /// Adds a permit.
    pub fn release(&self) {
        self.0.give();
    }
}

impl Permit {
    /// Uses the permit up, so that it does not go back.
    pub fn forget(mut self) {
        self.0 = None;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(semaphore) = &self.0 {
            semaphore.release();
        }
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").finish_non_exhaustive()
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").finish_non_exhaustive()
    }
}
