//! A loop that lives inside a host's own.

use super::task::with_loop_failure;
use crate::Result;
use crate::clock::{self, FOREVER};
use crate::runtime::Scheduler;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::time::Duration;

/// This thread's loop, driven by a host that has a loop of its own.
///
/// The host watches [`fd`](Self::fd), and calls [`step`](Self::step) whenever it is readable.
/// Tasks enter through [`spawn`](crate::spawn).
///
/// ```
/// use std::time::Duration;
///
/// coweave::Loop::with(|tasks| {
///     coweave::spawn(|| coweave::sleep(Duration::from_millis(1)))?;
///     while tasks.step()? {
/// #       #[cfg(unix)] {
///         let mut watch = libc::pollfd { fd: tasks.fd()?, events: libc::POLLIN, revents: 0 };
///         // SAFETY: `watch` is one valid entry.
///         unsafe { libc::poll(&mut watch, 1, -1) };
/// #       }
///     }
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Loop(Rc<Scheduler>);

impl Loop {
    /// Gives the thread a loop for as long as `host` runs. Tasks that are left then are cancelled
    /// and waited for. Fails with [`Error::STATE`](crate::Error::STATE) if the thread has a loop.
    ///
    /// A coroutine cannot yield from inside `host`, as it cannot from inside a [`group`](crate::group).
    pub fn with<T>(host: impl FnOnce(&Loop) -> Result<T>) -> Result<T> {
        let this = Loop(Scheduler::open()?);
        // A suspended host could be leaked, with tasks that borrow the thread's thread-locals.
        let _to_the_end = this.0.thread.forbid_yield();
        let result = panic::catch_unwind(AssertUnwindSafe(|| host(&this)));
        let closed = Rc::clone(&this.0).close();
        with_loop_failure(
            closed,
            result.unwrap_or_else(|payload| panic::resume_unwind(payload)),
        )
    }

    /// A descriptor that is readable whenever a step has something to do, timers included.
    #[cfg(unix)]
    pub fn fd(&self) -> Result<std::os::fd::RawFd> {
        self.0.descriptor().map(Into::into)
    }

    /// An event object that is signalled whenever a step has something to do, timers included. It is
    /// the loop's: only wait for it, as with `MsgWaitForMultipleObjects`.
    #[cfg(windows)]
    pub fn fd(&self) -> Result<std::os::windows::io::RawHandle> {
        self.0.descriptor().map(|source| source.handle())
    }

    /// How long the host may go without a step if the descriptor stays quiet. `None` is for ever.
    pub fn timeout(&self) -> Option<Duration> {
        let timeout = self.0.timeout();
        (timeout != FOREVER).then(|| Duration::from_nanos(timeout as u64))
    }

    /// Runs each task that is ready, once, and never blocks. Returns whether any task is left.
    ///
    /// Once [`advance`](Self::advance) or [`step_wait`] has been used, a step goes on until each task
    /// waits or has paused, for up to 1,000 rounds.
    pub fn step(&self) -> Result<bool> {
        self.0.step()
    }

    /// Moves the tasks' clock on by `duration`. From the first call, nothing else moves it. The timers
    /// that fall due fire in the next step.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let frames = coweave::Loop::with(|tasks| {
    ///     coweave::spawn(|| coweave::sleep(Duration::from_secs(60)))?;
    ///     tasks.advance(Duration::ZERO)?;
    ///     let mut frames = 0;
    ///     while tasks.step()? {
    ///         tasks.advance(Duration::from_millis(20))?;
    ///         frames += 1;
    ///     }
    ///     Ok(frames)
    /// });
    /// assert_eq!(frames, Ok(3000));
    /// ```
    pub fn advance(&self, duration: Duration) -> Result<()> {
        self.0.advance(clock::nanoseconds(duration))
    }
}

/// Waits for the next [`Loop::step`]. Fails with [`Error::STATE`](crate::Error::STATE) if no host steps
/// the loop.
pub fn step_wait() -> Result<()> {
    crate::runtime::scheduler::step_wait()
}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop").finish_non_exhaustive()
    }
}
