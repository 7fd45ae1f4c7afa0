//! Learning that a pipe is ready, without moving any of its bytes.
//!
//! | pipe | bytes have come | there is room |
//! |---|---|---|
//! | ours | an overlapped read of no bytes ends | a thread's flush ends, when the pipe is empty |
//! | made elsewhere | a thread peeks now and then | the write is repeated now and then |
//!
//! A pipe that was made elsewhere is usually synchronous. A call that blocked on it would hold up every
//! other call on any copy of the handle, a child's too.

use super::transfer::{new_event, overlapped};
use crate::locked::Locked;
use crate::sys::handle::{BorrowedHandle, OwnedHandle, RawSource};
use crate::sys::poller::{READ, Readiness, WRITE};
use crate::sys::{check, thread};
use crate::{Error, Result};
use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::ptr::{self, NonNull, null_mut};
use std::sync::Arc;
use std::time::Duration;
use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, GetLastError, HANDLE, INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Storage::FileSystem::{FlushFileBuffers, ReadFile};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEINWAITTHREAD,
};

/// The pause between two peeks grows from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(16)];

/// A handle's readiness, which threads may go on setting after the handle has been closed.
#[derive(Clone)]
pub(in crate::sys) struct SharedReadiness(Arc<Locked<State>>);

struct State {
    /// `None` once it is closed.
    readiness: Option<Readiness>,
    /// The directions that have been cleared, and that someone is going to set.
    watched: u32,
}

impl PartialEq for SharedReadiness {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl SharedReadiness {
    pub(in crate::sys) fn new(source: RawSource, ready: u32) -> SharedReadiness {
        SharedReadiness(Arc::new(Locked::new(State {
            readiness: Some(Readiness::new(source, ready)),
            watched: 0,
        })))
    }

    pub(in crate::sys) fn set(&self, direction: u32) {
        self.0.with(|state| {
            state.watched &= !direction;
            state.readiness.as_ref().inspect(|it| it.set(direction));
        });
    }

    /// Returns whether the caller must see to the next [`set`](Self::set), since no one else will.
    pub(in crate::sys) fn clear(&self, direction: u32) -> bool {
        self.0.with(|state| {
            let is_new = state.watched & direction == 0;
            state.watched |= direction;
            state.readiness.as_ref().inspect(|it| it.clear(direction));
            is_new
        })
    }

    pub(in crate::sys) fn close(&self) {
        self.0.with(|state| state.readiness = None);
    }

    fn is_closed(&self) -> bool {
        self.0.with(|state| state.readiness.is_none())
    }

    /// Clears `direction` until `wait` returns on a thread of its own. Fails with `EAGAIN` if all is well.
    fn wait_on_thread(
        &self,
        direction: u32,
        wait: impl FnOnce(&SharedReadiness) + Send + 'static,
    ) -> Result<usize> {
        if self.clear(direction) {
            let this = self.clone();
            let body = move || {
                wait(&this);
                this.set(direction);
            };
            thread::spawn("coweave-pipe".into(), Box::new(body)).map_err(|error| {
                self.set(direction);
                // The caller would take `EAGAIN` for a promise to be woken.
                if error == Error::EAGAIN {
                    Error::ENOMEM
                } else {
                    error
                }
            })?;
        }
        Err(Error::EAGAIN)
    }

    pub(super) fn poll_for_bytes(&self, pipe: BorrowedHandle<'_>) -> Result<usize> {
        let pipe = pipe.try_clone()?;
        self.wait_on_thread(READ, move |readiness| {
            let mut pause = PAUSES[0];
            while !readiness.is_closed() && pipe.borrowed().available() == Ok(0) {
                std::thread::sleep(pause);
                pause = PAUSES[1].min(pause + pause / 2);
            }
        })
    }

    pub(super) fn retry_write_soon(&self) -> Result<usize> {
        self.wait_on_thread(WRITE, |_| std::thread::sleep(PAUSES[1] / 4))
    }

    /// Closing the stream need not end the flush: the reader sees no end until it has read all anyway.
    pub(super) fn wait_until_drained(&self, pipe: BorrowedHandle<'_>) -> Result<usize> {
        let pipe = pipe.try_clone()?;
        self.wait_on_thread(WRITE, move |_| {
            // SAFETY: the call takes no pointer. If it fails, the next write finds out why.
            unsafe { FlushFileBuffers(pipe.borrowed().raw()) };
        })
    }
}

/// A read of no bytes from an overlapped pipe, which ends when there are bytes or the writer has gone.
pub(super) struct EmptyRead {
    /// A copy of the stream's handle, which stays open for as long as the read may be under way.
    pipe: OwnedHandle,
    _event: OwnedHandle,
    /// The system writes to it until the read has ended, so it must not move.
    record: Arc<UnsafeCell<OVERLAPPED>>,
    /// Whether the last read began, and so will leave its result in `record`.
    has_begun: bool,
    readiness: SharedReadiness,
    /// The thread pool's wait for the event.
    wait: HANDLE,
}

impl EmptyRead {
    pub(super) fn new(pipe: BorrowedHandle<'_>, readiness: &SharedReadiness) -> Result<EmptyRead> {
        unsafe extern "system" fn on_end(state: *mut c_void, _timed_out: bool) {
            // SAFETY: the `EmptyRead` holds a count until it has ended the wait, and this copy is not dropped.
            let readiness = SharedReadiness(unsafe { Arc::from_raw(state.cast()) });
            std::mem::ManuallyDrop::new(readiness).set(READ);
        }
        let (pipe, event, mut wait) = (pipe.try_clone()?, new_event()?, null_mut());
        // SAFETY: `drop` ends the wait before the event and the readiness go.
        check(unsafe {
            RegisterWaitForSingleObject(
                &mut wait,
                event.borrowed().raw(),
                Some(on_end),
                Arc::as_ptr(&readiness.0).cast(),
                INFINITE,
                WT_EXECUTEINWAITTHREAD,
            )
        })?;
        #[allow(
            clippy::arc_with_non_send_sync,
            reason = "a `Box` would claim that no one else points to it"
        )]
        let record = Arc::new(UnsafeCell::new(overlapped(&event)));
        Ok(EmptyRead {
            pipe,
            _event: event,
            record,
            has_begun: false,
            readiness: readiness.clone(),
            wait,
        })
    }

    /// Clears the readiness until a read would no longer block.
    pub(super) fn start(&mut self) {
        if !self.readiness.clear(READ) {
            return;
        }
        let (pipe, nowhere) = (self.pipe.borrowed().raw(), NonNull::dangling().as_ptr());
        // SAFETY: the last read has ended, since only that makes `clear` true again. The record lives
        // until this one has, and no bytes are written.
        self.has_begun = unsafe {
            ReadFile(pipe, nowhere, 0, ptr::null_mut(), self.record.get()) != 0
                || GetLastError() == ERROR_IO_PENDING
        };
        if !self.has_begun {
            self.readiness.set(READ); // The next real read finds the end, or the failure.
        }
    }
}

impl Drop for EmptyRead {
    fn drop(&mut self) {
        let (pipe, record) = (self.pipe.borrowed().raw(), self.record.get());
        // SAFETY: the first call returns once no callback is running, and the last once the system has
        // finished with the record. Neither has to wait for another process.
        unsafe {
            UnregisterWaitEx(self.wait, INVALID_HANDLE_VALUE);
            if self.has_begun {
                CancelIoEx(pipe, record);
                GetOverlappedResult(pipe, record, &mut 0, 1);
            }
        }
    }
}
