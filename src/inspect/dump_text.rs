//! The dump as an indented tree.

use super::escape::{Harmless, Quoted};
use super::snapshot::{GroupEntry, Snapshot, TaskEntry};
use crate::clock::MILLISECOND;
use crate::fallible::Text;
use std::fmt::{self, Write};

/// Groups may nest without limit, and the text must not grow with the square of that.
const DEEPEST_INDENT: usize = 40;

enum Node {
    Group(usize),
    Task(usize),
}

struct Seconds(i64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.0 / MILLISECOND;
        write!(f, "{}.{:03} s", milliseconds / 1000, milliseconds % 1000)
    }
}

pub(super) fn write(out: &mut Text, snapshot: &Snapshot) -> fmt::Result {
    let plural = if snapshot.total == 1 { "" } else { "s" };
    writeln!(out, "coweave: {} task{plural}", snapshot.total)?;
    let tops = snapshot.groups.iter().take_while(|it| it.opener.is_none());
    let mut pending: Vec<_> = (0..tops.count())
        .rev()
        .map(|top| (Node::Group(top), 0))
        .collect();
    while let Some((node, depth)) = pending.pop() {
        let indent = "  ".repeat(DEEPEST_INDENT.min(depth));
        out.write_str(&indent)?;
        match node {
            Node::Group(index) => {
                let group = &snapshot.groups[index];
                write_group(out, group)?;
                let tasks = group.tasks.iter().rev();
                pending.try_reserve(tasks.len()).map_err(|_| fmt::Error)?;
                pending.extend(tasks.map(|&task| (Node::Task(task), depth + 1)));
            }
            Node::Task(index) => {
                let entry = &snapshot.tasks[index];
                write_heading(out, entry)?;
                write_details(out, snapshot, entry, &indent)?;
                let groups = entry.groups.iter().rev();
                pending.try_reserve(groups.len()).map_err(|_| fmt::Error)?;
                pending.extend(groups.map(|&group| (Node::Group(group), depth + 1)));
            }
        }
    }
    Ok(())
}

fn write_group(out: &mut Text, group: &GroupEntry) -> fmt::Result {
    match (group.opener, group.count) {
        (None, _) if group.rank > 0 => out.write_str("from parallel groups")?,
        (None, _) => out.write_str("root group")?,
        (_, 1) => out.write_str("group")?,
        (_, count) => write!(out, "{count} groups")?,
    }
    if group.is_isolated && group.opener.is_some() {
        out.write_str(", isolated")?;
    }
    if group.is_cancelled {
        out.write_str(", cancelled")?;
    }
    if group.blocked > 0 {
        write!(out, ", {} waiting for dependencies", group.blocked)?;
    }
    writeln!(out)
}

fn write_ids(out: &mut Text, ids: &[u64]) -> fmt::Result {
    for (index, id) in ids.iter().enumerate() {
        write!(out, "{}{id}", if index > 0 { ", " } else { "" })?;
    }
    Ok(())
}

fn write_heading(out: &mut Text, entry: &TaskEntry) -> fmt::Result {
    let key = &entry.key;
    if entry.count == 1 {
        write!(out, "task {}", entry.ids[0])?;
    } else {
        write!(out, "{} tasks (", entry.count)?;
        write_ids(out, &entry.ids)?;
        let has_more = entry.count > entry.ids.len();
        out.write_str(if has_more { ", ...)" } else { ")" })?;
    }
    if !key.name.is_empty() {
        write!(out, " {}", Quoted(&key.name))?;
    }
    write!(out, ": {}, ", key.kind)?;
    if let Some((least, most)) = entry.waited {
        for (index, reason) in key.waits_for().enumerate() {
            out.write_str(if index > 0 { " or " } else { "waits for " })?;
            write!(out, "{}", Harmless(reason))?;
        }
        write!(out, ", since {}", Seconds(least))?;
        if most != least {
            write!(out, " to {}", Seconds(most))?;
        }
        out.write_str(" ago")?;
    } else {
        out.write_str(key.state)?;
    }
    if key.is_cancelled {
        out.write_str(", cancelled")?;
    } else if let Some(left) = entry.deadline {
        write!(out, ", deadline in {}", Seconds(left))?;
    }
    writeln!(out)
}

fn write_details(
    out: &mut Text,
    snapshot: &Snapshot,
    entry: &TaskEntry,
    indent: &str,
) -> fmt::Result {
    let first = entry.ids[0];
    if let Some((lock, holders)) = &entry.wants {
        write!(out, "{indent}  | task {first} wants {lock}")?;
        if !holders.is_empty() {
            out.write_str(", held by task ")?;
            write_ids(out, holders)?;
        }
        writeln!(out)?;
    }
    for lock in &entry.holds {
        writeln!(out, "{indent}  | task {first} holds {lock}")?;
    }
    for descriptor in &entry.descriptors {
        writeln!(
            out,
            "{indent}  | task {first} watches descriptor {descriptor}"
        )?;
    }
    if let Some((file, line)) = &entry.key.place
        && entry.key.awaits.is_empty()
    {
        writeln!(out, "{indent}  | {}:{line}", Harmless(file))?;
    }
    for line in entry.key.source_frames() {
        writeln!(out, "{indent}  | {}", Harmless(line))?;
    }
    if !entry.key.traceback.is_empty() {
        return Ok(()); // The native frames would be dozens of the interpreter's.
    }
    for frame in snapshot.backtrace(entry).filter(|it| !it.is_internal) {
        let name = if frame.symbol.is_empty() {
            "?"
        } else {
            &frame.symbol
        };
        let (name, module) = (Harmless(name), Harmless(&frame.module));
        writeln!(out, "{indent}  | {name} ({module} {:#x})", frame.offset)?;
    }
    Ok(())
}
