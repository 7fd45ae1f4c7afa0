//! Rust's channel between the tasks of one thread.

use super::raw_channel::RawChannel;
use super::typed_channel::{SendError, TypedChannel};
#[cfg(doc)]
use crate::Error;
use crate::Result;
use std::rc::Rc;

/// A bounded queue between the tasks of one thread. Clones are the same channel.
///
/// ```
/// let channel = coweave::Channel::new(2)?;
/// coweave::run(|| {
///     channel.send(String::from("hello"))?;
///     channel.close();
///     assert_eq!(channel.recv()?, "hello");
///     assert_eq!(channel.recv(), Err(coweave::Error::CLOSED));
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Channel<T>(Rc<TypedChannel<T, Rc<RawChannel>>>);

impl<T> Channel<T> {
    /// A channel that holds up to `capacity` items. With 0, a send waits for its receiver.
    pub fn new(capacity: usize) -> Result<Self> {
        TypedChannel::new(capacity).map(|typed| Channel(Rc::new(typed)))
    }

    pub(crate) fn raw(&self) -> &Rc<RawChannel> {
        self.0.raw()
    }

    /// Waits for room and sends `item`. Fails with [`Error::CLOSED`] once the channel is closed.
    #[inline]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        self.0.send(item)
    }

    /// Waits for the next item. Fails with [`Error::CLOSED`] once the channel is closed and drained.
    #[inline]
    pub fn recv(&self) -> Result<T> {
        self.0.recv()
    }

    /// Like [`send`](Self::send), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_send(&self, item: T) -> Result<(), SendError<T>> {
        self.0.try_send(item)
    }

    /// Like [`recv`](Self::recv), but fails with [`Error::WOULDBLOCK`] rather than wait.
    pub fn try_recv(&self) -> Result<T> {
        self.0.try_recv()
    }

    /// Makes present and future sends fail. Items that were sent can still be received.
    pub fn close(&self) {
        self.0.close();
    }
}

impl<T> Clone for Channel<T> {
    fn clone(&self) -> Self {
        Channel(Rc::clone(&self.0))
    }
}

opaque_debug!(Channel<T>);
