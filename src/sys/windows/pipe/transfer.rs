//! Moving bytes through a pipe, whether its handle is synchronous or overlapped.

use super::create::CAPACITY;
use crate::sys::check;
use crate::sys::handle::{BorrowedHandle, OwnedHandle};
use crate::{Error, Result};
use std::io::IoSlice;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_MORE_DATA, ERROR_OPERATION_ABORTED, GetLastError,
};
use windows_sys::Win32::Storage::FileSystem::{ReadFile, WriteFile};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    GetNamedPipeHandleStateW, PIPE_NOWAIT, PeekNamedPipe, SetNamedPipeHandleState,
};
use windows_sys::Win32::System::Threading::CreateEventW;
use windows_sys::core::BOOL;

/// An event that is not set, and that ending a wait resets.
pub(in crate::sys) fn new_event() -> Result<OwnedHandle> {
    // SAFETY: both pointers may be null, and the new handle is ours alone.
    unsafe { OwnedHandle::from_call(CreateEventW(null(), 0, 0, null())) }
}

/// A record for a call that sets `event` when it ends. The low bit keeps the call from any completion
/// port to which someone else has tied the pipe.
pub(super) fn overlapped(event: &OwnedHandle) -> OVERLAPPED {
    OVERLAPPED {
        hEvent: event.borrowed().raw().map_addr(|it| it | 1),
        ..OVERLAPPED::default()
    }
}

impl BorrowedHandle<'_> {
    /// How many bytes a read would get. It fails with `EPIPE` at the end.
    pub(super) fn available(self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: the call only stores the count. The other pointers may be null.
        check(unsafe {
            PeekNamedPipe(
                self.raw(),
                null_mut(),
                0,
                null_mut(),
                &mut count,
                null_mut(),
            )
        })?;
        Ok(count as usize)
    }

    /// Makes a read or write that should not have to wait, and withdraws it if it does.
    fn at_once(self, start: impl FnOnce(*mut OVERLAPPED) -> BOOL) -> Result<usize> {
        self.transfer(false, start)
    }

    /// Blocks until `data` is written. The standard library's write would wait on the handle, and abort
    /// the process if another's write to an overlapped pipe ended that wait.
    pub(in crate::sys) fn write_to_pipe(self, data: &[u8]) -> Result<usize> {
        let length = u32::try_from(data.len()).unwrap_or(u32::MAX);
        // SAFETY: the range is within `data`, and the call has ended when `transfer` returns.
        self.transfer(true, |it| unsafe {
            WriteFile(self.raw(), data.as_ptr(), length, null_mut(), it)
        })
    }

    fn transfer(
        self,
        may_wait: bool,
        start: impl FnOnce(*mut OVERLAPPED) -> BOOL,
    ) -> Result<usize> {
        let event = new_event()?;
        let (mut record, mut count) = (overlapped(&event), 0);
        let record = &raw mut record;
        // SAFETY: the record and the event outlive the call, whose end is waited for.
        unsafe {
            if start(record) == 0 {
                match GetLastError() {
                    ERROR_IO_PENDING if may_wait => {}
                    ERROR_IO_PENDING => _ = CancelIoEx(self.raw(), record),
                    ERROR_MORE_DATA => {} // The rest of a message stays for the next read.
                    _ => return Err(Error::last_os_error()),
                }
            }
            if GetOverlappedResult(self.raw(), record, &mut count, 1) != 0 {
                return Ok(count as usize);
            }
            match GetLastError() {
                ERROR_MORE_DATA => Ok(count as usize),
                // The count of a call that failed means nothing.
                ERROR_OPERATION_ABORTED if !may_wait => Ok(0),
                _ => Err(Error::last_os_error()),
            }
        }
    }

    /// Reads what is there, or fails with `EAGAIN`. Zero is the end.
    pub(super) fn receive(self, space: &mut [u8]) -> Result<usize> {
        let received = self.available().and_then(|available| {
            let (start, length) = (space.as_mut_ptr(), available.min(space.len()) as u32);
            match length {
                0 => Ok(0),
                // SAFETY: the range is within `space`, and the call has ended when `at_once` returns.
                _ => self
                    .at_once(|it| unsafe { ReadFile(self.raw(), start, length, null_mut(), it) }),
            }
        });
        match received {
            Ok(0) => Err(Error::EAGAIN),
            Err(Error::EPIPE) => Ok(0),
            other => other,
        }
    }

    /// Writes what there is room for, or fails with `EAGAIN`.
    pub(super) fn send_parts(self, parts: &[IoSlice<'_>]) -> Result<usize> {
        let mut joined = Vec::new();
        let data: &[u8] = match parts {
            [first, rest @ ..] if rest.is_empty() || first.len() >= CAPACITY => first,
            _ => {
                for part in parts {
                    joined.extend_from_slice(&part[..part.len().min(CAPACITY - joined.len())]);
                }
                &joined
            }
        };
        if data.is_empty() {
            return Ok(0);
        }
        self.while_nonblocking(|| {
            // A write that does not fit whole takes nothing, and nothing reliable says how much would.
            let mut length = data.len().min(CAPACITY) as u32;
            while length > 0 {
                // SAFETY: the range is within `data`, and the call has ended when `at_once` returns.
                let write =
                    |it| unsafe { WriteFile(self.raw(), data.as_ptr(), length, null_mut(), it) };
                match self.at_once(write)? {
                    0 => length /= 4,
                    count => return Ok(count),
                }
            }
            Err(Error::EAGAIN)
        })
    }

    /// Every copy of the handle shares its mode, so that is changed for the length of `call` alone.
    fn while_nonblocking(self, call: impl FnOnce() -> Result<usize>) -> Result<usize> {
        let (mut before, none) = (0, null_mut());
        // SAFETY: the call only reads the mode. The other pointers may be null.
        let set =
            |mode| check(unsafe { SetNamedPipeHandleState(self.raw(), &mode, null(), null()) });
        // SAFETY: the call only stores the mode. The other pointers may be null.
        check(unsafe {
            GetNamedPipeHandleStateW(self.raw(), &mut before, none, none, none, null_mut(), 0)
        })?;
        set(before | PIPE_NOWAIT)?;
        let result = call();
        // The call's bytes have moved, so its result stands. The same request has just succeeded.
        let _ = set(before);
        result
    }
}
