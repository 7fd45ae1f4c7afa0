//! The library's state for each thread.
//!
//! Every replaced call reads it, in signal handlers and inside `malloc` too. A `thread_local!` in a
//! shared library is found by `__tls_get_addr`, which may allocate, and stable Rust cannot ask for
//! another way. So the storage is declared in assembly, at a fixed offset from the thread pointer (the
//! "initial-exec" model).

use crate::held_locks::HeldLocks;
use crate::mark::Marks;
use std::arch::{asm, global_asm};
use std::cell::Cell;

/// It starts as zeros, which must be valid for every field, and is never dropped.
pub(crate) struct Thread {
    pub(crate) marks: Marks,
    pub(crate) locks: HeldLocks,
    /// Whether the thread is in `dlsym` on our behalf.
    pub(crate) is_resolving: Cell<bool>,
}

const _: () = assert!(align_of::<Thread>() <= 16);

global_asm!(
    ".pushsection .tbss.coweave_cooperate_thread, \"awT\", %nobits",
    ".globl coweave_cooperate_thread",
    ".hidden coweave_cooperate_thread",
    ".type coweave_cooperate_thread, %tls_object",
    ".balign 16",
    "coweave_cooperate_thread: .zero {size}",
    ".popsection",
    size = const size_of::<Thread>(),
);

/// The reference cannot leave the thread, as `Thread` is not `Sync`.
#[inline(always)]
pub(crate) fn current() -> &'static Thread {
    let address: *const Thread;
    // SAFETY: these are the ABI's sequences for the address of an initial-exec variable. The storage
    // has `Thread`'s size and alignment, and lasts as long as the thread.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "mov {address}, qword ptr fs:[0]",
            "add {address}, qword ptr [rip + coweave_cooperate_thread@GOTTPOFF]",
            address = out(reg) address,
            options(pure, nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "mrs {address}, tpidr_el0",
            "adrp {offset}, :gottprel:coweave_cooperate_thread",
            "ldr {offset}, [{offset}, :gottprel_lo12:coweave_cooperate_thread]",
            "add {address}, {address}, {offset}",
            address = out(reg) address,
            offset = out(reg) _,
            options(pure, nomem, nostack),
        );
        &*address
    }
}

pub(crate) fn errno() -> std::ffi::c_int {
    // SAFETY: it is the address of this thread's `errno`.
    unsafe { *libc::__errno_location() }
}

pub(crate) fn set_errno(value: std::ffi::c_int) {
    // SAFETY: it is the address of this thread's `errno`.
    unsafe { *libc::__errno_location() = value }
}
