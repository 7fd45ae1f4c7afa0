//! Up to 64 neighbouring stacks in one mapping, which can be given back to the system in parts.
//!
//! ```text
//!   slot 0          slot 1          slot 2
//!   +-------+-------+-------+-------+-------+-------+--
//!   | guard | stack | guard | stack | guard | stack |      addresses rise, stacks grow down
//!   +-------+-------+-------+-------+-------+-------+--
//! ```
//!
//! A set of slots is a `u64`, with one bit for each. A slot that has been unmapped is never used again,
//! since the system may give its addresses to anyone.

use crate::sys::{fault, memory};
use crate::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A function without stack probes can skip any guard that is smaller than its frame.
pub(crate) const GUARD_BYTES: usize = 64 * 1024;
pub(super) const MOST_SLOTS: usize = u64::BITS as usize;

/// Each piece of a partly unmapped slab is a mapping of its own, and Linux allows a process 65,530 of
/// those by default. With this many, slabs are no longer cut into more.
const MOST_PIECES: usize = 8192;
/// What a new slab must leave free under a resource limit, for the small allocations that cannot fail.
/// Each task makes some, so an eighth of all the stacks' address space is added.
const LEAST_HEADROOM: usize = 2 << 20;
const MOST_HEADROOM: usize = 256 << 20;
/// Stacks leave half of the address space to the rest of the program, which matters with 32 bits.
const MOST_MAPPED: usize = usize::MAX / 2;

// For all threads together, since the limits are the process's.
static PIECES: AtomicUsize = AtomicUsize::new(0);
static MAPPED_BYTES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Slab {
    start: *mut u8,
    /// The bytes in a slot.
    stride: usize,
    mapped: u64,
    /// The mapped slots that have no guard yet, and so have never been handed out.
    unguarded: u64,
    /// The mapped slots that count as stacks already, and get their guard when they are handed out.
    deferred: u64,
    /// This slab's part of [`PIECES`].
    pieces: usize,
}

/// The set of `count` slots from `first` on.
fn span(first: u32, count: u32) -> u64 {
    u64::MAX >> (u64::BITS - count) << first
}

/// The first slot and the length of each run of neighbours in a set.
fn runs(mut slots: u64) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let first = slots.trailing_zeros();
        let count = slots.checked_shr(first)?.trailing_ones();
        slots &= !span(first, count);
        Some((first, count))
    })
}

/// Unmaps a stack and its guard, on any thread. If the process has no mapping left for that, only the
/// pages go back.
///
/// # Safety
/// Its pool has disowned it, and nothing uses it any more.
#[cold]
pub(crate) unsafe fn unmap_disowned(base: *mut u8, bytes: usize) {
    // SAFETY: by the contract, and the guard lies just below the stack.
    unsafe {
        if memory::unmap(base.sub(GUARD_BYTES), GUARD_BYTES + bytes) {
            MAPPED_BYTES.fetch_sub(GUARD_BYTES + bytes, Relaxed);
        } else {
            memory::discard(base, bytes);
        }
    }
}

/// Maps `wanted` slots, or fewer if the process is near a limit. Returns the start, and how many.
fn map_slots(stride: usize, wanted: usize) -> Result<(*mut u8, usize)> {
    let mapped = MAPPED_BYTES.load(Relaxed);
    let wanted = wanted.min(MOST_MAPPED.saturating_sub(mapped) / stride);
    let headroom = (LEAST_HEADROOM + mapped / 8).min(MOST_HEADROOM);
    // Other threads may be counting on the same room, so take only a part of it.
    let enough = (wanted * stride).saturating_mul(4).saturating_add(headroom);
    let room = memory::room(enough).saturating_sub(headroom);
    if room < stride || wanted == 0 {
        return Err(Error::NO_MEMORY);
    }
    let mut count = (room / stride / 4).clamp(1, wanted);
    let start = loop {
        match memory::map(count * stride) {
            Err(Error::NO_MEMORY) if count > 1 => count /= 2,
            other => break other?,
        }
    };
    MAPPED_BYTES.fetch_add(count * stride, Relaxed);
    Ok((start, count))
}

impl Slab {
    fn new(start: *mut u8, stride: usize, count: usize) -> Slab {
        let all = span(0, count as u32);
        Slab {
            start,
            stride,
            mapped: all,
            unguarded: all,
            deferred: 0,
            pieces: 0,
        }
    }

    /// Maps `wanted` slots for stacks of `bytes`, or fewer if the process is near a limit.
    pub(super) fn map(bytes: usize, wanted: usize) -> Result<Slab> {
        let stride = GUARD_BYTES + bytes;
        // Windows cannot give back a part of a mapping.
        let wanted = if cfg!(windows) { 1 } else { wanted };
        map_slots(stride, wanted).map(|(start, count)| Slab::new(start, stride, count))
    }

    /// Like [`map`](Self::map), for any number of slots, whose guards are all deferred. Gives `add` each
    /// slab. Returns false, with nothing mapped, if a later guard there could be refused.
    pub(super) fn map_deferred(
        bytes: usize,
        wanted: usize,
        mut add: impl FnMut(Slab),
    ) -> Result<bool> {
        let stride = GUARD_BYTES + bytes;
        let (start, count) = map_slots(stride, wanted)?;
        // SAFETY: nothing else has seen the mapping.
        let can_defer = unsafe { memory::guards_are_free_in(start, GUARD_BYTES) };
        for first in (0..count).step_by(MOST_SLOTS) {
            let slots = (count - first).min(MOST_SLOTS);
            let mut slab = Slab::new(start.wrapping_add(first * stride), stride, slots);
            slab.deferred = std::mem::take(&mut slab.unguarded);
            match can_defer {
                true => add(slab),
                // SAFETY: as above.
                false => _ = unsafe { slab.unmap(slab.mapped) },
            }
        }
        Ok(can_defer)
    }

    pub(super) fn mapped(&self) -> u64 {
        self.mapped
    }

    pub(super) fn unguarded(&self) -> u64 {
        self.unguarded
    }

    fn range(&self, (first, count): (u32, u32)) -> (*mut u8, usize) {
        let start = self.start.wrapping_add(first as usize * self.stride);
        (start, count as usize * self.stride)
    }

    /// The lowest address of a slot's stack.
    fn base_of(&self, slot: u32) -> *mut u8 {
        self.range((slot, 1)).0.wrapping_add(GUARD_BYTES)
    }

    pub(super) fn slot_of(&self, base: *mut u8) -> u32 {
        ((base.addr() - self.start.addr()) / self.stride) as u32
    }

    /// Makes the first unguarded slot ready for use, and returns it. There must be one.
    pub(super) fn guard_next(&mut self) -> Result<u32> {
        assert!(self.unguarded != 0);
        let slot = self.unguarded.trailing_zeros();
        // SAFETY: the slot is mapped, and has never been handed out.
        unsafe { memory::guard(self.range((slot, 1)).0, GUARD_BYTES)? };
        self.unguarded &= !(1 << slot);
        Ok(slot)
    }

    /// Gives a free slot its guard if that was deferred, and returns the lowest address of its stack.
    pub(super) fn hand_out(&mut self, slot: u32) -> *mut u8 {
        if self.deferred & 1 << slot != 0 {
            // SAFETY: the slot is mapped, and has never been handed out.
            let guarded = unsafe { memory::guard(self.range((slot, 1)).0, GUARD_BYTES) };
            // Since the stack was reserved, the process has locked its memory or forbidden the advice,
            // and has run out of mappings as well. No caller is left to refuse.
            if guarded.is_err() {
                fault::print(b"coweave: no mapping is left for the guard of a reserved stack\n");
                std::process::abort();
            }
            self.deferred &= !(1 << slot);
        }
        self.base_of(slot)
    }

    /// Gives back the pages of `slots`, with one call for each run of neighbours. Their guards stay.
    ///
    /// # Safety
    /// The slots are mapped, and nothing uses their stacks.
    pub(super) unsafe fn discard(&self, slots: u64) {
        for (start, bytes) in runs(slots).map(|run| self.range(run)) {
            // SAFETY: by the contract.
            unsafe { memory::discard(start.wrapping_add(GUARD_BYTES), bytes - GUARD_BYTES) };
        }
    }

    /// Unmaps `slots`, except for runs that would leave the process with too many mappings. Returns
    /// those that it did unmap.
    ///
    /// # Safety
    /// The slots are mapped, and nothing uses their stacks.
    pub(super) unsafe fn unmap(&mut self, slots: u64) -> u64 {
        let before = self.mapped;
        for run in runs(slots) {
            let left = self.mapped & !span(run.0, run.1);
            let (pieces, (start, bytes)) = (runs(left).count(), self.range(run));
            let is_allowed = pieces <= self.pieces || PIECES.load(Relaxed) < MOST_PIECES;
            // SAFETY: by the contract.
            if is_allowed && unsafe { memory::unmap(start, bytes) } {
                PIECES.fetch_add(pieces.wrapping_sub(self.pieces), Relaxed);
                MAPPED_BYTES.fetch_sub(bytes, Relaxed);
                (self.mapped, self.pieces) = (left, pieces);
            }
        }
        self.unguarded &= self.mapped;
        self.deferred &= self.mapped;
        before & !self.mapped
    }

    /// Counts a slot as unmapped, and leaves the unmapping to [`unmap_disowned`].
    pub(super) fn disown(&mut self, slot: u32) {
        self.mapped &= !(1 << slot);
        let pieces = runs(self.mapped).count().min(self.pieces);
        PIECES.fetch_sub(self.pieces - pieces, Relaxed);
        self.pieces = pieces;
    }

    /// How many of its bytes are in memory.
    #[cfg(feature = "runtime")]
    pub(super) fn resident(&self) -> usize {
        let ranges =
            runs(self.mapped & !self.unguarded & !self.deferred).map(|run| self.range(run));
        ranges
            .map(|(start, bytes)| memory::resident(start, bytes))
            .sum()
    }
}
