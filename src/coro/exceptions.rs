//! The C++ runtime's per-thread exception state, which belongs to whichever context is running.
//!
//! It is empty at every switch: a context that has exceptions in flight or being handled takes
//! them along on its own stack. So the usual switch only has to see that there are none.
//!
//! The linker finds the usual runtime. One that is loaded later, or linked privately into a program or
//! plug-in, is added by `<coweave.h>`. With more than one, every switch takes the slow path. On
//! Windows the header adds MinGW's runtime, and Microsoft's, whose state differs, is linked directly.

use crate::arch::weak_function;
use std::ffi::c_uint;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// `__cxa_eh_globals`, as the Itanium C++ ABI lays it out.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Globals {
    caught: usize,
    uncaught: c_uint,
    /// ARM's ABI adds the exceptions whose clean-ups are running, those of other languages too.
    #[cfg(target_arch = "arm")]
    propagating: usize,
}

/// Stands in when the program has no C++ runtime.
static EMPTY: Globals = Globals {
    caught: 0,
    uncaught: 0,
    #[cfg(target_arch = "arm")]
    propagating: 0,
};
/// Stands in when each runtime must be asked.
static UNKNOWN: Globals = Globals {
    uncaught: 1,
    ..EMPTY
};

/// A C++ runtime's `__cxa_get_globals`, which returns the calling thread's state.
pub(crate) type GetGlobals = extern "C" fn() -> *mut Globals;

/// An entry in the list of added runtimes, which only grows.
struct Runtime {
    get_globals: GetGlobals,
    next: *mut Runtime,
}

static ADDED: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());

fn all_runtimes() -> impl Iterator<Item = GetGlobals> {
    // SAFETY: an entry is never changed or freed once it is in the list.
    let entry = |pointer: *mut Runtime| unsafe { pointer.as_ref() };
    let added = std::iter::successors(entry(ADDED.load(SeqCst)), move |it| entry(it.next));
    let linked = weak_function!(__cxa_get_globals: GetGlobals);
    linked.into_iter().chain(added.map(|it| it.get_globals))
}

/// The calling thread's state in each runtime.
fn all_globals() -> impl Iterator<Item = *mut Globals> {
    all_runtimes().map(|get_globals| get_globals())
}

/// Has every switch keep this runtime's state too. If it is new, `keep_loaded` must keep its code
/// from ever being unloaded.
#[cfg(feature = "capi")]
pub(crate) fn add_cxx_runtime(get_globals: GetGlobals, keep_loaded: impl FnOnce()) {
    let globals = get_globals();
    if all_globals().any(|known| known == globals) {
        return;
    }
    keep_loaded();
    let next = ptr::null_mut();
    let entry = Box::into_raw(Box::new(Runtime { get_globals, next }));
    let _ = ADDED.fetch_update(SeqCst, SeqCst, |next| {
        // SAFETY: no other thread sees the entry until this succeeds.
        unsafe { (*entry).next = next };
        Some(entry)
    });
    super::thread_table::for_each(|_, exceptions| exceptions.forget());
}

/// Where a switch looks for exceptions: at the thread's state in the only runtime, or at a stand-in.
/// Other threads only [`forget`](Self::forget) it.
#[repr(transparent)]
pub(super) struct Exceptions(AtomicPtr<Globals>);

impl Exceptions {
    pub(super) fn new() -> Exceptions {
        Exceptions(AtomicPtr::new((&raw const UNKNOWN).cast_mut()))
    }

    /// Has the next switch look for the runtimes again.
    pub(super) fn forget(&self) {
        self.0.store((&raw const UNKNOWN).cast_mut(), SeqCst);
    }

    /// Only for the thread that this belongs to.
    #[inline(always)]
    pub(super) fn are_none(&self) -> bool {
        self.are_none_and_zero(0)
    }

    /// Whether there are none and `other` is zero, in one branch.
    #[inline(always)]
    pub(super) fn are_none_and_zero(&self, other: u32) -> bool {
        #[cfg(target_env = "msvc")]
        if crate::sys::vcruntime::has_exceptions() {
            return false;
        }
        // SAFETY: it points to a static, or to this thread's state in a runtime that stays loaded.
        let globals = unsafe { &*self.0.load(Relaxed) };
        #[cfg(target_arch = "arm")]
        let other = other | globals.propagating as u32;
        globals.caught | (globals.uncaught | other) as usize == 0
    }

    /// Runs `switch` with the thread's state empty, and puts it back when that returns.
    #[cold]
    #[inline(never)]
    pub(super) fn set_aside(&self, switch: &mut dyn FnMut()) {
        fn set_aside_each(mut rest: impl Iterator<Item = GetGlobals>, switch: &mut dyn FnMut()) {
            let Some(get_globals) = rest.next() else {
                #[cfg(target_env = "msvc")]
                return crate::sys::vcruntime::set_aside(switch);
                #[cfg(not(target_env = "msvc"))]
                return switch();
            };
            // SAFETY: it is this thread's state.
            let own = unsafe { get_globals().replace(EMPTY) };
            set_aside_each(rest, switch);
            // SAFETY: as above. It is asked for again, since this may be another thread by now.
            unsafe { get_globals().write(own) };
        }
        if ptr::eq(self.0.load(SeqCst), &UNKNOWN) {
            self.look_for_runtimes();
        }
        set_aside_each(all_runtimes(), switch);
    }

    fn look_for_runtimes(&self) {
        let (added, mut all) = (ADDED.load(SeqCst), all_globals());
        let first = all.next().unwrap_or((&raw const EMPTY).cast_mut());
        if all.next().is_none() {
            self.0.store(first, SeqCst);
            // That may have overwritten the `forget` of a thread that was adding one.
            if ADDED.load(SeqCst) != added {
                self.forget();
            }
        }
    }
}
