//! A rate limit on the garbage collections that are run to free descriptors or native memory.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Limits collections that free too little to a tenth of the time, after a first few. Otherwise
/// n tasks that each fail to get one would traverse a heap of n tasks n times.
#[derive(Default)]
pub(crate) struct CollectionLimit {
    /// When the time that they took will have been earned back, and how long the last one took.
    debt: Cell<Option<(Instant, Duration)>>,
}

impl CollectionLimit {
    const SHARE: u32 = 10;
    const BURST: u32 = 8;

    pub fn allows(&self, now: Instant) -> bool {
        let debt = self.debt.get();
        debt.is_none_or(|(until, last)| until <= now + last * Self::SHARE * Self::BURST)
    }

    pub fn charge(&self, taken: Duration) {
        let now = Instant::now();
        let until = self.debt.get().map_or(now, |(until, _)| until.max(now));
        self.debt.set(Some((until + taken * Self::SHARE, taken)));
    }
}
