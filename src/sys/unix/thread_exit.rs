//! Calls at the very end of a thread, and in a forked child, where all threads but one have ended.
//!
//! A key's destructor runs after those of C++ and Rust thread-locals, and not at all in `exit`, so
//! thread-locals and statics may still destroy their coroutines. With musl and on FreeBSD, Rust's are keys'
//! too, in the same round, so a callback that is too early for them must register again.

#![allow(
    clippy::unnecessary_cast,
    reason = "a key's type differs between systems"
)]

use crate::{Error, Result};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

#[cfg(any(target_env = "musl", target_os = "freebsd"))]
pub(crate) use super::first_key::is_destroying_thread_locals;

const NO_KEY: u64 = u64::MAX;
static KEY: AtomicU64 = AtomicU64::new(NO_KEY);

/// Has `callback(argument)` called when this thread ends. Every call passes the same `callback`.
pub(crate) fn register(
    callback: unsafe extern "C" fn(*mut c_void),
    argument: *const c_void,
) -> Result<()> {
    let check = |errno| {
        if errno == 0 {
            Ok(())
        } else {
            Err(Error::from_errno(errno))
        }
    };
    #[cfg(any(target_env = "musl", target_os = "freebsd"))]
    super::first_key::watch_thread();
    let mut key = KEY.load(SeqCst);
    if key == NO_KEY {
        let mut new = 0;
        // SAFETY: `new` is a valid place for the key.
        check(unsafe { libc::pthread_key_create(&mut new, Some(callback)) })?;
        key = KEY
            .compare_exchange(NO_KEY, new as u64, SeqCst, SeqCst)
            .map_or_else(
                |winner| {
                    // SAFETY: no one else has seen this key.
                    unsafe { libc::pthread_key_delete(new) };
                    winner
                },
                |_| new as u64,
            );
    }
    // SAFETY: the key exists.
    check(unsafe { libc::pthread_setspecific(key as libc::pthread_key_t, argument) })
}

/// Has `callback` called in every forked child. Every call passes the same one, which may run twice.
pub(crate) fn register_for_fork(callback: extern "C" fn()) {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    // SAFETY: the callback is a safe function.
    let register = || unsafe { libc::pthread_atfork(None, None, Some(callback)) } == 0;
    if !IS_REGISTERED.load(SeqCst) && register() {
        IS_REGISTERED.store(true, SeqCst);
    }
}

/// What this thread has registered, or null. Unlike a thread-local, it never allocates.
pub(crate) fn registered() -> *const c_void {
    match KEY.load(SeqCst) {
        NO_KEY => std::ptr::null(),
        // SAFETY: the key exists.
        key => unsafe { libc::pthread_getspecific(key as libc::pthread_key_t) },
    }
}

/// Whether the caller is a thread-local's destructor. It looks for the C library's frame on the stack,
/// which costs about what the unwinding of a coroutine does.
#[cfg(not(any(target_env = "musl", target_os = "freebsd")))]
#[cold]
pub(crate) fn is_destroying_thread_locals() -> bool {
    use super::unwind::{self, Frame, Visit};
    use std::ffi::CStr;
    use std::sync::atomic::AtomicUsize;
    const NAME: &CStr = if cfg!(target_os = "macos") {
        c"exit" // It destroys the main thread's. No exported function destroys another's.
    } else {
        c"__call_tls_dtors"
    };
    #[cfg(target_os = "macos")]
    if super::os::is_thread_ending() {
        return true;
    }
    const UNKNOWN: usize = usize::MAX;
    static CALLER: AtomicUsize = AtomicUsize::new(UNKNOWN);
    if CALLER.load(SeqCst) == UNKNOWN {
        // SAFETY: the name ends in a NUL. Looking it up leaves the program with no need of it.
        let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, NAME.as_ptr()) };
        CALLER.store(found.addr(), SeqCst);
    }
    let (caller, mut is_found) = (CALLER.load(SeqCst), false);
    let mut visit: Visit<'_> = &mut |frame: Frame| {
        is_found = frame.is_of(caller);
        !is_found
    };
    if caller != 0 {
        // SAFETY: `visit` is what `walk` takes.
        unsafe { unwind::walk((&raw mut visit).cast()) };
    }
    is_found
}

/// A plug-in that holds the static library may be unloaded before its threads end. macOS never
/// unloads one that has thread-locals.
#[cfg(not(target_os = "macos"))]
#[used]
#[unsafe(link_section = ".fini_array")]
static FORGET_KEY: extern "C" fn() = {
    extern "C" fn forget_key() {
        let key = KEY.swap(NO_KEY, SeqCst);
        if key != NO_KEY {
            // SAFETY: the key exists, and the swap made this its only deletion.
            unsafe { libc::pthread_key_delete(key as libc::pthread_key_t) };
        }
    }
    forget_key
};
