//! The system's unwinder.

#[cfg(target_arch = "arm")]
#[path = "linux/ehabi.rs"]
pub(crate) mod ehabi;
#[cfg(target_arch = "arm")]
pub(crate) use ehabi::walk;

use std::ffi::{c_int, c_void};

/// One frame, as the unwinder sees it.
#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
pub(crate) struct Frame {
    pub(crate) return_address: usize,
    pub(crate) stack_pointer: usize,
    /// The start of its function.
    pub(crate) function: usize,
}

#[cfg(not(any(target_arch = "arm", target_env = "musl", target_os = "freebsd")))]
impl Frame {
    /// Whether this is a frame of an exported function.
    pub(super) fn is_of(&self, function: usize) -> bool {
        // Some compilers give C no unwind tables here, so the unwinder may not know the frame's
        // function. The loader does, and is asked only about an address that is near.
        #[cfg(target_arch = "riscv64")]
        if (1..4096).contains(&self.return_address.wrapping_sub(function)) {
            // SAFETY: a zeroed `Dl_info` is valid, and the call only fills it in.
            return unsafe {
                let mut info = std::mem::zeroed::<libc::Dl_info>();
                libc::dladdr((self.return_address - 1) as *const c_void, &mut info);
                info.dli_saddr.addr() == function
            };
        }
        self.function == function
    }
}

/// Returns whether to go on.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Frame) -> bool;

type Trace = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;

// The standard library links an unwinder already.
unsafe extern "C" {
    fn _Unwind_Backtrace(trace: Trace, argument: *mut c_void) -> c_int;
    #[cfg(not(target_arch = "arm"))]
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    #[cfg(not(target_arch = "arm"))]
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

/// Visits the frames of this call, innermost first, as far as there are unwind tables.
///
/// # Safety
/// `visit` points to a [`Visit`].
#[cfg(not(target_arch = "arm"))]
#[inline(never)]
pub(crate) unsafe extern "C" fn walk(visit: *mut c_void) {
    unsafe extern "C" fn trace(context: *mut c_void, visit: *mut c_void) -> c_int {
        const GO_ON: c_int = 0;
        const END_OF_STACK: c_int = 5;
        // SAFETY: the context is the unwinder's, and the argument is `walk`'s.
        let go_on = unsafe {
            let frame = Frame {
                return_address: _Unwind_GetIP(context),
                stack_pointer: _Unwind_GetCFA(context),
                function: _Unwind_GetRegionStart(context),
            };
            frame.return_address != 0 && (*visit.cast::<Visit<'_>>())(frame)
        };
        if go_on { GO_ON } else { END_OF_STACK }
    }
    // SAFETY: by the contract.
    let outcome = unsafe { _Unwind_Backtrace(trace, visit) };
    // Callers count on this frame being the first, and a tail call would remove it.
    std::hint::black_box(outcome);
}
