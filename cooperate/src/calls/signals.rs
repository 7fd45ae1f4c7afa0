//! Installing signal handlers. A handler runs on top of whatever it interrupted, so its calls must not
//! park that task, and nothing but the handler's own entry shows that one is running. So the kernel is
//! given a function of ours, which notes it and calls the program's. The program is always told its own.

use crate::call::fail;
use crate::{mark, thread};
use libc::{SIG_ERR, c_int, c_void, sighandler_t, siginfo_t};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Signals are numbered from 1 to 64.
type Handlers = [AtomicUsize; 65];

// There are two tables so that a handler is called as it was installed, even while it is being replaced
// by one of the other form.
static PLAIN: Handlers = [const { AtomicUsize::new(0) }; 65];
static WITH_INFO: Handlers = [const { AtomicUsize::new(0) }; 65];

type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

/// A plain handler is given the last two arguments too, as it is by the kernel.
unsafe extern "C-unwind" fn enter<const HAS_INFO: bool>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    let table = if HAS_INFO { &WITH_INFO } else { &PLAIN };
    let address = table
        .get(signal as usize)
        .map_or(0, |slot| slot.load(SeqCst));
    // SAFETY: the table holds 0 or a handler that the program installed for this signal.
    unsafe {
        if let Some(handler) = mem::transmute::<usize, Option<Handler>>(address) {
            mark::run_signal_handler(|| handler(signal, info, context));
        }
    }
}

/// Statics, so that each function has one address.
static ENTRIES: [Handler; 2] = [enter::<false>, enter::<true>];

/// Calls `install` with what the kernel should have in place of `new`, if there is one. Returns a
/// function that turns the old handler that `install` got into the program's own.
fn substitute<T>(
    signal: c_int,
    new: Option<(sighandler_t, bool)>,
    install: impl FnOnce(sighandler_t) -> T,
) -> (T, impl Fn(sighandler_t) -> sighandler_t) {
    const SIG_HOLD: sighandler_t = 2;
    let entries = ENTRIES.map(|entry| entry as sighandler_t);
    let slots = [&PLAIN, &WITH_INFO].map(|table| table.get(signal as usize));
    let mut old = slots.map(|slot| slot.map_or(0, |slot| slot.load(SeqCst)));
    let (mut handler, form) = new.map_or((0, 0), |(handler, has_info)| (handler, has_info.into()));
    let is_function = !matches!(handler, libc::SIG_DFL | libc::SIG_IGN | SIG_HOLD | SIG_ERR);
    if let Some(slot) = slots[form].filter(|_| is_function && !entries.contains(&handler)) {
        old[form] = slot.swap(handler, SeqCst);
        handler = entries[form];
    }
    let to_own = move |handler| {
        (0..2)
            .find(|&form| entries[form] == handler)
            .map_or(handler, |form| old[form])
    };
    (install(handler), to_own)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the caller keeps the C function's contract.
    unsafe {
        let new = new.as_ref().copied();
        let handler = new.map(|new| (new.sa_sigaction, new.sa_flags & libc::SA_SIGINFO != 0));
        let (result, to_own) = substitute(signal, handler, |sa_sigaction| match new {
            Some(new) => next::sigaction(
                signal,
                &libc::sigaction {
                    sa_sigaction,
                    ..new
                },
                old,
            ),
            None => next::sigaction(signal, std::ptr::null(), old),
        });
        if let Some(old) = old.as_mut().filter(|_| result == 0) {
            old.sa_sigaction = to_own(old.sa_sigaction);
        }
        result
    }
}

macro_rules! replace_installers {
    ($($name:ident)*) => {
        declare_next! {
            fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int,
                fail(libc::ENOSYS);
            $(fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t, {
                thread::set_errno(libc::ENOSYS);
                SIG_ERR
            };)*
        }
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
                // SAFETY: the caller keeps the C function's contract.
                let install = |handler| unsafe { next::$name(signal, handler) };
                let (old, to_own) = substitute(signal, Some((handler, false)), install);
                to_own(old)
            }
        )*
    };
}

// `signal` becomes `__sysv_signal` in a program that is compiled as strict ISO C.
replace_installers!(signal __sysv_signal sysv_signal bsd_signal sigset);
