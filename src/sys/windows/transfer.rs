//! Moving bytes through stream sockets, which are in non-blocking mode.

use super::handle::BorrowedSocket;
use super::socket::check;
use crate::{Error, Result};
use socket2::SockRef;
use std::ffi::c_int;
use std::io::{self, IoSlice};
use std::net::Shutdown;
use windows_sys::Win32::Networking::WinSock::recv;

/// While its buffer has any room, Windows takes the whole of a send into the kernel's memory, however
/// long. With each limited to this, a peer that does not read makes the writer wait.
const LONGEST_SEND: usize = 256 << 10;

/// Windows calls it an abort when a peer that has closed its socket is sent more.
fn sent(count: io::Result<usize>) -> Result<usize> {
    match count.map_err(Error::from) {
        Err(Error::ECONNABORTED) => Err(Error::EPIPE),
        other => other,
    }
}

impl BorrowedSocket<'_> {
    pub(crate) fn receive(self, space: &mut [u8]) -> Result<usize> {
        let length = c_int::try_from(space.len()).unwrap_or(c_int::MAX);
        // SAFETY: the range is within `space`.
        Ok(check(unsafe { recv(self.raw(), space.as_mut_ptr(), length, 0) })? as usize)
    }

    pub(crate) fn send(self, data: &[u8]) -> Result<usize> {
        let mut total = 0;
        for piece in data.chunks(LONGEST_SEND) {
            match sent(SockRef::from(&self).send(piece)) {
                Ok(LONGEST_SEND) => total += LONGEST_SEND,
                Ok(count) => return Ok(total + count),
                Err(error) if total == 0 => return Err(error),
                Err(_) => break, // Windows repeats it to the next call.
            }
        }
        Ok(total)
    }

    pub(crate) fn send_parts(self, parts: &[IoSlice<'_>]) -> Result<usize> {
        let mut total = 0;
        let too_long = parts.iter().position(|part| {
            total += part.len();
            total > LONGEST_SEND
        });
        match too_long {
            Some(index) if total == parts[index].len() => self.send(&parts[index]),
            _ => {
                sent(SockRef::from(&self).send_vectored(&parts[..too_long.unwrap_or(parts.len())]))
            }
        }
    }

    /// Shows the peer the end of the stream.
    pub(crate) fn shutdown_write(self) -> Result<()> {
        match SockRef::from(&self)
            .shutdown(Shutdown::Write)
            .map_err(Error::from)
        {
            // If the peer is gone, there is no one to tell.
            Err(Error::ENOTCONN | Error::ECONNRESET | Error::ECONNABORTED) => Ok(()),
            done => done,
        }
    }
}
