//! The system's unwinder.

use std::ffi::c_void;
use std::{mem, ptr};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, RtlCaptureContext, RtlLookupFunctionEntry, RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};

/// One frame, as the unwinder sees it.
pub(crate) struct Frame {
    #[cfg(feature = "runtime")]
    pub(crate) return_address: usize,
    #[cfg(feature = "runtime")]
    pub(crate) stack_pointer: usize,
    /// The start of its function.
    pub(crate) function: usize,
}

/// Returns whether to go on.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Frame) -> bool;

/// The system needs more alignment than `windows-sys` declares.
#[repr(C, align(16))]
struct Context(CONTEXT);

/// The start of the function that holds `address`, if it has an unwind table.
#[cfg(feature = "runtime")]
pub(super) fn function_at(address: usize) -> Option<usize> {
    let mut base = 0;
    // SAFETY: the address is only looked up, and what is found is an entry of a loaded table.
    let entry =
        unsafe { RtlLookupFunctionEntry(address as u64, &mut base, ptr::null_mut()).as_ref() }?;
    Some(base as usize + entry.BeginAddress as usize)
}

/// Visits the frames of this call, innermost first, as far as there are unwind tables.
///
/// # Safety
/// `visit` points to a [`Visit`].
#[inline(never)]
pub(crate) unsafe extern "C" fn walk(visit: *mut c_void) {
    // SAFETY: by the contract. The context starts as this frame's, and each step follows the table of
    // a frame that is still on its stack.
    unsafe {
        let Context(context) = &mut mem::zeroed();
        RtlCaptureContext(context);
        loop {
            let (address, mut base) = (context.Rip, 0);
            let entry = RtlLookupFunctionEntry(address, &mut base, ptr::null_mut());
            let go_on = entry.as_ref().is_some_and(|entry| {
                (*visit.cast::<Visit<'_>>())(Frame {
                    #[cfg(feature = "runtime")]
                    return_address: address as usize,
                    #[cfg(feature = "runtime")]
                    stack_pointer: context.Rsp as usize,
                    function: base as usize + entry.BeginAddress as usize,
                })
            });
            if !go_on {
                return;
            }
            let (data, frame, saved_at) = (&mut ptr::null_mut(), &mut 0, ptr::null_mut());
            RtlVirtualUnwind(
                UNW_FLAG_NHANDLER,
                base,
                address,
                entry,
                context,
                data,
                frame,
                saved_at,
            );
        }
    }
}
