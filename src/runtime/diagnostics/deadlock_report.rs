//! The wording of deadlock reports.

use super::wait_for_graph::LockNode;
use crate::number_map::NumberMap;
use crate::runtime::{Scheduler, Task};
use std::fmt::Write;

/// How many tasks a report names. The error hook can take a dump for the rest.
const SHOWN: usize = 20;

struct Report {
    text: String,
    tasks: usize,
}

impl Report {
    fn new(heading: &str) -> Report {
        Report {
            text: heading.into(),
            tasks: 0,
        }
    }

    fn add(&mut self, task: &Task) {
        self.tasks += 1;
        if self.tasks > SHOWN {
            return;
        }
        let text = &mut self.text;
        let _ = write!(text, "\n  {} waits for ", task.label());
        let _ = match task.scheduler().wait_for.edge_of(task.id) {
            Some((_, lock)) => write!(text, "{lock}"),
            None => text.write_str(&task.wait_name()),
        };
        if let Some((file, line)) = task.place() {
            let _ = write!(text, " at {}:{line}", file.escape_debug());
        }
        let mut lead = ", and holds";
        LockNode::for_each(&mut |lock| {
            let slots = lock.holders().filter(|&id| id == task.id).count();
            if slots > 0 {
                let _ = write!(text, "{} {lock}", std::mem::replace(&mut lead, ","));
            }
            if slots > 1 {
                let _ = write!(text, " ({slots} of it)");
            }
        });
    }

    fn finish(mut self) -> String {
        if self.tasks > SHOWN {
            let _ = write!(self.text, "\n  and {} more", self.tasks - SHOWN);
        }
        self.text
    }
}

/// For a loop that nothing can wake.
pub(in crate::runtime) fn standstill(scheduler: &Scheduler) -> String {
    let mut report = Report::new("deadlock: nothing can wake these tasks");
    scheduler.for_each_task(&mut |task| {
        if !task.is_future_waiter() {
            report.add(task);
        }
    });
    report.finish()
}

/// For the holders of `locks`, whose cycle `last` is closing.
pub(in crate::runtime) fn cycle(last: &Task, locks: &[&LockNode]) -> String {
    let mut report = Report::new("deadlock: these tasks wait for each other");
    report.add(last);
    let mut seen = NumberMap::from_iter([(last.id, ())]);
    for id in locks.iter().flat_map(|lock| lock.holders()) {
        if let Some((task, _)) = last.scheduler().wait_for.edge_of(id)
            && seen.insert(id, ()).is_none()
        {
            report.add(task);
        }
    }
    report.finish()
}
