//! Opening descriptors: within the host's quota, and after collecting garbage if they have run out.

use crate::frame::Frame;
use crate::state::{Error, Result};
use crate::sys;

fn lacks_descriptor<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(Error::Failed(code, _)) if [sys::os::EMFILE, sys::os::ENFILE].contains(&-code))
}

/// Runs `open`, a call that makes a descriptor. If there is none left, collects garbage and runs it
/// again.
pub(crate) fn with_descriptors<T>(frame: &Frame, open: impl FnMut() -> Result<T>) -> Result<T> {
    with_descriptor_count(frame, 1, open)
}

/// Likewise, for a call of whose descriptors `count` are the script's.
pub(crate) fn with_descriptor_count<T>(
    frame: &Frame,
    count: usize,
    mut open: impl FnMut() -> Result<T>,
) -> Result<T> {
    let attempt = || {
        let _charge = frame.hold_descriptors(count)?;
        open()
    };
    frame.retry_after_collecting(attempt, lacks_descriptor)
}
