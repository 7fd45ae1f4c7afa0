//! Keeping Rust coroutines from running after the thread-locals that they borrow are gone.
//!
//! `LocalKey::with` counts on returning before the thread ends, which a yield inside it defeats. No
//! one can tell which coroutines have done that, so at the thread's end all that are suspended are
//! abandoned. Nothing announces that end before the first destructor runs, so there are two means,
//! and neither costs the switch anything.

use super::raw::{Coro, Status};
use crate::list::{Link, List, Node};
use crate::pointer::NodeRef;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

#[repr(C)]
struct Entry {
    link: Link,
    coro: *const Coro,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for Entry {}

/// The thread's Rust coroutines that have started and not returned. Thread-locals are destroyed last
/// first, so this goes before any that was in use when the first coroutine started.
#[derive(Default)]
struct Started(List<Entry>);

impl Drop for Started {
    fn drop(&mut self) {
        for entry in self.0.iter() {
            // SAFETY: an entry is on its coroutine's stack, which is never freed while it has one.
            let coro = unsafe { &*entry.coro };
            if coro.status() == Status::Suspended {
                coro.abandoned.set(true);
                coro.state.set(Status::Finished);
            }
        }
    }
}

thread_local!(static STARTED: Started = Started::default());

/// Runs the `body` of a coroutine.
///
/// # Safety
/// The caller is `coro`, whose stack is never reused unless this returns.
#[inline]
pub(super) unsafe fn while_listed<T>(coro: &Coro, body: impl FnOnce() -> T) -> T {
    let link = Link::default();
    let entry = Entry { link, coro };
    // SAFETY: neither moves, and each detaches when it is dropped.
    let _ =
        STARTED.try_with(|started| unsafe { started.0.push_back(NodeRef::new((&entry).into())) });
    body()
}

/// Whether the caller is a thread-local's destructor. It looks for glibc's frame on the stack, which
/// costs about what the unwinding of a coroutine does. With another C library it is always false.
#[cold]
pub(super) fn are_being_destroyed() -> bool {
    type Visit = unsafe extern "C" fn(frame: *mut c_void, state: *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, state: *mut c_void) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }
    /// Clears the address that `wanted` points to, and stops the walk, if this is that function.
    unsafe extern "C" fn visit(frame: *mut c_void, wanted: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live frame, and the state that it was given.
        unsafe {
            let wanted = wanted.cast::<usize>();
            if _Unwind_GetRegionStart(frame) == *wanted {
                *wanted = 0;
            }
            (*wanted == 0).into()
        }
    }
    static CALLER: OnceLock<usize> = OnceLock::new();
    // SAFETY: the name ends in a NUL. Looking it up leaves the program with no need of it.
    let find = || unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__call_tls_dtors".as_ptr()) }.addr();
    let mut wanted = *CALLER.get_or_init(find);
    if wanted == 0 {
        return false;
    }
    // SAFETY: `visit` takes this state.
    unsafe { _Unwind_Backtrace(visit, (&raw mut wanted).cast()) };
    wanted == 0
}
