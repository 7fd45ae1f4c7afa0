//! The dump as JSON: two flat lists that refer to each other, since groups may nest deeper than a
//! parser will go.

use super::escape::Quoted;
use super::snapshot::{Snapshot, TaskEntry};
use crate::fallible::Text;
use std::fmt::{self, Display, Write};

struct OrNull<T>(Option<T>);

impl<T: Display> Display for OrNull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str("null"),
        }
    }
}

fn text_or_null(text: &str) -> OrNull<Quoted<'_>> {
    OrNull((!text.is_empty()).then_some(Quoted(text)))
}

/// Writes `,"key":[...]`.
fn write_list<T>(
    out: &mut Text,
    key: &str,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut Text, T) -> fmt::Result,
) -> fmt::Result {
    write!(out, ",\"{key}\":[")?;
    for item in items {
        write_item(out, item)?;
        out.write_char(',')?;
    }
    out.trim_end(',');
    out.write_char(']')
}

fn write_value(out: &mut Text, value: impl Display) -> fmt::Result {
    write!(out, "{value}")
}

pub(super) fn write(out: &mut Text, snapshot: &Snapshot) -> fmt::Result {
    write!(out, r#"{{"count":{}"#, snapshot.total)?;
    write_list(out, "groups", &snapshot.groups, |out, group| {
        write!(
            out,
            r#"{{"opener":{},"count":{},"isolated":{},"cancelled":{},"blocked":{}}}"#,
            OrNull(group.opener),
            group.count,
            group.is_isolated,
            group.is_cancelled,
            group.blocked
        )
    })?;
    write_list(out, "tasks", &snapshot.tasks, |out, entry| {
        write_task(out, snapshot, entry)
    })?;
    out.write_str("}\n")
}

fn write_task(out: &mut Text, snapshot: &Snapshot, entry: &TaskEntry) -> fmt::Result {
    let key = &entry.key;
    write!(out, r#"{{"group":{},"count":{}"#, key.group, entry.count)?;
    write_list(out, "ids", &entry.ids, write_value)?;
    write!(
        out,
        r#","name":{},"kind":"{}","state":"{}","cancelled":{}"#,
        text_or_null(&key.name),
        key.kind,
        key.state,
        key.is_cancelled
    )?;
    write_list(out, "waits_for", key.waits_for().map(Quoted), write_value)?;
    let (wants, holders) = (entry.wants.as_ref()).map_or(("", &[][..]), |it| (&it.0, &it.1));
    write!(
        out,
        r#","waited_min_ns":{},"waited_max_ns":{},"deadline_ns":{},"wants":{}"#,
        OrNull(entry.waited.map(|(least, _)| least)),
        OrNull(entry.waited.map(|(_, most)| most)),
        OrNull(entry.deadline),
        text_or_null(wants)
    )?;
    write_list(out, "held_by", holders, write_value)?;
    let holds = entry.holds.iter().map(|lock| Quoted(lock));
    write_list(out, "holds", holds, write_value)?;
    write_list(out, "descriptors", &entry.descriptors, write_value)?;
    write!(
        out,
        r#","file":{},"line":{}"#,
        OrNull(key.place.as_ref().map(|(file, _)| Quoted(file))),
        OrNull(key.place.as_ref().map(|&(_, line)| line))
    )?;
    let traceback = key.source_frames().map(Quoted);
    write_list(out, "traceback", traceback, write_value)?;
    write_list(out, "backtrace", snapshot.backtrace(entry), |out, frame| {
        write!(
            out,
            r#"{{"module":{},"offset":"{:#x}","symbol":{}}}"#,
            text_or_null(&frame.module),
            frame.offset,
            text_or_null(&frame.symbol)
        )
    })?;
    out.write_char('}')
}
