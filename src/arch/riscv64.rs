//! The switch for 64-bit RISC-V with the LP64D convention. C and C++ programs call the exported
//! functions, since the header has no inlined form of it.
//!
//! ```text
//!   high  +--------------------+
//!         | padding            |  0 to 960 bytes, so that stacks use different cache sets
//!         | Coro               |  the handle, with both sides' `Registers`
//!         +--------------------+  <- first stack pointer
//!         | ra, s0 = 0         |  the entry's frame record, which leads into `start`
//!         | frames             |
//!         :                    :
//!         +--------------------+
//!   low   | guard              |
//!         +--------------------+
//! ```
//!
//! A switch is a `jr t2`. A jump through ra or t0 would count as a return, and unbalance the
//! processor's return predictor; one through any other register would need a landing pad where those
//! are enforced (Zicfilp). Nothing here writes gp or tp, which belong to the program and the thread.

use super::{Entry, Word, cfi_saved_at};
use std::arch::{asm, naked_asm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A context that is not running.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    sp: usize,
    ip: usize,
    // The compiler reserves these two, so they cannot be declared clobbered.
    s0: usize,
    s1: usize,
}

impl Registers {
    /// A context that will run `entry(argument, value)` on the stack below `top`.
    #[inline]
    pub(crate) fn new(top: *mut u8, entry: Entry, argument: *const ()) -> Registers {
        Registers {
            sp: top as usize & !15,
            ip: start as *const () as usize,
            s0: entry as usize,
            s1: argument as usize,
        }
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.sp
    }

    /// The values that a switch keeps here, and not on the stack.
    pub(crate) fn callee_saved(&self) -> [usize; 2] {
        [self.s0, self.s1]
    }
}

/// The outermost frame of every coroutine. Its unwind table says that the resumer called it.
///
/// It is marked as a signal's frame, the only kind at which gdb lets a backtrace go to a lower stack.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        ".cfi_personality 0x1b, {stop_unwinding}",
        ".cfi_undefined ra",
        // The first switch's value is in a1 already.
        "mv a0, s1",
        "mv t2, s0",
        "li s0, 0",
        // The entry never returns, so a call would leave a stale prediction behind.
        "lla ra, 2f",
        "jr t2",
        // To DWARF, ra is 1, sp 2, s0 8 and s1 9.
        cfi_saved_at!(2, "{resumer}", caller_sp),
        cfi_saved_at!(2, "{resumer} + 8", 1),
        cfi_saved_at!(2, "{resumer} + 16", 8),
        cfi_saved_at!(2, "{resumer} + 24", 9),
        // An unwinder looks just before a return address.
        "nop",
        "2: unimp",
        ".cfi_endproc",
        stop_unwinding = sym stop_unwinding,
        resumer = const super::RESUMER,
    )
}

/// The personality routine of [`start`], which a backtrace does not call. An exception's search for a
/// handler ends here. A thread's exit goes on from this frame, which has no caller.
#[unsafe(naked)]
unsafe extern "C" fn stop_unwinding() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined ra",
        "andi a1, a1, 8", // _UA_FORCE_UNWIND
        "bnez a1, 2f",
        "li a0, 3", // _URC_FATAL_PHASE1_ERROR
        "ret",
        "2: mv a0, a3",
        "call _Unwind_Resume",
        "unimp",
        ".cfi_endproc",
    )
}

/// How far `call_as_if_from` moves the context's address on: the length of the shortest instruction.
#[cfg(feature = "runtime")]
pub(crate) const PAST_SWITCH: usize = 2;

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
        ".cfi_undefined ra",
        "addi sp, sp, -48",
        "sd ra, 40(sp)",
        "sd s0, 32(sp)",
        "sd s1, 24(sp)",
        "sd s2, 16(sp)",
        "sd s3, 8(sp)",
        "ld s2, 0(a2)",
        "ld s3, 8(a2)",
        "ld s0, 16(a2)",
        "ld s1, 24(a2)",
        // An unwinder looks just before a return address, where the switch has no table.
        "addi s3, s3, {past_switch}",
        ".cfi_def_cfa s2, 0",
        ".cfi_register ra, s3",
        "jalr a1",
        ".cfi_def_cfa sp, 0",
        ".cfi_undefined ra",
        "ld s3, 8(sp)",
        "ld s2, 16(sp)",
        "ld s1, 24(sp)",
        "ld s0, 32(sp)",
        "ld ra, 40(sp)",
        "addi sp, sp, 48",
        "ret",
        ".cfi_endproc",
        past_switch = const PAST_SWITCH,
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
    // SAFETY: when control comes back, sp, s0 and s1 are as they were, gp and tp are the thread's, and
    // every other register is declared clobbered. The C ABI clobbers ra and all the vector state.
    unsafe {
        asm!(
            "lla t2, 2f",
            "sd sp, 0(a2)",
            "sd t2, 8(a2)",
            "sd s0, 16(a2)",
            "sd s1, 24(a2)",
            // Only now: a task that is the next to run switches to itself.
            "ld t2, 8(a3)",
            // Until the jump, this function's unwind table would describe the wrong stack. End
            // any backtrace that a signal takes here.
            ".cfi_remember_state",
            ".cfi_undefined ra",
            "ld s0, 16(a3)",
            "ld s1, 24(a3)",
            "ld sp, 0(a3)",
            "jr t2",
            ".cfi_restore_state",
            // LLVM's unwinder, coming from `start`, misses a table entry that begins at the very
            // address where a context goes on.
            #[cfg(not(target_env = "gnu"))]
            "unimp",
            "2:",
            inout("a0") status,
            inout("a1") value,
            inout("a2") from => _,
            inout("a3") to => _,
            out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _,
            out("s7") _, out("s8") _, out("s9") _, out("s10") _, out("s11") _,
            out("fs0") _, out("fs1") _, out("fs2") _, out("fs3") _, out("fs4") _, out("fs5") _,
            out("fs6") _, out("fs7") _, out("fs8") _, out("fs9") _, out("fs10") _, out("fs11") _,
            clobber_abi("C"),
        );
    }
    (value, status)
}

/// The thread pointer, which no other live thread shares. It is read anew at each call, since a
/// coroutine may have moved to another thread.
#[inline(always)]
pub(crate) fn thread_identity() -> usize {
    let identity;
    // SAFETY: it only copies a register.
    unsafe { asm!("mv {}, tp", out(reg) identity, options(nostack, nomem, preserves_flags)) };
    identity
}

/// Whether the processor keeps a second copy of this thread's return addresses (Zicfiss). Linux is
/// asked, because the instruction that would tell is illegal on older processors.
pub(crate) fn has_shadow_stack() -> bool {
    const SYS_PRCTL: usize = 167;
    const PR_GET_SHADOW_STACK_STATUS: usize = 74;
    const PR_SHADOW_STACK_ENABLE: usize = 1;
    // Most systems refuse the question, and are asked only once.
    static IS_REFUSED: AtomicBool = AtomicBool::new(false);
    if IS_REFUSED.load(Relaxed) {
        return false;
    }
    let mut status = 0_usize;
    let result: isize;
    // SAFETY: the call writes `status`, or nothing where it is unknown. Like a function, it may change
    // the vector state.
    unsafe {
        asm!(
            "ecall",
            in("a7") SYS_PRCTL,
            inlateout("a0") PR_GET_SHADOW_STACK_STATUS => result,
            in("a1") &raw mut status,
            in("a2") 0_usize, in("a3") 0_usize, in("a4") 0_usize,
            clobber_abi("C"),
            options(nostack),
        );
    }
    IS_REFUSED.store(result < 0, Relaxed);
    status & PR_SHADOW_STACK_ENABLE != 0
}

/// The rounding mode and the sticky flags.
#[derive(Clone, Copy, Default)]
pub(crate) struct FpEnv {
    fcsr: usize,
}

impl FpEnv {
    pub(crate) fn get() -> FpEnv {
        let fcsr;
        // SAFETY: any program may read this register.
        unsafe { asm!("frcsr {}", out(reg) fcsr, options(nostack)) };
        FpEnv { fcsr }
    }

    /// Makes this the thread's environment.
    pub(crate) fn install(&self) {
        // SAFETY: the value came from `get`, so the thread has run with it before.
        unsafe { asm!("fscsr {}", in(reg) self.fcsr, options(nostack)) };
    }
}

/// Sends Valgrind a client request. Without Valgrind it does nothing and returns 0.
pub(crate) fn valgrind_request(request: usize, first: usize, second: usize) -> usize {
    let block = [request, first, second, 0, 0, 0];
    let mut result = 0;
    // SAFETY: the shifts write the zero register, so the sequence changes nothing.
    unsafe {
        asm!(
            ".option push",
            ".option norvc",
            "srli zero, zero, 3", "srli zero, zero, 13", "srli zero, zero, 51", "srli zero, zero, 61",
            "or a0, a0, a0",
            ".option pop",
            in("a4") &raw const block,
            inout("a3") result,
            options(nostack),
        );
    }
    result
}

/// The address of an ELF symbol, or null.
macro_rules! weak_address {
    ($name:ident) => {{
        let address: *const ();
        std::arch::asm!(
            concat!(".weak ", stringify!($name)),
            concat!("2: auipc {0}, %got_pcrel_hi(", stringify!($name), ")"),
            "ld {0}, %pcrel_lo(2b)({0})",
            out(reg) address,
            options(nostack, pure, nomem, preserves_flags),
        );
        address
    }};
}
pub(crate) use weak_address;
