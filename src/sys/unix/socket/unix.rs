//! Unix stream sockets, and the files that name them.

use super::open;
use crate::sys::descriptor::above_standard;
use crate::sys::handle::{BorrowedSocket, OwnedSocket};
use crate::{Error, Result};
use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, process};

/// A path that a socket can have.
pub(crate) struct Address(SockAddr);

impl Address {
    pub(crate) fn new(path: &Path) -> Result<Address> {
        match path.as_os_str().as_encoded_bytes() {
            // The system would make up a name for the one, and cut the other short.
            [] => Err(Error::INVAL),
            [1..=u8::MAX, rest @ ..] if rest.contains(&0) => Err(Error::INVAL),
            _ => SockAddr::unix(path)
                .map(Address)
                .map_err(|_| Error::ENAMETOOLONG),
        }
    }
}

/// The file that binding made. Dropping this removes it, unless it is to be kept.
pub(crate) struct SocketFile {
    path: PathBuf,
    identity: Identity,
    is_kept: bool,
}

/// The process, the device and the inode. A forked child must leave its parent's socket alone, and
/// so must a server whose successor has taken the path.
type Identity = (u32, u64, u64);

fn identify(path: &Path) -> Option<Identity> {
    let file = fs::symlink_metadata(path).ok()?;
    (file.file_type().is_socket()).then(|| (process::id(), file.dev(), file.ino()))
}

impl SocketFile {
    fn at(path: &Path) -> Option<SocketFile> {
        identify(path).map(|identity| SocketFile {
            // The working directory may change before the listener is closed.
            path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
            identity,
            is_kept: false,
        })
    }

    /// The file of a socket that was bound elsewhere, if it has one.
    pub(crate) fn of(socket: BorrowedSocket<'_>) -> Result<Option<SocketFile>> {
        let address = SockRef::from(&socket).local_addr()?;
        let file = address.as_pathname().map(SocketFile::at);
        file.map(|file| file.ok_or(Error::ENOENT)).transpose()
    }

    /// If it is not kept, this process removes it, even if another one bound the socket.
    pub(crate) fn set_kept(&mut self, is_kept: bool) {
        (self.is_kept, self.identity.0) = (is_kept, process::id());
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if !self.is_kept && identify(&self.path) == Some(self.identity) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A socket in Linux's abstract namespace has no file.
pub(crate) fn bind(path: &Path) -> Result<(OwnedSocket, Option<SocketFile>)> {
    let socket = open(Domain::UNIX, Type::STREAM)?;
    socket.bind(&Address::new(path)?.0)?;
    Ok((socket.into(), SocketFile::at(path)))
}

/// `EAGAIN` while the listener's queue is full.
pub(crate) fn connect(address: &Address) -> Result<OwnedSocket> {
    let socket = open(Domain::UNIX, Type::STREAM)?;
    match socket.connect(&address.0).map_err(Error::from) {
        #[cfg(not(target_os = "linux"))]
        Err(Error::ECONNREFUSED) if super::os::is_bound(&address.0)? => Err(Error::EAGAIN),
        done => done.map(|()| socket.into()),
    }
}

/// They are left blocking, which suits a child that is given one. A stream's calls never block.
pub(crate) fn pair() -> Result<(OwnedSocket, OwnedSocket)> {
    let (first, second) = Socket::pair(Domain::UNIX, Type::STREAM, None)?;
    Ok((
        above_standard(first)?.into(),
        above_standard(second)?.into(),
    ))
}
