//! Descriptors that travel with the bytes of a Unix socket (`SCM_RIGHTS`).

use crate::sys::check;
use crate::sys::descriptor::{self, above_standard};
use crate::sys::handle::BorrowedSocket;
use crate::sys::unix::os::socket as os;
use crate::sys::unix::transfer::{SEND_FLAGS, limited};
use crate::{Error, Result};
use socket2::{MsgHdr, SockRef};
use std::ffi::c_int;
use std::io::{IoSlice, IoSliceMut};
use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{ptr, slice};

/// The most descriptors that Linux sends at once.
pub(crate) const MOST: usize = 253;

/// Room for [`MOST`] descriptors, and for the sender's credentials if the user has asked for those.
#[repr(C, align(8))]
struct Control([u8; MOST * size_of::<c_int>() + 128]);

impl Control {
    fn new() -> Control {
        Control([0; _])
    }

    /// A message with no data, whose control part is all of this.
    fn message(&mut self) -> libc::msghdr {
        // SAFETY: a zeroed message is valid.
        let mut message = unsafe { mem::zeroed::<libc::msghdr>() };
        message.msg_control = self.0.as_mut_ptr().cast();
        message.msg_controllen = self.0.len() as _;
        message
    }
}

/// Any other socket would drop the descriptors, and say nothing.
pub(crate) fn check_carries_descriptors(socket: BorrowedSocket<'_>) -> Result<()> {
    let is_unix = SockRef::from(&socket).local_addr()?.is_unix();
    is_unix.then_some(()).ok_or(Error::EOPNOTSUPP)
}

/// Sends some of `data`, and all of `fds` with its first byte.
pub(crate) fn send(
    socket: BorrowedSocket<'_>,
    data: &[u8],
    fds: &[BorrowedFd<'_>],
) -> Result<usize> {
    assert!((1..=MOST).contains(&fds.len()));
    let (mut control, size) = (Control::new(), size_of_val(fds));
    // SAFETY: the room is aligned for a header, and holds one with that many descriptors. A
    // `BorrowedFd` has the layout of an `int`.
    let used = unsafe {
        let header = libc::CMSG_FIRSTHDR(&control.message());
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(size as _) as _;
        ptr::copy_nonoverlapping(fds.as_ptr().cast(), libc::CMSG_DATA(header), size);
        libc::CMSG_SPACE(size as _) as usize
    };
    let parts = [IoSlice::new(&data[..limited(data.len())])];
    let message = MsgHdr::new()
        .with_buffers(&parts)
        .with_control(&control.0[..used]);
    Ok(SockRef::from(&socket).sendmsg(&message, SEND_FLAGS)?)
}

/// Receives some bytes, and the descriptors that came with them.
///
/// Fails with `TOOLONG` if there are more than `limit` of those, and with `EMFILE` if the process has no
/// room for them. Where the system can peek at descriptors, nothing has then been taken.
pub(crate) fn receive(
    socket: BorrowedSocket<'_>,
    space: &mut [u8],
    limit: usize,
) -> Result<(usize, Vec<OwnedFd>)> {
    let flags = os::RECEIVE_DESCRIPTORS;
    let (count, fds, is_truncated) = receive_message(socket, space, flags)?;
    if fds.len() > limit {
        return Err(Error::TOOLONG);
    } else if is_truncated {
        return Err(Error::EMFILE);
    }
    let prepare = |fd: OwnedFd| {
        descriptor::set_close_on_exec(fd.as_fd())?;
        above_standard(fd)
    };
    let mut fds: Vec<_> = fds.into_iter().map(prepare).collect::<Result<_>>()?;
    if flags & libc::MSG_PEEK == 0 || count == 0 {
        return Ok((count, fds));
    }
    // A peek that fills `space` also shows the descriptors of later bytes. Only taking these bytes
    // tells whether the descriptors are theirs.
    let (count, copies, is_truncated) =
        receive_message(socket, &mut space[..count], flags & !libc::MSG_PEEK)?;
    if copies.is_empty() && !is_truncated {
        fds.clear();
    }
    Ok((count, fds))
}

/// One `recvmsg`. Returns the count of bytes, the descriptors, and whether any of those were left out.
fn receive_message(
    socket: BorrowedSocket<'_>,
    space: &mut [u8],
    flags: c_int,
) -> Result<(usize, Vec<OwnedFd>, bool)> {
    let length = limited(space.len());
    let (mut control, mut part) = (Control::new(), IoSliceMut::new(&mut space[..length]));
    let mut message = control.message();
    (message.msg_iov, message.msg_iovlen) = ((&raw mut part).cast(), 1);
    let flags = flags | libc::MSG_DONTWAIT;
    // SAFETY: an `IoSliceMut` has the layout of an `iovec`, and both ranges are valid for writing.
    let count =
        match check(unsafe { libc::recvmsg(socket.as_fd().as_raw_fd(), &mut message, flags) }) {
            // This is how the BSDs say that the process has no room for the descriptors.
            Err(Error::EMSGSIZE) if cfg!(not(target_os = "linux")) => return Err(Error::EMFILE),
            count => count? as usize,
        };
    // SAFETY: the call has just filled the message in.
    let fds = unsafe { take_descriptors(&message) };
    Ok((count, fds, message.msg_flags & libc::MSG_CTRUNC != 0))
}

/// # Safety
/// `recvmsg` has filled `message` in, and nothing owns its descriptors yet.
unsafe fn take_descriptors(message: &libc::msghdr) -> Vec<OwnedFd> {
    let mut fds = Vec::new();
    // SAFETY: by the contract. The room is too large for the system to cut a header's data short.
    unsafe {
        let mut header = libc::CMSG_FIRSTHDR(message);
        while !header.is_null() {
            if ((*header).cmsg_level, (*header).cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS) {
                let size = (*header).cmsg_len as usize - libc::CMSG_LEN(0) as usize;
                let numbers = slice::from_raw_parts(
                    libc::CMSG_DATA(header).cast::<c_int>(),
                    size / size_of::<c_int>(),
                );
                fds.extend(numbers.iter().map(|&fd| OwnedFd::from_raw_fd(fd)));
            }
            header = libc::CMSG_NXTHDR(message, header);
        }
    }
    fds
}
