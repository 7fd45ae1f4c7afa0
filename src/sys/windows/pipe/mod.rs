//! Pipes, and the console's keyboard, as sources whose calls never block.
//!
//! Windows reports that a call has finished, not that one could be made. But a call that is under way
//! cannot be taken back, and a cancelled wait must have had no effect. So bytes move only in
//! [calls that finish at once](transfer), and [calls that move nothing](watch) say when to try again.

mod create;
mod transfer;
mod watch;

pub(crate) use create::{open, open_for_child};
pub(super) use {transfer::new_event, watch::SharedReadiness};

use super::console;
use super::handle::{BorrowedHandle, BorrowedSource, OwnedHandle, RawSource};
use super::poller::{READ, WRITE};
use crate::locked::Locked;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::IoSlice;
use std::os::windows::io as os;
use watch::EmptyRead;
use windows_sys::Win32::Storage::FileSystem::{FILE_READ_DATA, FILE_WRITE_DATA};

/// The writing ends that [`open`] and [`open_for_child`] have made, while a stream has them.
static OWN_WRITERS: Locked<BTreeSet<RawSource>> = Locked::new(BTreeSet::new());

/// A handle that discards what is written to it, and reads as empty.
pub(super) fn null_device() -> Result<OwnedHandle> {
    let file = File::options().read(true).write(true).open(r"\\.\NUL")?;
    Ok(os::OwnedHandle::from(file).into())
}

/// Whether a [`Driver`] suits this pipe. If not, workers make its calls.
///
/// Writing without blocking takes a change of mode. Others may be writing to an inherited standard
/// output, and would lose bytes in that mode. And a pipe that cannot be peeked at is only something
/// that passes for one.
pub(super) fn can_be_driven(pipe: BorrowedHandle<'_>) -> Result<bool> {
    Ok(match pipe.is_write_only()? {
        true => OWN_WRITERS.with(|all| all.contains(&BorrowedSource::from(pipe).raw())),
        false => matches!(pipe.available(), Ok(_) | Err(Error::EPIPE)),
    })
}

/// How the driver learns that a call is worth repeating.
enum Watch {
    /// The reading end of a pipe of ours.
    Reader(EmptyRead),
    /// The writing end of a pipe of ours.
    Writer(RawSource),
    /// A pipe that was made elsewhere.
    Foreign,
    Console,
    Released,
}

/// Makes a stream's calls on a pipe or the console's keyboard, and tells the loops when it is ready.
/// It must be [released](Self::release) or dropped before its handle is closed.
pub(crate) struct Driver {
    watch: RefCell<Watch>,
    readiness: SharedReadiness,
    is_shared_with_child: Cell<bool>,
}

impl Driver {
    fn new(watch: Watch, readiness: SharedReadiness) -> Driver {
        Driver {
            watch: RefCell::new(watch),
            readiness,
            is_shared_with_child: Cell::new(false),
        }
    }

    /// For an end that [`open`] or [`open_for_child`] has made.
    pub(crate) fn for_new(end: BorrowedHandle<'_>) -> Result<Driver> {
        let (source, is_writer) = (BorrowedSource::from(end).raw(), end.is_write_only()?);
        let readiness = SharedReadiness::new(source, if is_writer { WRITE } else { 0 });
        let watch = if is_writer {
            OWN_WRITERS.with(|all| all.insert(source));
            Watch::Writer(source)
        } else {
            let mut read = EmptyRead::new(end, &readiness)?;
            read.start();
            Watch::Reader(read)
        };
        Ok(Driver::new(watch, readiness))
    }

    /// For a handle that a file's path has given.
    pub(crate) fn for_opened(handle: &OwnedHandle) -> Result<Driver> {
        Driver::adopt(handle)
    }

    /// For a handle that others may share.
    pub(crate) fn adopt(handle: &OwnedHandle) -> Result<Driver> {
        let handle = handle.borrowed();
        let watch = match console::is_input(handle) {
            true => Watch::Console,
            false => Watch::Foreign,
        };
        // Nothing is watched until a call has found that it would block.
        let readiness = SharedReadiness::new(BorrowedSource::from(handle).raw(), READ | WRITE);
        Ok(Driver::new(watch, readiness))
    }

    /// Whether it has the writing end of a pipe of ours.
    pub(crate) fn is_writing_end(&self) -> bool {
        matches!(*self.watch.borrow(), Watch::Writer(_))
    }

    /// Refuses writes from now on. Each one makes every copy of the handle non-blocking for a moment, in
    /// which a child's write to a full pipe would succeed without having written anything.
    pub(crate) fn share_with_child(&self) {
        self.is_shared_with_child.set(true);
        self.readiness.set(WRITE); // A write that waits for room fails now.
    }

    pub(crate) fn receive(&self, handle: BorrowedHandle<'_>, space: &mut [u8]) -> Result<usize> {
        let mut watch = self.watch.borrow_mut();
        match &mut *watch {
            Watch::Console => console::receive(handle, &self.readiness, space),
            Watch::Writer(_) | Watch::Released => Err(Error::EBADF),
            Watch::Reader(read) => {
                let received = handle.receive(space);
                // A short read has emptied the pipe, which those who wait on its number must know.
                if received == Err(Error::EAGAIN) || received.is_ok_and(|it| it < space.len()) {
                    read.start();
                }
                received
            }
            Watch::Foreign => match handle.receive(space) {
                Err(Error::EAGAIN) => self.readiness.poll_for_bytes(handle),
                done => done,
            },
        }
    }

    pub(crate) fn send(&self, handle: BorrowedHandle<'_>, parts: &[IoSlice<'_>]) -> Result<usize> {
        let send = || match self.is_shared_with_child.get() {
            true => Err(Error::EOPNOTSUPP),
            false => handle.send_parts(parts),
        };
        match *self.watch.borrow() {
            Watch::Writer(_) => match send() {
                Err(Error::EAGAIN) => self.readiness.wait_until_drained(handle),
                done => done,
            },
            Watch::Foreign if handle.access()? & FILE_WRITE_DATA != 0 => match send() {
                Err(Error::EAGAIN) => self.readiness.retry_write_soon(),
                done => done,
            },
            _ => Err(Error::EBADF),
        }
    }

    /// Lets go of all that keeps the pipe open or refers to the handle.
    pub(crate) fn release(&self) {
        match self.watch.replace(Watch::Released) {
            Watch::Writer(source) => _ = OWN_WRITERS.with(|all| all.remove(&source)),
            Watch::Console => console::leave(&self.readiness),
            _ => {}
        }
        self.readiness.close();
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.release();
    }
}

impl BorrowedHandle<'_> {
    pub(super) fn try_clone(self) -> Result<OwnedHandle> {
        Ok(os::BorrowedHandle::from(self).try_clone_to_owned()?.into())
    }

    fn is_write_only(self) -> Result<bool> {
        Ok(self.access()? & FILE_READ_DATA == 0)
    }

    /// Always false, since no stream leaves a handle in another mode.
    pub(crate) fn is_nonblocking(self) -> Result<bool> {
        Ok(false)
    }

    pub(crate) fn set_nonblocking(self, _: bool) -> Result<()> {
        Err(Error::EOPNOTSUPP)
    }
}
