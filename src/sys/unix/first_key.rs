//! Telling, with musl and on FreeBSD, that a thread's destructors have begun.
//!
//! There, Rust runs the destructors of thread-locals from a `pthread` key, which it
//! makes on first use. Keys' destructors run in the order in which the keys were made. So that of a
//! key made at load time runs first, and can announce the rest.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;

/// It is never deleted: musl unloads no library, and FreeBSD forgets the destructors of one that it unloads.
static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

thread_local!(static IS_ENDING: Cell<bool> = const { Cell::new(false) });

#[used]
#[unsafe(link_section = ".init_array")]
static MAKE_KEY: extern "C" fn() = {
    extern "C" fn announce(_: *mut c_void) {
        IS_ENDING.set(true);
    }
    extern "C" fn make_key() {
        let mut key = 0;
        // SAFETY: `key` is a valid place for the key, and the destructor is a safe function.
        if unsafe { libc::pthread_key_create(&mut key, Some(announce)) } == 0 {
            KEY.get_or_init(|| key);
        }
    }
    make_key
};

/// Makes [`is_destroying_thread_locals`] work on this thread.
pub(crate) fn watch_thread() {
    if let Some(&key) = KEY.get() {
        // SAFETY: the key exists, and nothing follows the pointer. With musl the call cannot fail,
        // and on FreeBSD only for want of the table that the caller is about to need as well.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

/// Whether the caller is a thread-local's or a key's destructor.
pub(crate) fn is_destroying_thread_locals() -> bool {
    IS_ENDING.get()
}
