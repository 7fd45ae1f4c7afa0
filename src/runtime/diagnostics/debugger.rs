//! What `scripts/coweave-gdb.py` needs to find the tasks in a process or a core file, where no code
//! can be run and the library may have no debug information.

use crate::coro::Coro;
use crate::runtime::cancellation::Kind;
use crate::runtime::task::Extras;
use crate::runtime::{RawGroup, RawScope, Task};
use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr};

/// One entry of the process's list of loops. Entries are reused and never freed, so the list needs no
/// lock, and is as long as the most loops that there have been at once.
#[repr(C)]
struct Entry {
    /// The loop's root group, or null.
    root: AtomicPtr<RawGroup>,
    /// What `cw_loop_index` gives there, or -1.
    pool_index: AtomicIsize,
    next: AtomicPtr<Entry>,
    is_taken: AtomicBool,
}

static FIRST: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

#[repr(C)]
struct Fact(*const c_char, usize);

#[repr(C)]
struct Facts {
    first_loop: &'static AtomicPtr<Entry>,
    /// Named numbers, up to an empty name.
    numbers: [Fact; 18],
}

// SAFETY: the pointers are to constant strings.
unsafe impl Sync for Facts {}

const fn fact(name: &'static CStr, value: usize) -> Fact {
    Fact(name.as_ptr(), value)
}

#[cfg_attr(feature = "capi", unsafe(no_mangle))]
#[allow(non_upper_case_globals)]
static cw_debugger_facts: Facts = Facts {
    first_loop: &FIRST,
    numbers: [
        fact(c"loop.root", offset_of!(Entry, root)),
        fact(c"loop.index", offset_of!(Entry, pool_index)),
        fact(c"loop.next", offset_of!(Entry, next)),
        fact(c"link.next", crate::list::NEXT),
        fact(c"scope.children", offset_of!(RawScope, children)),
        fact(c"scope.kind", offset_of!(RawScope, kind)),
        fact(c"group.members", offset_of!(RawGroup, members)),
        fact(c"kind.group", Kind::Group as usize),
        fact(c"task.id", offset_of!(Task, id)),
        fact(c"task.state", offset_of!(Task, state)),
        fact(c"task.body", offset_of!(Task, body)),
        fact(c"task.function", offset_of!(Task, function)),
        fact(c"task.argument", offset_of!(Task, argument)),
        fact(c"task.extras", offset_of!(Task, extras)),
        fact(c"extras.name", offset_of!(Extras, name)),
        fact(c"extras.frames", offset_of!(Extras, await_frames)),
        fact(c"coro.registers", Coro::SAVED_REGISTERS),
        fact(c"", 0),
    ],
};

/// A loop's place in the list.
pub(in crate::runtime) struct LoopEntry(&'static Entry);

impl LoopEntry {
    /// Takes a free entry, or adds one at the end.
    pub(in crate::runtime) fn claim() -> LoopEntry {
        // Going through the facts keeps the linker from dropping them.
        let mut link = std::hint::black_box(&cw_debugger_facts).first_loop;
        loop {
            // SAFETY: an entry is whole before it is linked, and is never freed.
            match unsafe { link.load(Acquire).as_ref() } {
                Some(entry) if !entry.is_taken.swap(true, Acquire) => return LoopEntry(entry),
                Some(entry) => link = &entry.next,
                None => LoopEntry::append(link),
            }
        }
    }

    /// Adds a free entry at `link`, unless another thread just has.
    fn append(link: &AtomicPtr<Entry>) {
        let entry = Box::into_raw(Box::new(Entry {
            root: AtomicPtr::default(),
            pool_index: AtomicIsize::new(-1),
            next: AtomicPtr::default(),
            is_taken: AtomicBool::new(false),
        }));
        if (link.compare_exchange(ptr::null_mut(), entry, AcqRel, Acquire)).is_err() {
            // SAFETY: it was boxed above, and nothing else has seen it.
            drop(unsafe { Box::from_raw(entry) });
        }
    }

    pub(in crate::runtime) fn show(&self, root: &RawGroup) {
        self.0.root.store(ptr::from_ref(root).cast_mut(), Relaxed);
    }

    pub(in crate::runtime) fn set_pool_index(&self, index: usize) {
        self.0.pool_index.store(index.cast_signed(), Relaxed);
    }

    /// Gives the entry up. It must not be used afterwards.
    pub(in crate::runtime) fn release(&self) {
        self.0.root.store(ptr::null_mut(), Relaxed);
        self.0.pool_index.store(-1, Relaxed);
        self.0.is_taken.store(false, Release);
    }
}
