//! Address space for stacks, and the guard regions in it.

use super::check;
use super::os::{limits, memory as os};
use crate::{Error, Result};
use std::ptr;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Reserves address space. No page is committed until it is touched.
pub(crate) fn map(bytes: usize) -> Result<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | os::MAP_FLAGS;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new anonymous mapping overlaps nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(match Error::last_os_error() {
            // The process locks all its memory, and has reached `RLIMIT_MEMLOCK`.
            Error::EAGAIN => Error::NO_MEMORY,
            other => other,
        });
    }
    os::keep_pages_small(start, bytes);
    Ok(start.cast())
}

/// Returns whether it did: cutting a mapping in two fails when the process has too many.
///
/// # Safety
/// The range is within a mapping from [`map`], and nothing uses it any more.
pub(crate) unsafe fn unmap(start: *mut u8, bytes: usize) -> bool {
    limits::note_unmapped();
    // SAFETY: by the contract.
    unsafe { libc::munmap(start.cast(), bytes) == 0 }
}

/// How many more bytes the process's resource limits let it map. The answer may stop at `enough`.
pub(crate) fn room(enough: usize) -> usize {
    limits::address_space_left().unwrap_or_else(|| {
        // The system will not say, so try: each time an eighth less.
        let pages = std::iter::successors(Some(enough / page_size()), |it| Some(it * 7 / 8));
        let mut sizes = pages.take_while(|&it| it > 0).map(|it| it * page_size());
        // SAFETY: nothing else has seen the mapping.
        let fits = |&bytes: &usize| map(bytes).is_ok_and(|start| unsafe { unmap(start, bytes) });
        sizes.find(fits).unwrap_or(0)
    })
}

/// Gives the pages back to the system, and keeps the range and any guard in it.
///
/// # Safety
/// The range is within a mapping from [`map`], and nothing needs its contents.
pub(crate) unsafe fn discard(start: *mut u8, bytes: usize) {
    // SAFETY: by the contract.
    unsafe { libc::madvise(start.cast(), bytes, os::DISCARD) };
}

/// Makes every access to the range fault.
///
/// # Safety
/// As for [`discard`].
pub(crate) unsafe fn guard(start: *mut u8, bytes: usize) -> Result<()> {
    let start = start.cast();
    // SAFETY: by the contract.
    if unsafe { os::guard_within_mapping(start, bytes) } {
        return Ok(());
    }
    if !limits::may_split_mapping() {
        return Err(Error::MAPLIMIT);
    }
    // SAFETY: nothing is to access the range.
    match check(unsafe { libc::mprotect(start, bytes, libc::PROT_NONE) }) {
        Err(Error::NO_MEMORY) => Err(Error::MAPLIMIT),
        other => other.map(drop),
    }
}

/// Whether the last [`guard`] took no mapping of its own. Such a one needs only page tables, as any first
/// touch does, so it can be put off without risk of a refusal.
pub(crate) fn guards_are_free() -> bool {
    // SAFETY: the range is empty.
    unsafe { os::can_guard_within_mapping(ptr::null_mut(), 0) }
}

/// Like [`guards_are_free`], and checks that it holds for a new mapping too.
///
/// # Safety
/// As for [`discard`].
pub(crate) unsafe fn guards_are_free_in(start: *mut u8, bytes: usize) -> bool {
    // SAFETY: by the contract.
    unsafe { os::can_guard_within_mapping(start.cast(), bytes) }
}

/// How many bytes of a mapping are in memory.
#[cfg(feature = "runtime")]
pub(crate) fn resident(start: *mut u8, bytes: usize) -> usize {
    let (page, mut flags) = (page_size(), [0u8; 1024]);
    let (piece, mut pages) = (flags.len() * page, 0);
    for done in (0..bytes).step_by(piece) {
        let (at, length) = (start.wrapping_add(done), piece.min(bytes - done));
        // SAFETY: `flags` has a byte for each page, and the range itself is not touched.
        if unsafe { libc::mincore(at.cast(), length, flags.as_mut_ptr().cast()) } == 0 {
            let flags = &flags[..length / page];
            pages += flags.iter().map(|&it| usize::from(it & 1)).sum::<usize>();
        }
    }
    pages * page
}
