//! One thread's free stacks, by size, and the rules for how many of them to keep.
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
use super::{DEFAULT_STACK_SIZE, Origin, Stack};
use crate::sys::memory;
use crate::{Error, Result};

const SMALLEST_STACK: usize = 16 * 1024;
/// How many bytes of free stacks of each size are kept however long they are unused.
const KEPT_AT_REST: usize = 16 << 20;
/// How many may be warm while a loop is there to trim them later.
const WARM_IN_LOOP: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct SizeClass(u8);

impl SizeClass {
    #[inline(always)]
    pub(crate) fn is_default(self) -> bool {
        self.0 == 0
    }
}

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
struct Class {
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

pub(crate) struct Pool {
    /// The first is that of the default size. There are at most 65.
    classes: Vec<Class>,
    in_loop: bool,
}

impl Pool {
    pub(crate) const fn new() -> Pool {
        Pool {
            classes: Vec::new(),
            in_loop: false,
        }
    }

    /// Makes sure that one later [`take`](Self::take) will succeed, without touching the stack.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, size: usize) -> Result<SizeClass> {
        // Four sizes to each doubling bound both the waste and the number of classes.
        let size = size.max(SMALLEST_STACK);
        let step = (1 << size.ilog2()) / 4;
        let nominal = (size + step - 1) & !(step - 1);
        let found = self
            .classes
            .iter_mut()
            .enumerate()
            .find(|(_, class)| class.nominal == nominal);
        match found {
            Some((index, class)) if class.unreserved > 0 => {
                class.unreserved -= 1;
                Ok(SizeClass(index as u8))
            }
            _ => self.reserve_new(nominal),
        }
    }

    #[cold]
    fn reserve_new(&mut self, nominal: usize) -> Result<SizeClass> {
        let found = self.classes.iter().position(|it| it.nominal == nominal);
        let index = found.map_or_else(|| self.add_class(nominal), Ok)?;
        let mut grown = self.classes[index].grow();
        // The free stacks of other sizes may be what is in the way.
        if matches!(grown, Err(Error::NO_MEMORY | Error::MAPLIMIT)) && self.unmap_unreserved() {
            grown = self.classes[index].grow();
        }
        grown.map(|()| SizeClass(index as u8))
    }

    fn add_class(&mut self, nominal: usize) -> Result<usize> {
        if self.classes.is_empty() && nominal != DEFAULT_STACK_SIZE {
            self.add_class(DEFAULT_STACK_SIZE)?;
        }
        super::check_supported()?;
        self.classes.try_reserve(1)?;
        let page = memory::page_size();
        let mut class = Class {
            nominal,
            bytes: nominal.next_multiple_of(page) + page,
            ..Class::default()
        };
        class.kept = class.stacks_in(KEPT_AT_REST);
        class.set_in_loop(self.in_loop);
        self.classes.push(class);
        Ok(self.classes.len() - 1)
    }

    /// Gives up a reservation.
    #[cfg(feature = "runtime")]
    #[inline(always)]
    pub(crate) fn release(&mut self, size: SizeClass) {
        self.classes[usize::from(size.0)].unreserved += 1;
    }

    /// Redeems a reservation with the warmest stack there is.
    #[inline(always)]
    pub(crate) fn take(&mut self, size: SizeClass) -> Stack {
        let class = &mut self.classes[usize::from(size.0)];
        let Slot { base, slab } = class.warm.pop().unwrap_or_else(|| class.take_cold());
        class.idle_warm.note(class.warm.len());
        Stack {
            base,
            bytes: class.bytes,
            origin: Origin::Pool { size, slab },
        }
    }

    /// # Safety
    /// The arguments are those of a stack from [`take`](Self::take), and nothing uses it any more.
    #[inline(always)]
    pub(crate) unsafe fn give(&mut self, size: SizeClass, slab: u32, base: *mut u8) {
        let class = &mut self.classes[usize::from(size.0)];
        class.warm.push(Slot { base, slab });
        class.unreserved += 1;
        if class.warm.len() > class.most_warm {
            class.overflow(self.in_loop);
        }
    }

    /// Unmaps every free stack that no reservation counts on. Returns whether there was any.
    fn unmap_unreserved(&mut self) -> bool {
        let mut has_any = false;
        for class in self.classes.iter_mut().filter(|it| it.unreserved > 0) {
            has_any = true;
            class.cool_down_to(0);
            class.unmap_down_to(0);
            class.cold.unmap_unguarded();
        }
        has_any
    }

    /// Gives back what it can at the end of the thread. Stacks that are still in use stay mapped.
    pub(crate) fn close(&mut self) {
        for mut class in std::mem::replace(self, Pool::new()).classes {
            class.unreserved = class.warm.len() + class.cold.len();
            class.cool_down_to(0);
            class.unmap_down_to(0);
            class.cold.unmap_unguarded();
        }
    }
}

/// A loop lets a burst keep its stacks, and gives them back once they have gone unused for a while.
#[cfg(feature = "runtime")]
impl Pool {
    pub(crate) fn set_in_loop(&mut self, in_loop: bool) {
        self.in_loop = in_loop;
        for class in &mut self.classes {
            class.set_in_loop(in_loop);
        }
    }

    /// Whether [`trim`](Self::trim) would find something to do, if the stacks stayed unused.
    #[inline]
    pub(crate) fn has_surplus(&self) -> bool {
        self.classes.iter().any(|class| {
            class.unreserved > class.kept
                && (class.warm.len() > class.kept || class.cold.can_unmap())
        })
    }

    /// Ends a period: the stacks that it did not use become fit for [`trim`](Self::trim).
    pub(crate) fn age(&mut self) {
        for class in &mut self.classes {
            for (idle, now) in [
                (&mut class.idle_warm, class.warm.len()),
                (&mut class.idle_cold, class.cold.len()),
            ] {
                idle.two_periods = std::mem::replace(&mut idle.this_period, now);
            }
        }
    }

    /// Gives back a few idle stacks, so as not to hold up the loop. Returns whether more remain.
    pub(crate) fn trim(&mut self) -> bool {
        self.classes.iter_mut().any(Class::trim)
    }
}

/// What a pool has handed out, and how many bytes of all its stacks are in memory.
#[cfg(feature = "runtime")]
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) count: usize,
    pub(crate) reserved: usize,
    pub(crate) resident: usize,
}

#[cfg(feature = "runtime")]
impl Pool {
    /// `spare` stacks of the default size are out of the pool, but not in use.
    pub(crate) fn usage(&self, mut spare: usize) -> Usage {
        let mut usage = Usage::default();
        for class in &self.classes {
            let count = class.cold.total() - class.unreserved - std::mem::take(&mut spare);
            usage.count += count;
            usage.reserved += count * class.bytes;
            usage.resident += class.cold.resident();
        }
        usage
    }
}

impl Class {
    fn stacks_in(&self, bytes: usize) -> usize {
        (bytes / self.nominal).max(2)
    }

    fn set_in_loop(&mut self, in_loop: bool) {
        if in_loop {
            self.most_warm = self.stacks_in(WARM_IN_LOOP);
        } else {
            self.most_warm = self.kept;
            self.cool_down_to(self.kept);
            self.unmap_down_to(self.kept);
        }
    }

    /// Adds a cold stack, for a reservation.
    fn grow(&mut self) -> Result<()> {
        let room = self.cold.total().min(self.stacks_in(WARM_IN_LOOP)) + 1;
        self.warm.try_reserve(room - self.warm.len())?;
        self.cold.grow(self.bytes)
    }

    #[cold]
    fn take_cold(&mut self) -> Slot {
        let stack = self.cold.take().expect("a stack was reserved");
        self.idle_cold.note(self.cold.len());
        stack
    }

    /// Deals with one warm stack too many.
    #[cold]
    fn overflow(&mut self, in_loop: bool) {
        self.cool_down_to(self.most_warm);
        // Letting some gather means that neighbours go in one system call.
        if !in_loop && self.unreserved > 2 * self.kept {
            self.unmap_down_to(self.kept);
        }
    }

    fn cool(&mut self, index: usize) {
        let stack = self.warm.swap_remove(index);
        self.idle_warm.note(self.warm.len());
        // SAFETY: a warm stack came from `cold`, and is free.
        unsafe { self.cold.give(stack, self.bytes) };
    }

    fn cool_down_to(&mut self, warm: usize) {
        while self.warm.len() > warm {
            self.cool(self.warm.len() - 1);
        }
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

    /// Does one short step, and returns whether there was any to do.
    #[cfg(feature = "runtime")]
    fn trim(&mut self) -> bool {
        const COOLED_AT_ONCE: usize = 32;
        let surplus = self.warm.len().saturating_sub(self.kept);
        let idle = self.idle_warm.two_periods;
        let to_cool = idle.min(surplus).min(COOLED_AT_ONCE);
        if to_cool > 0 {
            // The idle ones are at the bottom.
            (idle - to_cool..idle).rev().for_each(|it| self.cool(it));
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
