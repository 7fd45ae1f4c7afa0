//! Waiting for signals.

mod select;
mod subscription;

pub(crate) use subscription::Subscription;

use crate::io::{Endpoint, MessageTurns};
use crate::reactor::READ;
use crate::runtime::Reason;
use crate::sys::signal::Wakeups;
use crate::{Error, Result};
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

pub(crate) struct RawSignals {
    pub(crate) endpoint: Endpoint,
    wakeups: Wakeups,
    turns: MessageTurns,
    subscriptions: RefCell<Vec<Subscription>>,
}

impl RawSignals {
    fn take(&self) -> Result<i32> {
        self.wakeups.acknowledge();
        let mut subscriptions = self.subscriptions.borrow_mut();
        let index = subscriptions.iter_mut().position(Subscription::take);
        let index = index.ok_or(Error::EAGAIN)?;
        let number = subscriptions[index].number();
        // It goes to the back, so that a flood of one signal cannot hide another.
        subscriptions.rotate_left(index + 1);
        Ok(number)
    }

    pub(crate) fn wait(self: &Rc<Self>) -> Result<i32> {
        MessageTurns::wait(
            Reason::Signal,
            self,
            |it| (&it.endpoint, &it.turns),
            |it, _| it.take(),
        )
    }

    /// Lets the signals go now, although waits may still hold this.
    pub(crate) fn close(&self) {
        self.wakeups.end();
        self.endpoint.close();
        self.subscriptions.take();
    }
}

impl Drop for RawSignals {
    fn drop(&mut self) {
        self.wakeups.end();
    }
}

/// Signals that are caught, for tasks to wait for. Dropping it brings their old actions back.
///
/// It works whichever thread a signal is delivered to, and no signal mask is changed. Several may
/// hold the same signal, on any threads, and each sees every arrival.
///
/// ```
/// let signals = coweave::Signals::open(&[libc::SIGTERM, libc::SIGINT])?;
/// unsafe { libc::raise(libc::SIGTERM) };
/// assert_eq!(coweave::run(|| signals.wait())?, libc::SIGTERM);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Signals(pub(crate) Rc<RawSignals>);

impl Signals {
    /// Starts catching `numbers`. It works outside a task too.
    ///
    /// An empty list, a signal that cannot be caught and a fault (`SIGSEGV`, `SIGBUS`, `SIGFPE`,
    /// `SIGILL`) fail with [`Error::INVAL`].
    pub fn open(numbers: &[i32]) -> Result<Signals> {
        let mut subscriptions = Vec::<Subscription>::new();
        for &number in numbers {
            if subscriptions.iter().all(|it| it.number() != number) {
                subscriptions.push(Subscription::new(number)?);
            }
        }
        let (wakeups, source) = subscriptions.first().ok_or(Error::INVAL)?.open_source()?;
        Ok(Signals(Rc::new(RawSignals {
            endpoint: Endpoint::new(source),
            wakeups,
            turns: MessageTurns::new(READ),
            subscriptions: RefCell::new(subscriptions),
        })))
    }

    /// Waits for one of the signals, and returns its number. One that arrives while no task waits
    /// is kept for the next wait.
    pub fn wait(&self) -> Result<i32> {
        self.0.wait()
    }

    /// Makes present and future waits fail with [`Error::CLOSED`]. The signals stay caught.
    pub fn shutdown(&self) {
        self.0.endpoint.shut(READ);
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signals").finish_non_exhaustive()
    }
}
