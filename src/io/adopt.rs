//! Making streams of descriptors that were opened elsewhere.

use super::backend::Backend;
use super::file::OpenFile;
use super::pipe::Pipe;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::sys::descriptor::{self, Description, Kind};
use crate::sys::handle::{BorrowedSource, OwnedHandle};
use crate::sys::socket;
use crate::{Error, Result};
use std::fmt;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// A descriptor that could not be adopted.
#[derive(Debug)]
pub struct AdoptError {
    /// Why not.
    pub error: Error,
    /// The descriptor, still open.
    pub fd: OwnedFd,
}

/// Lets `prepare` check and adjust the descriptor, and gives it back if that fails.
pub(crate) fn adopt_with<T>(
    fd: OwnedFd,
    prepare: fn(BorrowedFd<'_>) -> Result<T>,
) -> Result<(OwnedFd, T), AdoptError> {
    let prepared = prepare(fd.as_fd());
    match prepared.and_then(|value| descriptor::set_close_on_exec(fd.as_fd()).map(|()| value)) {
        Ok(value) => Ok((fd, value)),
        Err(error) => Err(AdoptError { error, fd }),
    }
}

/// Refuses what cannot be a stream.
fn describe_stream(fd: BorrowedFd<'_>) -> Result<Description> {
    let description = descriptor::describe(fd.into())?;
    match description.kind {
        Kind::Directory => Err(Error::EISDIR),
        Kind::Socket if !socket::is_connection(fd.into())? => Err(Error::INVAL),
        _ => Ok(description),
    }
}

impl Stream {
    /// Takes over a stream socket, a pipe, a terminal, a device or a file. It works outside a task
    /// too.
    ///
    /// ```
    /// use std::os::fd::AsFd;
    ///
    /// let output = coweave::Stream::adopt(std::io::stdout().as_fd().try_clone_to_owned()?)?;
    /// coweave::run(|| Ok(output.write(b"hello\n")?))?;
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn adopt(fd: OwnedFd) -> Result<Stream, AdoptError> {
        let (fd, description) = adopt_with(fd, describe_stream)?;
        let handle = OwnedHandle::from(fd);
        let backend = match description.kind {
            Kind::File => Ok(Backend::File(OpenFile::new(None))),
            // Even TCP, since its owner may have put TLS on it, which reads record by record.
            Kind::Socket => Ok(Backend::Socket),
            _ => Pipe::adopt(&handle).map(Backend::Pipe),
        };
        let stream = match backend {
            Ok(backend) => RawStream::new(handle, backend),
            Err(error) => {
                let fd = handle.into();
                return Err(AdoptError { error, fd });
            }
        };
        stream.identity.set(Some(description.identity));
        stream.enter_table();
        Ok(Stream(stream))
    }
}

impl fmt::Display for AdoptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot adopt descriptor {:?}: {}",
            BorrowedSource::from(self.fd.as_fd()).raw(),
            self.error
        )
    }
}

impl std::error::Error for AdoptError {}

impl From<AdoptError> for Error {
    fn from(refusal: AdoptError) -> Error {
        refusal.error
    }
}
