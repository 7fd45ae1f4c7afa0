//! The free stacks of one size, and the rules for how many of them to keep.
//!
//! ```text
//!              reserve           take
//!   unmapped ----------> cold ----------> in use
//!       ^                |  ^             |    ^
//!       +----- trim -----+  |        give |    | take
//!                           |             v    |
//!                           +--- trim ---- warm
//! ```
//!
//! A *warm* stack may still hold committed pages, and is reused last in, first out. A *cold* one holds
//! only address space and page tables. Without a loop to trim later, `give` does so at once.

use super::cold::{ColdStacks, Slot};
use crate::Result;
use crate::sys::memory;

/// How many bytes of free stacks of each size are kept however long they are unused.
const KEPT_AT_REST: usize = 16 << 20;
/// How many may be warm while a loop is there to trim them later.
const WARM_IN_LOOP: usize = 1 << 30;

/// The least that a count has been lately. That many stacks were not needed.
#[derive(Default)]
struct LowWater {
    this_period: usize,
    /// In this period and the one before.
    two_periods: usize,
}

impl LowWater {
    #[inline(always)]
    fn note(&mut self, count: usize) {
        self.this_period = self.this_period.min(count);
        self.two_periods = self.two_periods.min(count);
    }
}

/// The stacks of one size.
#[derive(Default)]
pub(super) struct Class {
    /// The size that this class serves, and that plus a page for the coroutine's record.
    nominal: usize,
    bytes: usize,
    /// The most recently used is last. There is always room for one more than may be warm.
    warm: Vec<Slot>,
    cold: ColdStacks,
    /// How many of the warm and cold stacks no reservation counts on.
    unreserved: usize,
    /// [`KEPT_AT_REST`], and the present limit on `warm`, as numbers of stacks.
    kept: usize,
    most_warm: usize,
    idle_warm: LowWater,
    idle_cold: LowWater,
}

impl Class {
    pub(super) fn new(nominal: usize, in_loop: bool) -> Class {
        let page = memory::page_size();
        let mut class = Class {
            nominal,
            bytes: nominal.next_multiple_of(page) + page,
            ..Class::default()
        };
        class.kept = class.stacks_in(KEPT_AT_REST);
        class.set_in_loop(in_loop);
        class
    }

    #[inline(always)]
    pub(super) fn nominal(&self) -> usize {
        self.nominal
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline(always)]
    pub(super) fn has_unreserved(&self) -> bool {
        self.unreserved > 0
    }

    /// There must be an unreserved stack.
    #[inline(always)]
    pub(super) fn reserve(&mut self) {
        self.unreserved -= 1;
    }

    /// There must be a reservation, which this uses up.
    #[inline(always)]
    pub(super) fn take(&mut self) -> Slot {
        let stack = self.warm.pop().unwrap_or_else(|| self.take_cold());
        self.idle_warm.note(self.warm.len());
        stack
    }

    /// # Safety
    /// The stack came from [`take`](Self::take), and nothing uses it any more.
    #[inline(always)]
    pub(super) unsafe fn give(&mut self, stack: Slot, in_loop: bool) {
        self.warm.push(stack);
        self.unreserved += 1;
        if self.warm.len() > self.most_warm {
            self.shed(in_loop);
        }
    }

    pub(super) fn disown(&mut self, stack: Slot) {
        self.cold.disown(stack);
    }

    pub(super) fn unmap_unreserved(&mut self) {
        self.cool_down_to(0);
        self.unmap_down_to(0);
        self.cold.unmap_unguarded();
    }

    /// Unmaps every free stack, reserved or not.
    pub(super) fn close(mut self) {
        self.unreserved = self.warm.len() + self.cold.len();
        self.unmap_unreserved();
    }

    fn stacks_in(&self, bytes: usize) -> usize {
        (bytes / self.nominal).max(2)
    }

    pub(super) fn set_in_loop(&mut self, in_loop: bool) {
        if in_loop {
            self.most_warm = self.stacks_in(WARM_IN_LOOP);
        } else {
            self.most_warm = self.kept;
            self.cool_down_to(self.kept);
            self.unmap_down_to(self.kept);
        }
    }

    /// Adds cold stacks, and reserves one.
    pub(super) fn grow(&mut self, in_loop: bool) -> Result<()> {
        let most_total = self.cold.total() + self.cold.most_growth();
        let room = most_total.min(self.stacks_in(WARM_IN_LOOP) + 1);
        self.warm.try_reserve(room - self.warm.len())?;
        self.unreserved += self.cold.grow(self.bytes, in_loop)? - 1;
        Ok(())
    }

    #[cold]
    fn take_cold(&mut self) -> Slot {
        let stack = self.cold.take().expect("a stack was reserved");
        self.idle_cold.note(self.cold.len());
        stack
    }

    /// Deals with one warm stack too many.
    #[cold]
    fn shed(&mut self, in_loop: bool) {
        // In batches, so that neighbours go in one system call.
        let batch = if in_loop { self.most_warm / 64 } else { 0 };
        self.cool_down_to(self.most_warm - batch);
        if !in_loop && self.unreserved > 2 * self.kept {
            self.unmap_down_to(self.kept);
        }
    }

    fn cool_down_to(&mut self, warm: usize) {
        // SAFETY: a warm stack came from `cold`, and is free.
        unsafe { self.cold.give(self.warm.get(warm..).unwrap_or_default()) };
        self.warm.truncate(warm);
        self.idle_warm.note(self.warm.len());
    }

    /// Unmaps up to `most` cold stacks, which no reservation needs. Returns how many.
    fn unmap_some(&mut self, most: usize) -> usize {
        let count = self.cold.unmap_some(most);
        self.unreserved -= count;
        self.idle_cold.note(self.cold.len());
        count
    }

    fn unmap_down_to(&mut self, unreserved: usize) {
        while self.unreserved > unreserved && self.cold.can_unmap() {
            self.unmap_some(self.unreserved - unreserved);
        }
    }
}

/// What only a loop needs.
#[cfg(feature = "runtime")]
impl Class {
    #[inline(always)]
    pub(super) fn release(&mut self) {
        self.unreserved += 1;
    }

    pub(super) fn in_use_or_reserved(&self) -> usize {
        self.cold.total() - self.unreserved
    }

    pub(super) fn resident(&self) -> usize {
        self.cold.resident()
    }

    #[inline]
    pub(super) fn has_surplus(&self) -> bool {
        self.unreserved > self.kept && (self.warm.len() > self.kept || self.cold.can_unmap())
    }

    pub(super) fn age(&mut self) {
        for (idle, now) in [
            (&mut self.idle_warm, self.warm.len()),
            (&mut self.idle_cold, self.cold.len()),
        ] {
            idle.two_periods = std::mem::replace(&mut idle.this_period, now);
        }
    }

    /// Does one short step, and returns whether there was any to do.
    pub(super) fn trim(&mut self) -> bool {
        const COOLED_AT_ONCE: usize = 32;
        let surplus = self.warm.len().saturating_sub(self.kept);
        let idle = self.idle_warm.two_periods;
        let to_cool = idle.min(surplus).min(COOLED_AT_ONCE);
        if to_cool > 0 {
            // The idle ones are at the bottom, so each changes places with one from the top.
            let last = self.warm.len() - 1;
            (0..to_cool).for_each(|it| self.warm.swap(idle - 1 - it, last - it));
            self.cool_down_to(self.warm.len() - to_cool);
            self.idle_warm.two_periods = idle - to_cool;
            self.idle_cold.two_periods += to_cool;
            return true;
        }
        let idle = self.idle_cold.two_periods;
        let to_unmap = idle.min(self.unreserved.saturating_sub(self.kept));
        let is_due = to_unmap > 0 && self.cold.can_unmap();
        if is_due {
            self.idle_cold.two_periods = idle - self.unmap_some(to_unmap);
        }
        is_due
    }
}
