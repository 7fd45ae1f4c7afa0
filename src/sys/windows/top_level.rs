//! What becomes of an exception that no frame of a coroutine handles.

use std::ffi::c_void;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
    EXCEPTION_RECORD, UnhandledExceptionFilter,
};
use windows_sys::Win32::System::Kernel::{
    EXCEPTION_DISPOSITION, ExceptionContinueExecution, ExceptionContinueSearch,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// The handler of a coroutine's outermost frame, which does what that of a thread's does. The
/// process's filter is where a C++ runtime calls `std::terminate`, and where crash reporters wait.
///
/// # Safety
/// Only the system calls it, in its search for a handler.
pub(crate) unsafe extern "system" fn handle_exception(
    record: *mut EXCEPTION_RECORD,
    _frame: *mut c_void,
    context: *mut CONTEXT,
    _dispatcher: *mut c_void,
) -> EXCEPTION_DISPOSITION {
    let exception = EXCEPTION_POINTERS {
        ExceptionRecord: record,
        ContextRecord: context,
    };
    // SAFETY: the system passes a valid record and context.
    unsafe {
        match UnhandledExceptionFilter(&exception) {
            EXCEPTION_CONTINUE_EXECUTION => ExceptionContinueExecution,
            // It is for a debugger. The search ends at the next frame, which is on another stack.
            EXCEPTION_CONTINUE_SEARCH => ExceptionContinueSearch,
            _ => {
                TerminateProcess(GetCurrentProcess(), (*record).ExceptionCode.cast_unsigned());
                std::process::abort()
            }
        }
    }
}
