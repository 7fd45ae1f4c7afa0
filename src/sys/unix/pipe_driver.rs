//! Keeping calls on pipes, terminals and devices from blocking.
//!
//! Unlike a socket, these cannot be told not to block for one call: it is a mode, which every copy of
//! the handle shares, in other processes too. A shell or a child would be surprised to find it set.

use super::handle::{BorrowedHandle, OwnedHandle};
use crate::Result;
use crate::locked::Locked;
use std::cell::RefCell;
use std::io::IoSlice;

/// The most that is read at once. A device such as `/dev/urandom` fills any buffer, however long that
/// takes.
const MAX_READ: usize = 1024 * 1024;

/// How calls are kept from blocking.
enum Mode {
    /// The stream's handle is non-blocking.
    Nonblocking,
    /// The stream's handle is standard input, output or error, and keeps its mode. Calls go to this
    /// second, non-blocking handle on the same object.
    Twin(OwnedHandle),
    /// The object cannot be opened again, so its shared mode is changed around each call.
    Shared,
}

/// Makes a stream's calls on one handle.
pub(crate) struct Driver(RefCell<Mode>);

impl Driver {
    fn nonblocking() -> Driver {
        Driver(RefCell::new(Mode::Nonblocking))
    }

    /// For an end of a new pipe, whose mode no one shares.
    pub(crate) fn for_new(end: BorrowedHandle<'_>) -> Result<Driver> {
        end.set_nonblocking(true).map(|()| Driver::nonblocking())
    }

    /// For a handle that a file's path has given, which is non-blocking.
    pub(crate) fn for_opened(_: &OwnedHandle) -> Result<Driver> {
        Ok(Driver::nonblocking())
    }

    /// For a handle that others may share. Their mode stays as it is.
    pub(crate) fn adopt(handle: &OwnedHandle) -> Result<Driver> {
        if handle.borrowed().is_nonblocking()? {
            return Ok(Driver::nonblocking());
        }
        Ok(Driver(RefCell::new(match handle.borrowed().reopen() {
            Some(twin) if handle.borrowed().is_standard() => Mode::Twin(twin),
            Some(private) => handle.replace(private).map(|()| Mode::Nonblocking)?,
            None => Mode::Shared,
        })))
    }

    /// Prepares for the handle to be put in blocking mode.
    pub(crate) fn share_mode(&self) {
        let mut mode = self.0.borrow_mut();
        if matches!(*mode, Mode::Nonblocking) {
            *mode = Mode::Shared;
        }
    }

    fn without_blocking(
        &self,
        handle: BorrowedHandle<'_>,
        call: impl FnOnce(BorrowedHandle<'_>) -> Result<usize>,
    ) -> Result<usize> {
        /// Keeps one thread from restoring blocking mode under another's call.
        static CHANGING_MODE: Locked<()> = Locked::new(());
        match &*self.0.borrow() {
            Mode::Nonblocking => call(handle),
            Mode::Twin(twin) => call(twin.borrowed()),
            Mode::Shared => CHANGING_MODE.with(|()| handle.while_nonblocking(|| call(handle))),
        }
    }

    #[inline(never)]
    pub(crate) fn receive(&self, handle: BorrowedHandle<'_>, space: &mut [u8]) -> Result<usize> {
        let length = space.len().min(MAX_READ);
        self.without_blocking(handle, |it| it.receive(&mut space[..length]))
    }

    #[inline(never)]
    pub(crate) fn send(&self, handle: BorrowedHandle<'_>, parts: &[IoSlice<'_>]) -> Result<usize> {
        self.without_blocking(handle, |it| it.send_parts(parts))
    }

    /// Lets go of all that keeps the pipe open, but for the stream's own handle.
    pub(crate) fn release(&self) {
        self.0.replace(Mode::Nonblocking);
    }
}
