//! A select's cases for timers, tickers and streams. Listeners, signals and thread channels have theirs
//! beside their other waits.

use super::ticker::TickWait;
use crate::lowlevel::Context;
use crate::reactor::{READ, WRITE};
use crate::{Result, Select, Stream, Ticker};
use std::cell::OnceCell;
use std::task::Poll;
use std::time::Duration;

/// A poll that is ready once `duration` has passed since it was first called.
pub(crate) fn poll_sleep(duration: Duration) -> impl Fn(&Context<'_>) -> Poll<Result<()>> {
    let deadline = OnceCell::new();
    move |context| {
        let now = crate::now();
        let deadline = *deadline.get_or_init(|| now.saturating_add(duration));
        if now >= deadline {
            return Poll::Ready(Ok(()));
        }
        context.wake_at(deadline);
        Poll::Pending
    }
}

impl<'a, R> Select<'a, R> {
    /// Adds a case that wins once the select has waited for `duration`.
    ///
    /// ```
    /// use coweave::{Channel, Select};
    ///
    /// let jobs = Channel::<u32>::new(0)?;
    /// let job = coweave::run(|| {
    ///     Select::new()
    ///         .recv(&jobs, |job| job.map(Some))
    ///         .sleep(std::time::Duration::from_millis(1), || Ok(None))
    ///         .wait()
    /// })?;
    /// assert_eq!(job, None);
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn sleep(self, duration: Duration, then: impl FnOnce() -> Result<R> + 'a) -> Self {
        self.poll(poll_sleep(duration), |slept| slept.and_then(|()| then()))
    }

    /// Adds a wait like [`Ticker::wait`].
    pub fn tick(
        self,
        ticker: &'a Ticker,
        then: impl FnOnce(Result<u64>) -> Result<R> + 'a,
    ) -> Self {
        let wait = TickWait::new(ticker);
        self.poll(move |context| wait.poll(context), then)
    }

    /// Adds a case that wins once [`Stream::read`] has bytes, the end or an error to give. It takes no
    /// bytes out of the stream.
    pub fn readable(
        self,
        stream: &'a Stream,
        then: impl FnOnce(Result<()>) -> Result<R> + 'a,
    ) -> Self {
        self.poll(|context| stream.0.poll_ready(context, READ), then)
    }

    /// Adds a case that wins once the stream has room for some bytes, or a write would fail. A
    /// [transport](crate::Transport) has room once it is flushed and its inner stream, if any, has room.
    pub fn writable(
        self,
        stream: &'a Stream,
        then: impl FnOnce(Result<()>) -> Result<R> + 'a,
    ) -> Self {
        self.poll(|context| stream.0.poll_ready(context, WRITE), then)
    }
}
