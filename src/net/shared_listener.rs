//! One listening socket, accepted from by the loops of several threads.
//!
//! Each wait watches the socket for itself, so a connection goes to a loop that is free to take it,
//! and never waits behind one that is computing.

use super::listener::{Listener, RawListener};
use super::unix::SocketFile;
use crate::coro::Locked;
use crate::io::public::Stream;
use crate::io::{Endpoint, RawStream, Turn};
use crate::runtime::{Progress, Reason, awaited, wait};
use crate::sync::{FutureWait, RawFuture};
use crate::sys::handle::OwnedSource;
use crate::{Error, Result};
use std::cell::Cell;
use std::fmt;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) struct RawSharedListener {
    /// First, so that the sanitizer sees every use before the socket is closed.
    file: Locked<Option<SocketFile>>,
    socket: Arc<OwnedSource>,
    pub(crate) port: u16,
    is_tcp: bool,
    /// Closed by a shutdown.
    shut: Arc<RawFuture>,
}

/// One count of a shared listener.
struct Share(Arc<RawSharedListener>);

impl Drop for Share {
    fn drop(&mut self) {
        self.0.file.publish();
    }
}

impl RawSharedListener {
    /// Takes the socket over, and closes `listener`.
    pub(crate) fn new(listener: &RawListener) -> Result<Arc<RawSharedListener>> {
        let socket = listener.endpoint.share()?;
        let shared = Arc::new(RawSharedListener {
            file: Locked::new(listener.file.take()),
            socket,
            port: listener.port,
            is_tcp: listener.is_tcp,
            shut: RawFuture::new(None),
        });
        if listener.endpoint.is_shut(crate::reactor::READ) {
            shared.shutdown();
        }
        listener.close();
        Ok(shared)
    }

    pub(crate) fn accept(self: &Arc<Self>) -> Result<Rc<RawStream>> {
        let state = || {
            let own = RawListener {
                endpoint: Endpoint::sharing(&self.socket),
                port: self.port,
                is_tcp: self.is_tcp,
                file: Cell::new(None),
            };
            let (shut, share) = (FutureWait::new(&self.shut), Share(Arc::clone(self)));
            (Turn::default(), own, shut, share)
        };
        wait(Reason::Accept, state, |(turn, own, shut, _), cx| {
            // A loop serves what it has before it takes more, which leaves a burst to the others too.
            if cx.is_first() {
                return Progress::Again;
            } else if cx.is_cancelled() {
                return cx.cut_short();
            }
            match shut.join(cx) {
                Ok(true) => own.step(turn, cx),
                refused => Progress::Done(refused.and(Err(Error::CLOSED))),
            }
        })
    }

    pub(crate) fn shutdown(&self) {
        let _no_value = self.shut.close();
    }

    /// The socket closes once the waits on it have ended.
    pub(crate) fn close(&self) {
        self.shutdown();
        self.file.with(|file| *file = None);
    }
}

/// A listener that the tasks of any thread may accept from. Dropping it closes it.
///
/// ```
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?.share()?;
/// let pool = coweave::LoopPool::new(2)?;
/// coweave::run(|| {
///     pool.group(|group| {
///         group.spawn(|| Ok(listener.accept()?.write(b"hello\n")?))?;
///         let client = coweave::tcp_connect("127.0.0.1", listener.port())?;
///         assert_eq!(client.read_line(80)?.unwrap(), b"hello");
///         Ok(())
///     })
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct SharedListener(Share);

impl Listener {
    /// Makes it a listener for every thread.
    pub fn share(self) -> Result<SharedListener> {
        RawSharedListener::new(&self.0).map(|raw| SharedListener(Share(raw)))
    }
}

impl SharedListener {
    fn raw(&self) -> &Arc<RawSharedListener> {
        &self.0.0
    }

    /// The port that it listens at, or 0 for a Unix socket.
    pub fn port(&self) -> u16 {
        self.raw().port
    }

    /// Like [`Listener::accept`]. The stream belongs to the calling thread.
    pub fn accept(&self) -> Result<Stream> {
        self.raw().accept().map(Stream)
    }

    /// The `async` form of [`accept`](Self::accept).
    pub async fn accept_async(&self) -> Result<Stream> {
        awaited(|| self.accept()).await
    }

    /// Makes present and future accepts, on every thread, fail with [`Error::CLOSED`].
    pub fn shutdown(&self) {
        self.raw().shutdown();
    }
}

impl AsFd for SharedListener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.raw().socket.as_fd()
    }
}

impl fmt::Debug for SharedListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedListener").field(&self.port()).finish()
    }
}
