//! The typed channel between threads.

use super::raw_channel::RawThreadChannel;
use crate::runtime::awaited;
use crate::sync::{TypedChannel, opaque_debug};
use crate::{Error, Result, SendError};
use std::sync::Arc;

/// A bounded queue between the tasks of any threads. Clones are the same channel.
///
/// Another executor, such as tokio, awaits [`send_anywhere`](Self::send_anywhere) and
/// [`recv_anywhere`](Self::recv_anywhere). A plain thread calls [`send_blocking`](Self::send_blocking) and
/// [`recv_blocking`](Self::recv_blocking).
///
/// ```
/// let channel = coweave::ThreadChannel::new(2)?;
/// let far_end = channel.clone();
/// std::thread::spawn(move || coweave::run(|| Ok(far_end.send(String::from("hello"))?)));
/// assert_eq!(coweave::run(|| channel.recv())?, "hello");
/// # Ok::<(), coweave::Error>(())
/// ```
///
/// An item that may not leave its thread keeps the channel there:
///
/// ```compile_fail,E0277
/// let channel = coweave::ThreadChannel::<std::rc::Rc<u8>>::new(1).unwrap();
/// std::thread::spawn(move || channel.close());
/// ```
pub struct ThreadChannel<T>(Arc<TypedChannel<T, Arc<RawThreadChannel>>>);

impl<T> ThreadChannel<T> {
    /// A channel that holds up to `capacity` items. With 0, a send waits until a receive is waiting.
    pub fn new(capacity: usize) -> Result<Self> {
        let typed = TypedChannel::new(capacity)?;
        Ok(ThreadChannel(Arc::new(typed)))
    }

    /// Whatever is sent through the result must be a `T`.
    pub(super) fn raw(&self) -> &Arc<RawThreadChannel> {
        self.0.raw()
    }

    /// Waits for room and sends `item`. Fails with [`Error::CLOSED`] once the channel is closed.
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        self.0.send(item)
    }

    /// Waits for the next item. Fails with [`Error::CLOSED`] once the channel is closed and drained.
    pub fn recv(&self) -> Result<T> {
        self.0.recv()
    }

    /// The `async` form of [`send`](Self::send). If it is dropped, so is the item.
    pub async fn send_async(&self, item: T) -> Result<(), SendError<T>> {
        let mut unsent = Some(item);
        let sent = awaited(|| {
            self.send(unsent.take().ok_or(Error::STATE)?)
                .map_err(|failure| {
                    unsent = Some(failure.item);
                    failure.error
                })
        });
        match (sent.await, unsent) {
            (Err(error), Some(item)) => Err(SendError { error, item }),
            _ => Ok(()),
        }
    }

    /// The `async` form of [`recv`](Self::recv). If it is dropped, it has taken nothing.
    pub async fn recv_async(&self) -> Result<T> {
        awaited(|| self.recv()).await
    }

    /// Like [`send`](Self::send), but fails with [`Error::WOULDBLOCK`] rather than wait. It needs
    /// no task.
    pub fn try_send(&self, item: T) -> Result<(), SendError<T>> {
        self.0.try_send(item)
    }

    /// Like [`recv`](Self::recv), but fails with [`Error::WOULDBLOCK`] rather than wait. It needs
    /// no task. With no capacity, it takes nothing from a sender that is waiting. Once the channel is
    /// closed it goes ahead of the tasks that wait.
    pub fn try_recv(&self) -> Result<T> {
        self.0.try_recv()
    }

    /// Makes present and future sends fail. Items that were sent can still be received.
    pub fn close(&self) {
        self.0.close();
    }
}

impl<T> Clone for ThreadChannel<T> {
    fn clone(&self) -> Self {
        ThreadChannel(Arc::clone(&self.0))
    }
}

opaque_debug!(ThreadChannel<T>);
