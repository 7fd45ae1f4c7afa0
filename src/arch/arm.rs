//! The switch for 32-bit ARM: ARMv7 with hardware floating point. C calls it through the exported
//! functions.
//!
//! A switch is a `bx` to a register other than lr, so it leaves the processor's return predictor alone.
//! It is right in ARM and in Thumb code, whichever Rust is compiled to.
//!
//! ARM's unwinder reads its own tables (EHABI) in place of DWARF. They describe a whole function with one
//! list of opcodes, which work on a *virtual stack pointer*, `vsp`.

use super::{Entry, Word};
use crate::sys::unwind::ehabi::stop_unwinding;
use std::arch::{asm, naked_asm};

/// A context that is not running.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    sp: usize,
    /// Odd if it is in Thumb code.
    ip: usize,
    // Compilers reserve these, so they cannot be declared clobbered: the base pointer, and the frame
    // pointers of Thumb and of ARM code.
    r6: usize,
    r7: usize,
    r11: usize,
}

impl Registers {
    /// A context that will run `entry(argument, value)` on the stack below `top`.
    #[inline]
    pub(crate) fn new(top: *mut u8, entry: Entry, argument: *const ()) -> Registers {
        Registers {
            sp: top as usize & !7,
            ip: start as *const () as usize,
            r6: argument as usize,
            r7: entry as usize,
            r11: 0,
        }
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.sp
    }

    /// The values that a switch keeps here, and not on the stack.
    pub(crate) fn callee_saved(&self) -> [usize; 3] {
        [self.r6, self.r7, self.r11]
    }
}

/// Sets r4 to the stack pointer, and r5 to the label `2`, plus one in Thumb code. No `cfg` tells which
/// instruction set a function has, but the `mov` does: it takes four bytes in ARM and two in Thumb.
macro_rules! sp_and_label_to_r4_r5 {
    () => {
        "3: mov r4, sp\n4: adr r5, 2f + 2 - (4b - 3b) / 2"
    };
}

/// Unwind opcodes that load the `Registers` at `vsp`: `vsp += 8`, pop r6, r7 and r11, `vsp -= 20`, and
/// pop sp and pc.
macro_rules! unwind_into_registers {
    () => {
        "0x01, 0x80, 0x8c, 0x44, 0x8a, 0x00"
    };
}

/// The outermost frame of every coroutine. Its unwind tables say that the resumer called it.
///
/// The DWARF table is for gdb alone. It marks this as a signal's frame, the only kind at which gdb lets a
/// backtrace go to a lower stack.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    use super::cfi_saved_at;
    naked_asm!(
        ".fnstart",
        ".personality {stop_unwinding}",
        // The first opcode is `vsp += RESUMER`.
        concat!(".unwind_raw 0, {resumer} / 4 - 1, ", unwind_into_registers!()),
        ".cfi_startproc",
        ".cfi_signal_frame",
        ".cfi_undefined lr",
        // The first switch's value is in r1 already.
        "mov r0, r6",
        "mov r12, r7",
        "mov r7, #0",
        // The entry never returns, so a `blx` would leave a stale prediction behind.
        sp_and_label_to_r4_r5!(),
        "mov lr, r5",
        "bx r12",
        cfi_saved_at!(13, "{resumer}", caller_sp),
        cfi_saved_at!(13, "{resumer} + 4", 14),
        cfi_saved_at!(13, "{resumer} + 8", 6),
        cfi_saved_at!(13, "{resumer} + 12", 7),
        cfi_saved_at!(13, "{resumer} + 16", 11),
        // An unwinder looks just before a return address.
        "nop",
        "2: udf #0",
        ".cfi_endproc",
        ".fnend",
        stop_unwinding = sym stop_unwinding,
        resumer = const super::RESUMER,
    )
}

/// How far `call_as_if_from` moves the context's address on.
#[cfg(feature = "runtime")]
pub(crate) const PAST_SWITCH: usize = 0;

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
        ".fnstart",
        // The first opcode is `vsp = r4`.
        concat!(".unwind_raw 0, 0x94, ", unwind_into_registers!()),
        "push {{r4, lr}}",
        "mov r4, r2",
        "blx r1",
        "pop {{r4, pc}}",
        ".fnend",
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
    // SAFETY: when control comes back, sp, r6, r7 and r11 are as they were, and every other register is
    // declared clobbered. The C ABI covers r12, lr, d0 to d7 and d16 to d31.
    unsafe {
        asm!(
            sp_and_label_to_r4_r5!(),
            "stm r2, {{r4, r5, r6, r7, r11}}",
            // Only now: a task that is the next to run switches to itself.
            "ldm r3, {{r4, r5, r6, r7, r11}}",
            "mov sp, r4",
            "bx r5",
            "2:",
            inout("r0") status,
            inout("r1") value,
            inout("r2") from => _,
            inout("r3") to => _,
            out("r4") _, out("r5") _, out("r8") _, out("r9") _, out("r10") _,
            out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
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
    // SAFETY: any program may read this register, TPIDRURO.
    unsafe {
        asm!("mrc p15, 0, {}, c13, c0, 3", out(reg) identity, options(nostack, nomem, preserves_flags))
    };
    identity
}

/// Whether the processor keeps a second copy of this thread's return addresses. None of these does.
pub(crate) fn has_shadow_stack() -> bool {
    false
}

/// Rounding modes and exception masks, and sticky flags: the FPSCR.
#[derive(Clone, Copy, Default)]
pub(crate) struct FpEnv(u32);

impl FpEnv {
    pub(crate) fn get() -> FpEnv {
        let fpscr;
        // SAFETY: any program may read this register.
        unsafe { asm!("vmrs {}, fpscr", out(reg) fpscr, options(nostack)) };
        FpEnv(fpscr)
    }

    /// Makes this the thread's environment.
    pub(crate) fn install(&self) {
        // SAFETY: the value came from `get`, so the thread has run with it before.
        unsafe { asm!("vmsr fpscr, {}", in(reg) self.0, options(nostack)) };
    }
}

/// Sends Valgrind a client request. Without Valgrind it does nothing and returns 0.
pub(crate) fn valgrind_request(request: usize, first: usize, second: usize) -> usize {
    let block = [request, first, second, 0, 0, 0];
    let mut result = 0;
    // SAFETY: the rotations add up to 64 bits, so the sequence changes nothing.
    unsafe {
        asm!(
            "ror r12, r12, #3", "ror r12, r12, #13", "ror r12, r12, #29", "ror r12, r12, #19",
            "orr r10, r10, r10",
            in("r4") &raw const block,
            inout("r3") result,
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
            "adr {here}, 2f",
            "ldr {address}, [{here}]",
            "ldr {address}, [{here}, {address}]",
            "b 3f",
            ".p2align 2",
            // How far it is from here to the symbol's entry in the global offset table.
            concat!("2: .word ", stringify!($name), "(GOT_PREL)"),
            "3:",
            address = out(reg) address,
            here = out(reg) _,
            options(nostack, pure, nomem, preserves_flags),
        );
        address
    }};
}
pub(crate) use weak_address;
