//! Making streams of pipes, and of descriptors that were opened elsewhere.

use super::file::OpenFile;
use super::raw_stream::RawStream;
use super::stream::Stream;
use super::transport::Transport;
use crate::sys::handle::OwnedHandle;
use crate::sys::{descriptor, socket::is_listener};
use crate::{Error, Result};
use socket2::{SockRef, Type};
use std::fmt;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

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

impl Transport {
    /// What suits a descriptor of this `S_IF*` type.
    pub(crate) fn for_type(file_type: libc::mode_t) -> Result<Transport> {
        match file_type {
            libc::S_IFDIR => Err(Error::from_errno(libc::EISDIR)),
            libc::S_IFREG | libc::S_IFBLK => Ok(Transport::File(OpenFile::new())),
            // Even TCP, since its owner may have put TLS on it, which reads record by record.
            libc::S_IFSOCK => Ok(Transport::Socket),
            _ => Ok(Transport::Pipe),
        }
    }
}

fn prepare_stream(fd: BorrowedFd<'_>) -> Result<Transport> {
    let transport = Transport::for_type(descriptor::file_type(fd)?)?;
    let socket = SockRef::from(&fd);
    match transport {
        Transport::Socket if socket.r#type()? != Type::STREAM || is_listener(&socket)? => {
            return Err(Error::INVAL);
        }
        // A shell that shares the flags would be surprised to find its terminal non-blocking.
        Transport::Pipe if descriptor::flags(fd)? & libc::O_NONBLOCK == 0 => {
            match descriptor::reopen(fd) {
                // SAFETY: the descriptor is being adopted, so it is ours.
                Some(private) => unsafe { descriptor::replace(fd.as_raw_fd(), private)? },
                None => descriptor::set_nonblocking(fd, true)?,
            }
        }
        _ => {}
    }
    Ok(transport)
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
        let (fd, transport) = adopt_with(fd, prepare_stream)?;
        Ok(Stream(RawStream::new(fd, transport)))
    }

    /// Takes over an end of a new pipe, whose flags no one shares.
    pub(crate) fn of_pipe(end: impl Into<OwnedHandle>) -> Result<Stream> {
        let end = end.into();
        descriptor::set_nonblocking(end.as_fd(), true)?;
        Ok(Stream(RawStream::new(end, Transport::Pipe)))
    }
}

/// Makes a pipe, and returns its reading and its writing end. It works outside a task too.
///
/// ```
/// let (reader, writer) = coweave::pipe()?;
/// drop(reader);
/// let refused = coweave::run(|| Ok(writer.write(b"anyone?")?));
/// assert_eq!(refused.unwrap_err().errno(), Some(libc::EPIPE));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn pipe() -> Result<(Stream, Stream)> {
    let [reader, writer] = descriptor::pipe()?;
    Ok((Stream::of_pipe(reader)?, Stream::of_pipe(writer)?))
}

impl fmt::Display for AdoptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot adopt descriptor {}: {}",
            self.fd.as_raw_fd(),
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
