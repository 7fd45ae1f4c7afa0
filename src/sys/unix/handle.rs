//! The types in which the rest of the crate holds open sockets, files and pipes.
//!
//! On Unix each is a file descriptor. On Windows a socket is a different kind of object from a file
//! or a pipe, so code outside `sys` says which it has, and never looks inside:
//!
//! | | owned | borrowed |
//! |---|---|---|
//! | a socket | [`OwnedSocket`] | [`BorrowedSocket`] |
//! | a file, pipe or device | [`OwnedHandle`] | [`BorrowedHandle`] |
//! | either, as a source of events | [`OwnedSource`] | [`BorrowedSource`], [`RawSource`] |
//!
//! The conversions to and from descriptors are for `sys`, the C layer and the public Unix interface.

use super::check;
use crate::{Error, Result};
use std::fmt;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};

macro_rules! handle_types {
    ($owned:ident, $borrowed:ident, $what:literal) => {
        #[doc = concat!($what, ", which is closed on drop.")]
        #[derive(Debug)]
        pub(crate) struct $owned(OwnedFd);

        #[doc = concat!($what, " that stays open for `'a`.")]
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $borrowed<'a>(BorrowedFd<'a>);

        impl $owned {
            #[allow(dead_code, reason = "the three types have the same methods")]
            #[inline]
            pub(crate) fn borrowed(&self) -> $borrowed<'_> {
                $borrowed(self.0.as_fd())
            }
        }

        impl From<OwnedFd> for $owned {
            fn from(fd: OwnedFd) -> $owned {
                $owned(fd)
            }
        }

        impl From<$owned> for OwnedFd {
            fn from(owned: $owned) -> OwnedFd {
                owned.0
            }
        }

        impl<'a> From<BorrowedFd<'a>> for $borrowed<'a> {
            #[inline]
            fn from(fd: BorrowedFd<'a>) -> $borrowed<'a> {
                $borrowed(fd)
            }
        }

        impl<'a> From<$borrowed<'a>> for BorrowedFd<'a> {
            #[inline]
            fn from(borrowed: $borrowed<'a>) -> BorrowedFd<'a> {
                borrowed.0
            }
        }

        impl AsFd for $owned {
            #[inline]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_fd()
            }
        }

        impl AsFd for $borrowed<'_> {
            #[inline]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0
            }
        }
    };
}

handle_types!(OwnedSocket, BorrowedSocket, "A socket");
handle_types!(OwnedHandle, BorrowedHandle, "A file, pipe or device");
handle_types!(OwnedSource, BorrowedSource, "A socket or a handle");

impl From<socket2::Socket> for OwnedSocket {
    fn from(socket: socket2::Socket) -> OwnedSocket {
        OwnedSocket(socket.into())
    }
}

impl From<OwnedSocket> for socket2::Socket {
    fn from(socket: OwnedSocket) -> socket2::Socket {
        socket.0.into()
    }
}

impl From<socket2::Socket> for OwnedSource {
    fn from(socket: socket2::Socket) -> OwnedSource {
        OwnedSource(socket.into())
    }
}

impl From<OwnedSocket> for OwnedSource {
    fn from(socket: OwnedSocket) -> OwnedSource {
        OwnedSource(socket.0)
    }
}

impl From<OwnedHandle> for OwnedSource {
    fn from(handle: OwnedHandle) -> OwnedSource {
        OwnedSource(handle.0)
    }
}

impl OwnedSource {
    /// Unlike dropping it, this tells of a failure, such as a delayed write's. The source is closed
    /// either way.
    pub(crate) fn close(self) -> Result<()> {
        // SAFETY: the descriptor is ours, and is not used again.
        match check(unsafe { libc::close(self.0.into_raw_fd()) }) {
            Ok(_) | Err(Error::EINTR | Error::EINPROGRESS) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl<'a> BorrowedSource<'a> {
    /// A copy, which shares the position and the blocking mode, and is numbered above 2.
    pub(crate) fn duplicate(self) -> Result<OwnedSource> {
        Ok(OwnedSource(self.0.try_clone_to_owned()?))
    }

    /// The source as a socket. If it is not one, the calls that are made on it fail.
    #[inline]
    pub(crate) fn socket(self) -> BorrowedSocket<'a> {
        BorrowedSocket(self.0)
    }

    /// The source as a file, pipe or device.
    #[inline]
    pub(crate) fn handle(self) -> BorrowedHandle<'a> {
        BorrowedHandle(self.0)
    }

    #[inline]
    pub(crate) fn raw(self) -> RawSource {
        RawSource(self.0.as_raw_fd())
    }
}

/// The system's number for a source. It may be closed, or never have been open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RawSource(pub(super) RawFd);

impl RawSource {
    /// A small number that no other open source has.
    #[inline]
    pub(crate) fn index(self) -> Result<usize> {
        usize::try_from(self.0).or(Err(Error::EBADF))
    }

    /// # Safety
    /// The source is open, and stays so for `'a`.
    pub(crate) unsafe fn assume_open<'a>(self) -> BorrowedSource<'a> {
        // SAFETY: by the contract.
        BorrowedSource(unsafe { BorrowedFd::borrow_raw(self.0) })
    }

    /// Undoes [`index`](Self::index).
    pub(crate) fn from_index(index: usize) -> RawSource {
        RawSource(index as RawFd)
    }
}

impl From<RawFd> for RawSource {
    #[inline]
    fn from(fd: RawFd) -> RawSource {
        RawSource(fd)
    }
}

impl From<RawSource> for RawFd {
    #[inline]
    fn from(source: RawSource) -> RawFd {
        source.0
    }
}

impl fmt::Debug for RawSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
