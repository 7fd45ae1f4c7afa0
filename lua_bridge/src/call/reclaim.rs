//! Collecting garbage when descriptors run out.
//!
//! The collector's pace follows memory, and a handle is small, so a script that leaves its streams
//! to the collector can use up the descriptors long before the next collection.

use crate::frame::Frame;
use crate::state::{Error, Result};
use crate::sys;
use std::time::Instant;

/// A handle may hold others, as a process does its pipes, and each level takes a collection.
const MAX_COLLECTIONS: usize = 4;

fn lacks_descriptor<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(Error::Failed(code, _)) if [sys::os::EMFILE, sys::os::ENFILE].contains(&-code))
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
        frame.retry_after_finalizers(|| {
            // SAFETY: it takes no operands.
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
