//! Keeping Rust coroutines from running after the thread-locals that they borrow are gone.
//!
//! `LocalKey::with` counts on returning before the thread ends, which a yield inside it defeats. No
//! one can tell which coroutines have done that, so at the thread's end all that are suspended are
//! abandoned. No system always announces that end before the first destructor runs, so there are two
//! means, and neither costs the switch anything: the list here, and a check in `Coroutine`'s destructor.

use crate::coro::raw::{Coro, Status};
use crate::list::{Link, List, Node};
use crate::pointer::NodeRef;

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
        #[cfg(windows)]
        crate::sys::thread_exit::note_destructor();
        self.abandon_all();
    }
}

impl Started {
    #[inline(always)]
    fn abandon_all(&self) {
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
    coro.argument.set((&raw const entry).cast_mut().cast());
    // SAFETY: it is new, and stays in this frame.
    unsafe { push(&entry) };
    body()
}

/// # Safety
/// `entry` is in no list, and does not move.
#[inline]
unsafe fn push(entry: &Entry) {
    // With MinGW, thread-locals are destroyed in an order that all threads share.
    #[cfg(windows)]
    crate::sys::thread_exit::call_first(|| _ = STARTED.try_with(Started::abandon_all));
    // SAFETY: neither moves, and each detaches when it is dropped.
    let _ = STARTED.try_with(|started| unsafe { started.0.push_back(NodeRef::new(entry.into())) });
}

/// # Safety
/// `coro` is a Rust coroutine. The result is not kept once it runs.
unsafe fn entry_of(coro: &Coro) -> Option<&Entry> {
    // SAFETY: one that has yielded is inside `while_listed`.
    (coro.status() == Status::Suspended).then(|| unsafe { &*coro.argument.get().cast() })
}

/// Takes a coroutine off this thread's list.
///
/// # Safety
/// It is a Rust coroutine of this thread.
pub(super) unsafe fn unlist(coro: &Coro) {
    // SAFETY: by the contract.
    unsafe { entry_of(coro) }.inspect(|entry| entry.link.unlink());
}

/// Undoes [`unlist`], on any thread.
///
/// # Safety
/// It is a Rust coroutine of this thread, and has not run since `unlist`.
pub(super) unsafe fn relist(coro: &Coro) {
    // SAFETY: by the contract.
    unsafe { entry_of(coro).inspect(|entry| push(entry)) };
}
