//! `vfork`. Its child shares the task's memory and runs no `pthread_atfork` handler, so it would pass for
//! the task, and run the other tasks at its first wait. The mark is told first, to look out for it.

use crate::call::fail;
use crate::mark;
use crate::next::Symbol;
use libc::pid_t;
use std::arch::naked_asm;
use std::ffi::c_void;

static NEXT: Symbol = Symbol::new("__interceptor_vfork\0");

pub(super) static SYMBOLS: &[&Symbol] = &[&NEXT];

/// Returns the function to jump to.
extern "C" fn prepare() -> *const c_void {
    extern "C" fn missing() -> pid_t {
        fail(libc::ENOSYS)
    }
    if let Some(mark) = mark::has_any().then(mark::of_caller).flatten() {
        mark.note_vfork();
    }
    NEXT.address()
        .map_or(missing as *const c_void, |next| next.as_ptr())
}

/// It returns twice on one stack, so no frame of ours may be there: the child would overwrite it.
// SAFETY: the call of `prepare` has an aligned stack, and the jump leaves the stack and the return
// address as the caller made them. There are no arguments to keep.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn vfork() -> pid_t {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rax", "call {}", "pop rcx", "jmp rax", sym prepare);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, #-16]!",
        "bl {}",
        "ldp x29, x30, [sp], #16",
        "mov x16, x0",
        "br x16",
        sym prepare,
    );
}
