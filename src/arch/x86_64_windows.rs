//! The switch for x86-64 Windows. C and C++ reach it through the exported functions.
//!
//! ```text
//!   high  +--------------------+
//!         | padding            |
//!         | Coro               |  the handle, with both sides' `Registers`
//!         +--------------------+  <- first stack pointer
//!         | shadow space       |  32 bytes, where the entry function may keep its arguments
//!         | return address     |  into `start`, where exceptions stop and backtraces go on
//!         | frames             |
//!         :                    :
//!   low   +--------------------+
//! ```
//!
//! As on System V it neither calls nor returns, and the compiler saves the registers that are declared
//! clobbered, rsi, rdi and xmm6 to xmm15 among them. It also exchanges the fields of the thread
//! environment block (TEB) that describe the running stack. By those the system grows a stack, and
//! checks the frames of an exception or a `longjmp`.

use super::{Entry, RESUMER, Word};
use crate::sys::top_level;
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

/// The TEB's description of a stack.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct StackBounds {
    /// `StackBase`, at gs:0x08.
    pub(crate) end: usize,
    /// `StackLimit`, at gs:0x10: the lowest committed address.
    pub(crate) limit: usize,
    /// `DeallocationStack`, at gs:0x1478: the lowest reserved address.
    pub(crate) start: usize,
    /// `GuaranteedStackBytes`, at gs:0x1748: the room that is kept for the handlers of an overflow.
    pub(crate) guarantee: u32,
}

/// A context that is not running.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    // `ip` and `sp` lie as they do in an interrupt's frame, so that an unwind table can restore them.
    ip: usize,
    // Compilers reserve these two, so they cannot be declared clobbered.
    bp: usize,
    bx: usize,
    sp: usize,
    /// `ExceptionList`, at gs:0. Wine keeps a chain of its own handlers there.
    handlers: usize,
    pub(crate) bounds: StackBounds,
}

// The instructions below have these offsets written out.
const _: () = assert!(offset_of!(Registers, bounds) == 40 && size_of::<Registers>() == 72);

impl Registers {
    /// A context that will run `entry(argument, value)` on the stack below `top`, once it has `bounds`.
    #[inline]
    pub(crate) fn new(top: *mut u8, entry: Entry, argument: *const ()) -> Registers {
        const END_OF_CHAIN: usize = usize::MAX;
        Registers {
            ip: start as *const () as usize,
            bp: entry as usize,
            bx: argument as usize,
            sp: top as usize & !15,
            handlers: END_OF_CHAIN,
            bounds: StackBounds::default(),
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

/// The outermost frame of every coroutine. Its unwind table says that the resumer called it, and its
/// handler treats an exception as unhandled.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn start() -> ! {
    naked_asm!(
        ".seh_proc {this}",
        ".seh_handler {handler}, @except",
        "sub rsp, 32",
        ".seh_pushframe",
        ".seh_stackalloc {resumer}",
        ".seh_savereg rbp, {resumer} + 8",
        ".seh_savereg rbx, {resumer} + 16",
        ".seh_endprologue",
        "mov rcx, rbx",
        "mov r8, rbp",
        "xor ebp, ebp",
        // The entry never returns, so a `call` would leave a stale prediction behind.
        "lea rax, [rip + 2f]",
        "push rax",
        "jmp r8",
        "2: ud2",
        ".seh_endproc",
        this = sym start,
        handler = sym top_level::handle_exception,
        resumer = const 32 + RESUMER,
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
        ".seh_proc {this}",
        // A copy of the context's registers, and the shadow space.
        "push rax",
        "push qword ptr [r8 + 24]",
        "push qword ptr [r8 + 16]",
        "push qword ptr [r8 + 8]",
        "push qword ptr [r8]",
        "sub rsp, 32",
        ".seh_pushframe",
        ".seh_stackalloc 32",
        ".seh_savereg rbp, 40",
        ".seh_savereg rbx, 48",
        ".seh_endprologue",
        "call rdx",
        // An unwinder that returns to an epilogue follows that, and not the table.
        "nop",
        "add rsp, 72",
        "ret",
        ".seh_endproc",
        this = sym call_as_if_from,
    )
}

/// Instructions that save a field of the TEB in the context at rdi, and load it from the one at rsi.
macro_rules! exchange {
    ($field:literal, $offset:literal, $register:literal) => {
        concat!(
            concat!("mov ", $register, ", gs:[", $field, "]\n"),
            concat!("mov [rdi + ", $offset, "], ", $register, "\n"),
            concat!("mov ", $register, ", [rsi + ", $offset, "]\n"),
            concat!("mov gs:[", $field, "], ", $register),
        )
    };
}

/// Saves the running context in `from` and continues `to`, whose own switch returns `value` and
/// `status`. The two may be the same.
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
        asm!(
            // Commit all of this frame. Code on another stack may be lent a part of it, and its touch
            // would not make this stack grow.
            "mov rcx, [rsp]",
            "lea rcx, [rip + 2f]",
            "mov [rdi], rcx",
            "mov [rdi + 8], rbp",
            "mov [rdi + 16], rbx",
            "mov [rdi + 24], rsp",
            exchange!("0x00", 32, "rcx"),
            exchange!("0x08", 40, "rcx"),
            exchange!("0x10", 48, "rcx"),
            exchange!("0x1478", 56, "rcx"),
            exchange!("0x1748", 64, "ecx"),
            "mov rbp, [rsi + 8]",
            "mov rbx, [rsi + 16]",
            "mov rsp, [rsi + 24]",
            "jmp qword ptr [rsi]",
            "2:",
            inout("rdi") from => _, inout("rsi") to => _, inout("rdx") value, inout("eax") status,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            // Unlike Windows' own convention, this one counts every vector register.
            clobber_abi("sysv64"),
        );
    }
    (value, status)
}

/// The address of the TEB, which no other live thread shares. It is read anew at each call, since a
/// coroutine may have moved to another thread.
#[inline(always)]
pub(crate) fn thread_identity() -> usize {
    let identity;
    // SAFETY: the TEB keeps its own address there.
    unsafe {
        asm!("mov {}, gs:[0x30]", out(reg) identity, options(nostack, nomem, preserves_flags))
    };
    identity
}

/// Valgrind does not run on Windows.
pub(crate) fn valgrind_request(_: usize, _: usize, _: usize) -> usize {
    0
}

/// Always null: a DLL has no symbols that the program may or may not supply.
macro_rules! weak_address {
    ($name:ident) => {
        std::ptr::null::<()>()
    };
}
pub(crate) use weak_address;
