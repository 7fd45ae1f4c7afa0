//! 32-bit ARM's unwinder (EHABI). It has no functions for a frame's addresses, only for its registers, and
//! it leaves the unwinding of each frame to that frame's personality routine.
//!
//! C code has no unwind tables here unless it was compiled with `-funwind-tables`, and most of the C library
//! has none. The unwinder stops before such a frame, so [`walk`] finds that last frame itself.

use super::{_Unwind_Backtrace, _Unwind_GetRegionStart, Frame, Visit};
use std::ffi::{c_int, c_void};

/// Where the unwinder keeps the address of its [`ControlBlock`].
const R12: usize = 12;
const SP: usize = 13;
const PC: usize = 15;
/// The class and the representation of those registers.
const CORE: c_int = 0;
const UINT32: c_int = 0;

/// Among what a personality routine is asked. Alone, without the bits for clean-ups, it means a backtrace.
const FORCED: c_int = 8;
const OK: c_int = 0;
const CONTINUE: c_int = 8;
const FAILURE: c_int = 9;

/// The start of `_Unwind_Control_Block`.
#[repr(C)]
pub(crate) struct ControlBlock {
    _others: [u32; 19],
    /// The present frame's table.
    table: *const u32,
}

unsafe extern "C" {
    fn _Unwind_VRS_Get(_: *mut c_void, class: c_int, _: usize, form: c_int, _: &mut usize);
    fn _Unwind_VRS_Set(_: *mut c_void, class: c_int, _: usize, form: c_int, _: &usize);
    fn __gnu_unwind_frame(_: *mut ControlBlock, context: *mut c_void) -> c_int;
    fn __aeabi_unwind_cpp_pr0(state: c_int, _: *mut ControlBlock, context: *mut c_void) -> c_int;
    fn __aeabi_unwind_cpp_pr1(state: c_int, _: *mut ControlBlock, context: *mut c_void) -> c_int;
}

/// # Safety
/// `context` is what the unwinder has passed to the running callback.
unsafe fn registers(context: *mut c_void) -> [usize; 16] {
    std::array::from_fn(|number| {
        let mut value = 0;
        // SAFETY: by the contract, and a core register fills a word.
        unsafe { _Unwind_VRS_Get(context, CORE, number, UINT32, &mut value) };
        value
    })
}

/// The lowest bit of an address of code only marks it as Thumb.
fn frame(registers: &[usize; 16], function: usize) -> Frame {
    Frame {
        return_address: registers[PC] & !1,
        stack_pointer: registers[SP],
        function: function & !1,
    }
}

/// The frame that called the present one, with 0 for its function.
///
/// # Safety
/// As for [`registers`], which has returned `own`.
unsafe fn caller(context: *mut c_void, own: &[usize; 16]) -> Option<Frame> {
    let block = own[R12] as *mut ControlBlock;
    // SAFETY: this is the step that the unwinder takes next. It changes only the unwinder's copy of the
    // registers, which is then put back.
    unsafe {
        // A table starts with the number of a standard routine, or with the address of another.
        let is_unwound = match (*block).table.read() >> 24 {
            0x80 => __aeabi_unwind_cpp_pr0(FORCED, block, context) == CONTINUE,
            0x81 => __aeabi_unwind_cpp_pr1(FORCED, block, context) == CONTINUE,
            ..0x80 => __gnu_unwind_frame(block, context) == OK,
            _ => false,
        };
        let found = frame(&registers(context), 0);
        for (number, value) in own.iter().enumerate() {
            _Unwind_VRS_Set(context, CORE, number, UINT32, value);
        }
        (is_unwound && found.return_address != 0).then_some(found)
    }
}

/// Visits the frames of this call, innermost first, up to the first that has no unwind table.
///
/// # Safety
/// `visit` points to a [`Visit`].
#[inline(never)]
pub(crate) unsafe extern "C" fn walk(visit: *mut c_void) {
    type State<'a> = (*mut Visit<'a>, Option<Frame>);
    unsafe extern "C" fn trace(context: *mut c_void, state: *mut c_void) -> c_int {
        // SAFETY: the context is the unwinder's, and the argument is `walk`'s.
        unsafe {
            let ((visit, next), own) = (&mut *state.cast::<State<'_>>(), registers(context));
            let go_on = (**visit)(frame(&own, _Unwind_GetRegionStart(context)));
            *next = go_on.then(|| caller(context, &own)).flatten();
            if next.is_some() { OK } else { FAILURE }
        }
    }
    let mut state: State<'_> = (visit.cast(), None);
    // SAFETY: by the contract.
    unsafe {
        _Unwind_Backtrace(trace, (&raw mut state).cast());
        if let (visit, Some(last)) = state {
            (*visit)(last);
        }
    }
}

impl Frame {
    /// Whether this is a frame of an exported function.
    pub(in crate::sys) fn is_of(&self, function: usize) -> bool {
        let start = function & !1;
        if self.function != 0 || self.return_address < start {
            return self.function == start;
        }
        // SAFETY: a zeroed `Dl_info` is valid, and the call only fills it in.
        unsafe {
            let mut info = std::mem::zeroed::<libc::Dl_info>();
            libc::dladdr((self.return_address - 1) as *const c_void, &mut info);
            info.dli_saddr.addr() & !1 == start
        }
    }
}

/// The personality routine of a coroutine's outermost frame. A backtrace goes on by the frame's table, an
/// exception's search for a handler ends here, and a thread's exit finds that the frame has no caller.
///
/// # Safety
/// Only the unwinder calls it.
pub(crate) unsafe extern "C" fn stop_unwinding(
    state: c_int,
    block: *mut ControlBlock,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the arguments are the unwinder's, and both calls change only its copy of the registers.
    unsafe {
        if state == FORCED && __gnu_unwind_frame(block, context) == OK {
            CONTINUE
        } else if state & FORCED != 0 {
            _Unwind_VRS_Set(context, CORE, PC, UINT32, &0);
            CONTINUE
        } else {
            FAILURE
        }
    }
}
