//! The `recv` and `send` families. Each try has `MSG_DONTWAIT`, so no flag of the socket is touched.

use crate::call::{Call, Result, Retry, Stop, WOULD_BLOCK, check};
use crate::descriptor;
use crate::transfer::{Buffers, Direction, Moved, Transfer, Trigger};
use crate::wait::{self, Deadline};
use libc::{MSG_DONTWAIT, MSG_PEEK, MSG_WAITALL};
use libc::{c_int, c_uint, c_void, iovec, mmsghdr, msghdr, sockaddr, socklen_t, timespec};
use std::{mem, ptr};

replace! {
    fn recv(fd: c_int, buffer: *mut c_void, length: usize, flags: c_int) -> isize =
        |call| receive_from(call, fd, buffer, length, flags, ptr::null_mut(), ptr::null_mut());
    fn recvfrom(
        fd: c_int, buffer: *mut c_void, length: usize, flags: c_int,
        address: *mut sockaddr, address_length: *mut socklen_t,
    ) -> isize = |call| receive_from(call, fd, buffer, length, flags, address, address_length);
    fn recvmsg(fd: c_int, message: *mut msghdr, flags: c_int) -> isize = |call| {
        let mut transfer = begin(call, fd, Direction::In, flags)?;
        let message = message.as_mut().ok_or(Stop::Pass)?;
        receive(&mut transfer, buffers_of(message)?, flags, Some(message)).map(|count| count as isize)
    };
    fn recvmmsg(
        fd: c_int, messages: *mut mmsghdr, count: c_uint, flags: c_int, timeout: *mut timespec,
    ) -> c_int = |call| receive_many(call, fd, messages, count, flags, timeout);

    fn send(fd: c_int, data: *const c_void, length: usize, flags: c_int) -> isize =
        |call| transmit_to(call, fd, data, length, flags, ptr::null(), 0);
    fn sendto(
        fd: c_int, data: *const c_void, length: usize, flags: c_int,
        address: *const sockaddr, address_length: socklen_t,
    ) -> isize = |call| transmit_to(call, fd, data, length, flags, address, address_length);
    fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> isize = |call| {
        let mut transfer = begin(call, fd, Direction::Out, flags)?;
        let message = message.as_ref().ok_or(Stop::Pass)?;
        transmit(&mut transfer, buffers_of(message)?, flags, Some(message)).map(|count| count as isize)
    };
    fn sendmmsg(fd: c_int, messages: *mut mmsghdr, count: c_uint, flags: c_int) -> c_int =
        |call| transmit_many(call, fd, messages, count, flags);
}

/// Passes a call whose flags keep it from blocking.
fn begin(call: &Call, fd: c_int, direction: Direction, flags: c_int) -> Result<Transfer<'_>> {
    let never_blocking = match direction {
        Direction::In => MSG_DONTWAIT | libc::MSG_ERRQUEUE | libc::MSG_OOB,
        Direction::Out => MSG_DONTWAIT,
    };
    if flags & never_blocking != 0 {
        call.may_be_retried(Retry::OnError);
        return Err(Stop::Pass);
    }
    Transfer::begin(call, fd, direction)
}

/// # Safety
/// The message is valid for `sendmsg` or `recvmsg`, for as long as the result is used.
unsafe fn buffers_of<'a>(message: &msghdr) -> Result<Buffers<'a>> {
    // SAFETY: by the contract.
    unsafe { Buffers::new(message.msg_iov, message.msg_iovlen) }
}

fn empty_message() -> msghdr {
    // SAFETY: zeros are a message with no address, buffers or control data.
    unsafe { mem::zeroed() }
}

fn with_buffers(message: Option<&msghdr>, buffers: &[iovec]) -> msghdr {
    msghdr {
        msg_iov: buffers.as_ptr().cast_mut(),
        msg_iovlen: buffers.len(),
        ..message.copied().unwrap_or_else(empty_message)
    }
}

/// Receives into `buffers`. The address, control data and flags go to `message`.
///
/// # Safety
/// As for `recvmsg`.
pub(super) unsafe fn receive(
    transfer: &mut Transfer,
    buffers: Buffers,
    flags: c_int,
    mut message: Option<&mut msghdr>,
) -> Result<usize> {
    let (fd, given) = (transfer.fd, message.as_deref().copied());
    let is_peek = flags & MSG_PEEK != 0;
    // Only a stream is waited on for more, and a Unix one is not while peeking.
    let wants_all = flags & MSG_WAITALL != 0
        && descriptor::integer_option(fd, libc::SO_TYPE) == Some(libc::SOCK_STREAM)
        && !(is_peek && descriptor::is_unix(fd));
    // Also says whether descriptors came, which end a read.
    // SAFETY: by the contract. The header is a copy, since a try that fails must not change its lengths.
    let mut try_once = |before, flags| unsafe {
        buffers.after(before, |rest| {
            if let ([buffer], None) = (rest, &message) {
                let count = check(next::recv(fd, buffer.iov_base, buffer.iov_len, flags))?;
                return Ok((count as usize, false));
            }
            let mut header = with_buffers(given.as_ref(), rest);
            let count = check(next::recvmsg(fd, &mut header, flags))? as usize;
            if let Some(message) = message.as_deref_mut().filter(|_| count > 0 || before == 0) {
                message.msg_namelen = header.msg_namelen;
                message.msg_controllen = header.msg_controllen;
                message.msg_flags = header.msg_flags;
            }
            Ok((count, wants_all && has_descriptors(&header)))
        })
    };
    let flags = flags | MSG_DONTWAIT;
    if !(wants_all && is_peek) {
        return transfer.run(|before| match try_once(before, flags)? {
            (count, false) if wants_all => Ok(buffers.progress(before, count)),
            (count, _) => Ok(Moved::Last(count)),
        });
    }
    // Each peek starts from the first byte again.
    let mut seen = 0;
    transfer.trigger = Trigger::AnyChange;
    let result = transfer.run(|_| {
        let has_ended = descriptor::reports(fd, libc::POLLRDHUP);
        (seen, _) = try_once(0, flags)?;
        match has_ended || seen >= buffers.length() {
            true => Ok(Moved::Last(seen)),
            false => Err(WOULD_BLOCK),
        }
    });
    if seen > 0 { Ok(seen) } else { result }
}

/// # Safety
/// The kernel has filled in `message`.
unsafe fn has_descriptors(message: &msghdr) -> bool {
    // SAFETY: by the contract, the control data is well formed.
    unsafe {
        let first = libc::CMSG_FIRSTHDR(message).as_ref();
        std::iter::successors(first, |&part| libc::CMSG_NXTHDR(message, part).as_ref())
            .any(|part| (part.cmsg_level, part.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS))
    }
}

/// # Safety
/// As for `recvfrom`.
pub(super) unsafe fn receive_from(
    call: &Call,
    fd: c_int,
    iov_base: *mut c_void,
    iov_len: usize,
    flags: c_int,
    address: *mut sockaddr,
    address_length: *mut socklen_t,
) -> Result<isize> {
    let mut transfer = begin(call, fd, Direction::In, flags)?;
    let buffer = iovec { iov_base, iov_len };
    // SAFETY: by the contract.
    let count = unsafe {
        if address.is_null() {
            receive(&mut transfer, Buffers::one(&buffer), flags, None)?
        } else {
            let length = address_length.as_mut().ok_or(Stop::Error(libc::EFAULT))?;
            let mut message = msghdr {
                msg_name: address.cast(),
                msg_namelen: *length,
                ..empty_message()
            };
            let count = receive(
                &mut transfer,
                Buffers::one(&buffer),
                flags,
                Some(&mut message),
            )?;
            *length = message.msg_namelen;
            count
        }
    };
    Ok(count as isize)
}

/// Sends all of `buffers`. The address and control data of `message` go with the first bytes.
///
/// # Safety
/// As for `sendmsg`.
pub(super) unsafe fn transmit(
    transfer: &mut Transfer,
    buffers: Buffers,
    flags: c_int,
    message: Option<&msghdr>,
) -> Result<usize> {
    let fd = transfer.fd;
    if message.is_some_and(|message| !message.msg_name.is_null()) {
        transfer.trigger = Trigger::ReadinessForAddress;
    }
    let mut flags = flags | MSG_DONTWAIT;
    let call = transfer.call;
    transfer.run(|before| {
        let message = message.filter(|_| before == 0);
        // SAFETY: by the contract.
        let sent = buffers.after(before, |rest| unsafe {
            check(match (rest, message) {
                ([buffer], None) => next::send(fd, buffer.iov_base, buffer.iov_len, flags),
                _ => next::sendmsg(fd, &with_buffers(message, rest), flags),
            })
        });
        let was_connecting = flags & libc::MSG_FASTOPEN != 0;
        flags &= !libc::MSG_FASTOPEN;
        match sent {
            Err(Stop::Error(libc::EINPROGRESS)) if was_connecting => Err(WOULD_BLOCK),
            sent => {
                let progress = buffers.progress(before, sent? as usize);
                call.note_request(fd);
                // A blocking call that has sent something returns the count, and raises no signal.
                flags |= libc::MSG_NOSIGNAL;
                Ok(progress)
            }
        }
    })
}

/// # Safety
/// As for `sendto`.
unsafe fn transmit_to(
    call: &Call,
    fd: c_int,
    data: *const c_void,
    length: usize,
    flags: c_int,
    address: *const sockaddr,
    address_length: socklen_t,
) -> Result<isize> {
    let mut transfer = begin(call, fd, Direction::Out, flags)?;
    let buffer = iovec {
        iov_base: data.cast_mut(),
        iov_len: length,
    };
    let message = (!address.is_null()).then(|| msghdr {
        msg_name: address.cast_mut().cast(),
        msg_namelen: address_length,
        ..empty_message()
    });
    // SAFETY: by the contract.
    unsafe {
        transmit(
            &mut transfer,
            Buffers::one(&buffer),
            flags,
            message.as_ref(),
        )
    }
    .map(|count| count as isize)
}

/// # Safety
/// As for `recvmmsg`.
unsafe fn receive_many(
    call: &Call,
    fd: c_int,
    messages: *mut mmsghdr,
    count: c_uint,
    flags: c_int,
    timeout: *mut timespec,
) -> Result<c_int> {
    let transfer = begin(call, fd, Direction::In, flags)?;
    // SAFETY: by the contract.
    let timeout = unsafe { timeout.as_mut() };
    let deadline = match &timeout {
        Some(time) => {
            Deadline::after(wait::nanoseconds(time.tv_sec, time.tv_nsec).ok_or(Stop::Pass)?)
        }
        None => Deadline::NEVER,
    };
    let received = transfer.run(|before| {
        let (rest, left) = (messages.wrapping_add(before), count - before as c_uint);
        // SAFETY: by the contract.
        let got = unsafe { next::recvmmsg(fd, rest, left, flags | MSG_DONTWAIT, ptr::null_mut()) };
        let got = check(got)? as usize;
        // As in the kernel, the timeout is looked at only when a message has come.
        let is_last = got == left as usize || flags & libc::MSG_WAITFORONE != 0;
        Ok(match is_last || deadline.time_left() == 0 {
            true => Moved::Last(got),
            false => Moved::Part(got),
        })
    })?;
    if let Some(timeout) = timeout {
        *timeout = wait::to_timespec(deadline.time_left());
    }
    Ok(received as c_int)
}

/// # Safety
/// As for `sendmmsg`.
unsafe fn transmit_many(
    call: &Call,
    fd: c_int,
    messages: *mut mmsghdr,
    count: c_uint,
    flags: c_int,
) -> Result<c_int> {
    let mut transfer = begin(call, fd, Direction::Out, flags)?;
    if messages.is_null() {
        return Err(Stop::Pass);
    }
    let count = (count as usize).min(libc::UIO_MAXIOV as usize);
    // One at a time, because on a stream each must be whole before the next begins.
    for index in 0..count {
        // SAFETY: by the contract.
        let (entry, sent) = unsafe {
            let entry = &mut *messages.add(index);
            let sent = buffers_of(&entry.msg_hdr).and_then(|buffers| {
                let sent = transmit(&mut transfer, buffers, flags, Some(&entry.msg_hdr))?;
                Ok((sent, sent == buffers.length()))
            });
            (entry, sent)
        };
        match sent {
            Ok((length, is_whole)) => {
                entry.msg_len = length as c_uint;
                if !is_whole {
                    return Ok(index as c_int + 1);
                }
            }
            Err(stop) if index == 0 => return Err(stop),
            Err(_) => return Ok(index as c_int),
        }
    }
    Ok(count as c_int)
}
