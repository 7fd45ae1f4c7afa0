//! The latest turns of the tasks, in the Trace Event Format that Perfetto opens.

use super::escape::Quoted;
use super::observer::{self, OBSERVING};
use crate::fallible::Text;
use crate::runtime::{Activity, Reason, Task};
use crate::{Error, Result};
use std::collections::{HashSet, VecDeque};
use std::fmt::{self, Write};

struct Turn {
    start: i64,
    duration: i64,
    task: u64,
    kind: &'static str,
    then: Activity,
    /// For a low-level wait, the index of its name.
    wait_name: Option<u8>,
    name_length: u8,
    name: [u8; 31],
}

const _: () = assert!(size_of::<Turn>() <= 80, "the manual gives the size");

pub(super) struct Trace {
    turns: VecDeque<Turn>,
    capacity: usize,
    dropped: u64,
    /// The names of the first 256 kinds of low-level wait.
    wait_names: Vec<String>,
}

/// Starts a trace of this thread's tasks, in place of any earlier one. It keeps the latest `capacity`
/// turns, at 80 bytes each. While it runs, the loop reads the clock twice a turn.
///
/// Fails with [`Error::INVAL`] for zero, and with `ENOMEM` if there is no room.
pub fn trace_start(capacity: usize) -> Result<()> {
    if capacity == 0 {
        return Err(Error::INVAL);
    }
    let mut turns = VecDeque::new();
    turns.try_reserve_exact(capacity)?;
    let trace = Trace {
        turns,
        capacity,
        dropped: 0,
        wait_names: Vec::new(),
    };
    observer::change(|observing| observing.trace.replace(Some(trace)))
}

/// The trace so far, as JSON for Perfetto, with a track for each task. The trace goes on.
///
/// Fails with [`Error::STATE`] if none is running.
pub fn trace_export() -> Result<String> {
    let written = OBSERVING.try_with(|it| {
        let trace = it.trace.borrow();
        let trace = trace.as_ref().ok_or(Error::STATE)?;
        Text::written_by(|out| trace.write(out))
    });
    written.unwrap_or(Err(Error::STATE))
}

/// Ends the trace, and frees it.
pub fn trace_stop() {
    let _ = observer::change(|observing| observing.trace.take());
}

impl Turn {
    fn name(&self) -> &str {
        let name = str::from_utf8(&self.name[..self.name_length.into()]).unwrap_or_default();
        if name.is_empty() { self.kind } else { name }
    }
}

struct Microseconds(i64);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Trace {
    pub(super) fn record(&mut self, task: &Task, start: i64, duration: i64) {
        if self.turns.len() == self.capacity {
            self.turns.pop_front();
            self.dropped += 1;
        }
        let (text, mut name) = (task.name(), [0; 31]);
        name[..text.len()].copy_from_slice(text.as_bytes());
        let is_custom = task.activity() == Activity::Waiting(Reason::Custom);
        let wait_name = is_custom
            .then(|| self.index_of(&task.wait_name()))
            .flatten();
        self.turns.push_back(Turn {
            wait_name,
            start,
            duration,
            task: task.id,
            kind: task.kind(),
            then: task.activity(),
            name_length: text.len() as u8,
            name,
        });
    }

    fn index_of(&mut self, wait_name: &str) -> Option<u8> {
        let known = self.wait_names.iter().position(|name| name == wait_name);
        let index = known.unwrap_or(self.wait_names.len()).try_into().ok()?;
        if known.is_none() {
            self.wait_names.push(wait_name.into());
        }
        Some(index)
    }

    fn write(&self, out: &mut Text) -> fmt::Result {
        let pid = std::process::id();
        write!(
            out,
            r#"{{"displayTimeUnit":"ns","otherData":{{"dropped":{}}},"traceEvents":["#,
            self.dropped
        )?;
        let mut named = HashSet::new();
        for turn in self.turns.iter().rev() {
            named.try_reserve(1).map_err(|_| fmt::Error)?;
            if !named.insert(turn.task) {
                continue;
            }
            write!(
                out,
                "\n{{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":{pid},\"tid\":{},\
                 \"args\":{{\"name\":{}}}}},",
                turn.task,
                Quoted(turn.name())
            )?;
        }
        for turn in &self.turns {
            write!(
                out,
                "\n{{\"ph\":\"X\",\"name\":{},\"cat\":\"{}\",\"pid\":{pid},\"tid\":{},\
                 \"ts\":{},\"dur\":{},\"args\":{{\"then\":{}}}}},",
                Quoted(turn.name()),
                turn.kind,
                turn.task,
                Microseconds(turn.start),
                Microseconds(turn.duration),
                Quoted(match (turn.wait_name, turn.then) {
                    (Some(index), _) => &self.wait_names[usize::from(index)],
                    (_, Activity::Waiting(reason)) => reason.name(),
                    (_, other) => other.name(),
                })
            )?;
        }
        out.trim_end(',');
        out.write_str("\n]}\n")
    }
}
