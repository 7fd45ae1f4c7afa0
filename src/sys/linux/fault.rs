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
    // SAFETY: the call has no preconditions, and takes no lock.
    let frame = unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize;
    (stack_pointer as usize).checked_sub(frame.max(libc::MINSIGSTKSZ) + RED_ZONE)
}

/// Sends the calling thread the signal again, with the same details for a core file.
pub(crate) fn resend(info: &libc::siginfo_t) {
    // SAFETY: a thread may send itself any signal, and the kernel only reads `info`.
    unsafe {
        let (process, thread) = (libc::getpid(), libc::syscall(libc::SYS_gettid));
        // The first process of a container cannot be killed by a signal that it sends itself. A fault
        // with an address comes again anyway.
        if process == 1 && info.si_code == libc::SI_KERNEL {
            libc::abort();
        }
        let call = libc::SYS_rt_tgsigqueueinfo;
        if libc::syscall(call, process, thread, info.si_signo, &raw const *info) != 0 {
            libc::raise(info.si_signo);
        }
    }
}
