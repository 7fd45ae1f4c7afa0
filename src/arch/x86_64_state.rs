//! The state of an x86-64 processor that is the same under every calling convention.

use std::arch::asm;

/// Whether the processor keeps a second copy of this thread's return addresses (CET).
pub(crate) fn has_shadow_stack() -> bool {
    let mut pointer = 0_usize;
    // SAFETY: without a shadow stack, and on older processors, the instruction does nothing.
    unsafe { asm!("rdsspq {}", inout(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer != 0
}

/// Rounding modes, exception masks and sticky flags, of both x87 and SSE.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct FpEnv {
    x87: [u32; 7],
    mxcsr: u32,
}

impl FpEnv {
    pub(crate) fn get() -> FpEnv {
        let mut env = FpEnv::default();
        // SAFETY: the stores fill `env`. `fnstenv` also masks exceptions, which `fldenv` undoes.
        unsafe {
            asm!("fnstenv [{0}]", "fldenv [{0}]", "stmxcsr [{0} + 28]", in(reg) &raw mut env, options(nostack))
        };
        env
    }

    /// Makes this the thread's environment.
    pub(crate) fn install(&self) {
        // SAFETY: the value came from `get`, so the thread has run with it before.
        unsafe { asm!("fldenv [{0}]", "ldmxcsr [{0} + 28]", in(reg) self, options(nostack)) };
    }
}
