//! The switch for AArch64. `include/coweave/switch/aarch64.h` inlines the same instructions.
//!
//! ```text
//!   high  +--------------------+
//!         | padding            |  0 to 960 bytes, so that stacks use different cache sets
//!         | Coro               |  the handle, with both sides' `Registers`
//!         +--------------------+  <- first stack pointer
//!         | x29 = 0, x30       |  the entry's frame record, which leads into `start`
//!         | frames             |
//!         :                    :
//!         +--------------------+
//!   low   | guard              |
//!         +--------------------+
//! ```
//!
//! A switch is a `br`: a `bl` or a `ret` would unbalance the processor's return predictor. It lands
//! on a `bti j`, written as the hint that older processors ignore. The link register is declared
//! clobbered, so each function signs and checks its own return address on its own stack. Nothing
//! here reads or writes x18, the platform's register.

use super::{Entry, Word, inline_cfi};
use std::arch::{asm, naked_asm};

/// A context that is not running.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    sp: usize,
    ip: usize,
    // Compilers reserve these two, so they cannot be declared clobbered.
    fp: usize,
    x19: usize,
}

impl Registers {
    /// A context that will run `entry(argument, value)` on the stack below `top`.
    #[inline]
    pub(crate) fn new(top: *mut u8, entry: Entry, argument: *const ()) -> Registers {
        Registers {
            sp: top as usize & !15,
            ip: start as *const () as usize,
            fp: entry as usize,
            x19: argument as usize,
        }
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.sp
    }

    /// The values that a switch keeps here, and not on the stack.
    pub(crate) fn callee_saved(&self) -> [usize; 2] {
        [self.fp, self.x19]
    }
}

/// Jumps to a new context's entry, which will seem to have been called from the label `2`. The first
/// switch's value is in x1 already.
macro_rules! jump_to_entry {
    () => {
        concat!(
            ".cfi_undefined x30\n",
            "hint #36\n",
            "mov x0, x19\n",
            // Only through x16 or x17 may a `br` land on a function's `bti c`.
            "mov x16, x29\n",
            "mov x29, xzr\n",
            // The entry never returns, so a `blr` would leave a stale prediction behind.
            "adr x30, 2f\n",
            "br x16",
        )
    };
}

/// The outermost frame of every coroutine. Its unwind table says that the resumer called it.
///
/// It is marked as a signal's frame, the only kind at which gdb lets a backtrace go to a lower stack.
#[cfg(target_os = "linux")]
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    use super::cfi_saved_at;
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        ".cfi_personality 0x1b, {stop_unwinding}",
        jump_to_entry!(),
        cfi_saved_at!(31, "{resumer}", caller_sp),
        cfi_saved_at!(31, "{resumer} + 8", 30),
        cfi_saved_at!(31, "{resumer} + 16", 29),
        cfi_saved_at!(31, "{resumer} + 24", 19),
        // An unwinder looks just before a return address.
        "nop",
        "2: brk #1",
        ".cfi_endproc",
        stop_unwinding = sym stop_unwinding,
        resumer = const super::RESUMER,
    )
}

/// The outermost frame of every coroutine, where backtraces end.
#[cfg(target_os = "macos")]
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    naked_asm!(
        ".cfi_startproc",
        jump_to_entry!(),
        "2: brk #1",
        ".cfi_endproc",
    )
}

/// The personality routine of [`start`], which a backtrace does not call. An exception's search for a
/// handler ends here. A thread's exit goes on from this frame, which has no caller.
#[cfg(target_os = "linux")]
#[unsafe(naked)]
unsafe extern "C" fn stop_unwinding() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "hint #34",
        "tbnz w1, #3, 2f", // _UA_FORCE_UNWIND
        "mov w0, #3",      // _URC_FATAL_PHASE1_ERROR
        "ret",
        "2: mov x0, x3",
        "bl _Unwind_Resume",
        "brk #1",
        ".cfi_endproc",
    )
}

/// How far `call_as_if_from` moves the context's address on.
#[cfg(feature = "runtime")]
pub(crate) const PAST_SWITCH: usize = 4;

/// Calls `function(argument)` on the present stack, under an unwind table which says that the caller
/// is `context`. An unwinder that it starts goes on into that context's frames.
///
/// # Safety
/// `context` was saved by a switch, and its stack is intact. `function` does not unwind.
#[cfg(feature = "runtime")]
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_as_if_from(
    argument: *mut std::ffi::c_void,
    function: unsafe extern "C" fn(*mut std::ffi::c_void),
    context: *const Registers,
) {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "hint #34",
        "stp x29, x30, [sp, #-48]!",
        "stp x20, x21, [sp, #16]",
        "str x19, [sp, #32]",
        "ldp x20, x21, [x2]",
        "ldp x29, x19, [x2, #16]",
        // An unwinder looks just before a return address, where the switch has no table.
        "add x21, x21, #4",
        ".cfi_def_cfa x20, 0",
        ".cfi_register x30, x21",
        "blr x1",
        ".cfi_def_cfa sp, 0",
        ".cfi_undefined x30",
        "ldr x19, [sp, #32]",
        "ldp x20, x21, [sp, #16]",
        "ldp x29, x30, [sp], #48",
        "ret",
        ".cfi_endproc",
    )
}

/// Saves the running context in `from` and continues `to`, whose own switch returns `value` and
/// `status`.
///
/// # Safety
/// `from` is writable. `to` is the same, or else is new or was saved on this thread, has not been
/// continued since, and its stack is intact.
#[inline(always)]
pub(crate) unsafe fn switch(
    from: *mut Registers,
    to: *const Registers,
    mut value: Word,
    mut status: i32,
) -> (Word, i32) {
    // SAFETY: when control comes back, sp, x29 and x19 are as they were, and every other register is
    // declared clobbered. To Rust the C ABI clobbers all vectors (so d8 to d15 too), SVE's
    // predicates, x30, and x18 where the platform leaves it to compilers.
    unsafe {
        asm!(
            "mov x4, sp",
            "adr x5, 2f",
            "stp x4, x5, [x2]",
            "stp x29, x19, [x2, #16]",
            // Only now: a task that is the next to run switches to itself.
            "ldp x6, x7, [x3]",
            // Until the jump, this function's unwind table would describe the wrong stack. End
            // any backtrace that a signal takes here.
            inline_cfi!(".cfi_remember_state"),
            inline_cfi!(".cfi_undefined x30"),
            "ldp x29, x19, [x3, #16]",
            "mov sp, x6",
            "br x7",
            inline_cfi!(".cfi_restore_state"),
            // LLVM's unwinder, coming from `start`, misses a table entry that begins at the very
            // address where a context goes on.
            #[cfg(not(target_env = "gnu"))]
            "brk #1",
            "2: hint #36",
            inout("x0") status,
            inout("x1") value,
            inout("x2") from => _,
            inout("x3") to => _,
            out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _,
            out("x25") _, out("x26") _, out("x27") _, out("x28") _,
            clobber_abi("C"),
        );
    }
    (value, status)
}

/// The address of the thread's control block, which no other live thread shares. It is read anew at
/// each call, since a coroutine may have moved to another thread.
#[inline(always)]
pub(crate) fn thread_identity() -> usize {
    let identity;
    // SAFETY: any program may read these registers.
    unsafe {
        #[cfg(target_os = "linux")]
        asm!("mrs {}, tpidr_el0", out(reg) identity, options(nostack, nomem, preserves_flags));
        // The low bits may hold the number of the core.
        #[cfg(target_os = "macos")]
        asm!(
            "mrs {0}, tpidrro_el0",
            "and {0}, {0}, #~7",
            out(reg) identity,
            options(nostack, nomem, preserves_flags),
        );
    }
    identity
}

/// Whether the processor keeps a second copy of this thread's return addresses (GCS).
pub(crate) fn has_shadow_stack() -> bool {
    let mut disabled = 1_usize;
    // SAFETY: this is `chkfeat`, which clears the bit if GCS is on. Older processors ignore it.
    unsafe { asm!("hint #40", inout("x16") disabled, options(nostack, nomem, preserves_flags)) };
    disabled == 0
}

/// Rounding modes and exception masks, and sticky flags.
#[derive(Clone, Copy, Default)]
pub(crate) struct FpEnv {
    fpcr: u64,
    fpsr: u64,
}

impl FpEnv {
    pub(crate) fn get() -> FpEnv {
        let (fpcr, fpsr);
        // SAFETY: any program may read these registers.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) fpcr, out(reg) fpsr, options(nostack))
        };
        FpEnv { fpcr, fpsr }
    }

    /// Makes this the thread's environment.
    pub(crate) fn install(&self) {
        // SAFETY: the values came from `get`, so the thread has run with them before.
        unsafe {
            // Writing the control register may drain the pipeline, and it seldom differs.
            if FpEnv::get().fpcr != self.fpcr {
                asm!("msr fpcr, {}", in(reg) self.fpcr, options(nostack));
            }
            asm!("msr fpsr, {}", in(reg) self.fpsr, options(nostack));
        }
    }
}

/// Sends Valgrind a client request. Without Valgrind it does nothing and returns 0.
pub(crate) fn valgrind_request(request: usize, first: usize, second: usize) -> usize {
    let block = [request, first, second, 0, 0, 0];
    let mut result = 0;
    // SAFETY: the rotations add up to 128 bits, so the sequence changes nothing.
    unsafe {
        asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") &raw const block,
            inout("x3") result,
            options(nostack),
        );
    }
    result
}

/// The address of an ELF symbol, or null.
#[cfg(target_os = "linux")]
macro_rules! weak_address {
    ($name:ident) => {{
        let address: *const ();
        std::arch::asm!(
            concat!(".weak ", stringify!($name)),
            concat!("adrp {0}, :got:", stringify!($name)),
            concat!("ldr {0}, [{0}, :got_lo12:", stringify!($name), "]"),
            out(reg) address,
            options(nostack, pure, nomem, preserves_flags),
        );
        address
    }};
}
#[cfg(target_os = "linux")]
pub(crate) use weak_address;

#[cfg(target_os = "macos")]
pub(crate) use crate::sys::weak::weak_address;
