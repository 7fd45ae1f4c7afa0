//! A vectored exception handler that sees stack overflows before the host's handlers do.

use super::module;
use crate::{Error, Result};
use std::ptr;
use std::sync::{Mutex, OnceLock, PoisonError};
use windows_sys::Win32::Foundation::{EXCEPTION_ACCESS_VIOLATION, EXCEPTION_STACK_OVERFLOW};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};

/// Given the address that faulted. Returns whether the fault is explained.
static EXPLAIN: OnceLock<fn(usize) -> bool> = OnceLock::new();

#[inline(always)]
pub(crate) fn is_installed() -> bool {
    EXPLAIN.get().is_some()
}

/// A later call changes nothing.
pub(crate) fn install(explain: fn(usize) -> bool) -> Result<()> {
    static INSTALLING: Mutex<()> = Mutex::new(());
    const FIRST: u32 = 1;
    // Outside the lock, since it takes the loader's, under which this may be called.
    module::keep_loaded(handle as *const _);
    let _alone = INSTALLING.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the handler has the right type, and its code stays loaded.
    if !is_installed() && unsafe { AddVectoredExceptionHandler(FIRST, Some(handle)) }.is_null() {
        return Err(Error::NO_MEMORY);
    }
    EXPLAIN.get_or_init(|| explain);
    Ok(())
}

/// It only reports: the exception goes on to the host's handlers, and ends the process if none takes it.
unsafe extern "system" fn handle(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes a valid record and context.
    let (record, context) =
        unsafe { (&*(*exception).ExceptionRecord, &*(*exception).ContextRecord) };
    let address = match (record.ExceptionCode, record.NumberParameters) {
        (EXCEPTION_STACK_OVERFLOW | EXCEPTION_ACCESS_VIOLATION, 2..) => {
            record.ExceptionInformation[1]
        }
        (EXCEPTION_STACK_OVERFLOW, _) => context.Rsp as usize,
        _ => return EXCEPTION_CONTINUE_SEARCH,
    };
    if let Some(explain) = EXPLAIN.get() {
        explain(address);
    }
    EXCEPTION_CONTINUE_SEARCH
}

/// Writes to standard error in one call, with no lock and little stack.
pub(crate) fn print(text: &[u8]) {
    let (start, bytes) = (text.as_ptr(), text.len().try_into().unwrap_or(u32::MAX));
    // SAFETY: the range is within `text`. Without a standard error the call only fails.
    unsafe {
        let stderr = GetStdHandle(STD_ERROR_HANDLE);
        WriteFile(stderr, start, bytes, &mut 0, ptr::null_mut());
    }
}

/// There is none: a handler runs on the stack that overflowed, in the room that its guard keeps.
pub(crate) enum SignalStack {}

impl SignalStack {
    pub(crate) fn install() -> Result<Option<SignalStack>> {
        Ok(None)
    }
}
