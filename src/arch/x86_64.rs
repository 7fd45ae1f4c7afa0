//! The switch for x86-64 System V. `include/coweave/switch/x86_64.h` inlines the same instructions.
//!
//! ```text
//!   high  +--------------------+
//!         | padding            |  0 to 960 bytes, so that stacks use different cache sets
//!         | Coro               |  the handle, with both sides' `Registers`
//!         +--------------------+  <- first stack pointer
//!         | return address     |  into `start`, where backtraces go on to the resumer
//!         | frames             |
//!         :                    :
//!         +--------------------+
//!   low   | guard              |
//!         +--------------------+
//! ```
//!
//! A switch neither calls nor returns: either would unbalance the processor's return predictor and
//! treble the cost. It pushes nothing, so the red zone survives. All but three registers are
//! declared clobbered, and the compiler saves only those that are live.
//!
//! Rust has no names for APX's registers, so they cannot be declared. With APX (see `build.rs`) the
//! switch is therefore a real call, around which the caller saves them.

use super::{Entry, Word, inline_cfi};
use std::arch::{asm, naked_asm};

/// A context that is not running.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    sp: usize,
    ip: usize,
    // Compilers reserve these two, so they cannot be declared clobbered.
    bp: usize,
    bx: usize,
}

impl Registers {
    /// A context that will run `entry(argument, value)` on the stack below `top`.
    #[inline]
    pub(crate) fn new(top: *mut u8, entry: Entry, argument: *const ()) -> Registers {
        let (ip, bp) = (start as *const () as usize, entry as usize);
        Registers {
            sp: top as usize & !15,
            ip,
            bp,
            bx: argument as usize,
        }
    }

    pub(crate) fn stack_pointer(&self) -> usize {
        self.sp
    }

    /// The values that a switch keeps here, and not on the stack.
    pub(crate) fn callee_saved(&self) -> [usize; 2] {
        [self.bp, self.bx]
    }
}

/// Jumps to a new context's entry, which will seem to have been called from the label `2`.
macro_rules! jump_to_entry {
    () => {
        concat!(
            ".cfi_undefined rip\n",
            "mov rdi, rbx\n",
            "mov rsi, rdx\n",
            "mov rcx, rbp\n",
            "xor ebp, ebp\n",
            // The entry never returns, so a `call` would leave a stale prediction behind.
            "lea rax, [rip + 2f]\n",
            "push rax\n",
            "jmp rcx",
        )
    };
}

/// The outermost frame of every coroutine. Its unwind table says that the resumer called it.
///
/// It is marked as a signal's frame, the only kind at which gdb lets a backtrace go to a lower stack.
#[cfg(not(target_os = "macos"))]
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    use super::{RESUMER, cfi_saved_at};
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        ".cfi_personality 0x1b, {stop_unwinding}",
        jump_to_entry!(),
        cfi_saved_at!(7, "{resumer}", caller_sp),
        cfi_saved_at!(7, "{resumer} + 8", 16),
        cfi_saved_at!(7, "{resumer} + 16", 6),
        cfi_saved_at!(7, "{resumer} + 24", 3),
        // An unwinder looks just before a return address.
        "nop",
        "2: ud2",
        ".cfi_endproc",
        stop_unwinding = sym stop_unwinding,
        resumer = const RESUMER,
    )
}

/// The outermost frame of every coroutine, where backtraces and the search for a handler end.
#[cfg(target_os = "macos")]
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    naked_asm!(".cfi_startproc", jump_to_entry!(), "2: ud2", ".cfi_endproc")
}

/// The personality routine of [`start`], which a backtrace does not call. An exception's search for a
/// handler ends here. A thread's exit goes on from this frame, which has no caller.
#[cfg(not(target_os = "macos"))]
#[unsafe(naked)]
unsafe extern "C" fn stop_unwinding() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "endbr64",
        "test esi, 8", // _UA_FORCE_UNWIND
        "jnz 2f",
        "mov eax, 3", // _URC_FATAL_PHASE1_ERROR
        "ret",
        "2: push rax",
        "mov rdi, rcx",
        "call _Unwind_Resume@PLT",
        "ud2",
        ".cfi_endproc",
    )
}

/// How far `call_as_if_from` moves the context's address on.
#[cfg(feature = "runtime")]
pub(crate) const PAST_SWITCH: usize = 1;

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
        ".cfi_undefined rip",
        "push rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push rax",
        "mov r12, [rdx]",
        "mov r13, [rdx + 8]",
        "mov rbp, [rdx + 16]",
        "mov rbx, [rdx + 24]",
        // An unwinder looks just before a return address, where the switch has no table.
        "inc r13",
        ".cfi_def_cfa r12, 0",
        ".cfi_register rip, r13",
        "call rsi",
        ".cfi_def_cfa rsp, 8",
        ".cfi_undefined rip",
        "pop rax",
        "pop r13",
        "pop r12",
        "pop rbx",
        "pop rbp",
        "ret",
        ".cfi_endproc",
    )
}

/// Saves the running context at `$from` and continues the one at `$to`. When control comes back, rsp,
/// rbp and rbx are as they were. The operands must clobber rdi and rsi; this clobbers all the rest.
macro_rules! jump {
    ($from:literal, $to:literal, $($operands:tt)*) => {
        asm!(
            "lea rcx, [rip + 2f]",
            concat!("mov [", $from, "], rsp"),
            concat!("mov [", $from, " + 8], rcx"),
            concat!("mov [", $from, " + 16], rbp"),
            concat!("mov [", $from, " + 24], rbx"),
            // Until the jump, this function's unwind table would describe the wrong stack. End
            // any backtrace that a signal takes here.
            inline_cfi!(".cfi_remember_state"),
            inline_cfi!(".cfi_def_cfa_register rsp"),
            inline_cfi!(".cfi_undefined rip"),
            concat!("mov rsp, [", $to, "]"),
            concat!("mov rbp, [", $to, " + 16]"),
            concat!("mov rbx, [", $to, " + 24]"),
            concat!("jmp qword ptr [", $to, " + 8]"),
            inline_cfi!(".cfi_restore_state"),
            // LLVM's unwinder, coming from `start`, misses a table entry that begins at the very
            // address where a context goes on.
            #[cfg(not(target_env = "gnu"))]
            "int3",
            "2:",
            $($operands)*
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("sysv64"),
        )
    };
}

/// Saves the running context in `from` and continues `to`, whose own switch returns `value` and
/// `status`.
///
/// # Safety
/// `from` is writable. `to` is new or was saved on this thread, has not been continued since, and
/// its stack is intact.
#[cfg_attr(not(apx), inline(always))]
#[cfg_attr(apx, inline(never))]
pub(crate) unsafe fn switch(
    from: *mut Registers,
    to: *const Registers,
    mut value: Word,
    mut status: i32,
) -> (Word, i32) {
    // SAFETY: by the contract, and every register is either restored or declared clobbered.
    unsafe {
        jump!(
            "rdi", "rsi",
            inout("rdi") from => _, inout("rsi") to => _, inout("rdx") value, inout("eax") status,
        );
    }
    (value, status)
}

/// Like [`switch`], with both sides at fixed offsets in one record. Each switch waits for the loads of
/// the one before, so even the additions that this saves show.
///
/// # Safety
/// As for [`switch`].
#[cfg_attr(not(apx), inline(always))]
#[cfg_attr(apx, inline(never))]
pub(crate) unsafe fn switch_within<const FROM: usize, const TO: usize>(
    record: *const u8,
    mut value: Word,
    mut status: i32,
) -> (Word, i32) {
    // SAFETY: as in `switch`; the ABI's clobbers include rsi.
    unsafe {
        jump!(
            "rdi + {from}", "rdi + {to}", from = const FROM, to = const TO,
            inout("rdi") record => _, inout("rdx") value, inout("eax") status,
        );
    }
    (value, status)
}

/// The address of the thread's control block, which no other live thread shares. It is read anew at
/// each call, since a coroutine may have moved to another thread.
#[inline(always)]
pub(crate) fn thread_identity() -> usize {
    let identity;
    // SAFETY: the ABI keeps the block's own address in its first word.
    unsafe {
        #[cfg(not(target_os = "macos"))]
        asm!("mov {}, fs:0", out(reg) identity, options(nostack, nomem, preserves_flags));
        #[cfg(target_os = "macos")]
        asm!("mov {}, gs:0", out(reg) identity, options(nostack, nomem, preserves_flags));
    }
    identity
}

/// Sends Valgrind a client request. Without Valgrind it does nothing and returns 0.
pub(crate) fn valgrind_request(request: usize, first: usize, second: usize) -> usize {
    let block = [request, first, second, 0, 0, 0];
    let mut result = 0;
    // SAFETY: the rotations add up to 128 bits, so the sequence changes only the flags.
    unsafe {
        asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &raw const block,
            inout("rdx") result,
            options(nostack),
        );
    }
    result
}

/// The address of an ELF symbol, or null.
#[cfg(not(target_os = "macos"))]
macro_rules! weak_address {
    ($name:ident) => {{
        let address: *const ();
        std::arch::asm!(
            concat!(".weak ", stringify!($name)),
            concat!("mov {}, qword ptr [rip + ", stringify!($name), "@GOTPCREL]"),
            out(reg) address,
            options(nostack, pure, nomem, preserves_flags),
        );
        address
    }};
}
#[cfg(not(target_os = "macos"))]
pub(crate) use weak_address;

#[cfg(target_os = "macos")]
pub(crate) use crate::sys::weak::weak_address;
