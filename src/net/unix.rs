//! Unix stream sockets.

use super::listener::{ListenOptions, Listener};
use super::weak_map::WeakMap;
use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{Backend, RawStream};
use crate::runtime::{Permits, Progress, Reason, Ticket, wait};
use crate::sys::handle::OwnedSocket;
use crate::sys::socket::unix;
use crate::{Error, Result};
use std::path::Path;
use std::rc::Rc;

/// Nothing announces room in a listener's queue, so a full one is tried this often.
const RETRY_INTERVAL: i64 = 2 * MILLISECOND;

/// The tasks of one thread that are connecting to one path. Only the first of them tries, so none is
/// overtaken, and a thousand cost no more than one while they wait.
struct ConnectQueue {
    path: Vec<u8>,
    turn: Permits,
}

thread_local! {
    static CONNECT_QUEUES: WeakMap<ConnectQueue> = const { WeakMap::new() };
}

impl ConnectQueue {
    fn of(path: &Path) -> Rc<ConnectQueue> {
        let key = path.as_os_str().as_encoded_bytes();
        CONNECT_QUEUES.with(|queues| {
            queues.get(key).unwrap_or_else(|| {
                let (path, turn) = (key.into(), Permits::new(1));
                queues.insert(key, ConnectQueue { path, turn })
            })
        })
    }
}

impl Drop for ConnectQueue {
    fn drop(&mut self) {
        CONNECT_QUEUES.with(|queues| queues.prune(&self.path));
    }
}

fn stream(socket: OwnedSocket) -> Stream {
    Stream(RawStream::new(socket, Backend::Socket))
}

/// Listens on a Unix socket at `path`, which must not exist yet. Dropping the listener removes it.
/// It works outside a task too.
///
/// ```
/// let path = std::env::temp_dir().join(format!("coweave-{}.sock", std::process::id()));
/// let listener = coweave::unix_listen(&path)?;
/// coweave::run(|| {
///     coweave::unix_connect(&path)?.write(b"hello\n")?;
///     assert_eq!(listener.accept()?.read_line(80)?.unwrap(), b"hello");
///     Ok(())
/// })?;
/// drop(listener);
/// assert!(!path.exists());
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn unix_listen(path: impl AsRef<Path>) -> Result<Listener> {
    ListenOptions::new().unix_listen(path.as_ref())
}

/// Connects to the Unix socket at `path`. It waits while the listener's queue is full.
pub fn unix_connect(path: impl AsRef<Path>) -> Result<Stream> {
    connect(path.as_ref())
}

fn connect(path: &Path) -> Result<Stream> {
    let address = unix::Address::new(path)?;
    wait(
        Reason::Connect,
        || (Ticket::default(), ConnectQueue::of(path)),
        |(ticket, queue), cx| {
            let turn = ticket.claim(&queue.turn, cx);
            turn.and_then(|()| match unix::connect(&address) {
                Err(Error::EAGAIN) => cx.park_until(clock::after(RETRY_INTERVAL)),
                done => Progress::Done(done.map(stream)),
            })
        },
    )
}

/// Makes two Unix sockets that are connected to each other. It works outside a task too.
pub fn stream_pair() -> Result<(Stream, Stream)> {
    let (first, second) = unix::pair()?;
    Ok((stream(first), stream(second)))
}
