//! The timer heap: four-way, and each timer knows its index, so that any can be removed early.

use crate::clock::FOREVER;
use std::cell::Cell;
use std::ptr::NonNull;

const IDLE: u32 = u32::MAX;
const FAN: usize = 4;

/// A timer, embedded in whatever it is for. `K` tells what that is.
pub(crate) struct Timer<K> {
    index: Cell<u32>,
    /// Breaks ties, so that equal deadlines fire in the order they were set.
    order: Cell<u32>,
    pub(crate) kind: K,
}

impl<K> Timer<K> {
    pub(crate) const fn new(kind: K) -> Self {
        Timer {
            index: Cell::new(IDLE),
            order: Cell::new(0),
            kind,
        }
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.index.get() != IDLE
    }
}

struct Entry<K> {
    deadline: i64,
    timer: NonNull<Timer<K>>,
}

impl<K> Entry<K> {
    fn timer(&self) -> &Timer<K> {
        // SAFETY: `TimerHeap::set` requires a timer to stay in place while it has an entry.
        unsafe { self.timer.as_ref() }
    }

    #[inline]
    fn is_before(&self, other: &Self) -> bool {
        if self.deadline != other.deadline {
            return self.deadline < other.deadline;
        }
        (self
            .timer()
            .order
            .get()
            .wrapping_sub(other.timer().order.get()) as i32)
            < 0
    }
}

pub(crate) struct TimerHeap<K> {
    heap: Vec<Entry<K>>,
    next_order: u32,
}

impl<K> TimerHeap<K> {
    pub(crate) const fn new() -> Self {
        TimerHeap {
            heap: Vec::new(),
            next_order: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.heap.len()
    }

    /// The earliest deadline, or [`FOREVER`].
    #[inline(always)]
    pub(crate) fn next_deadline(&self) -> i64 {
        self.heap.first().map_or(FOREVER, |entry| entry.deadline)
    }

    /// The deadline of a timer that is set.
    pub(crate) fn deadline_of(&self, timer: &Timer<K>) -> i64 {
        self.heap[timer.index.get() as usize].deadline
    }

    /// Sees to it that the next [`set`](Self::set) does not allocate.
    #[inline]
    pub(crate) fn make_room(&mut self) -> crate::Result<()> {
        Ok(self.heap.try_reserve(1)?)
    }

    /// # Safety
    /// `timer` is not set, and stays alive and in place until it is cleared or has fired.
    #[inline]
    pub(crate) unsafe fn set(&mut self, timer: NonNull<Timer<K>>, deadline: i64) {
        let entry = Entry { deadline, timer };
        entry.timer().order.set(self.next_order);
        self.next_order = self.next_order.wrapping_add(1);
        let last = self.heap.len();
        entry.timer().index.set(last as u32);
        // Most deadlines are later than those set before, and so are in place already.
        let is_early = last > 0 && entry.is_before(&self.heap[(last - 1) / FAN]);
        self.heap.push(entry);
        if is_early {
            self.sift(last);
        }
    }

    /// Takes out a timer that is set.
    #[inline]
    pub(crate) fn clear(&mut self, timer: &Timer<K>) {
        let index = timer.index.replace(IDLE) as usize;
        self.heap.swap_remove(index);
        if index < self.heap.len() {
            self.sift(index);
        }
    }

    /// Takes out the earliest timer if its deadline has come.
    #[inline]
    pub(crate) fn pop_due(&mut self, now: i64) -> Option<NonNull<Timer<K>>> {
        let timer = self
            .heap
            .first()
            .filter(|entry| entry.deadline <= now)?
            .timer;
        // SAFETY: it has an entry, so it is alive.
        self.clear(unsafe { timer.as_ref() });
        Some(timer)
    }

    /// Moves the entry at `index` up or down to where it belongs.
    fn sift(&mut self, mut index: usize) {
        let heap = &mut self.heap[..];
        loop {
            let parent = index.saturating_sub(1) / FAN;
            let next = if index > 0 && heap[index].is_before(&heap[parent]) {
                parent
            } else {
                let children = index * FAN + 1..heap.len().min(index * FAN + 1 + FAN);
                children.fold(index, |best, child| {
                    if heap[child].is_before(&heap[best]) {
                        child
                    } else {
                        best
                    }
                })
            };
            heap.swap(index, next);
            heap[index].timer().index.set(index as u32);
            if next == index {
                return;
            }
            index = next;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn timers_fire_by_deadline_then_in_the_order_set(plan in prop::collection::vec((0..20i64, any::<bool>()), 0..200)) {
            let nodes: Vec<_> = (0..plan.len()).map(Timer::new).collect();
            let mut timers = TimerHeap::new();
            for (node, (deadline, _)) in nodes.iter().zip(&plan) {
                // SAFETY: `nodes` outlives `timers`.
                unsafe { timers.set(node.into(), *deadline) };
            }
            let (cleared, mut kept): (Vec<_>, Vec<_>) = (0..plan.len()).partition(|&i| plan[i].1);
            cleared.iter().for_each(|&i| timers.clear(&nodes[i]));
            kept.sort_by_key(|&i| plan[i].0);
            prop_assert!(timers.pop_due(-1).is_none());
            // SAFETY: as above.
            let fired: Vec<_> = std::iter::from_fn(|| timers.pop_due(20)).map(|timer| unsafe { timer.as_ref() }.kind).collect();
            prop_assert_eq!(fired, kept);
        }
    }
}
