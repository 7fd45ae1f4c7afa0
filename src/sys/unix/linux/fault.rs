//! What the kernel says of a memory fault.

use std::ffi::{c_int, c_void};

/// What a touch of a guard raises.
pub(crate) const GUARD_SIGNAL: c_int = libc::SIGSEGV;

/// The address that could not be accessed, or `None` for a signal that was sent.
///
/// # Safety
/// The arguments are those of the running signal handler.
pub(crate) unsafe fn address(info: &libc::siginfo_t, context: *mut c_void) -> Option<usize> {
    // SAFETY: by the contract; and a fault's information has an address.
    unsafe {
        match info.si_code {
            ..=0 => None,
            libc::SI_KERNEL => Some(end_of_signal_frame(&*context.cast()).unwrap_or(0)),
            _ => Some(info.si_addr().addr()),
        }
    }
}

/// When another signal's frame does not fit on the stack, the kernel raises this one with no address.
/// Returns how far down that frame may have reached.
fn end_of_signal_frame(context: &libc::ucontext_t) -> Option<usize> {
    const AT_MINSIGSTKSZ: libc::c_ulong = 51;
    const RED_ZONE: usize = 128;
    #[cfg(target_arch = "x86_64")]
    let stack_pointer = {
        // A wild pointer has no address either.
        const GENERAL_PROTECTION_FAULT: i64 = 13;
        let register = |index: c_int| context.uc_mcontext.gregs[index as usize];
        (register(libc::REG_TRAPNO) != GENERAL_PROTECTION_FAULT).then(|| register(libc::REG_RSP))?
    };
    #[cfg(target_arch = "aarch64")]
    let stack_pointer = context.uc_mcontext.sp;
    #[cfg(target_arch = "riscv64")]
    let stack_pointer = context.uc_mcontext.__gregs[2];
    #[cfg(target_arch = "arm")]
    let stack_pointer = context.uc_mcontext.arm_sp;
    // SAFETY: the call has no preconditions, and takes no lock.
    let frame = unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize;
    (stack_pointer as usize).checked_sub(frame.max(libc::MINSIGSTKSZ) + RED_ZONE)
}

/// Makes sure that the signal comes again once its handler returns.
///
/// # Safety
/// The arguments are those of the running signal handler.
pub(crate) unsafe fn repeat(info: &libc::siginfo_t, context: *mut c_void) {
    // SAFETY: by the contract; and the calls have no preconditions.
    unsafe {
        let machine = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let last_fault = machine.gregs[libc::REG_CR2 as usize] as usize;
        #[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
        let last_fault = machine.fault_address as usize;
        // Its context does not say.
        #[cfg(target_arch = "riscv64")]
        let (last_fault, _) = (0, machine);
        let has_address = (1..libc::SI_KERNEL).contains(&info.si_code);
        // The instruction will fault again by itself, which gives a core file the address too. Null is
        // also what the context holds before any fault, so it proves nothing.
        if has_address && last_fault != 0 && last_fault == info.si_addr().addr() {
            return;
        }
        // The first process of a container is not killed by a signal that it sends itself.
        if libc::getpid() == 1 && info.si_code == libc::SI_KERNEL {
            libc::abort();
        }
        libc::raise(info.si_signo);
    }
}
