//! Making streams of sockets and handles that were opened elsewhere, on Windows.

use super::backend::Backend;
use super::file::OpenFile;
use super::pipe::Pipe;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::sys::descriptor::{self, Identity, Kind};
use crate::sys::handle::{self, BorrowedSource, OwnedSource};
use crate::sys::socket;
use crate::{Error, Result};
use std::fmt;
use std::os::windows::io::{AsSocket, BorrowedSocket, OwnedHandle, OwnedSocket};

/// A socket or handle that could not be adopted.
#[derive(Debug)]
pub struct AdoptError<T = OwnedSocket> {
    /// Why not.
    pub error: Error,
    /// The socket or handle, still open.
    pub fd: T,
}

/// Lets `prepare` check and adjust the socket, and gives it back if that fails.
pub(crate) fn adopt_with<T>(
    fd: OwnedSocket,
    prepare: fn(BorrowedSocket<'_>) -> Result<T>,
) -> Result<(OwnedSocket, T), AdoptError> {
    let prepared = prepare(fd.as_socket());
    match prepared.and_then(|value| descriptor::set_close_on_exec(fd.as_socket()).map(|()| value)) {
        Ok(value) => Ok((fd, value)),
        Err(error) => Err(AdoptError { error, fd }),
    }
}

/// Refuses a socket that cannot be a stream, and makes any other non-blocking.
fn prepare_socket(socket: BorrowedSocket<'_>) -> Result<Identity> {
    if !socket::is_connection(socket.into())? {
        return Err(Error::INVAL);
    }
    let identity = descriptor::describe(socket.into())?.identity;
    socket::set_nonblocking(socket.into()).map(|()| identity)
}

fn prepare_handle(handle: &handle::OwnedHandle) -> Result<(Backend, Identity)> {
    let source = BorrowedSource::from(handle.borrowed());
    let description = descriptor::describe(source)?;
    let backend = match description.kind {
        Kind::Directory => return Err(Error::EISDIR),
        Kind::Socket => return Err(Error::INVAL),
        Kind::File => Backend::File(OpenFile::new(None)),
        Kind::Fifo | Kind::Device => Backend::Pipe(Pipe::adopt(handle)?),
    };
    descriptor::set_close_on_exec(source)?;
    Ok((backend, description.identity))
}

impl Stream {
    /// Takes over a stream socket, and makes it non-blocking. It works outside a task too.
    pub fn adopt(socket: OwnedSocket) -> Result<Stream, AdoptError> {
        let (socket, identity) = adopt_with(socket, prepare_socket)?;
        let source = OwnedSource::Socket(socket.into());
        Ok(Stream::adopted(source, Backend::Socket, identity))
    }

    /// Takes over a pipe, a console, a device or a file. It works outside a task too.
    pub fn adopt_handle(handle: OwnedHandle) -> Result<Stream, AdoptError<OwnedHandle>> {
        let handle = handle::OwnedHandle::from(handle);
        match prepare_handle(&handle) {
            Ok((backend, identity)) => Ok(Stream::adopted(handle.into(), backend, identity)),
            Err(error) => Err(AdoptError {
                error,
                fd: handle.into(),
            }),
        }
    }

    fn adopted(source: OwnedSource, backend: Backend, identity: Identity) -> Stream {
        let stream = RawStream::new(source, backend);
        stream.identity.set(Some(identity));
        stream.enter_table();
        Stream(stream)
    }
}

impl<T: fmt::Debug> fmt::Display for AdoptError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot adopt {:?}: {}", self.fd, self.error)
    }
}

impl<T: fmt::Debug> std::error::Error for AdoptError<T> {}

impl<T> From<AdoptError<T>> for Error {
    fn from(refusal: AdoptError<T>) -> Error {
        refusal.error
    }
}
