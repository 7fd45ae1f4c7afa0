//! Unix stream sockets.

use super::listener::{Listener, RawListener};
use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{RawStream, Transport};
use crate::runtime::{Progress, Reason, wait};
use crate::{Error, Result};
use socket2::{Domain, SockAddr, Socket, Type};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, process};

/// Nothing announces room in a listener's queue, so a full one is tried this often.
const RETRY_INTERVAL: i64 = 2 * MILLISECOND;

/// The name that binding made. Dropping this removes it.
pub(super) struct SocketFile {
    path: PathBuf,
    identity: Identity,
}

/// The process, the device and the inode. A forked child must leave its parent's socket alone, and
/// so must a server whose successor has taken the path.
type Identity = (u32, u64, u64);

fn identify(path: &Path) -> Option<Identity> {
    let file = fs::symlink_metadata(path).ok()?;
    Some((process::id(), file.dev(), file.ino()))
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if identify(&self.path) == Some(self.identity) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn address_of(path: &Path) -> Result<SockAddr> {
    match path.as_os_str().as_encoded_bytes() {
        // The system would make up a name for the one, and cut the other short.
        [] => Err(Error::INVAL),
        [1..=u8::MAX, rest @ ..] if rest.contains(&0) => Err(Error::INVAL),
        _ => SockAddr::unix(path).map_err(|_| Error::from_errno(libc::ENAMETOOLONG)),
    }
}

fn stream(socket: Socket) -> Stream {
    Stream(RawStream::new(socket, Transport::Socket))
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
    let path = path.as_ref();
    let socket = super::socket(Domain::UNIX, Type::STREAM)?;
    socket.bind(&address_of(path)?)?;
    let file = identify(path).map(|identity| SocketFile {
        // The working directory may change before the listener is closed.
        path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
        identity,
    });
    socket.listen(super::BACKLOG)?;
    let listener = RawListener::new(socket, 0);
    listener.file.set(file);
    Ok(Listener(listener))
}

/// Connects to the Unix socket at `path`. It waits while the listener's queue is full.
pub fn unix_connect(path: impl AsRef<Path>) -> Result<Stream> {
    let address = address_of(path.as_ref())?;
    let connect = || {
        let socket = super::socket(Domain::UNIX, Type::STREAM)?;
        socket.connect(&address)?;
        Ok::<_, Error>(stream(socket))
    };
    wait(
        Reason::Connect,
        || (),
        |(), cx| match connect() {
            Err(error) if error.errno() == Some(libc::EAGAIN) => {
                cx.park_until(clock::after(RETRY_INTERVAL))
            }
            done => Progress::Done(done),
        },
    )
}

/// Makes two Unix sockets that are connected to each other. It works outside a task too.
pub fn stream_pair() -> Result<(Stream, Stream)> {
    // They are left blocking, which suits a child that is given one. A stream's calls never block.
    let (first, second) = Socket::pair(Domain::UNIX, Type::STREAM, None)?;
    Ok((stream(first), stream(second)))
}
