//! How stacks are mapped and guarded.

use crate::Error;
use crate::sys::check;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

pub(crate) const MAP_FLAGS: c_int = libc::MAP_NORESERVE | libc::MAP_STACK;
pub(crate) const DISCARD: c_int = libc::MADV_DONTNEED;
/// Since Linux 6.13: a guard kept in the page tables, which does not split the mapping.
const MADV_GUARD_INSTALL: i32 = 102;

/// One touch would otherwise commit a huge page. A kernel without them refuses, which is fine.
pub(crate) fn keep_pages_small(start: *mut c_void, bytes: usize) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE) };
}

/// Whether the last guard that was asked for did not split its mapping.
static WAS_GUARDED_WITHIN: AtomicBool = AtomicBool::new(false);

/// Whether [`guard_within_mapping`] would succeed in the range, or with an empty one in a new mapping.
/// It makes no page tables to find out.
///
/// # Safety
/// Nothing needs the range's contents.
pub(crate) unsafe fn can_guard_within_mapping(start: *mut c_void, bytes: usize) -> bool {
    // SAFETY: by the contract. The kernel refuses this advice where it would refuse a guard: in locked
    // memory.
    if bytes > 0 && unsafe { libc::madvise(start, bytes, DISCARD) } != 0 {
        WAS_GUARDED_WITHIN.store(false, Relaxed);
    }
    WAS_GUARDED_WITHIN.load(Relaxed)
}

/// Makes the range fault without splitting its mapping. Returns whether it did.
///
/// # Safety
/// Nothing needs the range's contents.
pub(crate) unsafe fn guard_within_mapping(start: *mut c_void, bytes: usize) -> bool {
    // SAFETY: the contract is the same.
    let is_guarded = unsafe { advise_guard(start, bytes) };
    if WAS_GUARDED_WITHIN.load(Relaxed) != is_guarded {
        WAS_GUARDED_WITHIN.store(is_guarded, Relaxed);
    }
    is_guarded
}

/// # Safety
/// As for [`guard_within_mapping`].
unsafe fn advise_guard(start: *mut c_void, bytes: usize) -> bool {
    const UNKNOWN: u8 = 0;
    const WORKS: u8 = 1;
    const IGNORED: u8 = 2;
    static ADVICE: AtomicU8 = AtomicU8::new(UNKNOWN);

    // Valgrind does not know the advice, takes the guard for readable memory, and dies reading it.
    const RUNNING_ON_VALGRIND: usize = 0x1001;
    let advice = match crate::arch::valgrind_request(RUNNING_ON_VALGRIND, 0, 0) {
        0 => ADVICE.load(Relaxed),
        _ => IGNORED,
    };
    // SAFETY: the contents are not needed. Old kernels refuse, and so does locked memory.
    if advice == IGNORED || unsafe { libc::madvise(start, bytes, MADV_GUARD_INSTALL) } != 0 {
        return false;
    }
    if advice == WORKS {
        return true;
    }
    // An emulator may accept advice that it ignores, so see the first guard work.
    let works = faults(start);
    ADVICE.store(if works { WORKS } else { IGNORED }, Relaxed);
    works
}

/// Whether the kernel is unable to read at `address`, which holds zeros if it is readable.
fn faults(address: *mut c_void) -> bool {
    // SAFETY: the kernel checks the pointer. The raw call avoids a sanitizer's wrapper, which
    // would read it.
    let result = unsafe { libc::syscall(libc::SYS_faccessat, libc::AT_FDCWD, address, libc::F_OK) };
    check(result) == Err(Error::from_errno(libc::EFAULT))
}
