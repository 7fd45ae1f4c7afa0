//! The task dump.

use super::snapshot::Snapshot;
use super::{dump_json, dump_text};
use crate::Result;
use crate::fallible::Text;
use crate::runtime::Scheduler;

/// How a dump is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An indented tree, for a person.
    Text,
    /// One line of JSON.
    Json,
}

/// Describes this thread's groups and tasks: what each waits for and since when, its deadline, its
/// locks, and where it is. Equal tasks are folded into one entry.
///
/// It does not wait, so it serves in a hook or in a host too. Fails with
/// [`Error::NOTASK`](crate::Error::NOTASK) if the thread has no loop.
pub fn dump(format: Format) -> Result<String> {
    let snapshot = Snapshot::take(&*Scheduler::current()?)?;
    Text::written_by(|out| match format {
        Format::Text => dump_text::write(out, &snapshot),
        Format::Json => dump_json::write(out, &snapshot),
    })
}
