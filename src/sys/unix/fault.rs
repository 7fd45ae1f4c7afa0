//! A handler for memory faults, which shares the signal with the host's, and a stack for it to run on.

use super::os::fault::{self as os, GUARD_SIGNAL};
use super::{check, memory};
use crate::Result;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::{mem, ptr};

/// The host's handler may run on it too.
const STACK_BYTES: usize = 256 * 1024;

struct Installed {
    /// Given the address that faulted. Returns whether the fault is explained, and fatal.
    explain: fn(usize) -> bool,
    hosts: libc::sigaction,
}

/// Set once, and never freed. It has no lock, which a forked child could find taken.
static INSTALLED: AtomicPtr<Installed> = AtomicPtr::new(ptr::null_mut());

#[inline(always)]
pub(crate) fn is_installed() -> bool {
    !INSTALLED.load(Relaxed).is_null()
}

/// A later call changes nothing, unless the handler is again the one that the first call found.
pub(crate) fn install(explain: fn(usize) -> bool) -> Result<()> {
    // SAFETY: a zeroed action is valid, and the call only fills it in.
    let mut action = unsafe {
        let mut action = mem::zeroed::<libc::sigaction>();
        check(libc::sigaction(GUARD_SIGNAL, ptr::null(), &mut action))?;
        action
    };
    let hosts = action;
    let new = Box::into_raw(Box::new(Installed { explain, hosts }));
    if let Err(first) = INSTALLED.compare_exchange(ptr::null_mut(), new, SeqCst, SeqCst) {
        // SAFETY: nothing else has seen `new`, and `first` is never freed.
        let (_unused, first) = unsafe { (Box::from_raw(new), &*first) };
        // If they are the same, the first caller may not have finished, or may be in the parent process.
        if first.hosts.sa_sigaction != hosts.sa_sigaction {
            return Ok(());
        }
    }
    // The host's mask stays, since its handler is called from ours.
    action.sa_sigaction = handle as *const () as usize;
    action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO | libc::SA_ONSTACK;
    // SAFETY: `handle` takes what `SA_SIGINFO` passes.
    check(unsafe { libc::sigaction(GUARD_SIGNAL, &action, ptr::null_mut()) }).map(drop)
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type WithInfo = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: `INSTALLED` was set before this became the handler. The kernel passes a valid `info`, and
    // the host's flags say what its handler takes.
    unsafe {
        let Installed { explain, hosts } = &*INSTALLED.load(SeqCst);
        let address = os::address(&*info, context);
        // The host's handler may have been installed again after ours, and then passes faults back. The
        // record's last word is padding, and holds the address of our frame while that handler runs. One
        // that was left there by a handler that jumped out is not above this frame.
        let (caller, frame) = (
            info.add(1).cast::<usize>().sub(1),
            (&raw const address).addr(),
        );
        let is_circle = (1..STACK_BYTES).contains(&caller.read().wrapping_sub(frame));
        let is_fatal = is_circle
            || address.is_some_and(explain)
            || hosts.sa_sigaction == libc::SIG_DFL
            || hosts.sa_sigaction == libc::SIG_IGN && address.is_some();
        if is_fatal {
            // The signal is blocked until this returns, so a core file shows where the first one was.
            libc::signal(signal, libc::SIG_DFL);
            os::repeat(&*info, context);
        } else if hosts.sa_sigaction != libc::SIG_IGN {
            if hosts.sa_flags & libc::SA_RESETHAND != 0 {
                libc::signal(signal, libc::SIG_DFL);
            }
            if hosts.sa_flags & libc::SA_SIGINFO != 0 {
                let padding = caller.replace(frame);
                mem::transmute::<usize, WithInfo>(hosts.sa_sigaction)(signal, info, context);
                caller.write(padding);
            } else {
                mem::transmute::<usize, unsafe extern "C" fn(c_int)>(hosts.sa_sigaction)(signal);
            }
        }
    }
}

/// Writes to standard error in one call, without a lock, as a signal handler may.
pub(crate) fn print(text: &[u8]) {
    // SAFETY: the range is `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// An alternate stack for the signals of the thread that made it, which is the one to drop it.
pub(crate) struct SignalStack(*mut u8);

fn present_stack() -> libc::stack_t {
    // SAFETY: a zeroed record is valid, and the call only fills it in.
    unsafe {
        let mut stack = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    }
}

impl SignalStack {
    /// `None` if the thread has one already.
    pub(crate) fn install() -> Result<Option<SignalStack>> {
        if present_stack().ss_flags & libc::SS_DISABLE == 0 {
            return Ok(None);
        }
        let own = SignalStack(memory::map(STACK_BYTES)?);
        let stack = libc::stack_t {
            ss_sp: own.0.cast(),
            ss_flags: 0,
            ss_size: STACK_BYTES,
        };
        // SAFETY: the memory is new, and is taken out of use before it is unmapped.
        unsafe {
            memory::guard(own.0, memory::page_size())?;
            check(libc::sigaltstack(&stack, ptr::null_mut()))?;
        }
        Ok(Some(own))
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let present = present_stack();
        let off = libc::stack_t {
            ss_flags: libc::SS_DISABLE,
            ..present
        };
        // SAFETY: it is unmapped only once it is not the thread's signal stack.
        unsafe {
            if present.ss_sp != self.0.cast() || libc::sigaltstack(&off, ptr::null_mut()) == 0 {
                memory::unmap(self.0, STACK_BYTES);
            }
        }
    }
}
