//! The types in which the rest of the crate holds open sockets, files and pipes.
//!
//! A socket is a kernel handle too, so the two never have the same number, but it is made, copied
//! and closed by other calls:
//!
//! | | owned | borrowed |
//! |---|---|---|
//! | a socket | [`OwnedSocket`] | [`BorrowedSocket`] |
//! | a file, pipe or device | [`OwnedHandle`] | [`BorrowedHandle`] |
//! | either, as a source of events | [`OwnedSource`] | [`BorrowedSource`], [`RawSource`] |
//!
//! The conversions to and from the standard library's types are for `sys`, the C layer and the public
//! Windows interface.

use super::check;
use crate::{Error, Result};
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::os::windows::io::{
    self as os, AsHandle, AsRawHandle, AsRawSocket, AsSocket, FromRawHandle, FromRawSocket,
    IntoRawHandle, IntoRawSocket,
};
use std::{fmt, ptr};
use windows_sys::Win32::Foundation::{CloseHandle, GetHandleInformation, HANDLE};
use windows_sys::Win32::Networking::WinSock::{
    SO_TYPE, SOCKET, SOL_SOCKET, WSAEWOULDBLOCK, WSAGetLastError, closesocket, getsockopt,
};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};

const STANDARD_STREAMS: [STD_HANDLE; 3] = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE];

/// Called before a source is closed. Windows reuses its number, and a standard stream that kept it
/// would come to stand for an unrelated file.
fn clear_standard_streams(source: BorrowedSource<'_>) {
    for name in STANDARD_STREAMS {
        // SAFETY: the calls only read and store a number, and cannot fail with these names.
        unsafe {
            if GetStdHandle(name) == source.raw().handle() {
                SetStdHandle(name, ptr::null_mut());
            }
        }
    }
}

macro_rules! handle_types {
    ($owned:ident, $borrowed:ident, $trait:ident, $as:ident, $what:literal) => {
        #[doc = concat!($what, ", which is closed on drop.")]
        #[derive(Debug)]
        pub(crate) struct $owned(os::$owned);

        #[doc = concat!($what, " that stays open for `'a`.")]
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $borrowed<'a>(os::$borrowed<'a>);

        impl $owned {
            #[inline]
            pub(crate) fn borrowed(&self) -> $borrowed<'_> {
                $borrowed(self.0.$as())
            }
        }

        impl Drop for $owned {
            fn drop(&mut self) {
                clear_standard_streams(self.borrowed().into());
            }
        }

        impl From<os::$owned> for $owned {
            fn from(owned: os::$owned) -> $owned {
                $owned(owned)
            }
        }

        impl From<$owned> for os::$owned {
            fn from(owned: $owned) -> os::$owned {
                // SAFETY: the original is neither used nor dropped after the copy is made.
                unsafe { ptr::read(&ManuallyDrop::new(owned).0) }
            }
        }

        impl<'a> From<os::$borrowed<'a>> for $borrowed<'a> {
            #[inline]
            fn from(borrowed: os::$borrowed<'a>) -> $borrowed<'a> {
                $borrowed(borrowed)
            }
        }

        impl<'a> From<$borrowed<'a>> for os::$borrowed<'a> {
            #[inline]
            fn from(borrowed: $borrowed<'a>) -> os::$borrowed<'a> {
                borrowed.0
            }
        }

        impl<'a> From<$borrowed<'a>> for BorrowedSource<'a> {
            #[inline]
            fn from(borrowed: $borrowed<'a>) -> BorrowedSource<'a> {
                BorrowedSource(RawSource(borrowed.raw() as usize), PhantomData)
            }
        }

        impl<'a> From<os::$borrowed<'a>> for BorrowedSource<'a> {
            #[inline]
            fn from(borrowed: os::$borrowed<'a>) -> BorrowedSource<'a> {
                $borrowed(borrowed).into()
            }
        }

        impl $trait for $owned {
            #[inline]
            fn $as(&self) -> os::$borrowed<'_> {
                self.0.$as()
            }
        }

        impl $trait for $borrowed<'_> {
            #[inline]
            fn $as(&self) -> os::$borrowed<'_> {
                self.0
            }
        }
    };
}

handle_types!(OwnedSocket, BorrowedSocket, AsSocket, as_socket, "A socket");
handle_types!(
    OwnedHandle,
    BorrowedHandle,
    AsHandle,
    as_handle,
    "A file, pipe or device"
);

impl BorrowedSocket<'_> {
    /// What Winsock's calls take.
    #[inline]
    pub(super) fn raw(self) -> SOCKET {
        self.0.as_raw_socket() as SOCKET
    }
}

impl BorrowedHandle<'_> {
    /// What Win32's calls take.
    #[inline]
    pub(super) fn raw(self) -> HANDLE {
        self.0.as_raw_handle()
    }
}

impl OwnedHandle {
    /// Takes over what a call has just returned, or that call's error if it is null or invalid.
    ///
    /// # Safety
    /// Nothing else owns the handle, and `CloseHandle` is what closes it.
    pub(super) unsafe fn from_call(handle: HANDLE) -> Result<OwnedHandle> {
        match handle as isize {
            0 | -1 => Err(Error::last_os_error()),
            // SAFETY: by the contract.
            _ => Ok(OwnedHandle(unsafe {
                os::OwnedHandle::from_raw_handle(handle)
            })),
        }
    }
}

/// A socket or a handle, which is closed on drop.
#[derive(Debug)]
pub(crate) enum OwnedSource {
    Socket(OwnedSocket),
    Handle(OwnedHandle),
}

/// A socket or a handle that stays open for `'a`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BorrowedSource<'a>(RawSource, PhantomData<&'a OwnedSource>);

impl From<socket2::Socket> for OwnedSocket {
    fn from(socket: socket2::Socket) -> OwnedSocket {
        OwnedSocket(socket.into())
    }
}

impl From<OwnedSocket> for socket2::Socket {
    fn from(socket: OwnedSocket) -> socket2::Socket {
        os::OwnedSocket::from(socket).into()
    }
}

impl From<OwnedSocket> for OwnedSource {
    fn from(socket: OwnedSocket) -> OwnedSource {
        OwnedSource::Socket(socket)
    }
}

impl From<OwnedHandle> for OwnedSource {
    fn from(handle: OwnedHandle) -> OwnedSource {
        OwnedSource::Handle(handle)
    }
}

impl OwnedSource {
    #[inline]
    pub(crate) fn borrowed(&self) -> BorrowedSource<'_> {
        match self {
            OwnedSource::Socket(socket) => socket.borrowed().into(),
            OwnedSource::Handle(handle) => handle.borrowed().into(),
        }
    }

    /// Unlike dropping it, this tells of a failure. The source is closed either way.
    pub(crate) fn close(self) -> Result<()> {
        clear_standard_streams(self.borrowed());
        match self {
            OwnedSource::Socket(socket) => close_socket(socket),
            OwnedSource::Handle(handle) => {
                // SAFETY: the handle is ours, and is not used again.
                check(unsafe { CloseHandle(os::OwnedHandle::from(handle).into_raw_handle()) })
            }
        }
    }
}

fn close_socket(socket: OwnedSocket) -> Result<()> {
    let raw = os::OwnedSocket::from(socket).into_raw_socket();
    // SAFETY: the socket is ours. It is used again only after the one failure that leaves it open.
    unsafe {
        if closesocket(raw as SOCKET) == 0 {
            return Ok(());
        } else if WSAGetLastError() != WSAEWOULDBLOCK {
            return Err(Error::last_os_error());
        }
        // A non-blocking socket refuses to linger. Without that, the system sends the rest by itself.
        Ok(socket2::Socket::from_raw_socket(raw).set_linger(None)?)
    }
}

impl<'a> BorrowedSource<'a> {
    /// A copy, which shares the position and the blocking mode, and is not inherited.
    pub(crate) fn duplicate(self) -> Result<OwnedSource> {
        Ok(match self.0.is_socket() {
            true => OwnedSocket(self.socket().0.try_clone_to_owned()?).into(),
            false => OwnedHandle(self.handle().0.try_clone_to_owned()?).into(),
        })
    }

    /// The source as a socket. If it is not one, the calls that are made on it fail.
    #[inline]
    pub(crate) fn socket(self) -> BorrowedSocket<'a> {
        // SAFETY: the source is open for `'a`, and so is not `INVALID_SOCKET`.
        BorrowedSocket(unsafe { os::BorrowedSocket::borrow_raw(self.0.0 as _) })
    }

    /// The source as a file, pipe or device.
    #[inline]
    pub(crate) fn handle(self) -> BorrowedHandle<'a> {
        // SAFETY: the source is open for `'a`.
        BorrowedHandle(unsafe { os::BorrowedHandle::borrow_raw(self.0.handle()) })
    }

    #[inline]
    pub(crate) fn raw(self) -> RawSource {
        self.0
    }
}

/// The system's number for a source. It may be closed, or never have been open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RawSource(pub(super) usize);

impl RawSource {
    /// Handles are multiples of this.
    const STEP: usize = 4;

    /// A small number that no other open source has.
    #[inline]
    pub(crate) fn index(self) -> Result<usize> {
        // Negative handles stand for the current process, thread and the like.
        let is_plausible =
            (1..=c_int::MAX as usize).contains(&self.0) && self.0.is_multiple_of(RawSource::STEP);
        (is_plausible.then_some(self.0 / RawSource::STEP)).ok_or(Error::EBADF)
    }

    /// Undoes [`index`](Self::index).
    pub(crate) fn from_index(index: usize) -> RawSource {
        RawSource(index * RawSource::STEP)
    }

    /// What Win32's calls take.
    #[inline]
    pub(crate) fn handle(self) -> HANDLE {
        ptr::without_provenance_mut(self.0)
    }

    /// Fails with `EBADF` unless the source is open.
    pub(crate) fn check_open(self) -> Result<()> {
        self.index()?;
        // SAFETY: the call only writes the flags, and refuses a number that is no handle.
        check(unsafe { GetHandleInformation(self.handle(), &mut 0) })
    }

    pub(crate) fn is_socket(self) -> bool {
        let (mut kind, mut size): (c_int, _) = (0, size_of::<c_int>() as c_int);
        // SAFETY: the call writes no more than `size` bytes, and refuses a number that is no socket.
        unsafe {
            getsockopt(
                self.0,
                SOL_SOCKET,
                SO_TYPE,
                (&raw mut kind).cast(),
                &mut size,
            ) == 0
        }
    }

    /// # Safety
    /// The source is open, and stays so for `'a`.
    pub(crate) unsafe fn assume_open<'a>(self) -> BorrowedSource<'a> {
        BorrowedSource(self, PhantomData)
    }

    /// # Safety
    /// The source is open, and nothing else owns it.
    pub(crate) unsafe fn assume_owned(self) -> OwnedSource {
        // SAFETY: by the contract.
        unsafe {
            match self.is_socket() {
                true => OwnedSocket(os::OwnedSocket::from_raw_socket(self.0 as _)).into(),
                false => OwnedHandle(os::OwnedHandle::from_raw_handle(self.handle())).into(),
            }
        }
    }
}

/// The `int fd` of the C interface: a socket or a handle, or 0 to 2 for a standard stream.
impl From<c_int> for RawSource {
    #[inline]
    fn from(fd: c_int) -> RawSource {
        RawSource(match STANDARD_STREAMS.get(fd as usize) {
            // SAFETY: the call takes no pointer.
            Some(&name) => unsafe { GetStdHandle(name) }.addr(),
            None => fd as usize,
        })
    }
}

/// Windows keeps handles within 32 bits, so that 32-bit processes can share them.
impl From<RawSource> for c_int {
    #[inline]
    fn from(source: RawSource) -> c_int {
        source.0 as c_int
    }
}

impl fmt::Debug for RawSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        c_int::from(*self).fmt(f)
    }
}
