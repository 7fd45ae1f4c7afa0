//! Collecting garbage when descriptors run out.
//!
//! The collector's pace follows memory, and a handle is small, so a script that leaves its streams
//! to the collector can use up the descriptors long before the next collection.

use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::sys;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// A handle may hold others, as a process does its pipes, and each level takes a collection.
const MAX_COLLECTIONS: usize = 4;

/// Limits collections that free no descriptor to a tenth of the time, after a first few. Otherwise
/// n tasks that each fail to get one would traverse a heap of n tasks n times.
#[derive(Default)]
pub(crate) struct CollectionLimit {
    /// When the earlier ones will have been made up for, and how long the last one took.
    debt: Cell<Option<(Instant, Duration)>>,
}

impl CollectionLimit {
    const SHARE: u32 = 10;
    const BURST: u32 = 8;

    fn allows(&self, now: Instant) -> bool {
        let debt = self.debt.get();
        debt.is_none_or(|(until, last)| until <= now + last * Self::SHARE * Self::BURST)
    }

    fn charge(&self, taken: Duration) {
        let now = Instant::now();
        let until = self.debt.get().map_or(now, |(until, _)| until.max(now));
        self.debt.set(Some((until + taken * Self::SHARE, taken)));
    }
}

pub(crate) fn lacks_descriptor<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(Error::Failed(code, _)) if [libc::EMFILE, libc::ENFILE].contains(&-code))
}

/// Runs `open`, a call that makes descriptors. If there are none left, collects garbage and runs it
/// again.
pub(crate) fn with_descriptors<T>(frame: &Frame, mut open: impl FnMut() -> Result<T>) -> Result<T> {
    let (limit, objects) = (&frame.state().collection_limit, &frame.state().objects);
    let mut outcome = open();
    for _ in 0..MAX_COLLECTIONS {
        if !lacks_descriptor(&outcome) || frame.in_finalizer()? {
            break;
        }
        let (start, count) = (Instant::now(), objects.count());
        if !limit.allows(start) {
            break;
        }
        // SAFETY: it takes no operands.
        frame.despite_finalizers(|| {
            frame.protected(|lua| unsafe { sys::cwl_collect_garbage(lua) })
        })?;
        let (taken, closed_any) = (start.elapsed(), objects.count() < count);
        outcome = open();
        if lacks_descriptor(&outcome) {
            limit.charge(taken);
            if !closed_any {
                break;
            }
        }
    }
    outcome
}
