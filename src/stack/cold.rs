//! The slabs of one stack size, and their *cold* stacks: free ones that hold no committed page.
//!
//! Every operation takes constant time, amortised. Only adding a slab allocates, so a stack can always
//! be given back.
//!
//! A burst of tasks reserves many more stacks than it ever uses at once. Where a guard cannot be refused,
//! those stacks are bare address space, and each gets its guard when it is first taken.

use super::slab::{MOST_SLOTS, Slab};
use crate::Result;
use crate::sys::memory;

/// Larger stacks come fewer to a slab.
const LARGEST_SLAB: usize = 64 << 20;
/// How many stacks a loop has before it counts as being in a burst, and the most address space that it
/// then maps at once.
const BURST: usize = 256;
const LARGEST_BURST_MAPPING: usize = 256 << 20;

/// A pooled stack: its lowest address, and the index of its slab.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) base: *mut u8,
    pub(super) slab: u32,
}

struct Entry {
    slab: Slab,
    cold: u64,
    /// Whether it is in [`ColdStacks::to_take`], and in [`ColdStacks::to_unmap`].
    is_in_to_take: bool,
    is_in_to_unmap: bool,
}

#[derive(Default)]
pub(super) struct ColdStacks {
    entries: Vec<Entry>,
    // Lists of indices into `entries`, each with room for all of them.
    /// Every slab that has a cold stack, and some that no longer do.
    to_take: Vec<u32>,
    /// The slabs that have gained a cold stack since they were last unmapped from.
    to_unmap: Vec<u32>,
    /// The entries with nothing mapped.
    vacant: Vec<u32>,
    /// The only slab that may have unguarded slots.
    newest: u32,
    count: usize,
    /// How many stacks the slabs have, cold or not.
    total: usize,
}

impl ColdStacks {
    pub(super) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn total(&self) -> usize {
        self.total
    }

    #[inline]
    pub(super) fn can_unmap(&self) -> bool {
        !self.to_unmap.is_empty()
    }

    /// Adds new stacks of `bytes`, and returns how many. That is one, except for a burst in a loop.
    pub(super) fn grow(&mut self, bytes: usize, in_loop: bool) -> Result<usize> {
        let (newest, before) = (self.entries.get(self.newest as usize), self.total);
        if newest.is_none_or(|entry| entry.slab.unguarded() == 0) {
            let is_burst = in_loop && self.total >= BURST && memory::guards_are_free();
            if is_burst && self.add_deferred_slabs(bytes)? {
                return Ok(self.total - before);
            }
            self.make_room(1)?;
            let wanted = self.total.clamp(4, MOST_SLOTS).min(LARGEST_SLAB / bytes);
            self.newest = self.add_entry(Slab::map(bytes, wanted.max(1))?);
        }
        let slot = self.entries[self.newest as usize].slab.guard_next()?;
        self.total += 1;
        self.insert(self.newest, 1 << slot);
        Ok(1)
    }

    /// The most stacks that [`grow`](Self::grow) may add.
    pub(super) fn most_growth(&self) -> usize {
        (self.total / 8 + 1).next_multiple_of(MOST_SLOTS)
    }

    /// Returns whether it could.
    fn add_deferred_slabs(&mut self, bytes: usize) -> Result<bool> {
        let wanted = (LARGEST_BURST_MAPPING / bytes).clamp(1, self.most_growth());
        self.make_room(wanted.div_ceil(MOST_SLOTS))?;
        Slab::map_deferred(bytes, wanted, |slab| {
            let slots = slab.mapped();
            let index = self.add_entry(slab);
            self.total += slots.count_ones() as usize;
            self.insert(index, slots);
        })
    }

    fn make_room(&mut self, slabs: usize) -> Result<()> {
        self.entries.try_reserve(slabs)?;
        for list in [&mut self.to_take, &mut self.to_unmap, &mut self.vacant] {
            list.try_reserve(self.entries.len() + slabs - list.len())?;
        }
        Ok(())
    }

    /// There must be room. Returns its index.
    fn add_entry(&mut self, slab: Slab) -> u32 {
        if let Some(index) = self.vacant.pop() {
            self.entries[index as usize].slab = slab;
            return index;
        }
        self.entries.push(Entry {
            slab,
            cold: 0,
            is_in_to_take: false,
            is_in_to_unmap: false,
        });
        self.entries.len() as u32 - 1
    }

    fn insert(&mut self, index: u32, slots: u64) {
        let entry = &mut self.entries[index as usize];
        entry.cold |= slots;
        self.count += slots.count_ones() as usize;
        if !std::mem::replace(&mut entry.is_in_to_take, true) {
            self.to_take.push(index);
        }
        if !std::mem::replace(&mut entry.is_in_to_unmap, true) {
            self.to_unmap.push(index);
        }
    }

    /// Makes stacks cold.
    ///
    /// # Safety
    /// They came from [`take`](Self::take), and nothing uses them any more.
    pub(super) unsafe fn give(&mut self, stacks: &[Slot]) {
        for same_slab in stacks.chunk_by(|one, next| one.slab == next.slab) {
            let index = same_slab[0].slab;
            let slab = &self.entries[index as usize].slab;
            let slots = (same_slab.iter()).fold(0, |slots, it| slots | 1 << slab.slot_of(it.base));
            // SAFETY: by the contract.
            unsafe { slab.discard(slots) };
            self.insert(index, slots);
        }
    }

    /// Forgets a stack that is in use.
    pub(super) fn disown(&mut self, stack: Slot) {
        let slab = &mut self.entries[stack.slab as usize].slab;
        slab.disown(slab.slot_of(stack.base));
        if slab.mapped() == 0 {
            self.vacant.push(stack.slab);
        }
        self.total -= 1;
    }

    pub(super) fn take(&mut self) -> Option<Slot> {
        loop {
            let index = *self.to_take.last()?;
            let entry = &mut self.entries[index as usize];
            if entry.cold != 0 {
                let slot = entry.cold.trailing_zeros();
                entry.cold &= !(1 << slot);
                self.count -= 1;
                return Some(Slot {
                    base: entry.slab.hand_out(slot),
                    slab: index,
                });
            }
            entry.is_in_to_take = false;
            self.to_take.pop();
        }
    }

    /// Unmaps up to `most` cold stacks of one slab, and returns how many. With `most` above 0, repeated
    /// calls make [`can_unmap`](Self::can_unmap) false.
    pub(super) fn unmap_some(&mut self, most: usize) -> usize {
        let Some(&index) = self.to_unmap.last() else {
            return 0;
        };
        let cold = self.entries[index as usize].cold;
        let mut chosen = cold;
        while chosen.count_ones() as usize > most {
            chosen &= chosen - 1;
        }
        let unmapped = self.unmap(index, chosen);
        if chosen == cold || unmapped == 0 {
            self.entries[index as usize].is_in_to_unmap = false;
            self.to_unmap.pop();
        }
        unmapped
    }

    /// Unmaps the slots that were mapped ahead of need.
    pub(super) fn unmap_unguarded(&mut self) {
        if !self.entries.is_empty() {
            self.unmap(self.newest, 0);
        }
    }

    /// Unmaps a slab's unguarded slots, and the `chosen` ones among its cold. Returns how many of those.
    fn unmap(&mut self, index: u32, chosen: u64) -> usize {
        let entry = &mut self.entries[index as usize];
        let slots = chosen & entry.cold | entry.slab.unguarded();
        // SAFETY: cold and unguarded slots are mapped, and are not in use.
        let unmapped = unsafe { entry.slab.unmap(slots) };
        if unmapped != 0 && entry.slab.mapped() == 0 {
            self.vacant.push(index);
        }
        let count = (unmapped & entry.cold).count_ones() as usize;
        entry.cold &= !unmapped;
        self.count -= count;
        self.total -= count;
        count
    }

    /// How many bytes of all the slabs are in memory.
    #[cfg(feature = "runtime")]
    pub(super) fn resident(&self) -> usize {
        self.entries.iter().map(|it| it.slab.resident()).sum()
    }
}
