//! One thread's pool of stacks. It sorts them into size classes, which do the rest.

use super::class::Class;
use super::cold::Slot;
use super::{DEFAULT_STACK_SIZE, Origin, Stack};
use crate::{Error, Result};

const SMALLEST_STACK: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub(crate) struct SizeClass(u8);

impl SizeClass {
    #[inline(always)]
    pub(crate) fn is_default(self) -> bool {
        self.0 == 0
    }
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
        let mut classes = self.classes.iter_mut().enumerate();
        match classes.find(|(_, class)| class.nominal() == nominal) {
            Some((index, class)) if class.has_unreserved() => {
                class.reserve();
                Ok(SizeClass(index as u8))
            }
            _ => self.reserve_new(nominal),
        }
    }

    #[cold]
    fn reserve_new(&mut self, nominal: usize) -> Result<SizeClass> {
        let found = self.classes.iter().position(|it| it.nominal() == nominal);
        let index = found.map_or_else(|| self.add_class(nominal), Ok)?;
        let mut grown = self.classes[index].grow(self.in_loop);
        // The free stacks of other sizes may be what is in the way.
        if matches!(grown, Err(Error::NO_MEMORY | Error::MAPLIMIT)) && self.unmap_unreserved() {
            grown = self.classes[index].grow(self.in_loop);
        }
        grown.map(|()| SizeClass(index as u8))
    }

    fn add_class(&mut self, nominal: usize) -> Result<usize> {
        if self.classes.is_empty() && nominal != DEFAULT_STACK_SIZE {
            self.add_class(DEFAULT_STACK_SIZE)?;
        }
        super::check_supported()?;
        self.classes.try_reserve(1)?;
        self.classes.push(Class::new(nominal, self.in_loop));
        Ok(self.classes.len() - 1)
    }

    /// Gives up a reservation.
    #[cfg(feature = "runtime")]
    #[inline(always)]
    pub(crate) fn release(&mut self, size: SizeClass) {
        self.classes[usize::from(size.0)].release();
    }

    /// Redeems a reservation with the warmest stack there is.
    #[inline(always)]
    pub(crate) fn take(&mut self, size: SizeClass) -> Stack {
        let class = &mut self.classes[usize::from(size.0)];
        let Slot { base, slab } = class.take();
        Stack {
            base,
            bytes: class.bytes(),
            origin: Origin::Pool { size, slab },
        }
    }

    /// # Safety
    /// The arguments are those of a stack from [`take`](Self::take), and nothing uses it any more.
    #[inline(always)]
    pub(crate) unsafe fn give(&mut self, size: SizeClass, slab: u32, base: *mut u8) {
        let class = &mut self.classes[usize::from(size.0)];
        // SAFETY: by the contract.
        unsafe { class.give(Slot { base, slab }, self.in_loop) };
    }

    /// Forgets a stack from [`take`](Self::take), which stays mapped until
    /// [`unmap_disowned`](super::unmap_disowned).
    pub(crate) fn disown(&mut self, size: SizeClass, slab: u32, base: *mut u8) {
        self.classes[usize::from(size.0)].disown(Slot { base, slab });
    }

    /// Unmaps every free stack that no reservation counts on. Returns whether there was any.
    fn unmap_unreserved(&mut self) -> bool {
        let has_any = self.classes.iter().any(Class::has_unreserved);
        let classes = self.classes.iter_mut().filter(|it| it.has_unreserved());
        classes.for_each(Class::unmap_unreserved);
        has_any
    }

    /// Gives back what it can at the end of the thread. Stacks that are still in use stay mapped.
    pub(crate) fn close(&mut self) {
        let classes = std::mem::replace(self, Pool::new()).classes;
        classes.into_iter().for_each(Class::close);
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
        self.classes.iter().any(Class::has_surplus)
    }

    /// Ends a period: the stacks that it did not use become fit for [`trim`](Self::trim).
    pub(crate) fn age(&mut self) {
        self.classes.iter_mut().for_each(Class::age);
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
            let count = class.in_use_or_reserved() - std::mem::take(&mut spare);
            usage.count += count;
            usage.reserved += count * class.bytes();
            usage.resident += class.resident();
        }
        usage
    }
}
