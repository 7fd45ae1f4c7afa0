//! Address space for stacks. Each is a reservation of its own, laid out as a thread's is, so that the
//! kernel commits it as it grows.
//!
//! ```text
//!   high  +--------------------+  <- the end, whose last word notes the limit between uses
//!         | committed          |
//!         +--------------------+  <- the limit
//!         | `PAGE_GUARD` pages |  a touch here has the kernel move them, and the limit, down
//!         +--------------------+
//!         | reserved           |  once too little of it is left, the kernel reports an overflow
//!   low   +--------------------+
//! ```
//!
//! The kernel does that only for the stack that the thread's environment block describes, which the
//! switch sees to.

use super::{check, fault};
use crate::{Error, Result};
use std::{mem, ptr};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_GUARD,
    PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect, VirtualQuery,
};

const PAGE: usize = 4096;
/// What a new stack has committed. No pooled stack is smaller.
const FIRST_COMMIT: usize = 4 * PAGE;
/// As many as a thread has. A frame too small for a stack probe cannot skip them.
const GUARD_PAGE_BYTES: usize = 3 * PAGE;

pub(crate) fn page_size() -> usize {
    PAGE
}

/// Commits the range with this `protection`, even for the pages that are committed already.
///
/// # Safety
/// The range is within a stack from [`map`], and holds no frame.
unsafe fn commit(start: *mut u8, bytes: usize, protection: u32) -> bool {
    // SAFETY: by the contract.
    unsafe {
        !VirtualAlloc(start.cast(), bytes, MEM_COMMIT, protection).is_null()
            && VirtualProtect(start.cast(), bytes, protection, &mut 0) != 0
    }
}

/// Commits a stack from `end` down to `limit`, with the guard pages below that.
///
/// # Safety
/// As for [`commit`], which includes the guard pages.
unsafe fn commit_down_to(limit: *mut u8, end: *mut u8) -> bool {
    let guard_pages = limit.wrapping_sub(GUARD_PAGE_BYTES);
    // SAFETY: by the contract.
    unsafe {
        commit(guard_pages, GUARD_PAGE_BYTES, PAGE_READWRITE | PAGE_GUARD)
            && commit(limit, end.addr() - limit.addr(), PAGE_READWRITE)
    }
}

/// Reserves one stack with its guard, and commits its first pages.
pub(crate) fn map(bytes: usize) -> Result<*mut u8> {
    assert!(bytes > FIRST_COMMIT + GUARD_PAGE_BYTES);
    // SAFETY: a new reservation overlaps nothing, and is large enough for what is committed.
    unsafe {
        let start = VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_READWRITE).cast::<u8>();
        if start.is_null() {
            return Err(Error::NO_MEMORY);
        }
        let end = start.add(bytes);
        if !commit_down_to(end.sub(FIRST_COMMIT), end) {
            unmap(start, bytes);
            return Err(Error::NO_MEMORY);
        }
        Ok(start)
    }
}

/// Returns whether it did.
///
/// # Safety
/// The range is all of a reservation from [`map`], and nothing uses it any more.
pub(crate) unsafe fn unmap(start: *mut u8, _: usize) -> bool {
    // SAFETY: by the contract.
    check(unsafe { VirtualFree(start.cast(), 0, MEM_RELEASE) }).is_ok()
}

/// No limit applies to address space alone.
pub(crate) fn room(enough: usize) -> usize {
    enough
}

/// The word that notes the limit of the stack with this `end`. It is 0 for the limit of a new one.
fn limit_note(end: *mut u8) -> *mut usize {
    end.cast::<usize>().wrapping_sub(1)
}

/// The lowest committed address of a stack, as it was last noted.
///
/// # Safety
/// `end` is the end of a stack from [`map`], which is the caller's.
#[inline]
pub(crate) unsafe fn limit(end: *mut u8) -> usize {
    // SAFETY: by the contract, and the last page is always committed.
    match unsafe { limit_note(end).read() } {
        0 => end.addr() - FIRST_COMMIT,
        noted => noted,
    }
}

/// # Safety
/// As for [`limit`]. The stack is committed exactly as far down as `limit`.
#[inline]
pub(crate) unsafe fn note_limit(end: *mut u8, limit: usize) {
    // SAFETY: as in `limit`.
    unsafe { limit_note(end).write(limit) };
}

/// Commits all of a stack, so that code on another one may write to it.
///
/// # Safety
/// The range is a stack from [`map`] without its guard. It holds no frame, and its limit is noted.
pub(crate) unsafe fn commit_all(base: *mut u8, bytes: usize) {
    // SAFETY: by the contract, and the guard has room for the guard pages.
    unsafe {
        let end = base.add(bytes);
        if limit(end) <= base.addr() {
            return;
        }
        // It is as fatal as it would have been for the stack to grow that far.
        if !commit_down_to(base, end) {
            fault::print(b"coweave: no memory is left to commit a stack that is to be measured\n");
            std::process::abort();
        }
        note_limit(end, base.addr());
    }
}

/// Gives back the pages that a stack has grown by.
///
/// # Safety
/// As for [`commit_all`].
pub(crate) unsafe fn discard(base: *mut u8, bytes: usize) {
    // SAFETY: by the contract. A zeroed record is valid, and the query only fills it in.
    unsafe {
        let end = base.add(bytes);
        let first_limit = end.sub(FIRST_COMMIT);
        let guard_pages = first_limit.sub(GUARD_PAGE_BYTES);
        let mut region = mem::zeroed::<MEMORY_BASIC_INFORMATION>();
        if limit(end) < first_limit.addr()
            && VirtualQuery(base.cast(), &mut region, size_of_val(&region)) != 0
            && commit(guard_pages, GUARD_PAGE_BYTES, PAGE_READWRITE | PAGE_GUARD)
        {
            note_limit(end, 0);
            let start = region.AllocationBase;
            // If this fails, the stack only keeps more memory than it needs.
            VirtualFree(start, guard_pages.addr() - start.addr(), MEM_DECOMMIT);
        }
    }
}

/// The lowest part of a reservation is a guard from the start.
///
/// # Safety
/// None: it is `unsafe` on other systems.
pub(crate) unsafe fn guard(_: *mut u8, _: usize) -> Result<()> {
    Ok(())
}

/// Whether stacks can be reserved many at a time, and prepared later without risk of a refusal.
pub(crate) fn guards_are_free() -> bool {
    false
}

/// # Safety
/// As for [`guard`].
pub(crate) unsafe fn guards_are_free_in(_: *mut u8, _: usize) -> bool {
    false
}

/// How many bytes of a reservation are in memory.
#[cfg(feature = "runtime")]
pub(crate) fn resident(start: *mut u8, bytes: usize) -> usize {
    use windows_sys::Win32::System::ProcessStatus::{
        K32QueryWorkingSetEx, PSAPI_WORKING_SET_EX_INFORMATION as Page,
    };
    use windows_sys::Win32::System::Threading::GetCurrentProcess;
    const IS_VALID: usize = 1;
    let (mut pages, mut total) = ([Page::default(); 64], 0);
    // What is committed lies at the end, so this goes down until a batch has nothing in memory.
    let mut offsets = (0..bytes).step_by(PAGE).rev();
    loop {
        let mut count = 0;
        for (page, offset) in pages.iter_mut().zip(&mut offsets) {
            page.VirtualAddress = start.wrapping_add(offset).cast();
            count += 1;
        }
        let (batch, size) = (pages.as_mut_ptr().cast(), count * size_of::<Page>());
        // SAFETY: the size is that of the entries, which the call fills in without touching the range.
        // Any bits are valid flags.
        let found = unsafe {
            if count == 0 || K32QueryWorkingSetEx(GetCurrentProcess(), batch, size as u32) == 0 {
                return total;
            }
            let is_resident = |page: &&Page| page.VirtualAttributes.Flags & IS_VALID != 0;
            pages[..count].iter().filter(is_resident).count()
        };
        if found == 0 {
            return total;
        }
        total += found * PAGE;
    }
}
