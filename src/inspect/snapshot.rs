//! A snapshot of the tree of groups and tasks, for a dump, with equal ones folded.
//!
//! Tasks are equal if they look the same and their groups are; groups, if they look the same and their
//! openers are. So a server's connections fold together with all that they have spawned, in one pass
//! from the root that does not recurse.

use super::demangle::demangle_all;
use super::traceback;
use crate::clock::{self, FOREVER};
use crate::runtime::{Activity, LockNode, RawGroup, Reason, Scheduler, Task};
use crate::sys::location::{Location, locate_all};
use crate::{Result, fallible};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

/// How many of an entry's tasks are given by number.
const IDS: usize = 8;

/// In the order in which dumps list them.
type WaitName = (u8, Cow<'static, str>);

/// All that equal tasks have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TaskKey {
    pub(super) group: usize,
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) state: &'static str,
    /// The names of its waits, of which a future may have several.
    waits: Vec<WaitName>,
    pub(super) is_cancelled: bool,
    has_deadline: bool,
    holds_locks: bool,
    pub(super) place: Option<(String, u32)>,
    /// Its chain of awaits, a function to each line.
    pub(super) awaits: String,
    pub(super) traceback: String,
    /// The calls under way, or for a task with none its function.
    pub(super) frames: Vec<usize>,
}

pub(super) struct TaskEntry {
    pub(super) key: TaskKey,
    pub(super) count: usize,
    pub(super) ids: Vec<u64>,
    /// The shortest and the longest wait.
    pub(super) waited: Option<(i64, i64)>,
    /// The least time left.
    pub(super) deadline: Option<i64>,
    /// The first task's locks: what it waits for, with the first few holders, and what it holds.
    pub(super) wants: Option<(String, Vec<u64>)>,
    pub(super) holds: Vec<String>,
    /// The descriptors that the first task watches in a low-level wait.
    pub(super) descriptors: Vec<i64>,
    pub(super) groups: Vec<usize>,
}

pub(super) struct GroupEntry {
    pub(super) opener: Option<usize>,
    /// How many groups its opener has open around it.
    pub(super) rank: usize,
    pub(super) is_isolated: bool,
    pub(super) is_cancelled: bool,
    pub(super) count: usize,
    pub(super) tasks: Vec<usize>,
    /// How many tasks of a parallel group wait for their dependencies.
    pub(super) blocked: usize,
}

/// Entries refer to each other by index. The root group is the first. On a pool's loop, a second with no
/// opener stands for all the parallel groups that have tasks there.
#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) groups: Vec<GroupEntry>,
    pub(super) tasks: Vec<TaskEntry>,
    pub(super) total: usize,
    /// The addresses of all frames, sorted, and where each is.
    addresses: Vec<usize>,
    locations: Vec<Location>,
    /// The index of each group entry, by opener, rank, and whether it is isolated and cancelled.
    group_index: HashMap<(Option<usize>, usize, bool, bool), usize>,
}

/// What is known of a task from elsewhere than its record.
#[derive(Default)]
struct Relations {
    future_waits: Vec<WaitName>,
    descriptors: Vec<i64>,
    holds: Vec<String>,
}

fn relations(scheduler: &Scheduler) -> Result<HashMap<u64, Relations>> {
    let (mut relations, mut outcome) = (HashMap::<u64, Relations>::new(), Ok(()));
    let mut note = |task, change: &dyn Fn(&mut Relations) -> Result<()>| {
        outcome = outcome.and_then(|()| {
            relations.try_reserve(1)?;
            change(relations.entry(task).or_default())
        });
    };
    scheduler.for_each_task(&mut |task| {
        if task.is_future_waiter()
            && let Activity::Waiting(reason) = task.activity()
        {
            note(task.id, &|relations| {
                if relations.descriptors.is_empty() {
                    relations.descriptors = task.watched_descriptors();
                }
                fallible::push(
                    &mut relations.future_waits,
                    (reason as u8, task.wait_name()),
                )
            });
        }
    });
    LockNode::for_each(&mut |lock| {
        for holder in lock.holders() {
            note(holder, &|relations| {
                fallible::push(&mut relations.holds, lock.to_string())
            });
        }
    });
    outcome.map(|()| relations)
}

impl TaskKey {
    fn of(task: &Task, group: usize, deadline: i64, relations: &mut Relations) -> TaskKey {
        let activity = task.activity();
        let mut frames = Vec::new();
        let own = (activity == Activity::Running).then(|| task.coro());
        if let Some(coro) = task.parked_stack().or(own.flatten()) {
            // SAFETY: it is the task's own, and the task is either parked or the caller.
            unsafe { coro.backtrace(own.is_none(), &mut frames) };
        }
        // A future's function is the library's own.
        if frames.is_empty() && task.future_origin().is_none() {
            frames.push(task.entry());
        }
        let mut waits = std::mem::take(&mut relations.future_waits);
        match activity {
            Activity::Waiting(Reason::Waker) if !waits.is_empty() => waits.sort_unstable(),
            Activity::Waiting(reason) => waits = vec![(reason as u8, task.wait_name())],
            _ => waits.clear(),
        }
        waits.dedup();
        let mut awaits = String::new();
        for (function, file, line) in task.awaits() {
            let _ = writeln!(awaits, "{function} ({file}:{line})");
        }
        TaskKey {
            group,
            kind: task.kind(),
            name: task.name().into(),
            state: activity.name(),
            waits,
            is_cancelled: task.was_cancelled(),
            has_deadline: deadline != FOREVER,
            holds_locks: !relations.holds.is_empty(),
            place: task.place().map(|(file, line)| (file.into(), line)),
            awaits,
            traceback: traceback::of(task.id),
            frames,
        }
    }

    /// The frames that come as lines of text.
    pub(super) fn source_frames(&self) -> impl Iterator<Item = &str> {
        self.awaits.lines().chain(self.traceback.lines())
    }

    pub(super) fn waits_for(&self) -> impl Iterator<Item = &str> {
        self.waits.iter().map(|(_, name)| &**name)
    }
}

impl TaskEntry {
    fn count_in(&mut self, task: &Task, deadline: i64, now: i64) {
        self.count += 1;
        if self.ids.len() < IDS {
            self.ids.push(task.id);
        }
        if !self.key.waits.is_empty() {
            let waited = task.waited(now);
            let (least, most) = self.waited.unwrap_or((waited, waited));
            self.waited = Some((least.min(waited), most.max(waited)));
        }
        if self.key.has_deadline {
            let left = deadline.saturating_sub(now).max(0);
            self.deadline = Some(self.deadline.map_or(left, |other| other.min(left)));
        }
    }
}

impl Snapshot {
    pub(super) fn take(scheduler: &Scheduler) -> Result<Snapshot> {
        let (mut snapshot, now) = (Snapshot::default(), clock::now());
        let (mut all_relations, mut entries) = (relations(scheduler)?, HashMap::new());
        let root = &**scheduler.root();
        let mut pending = vec![(root, FOREVER, snapshot.add_group(root, None, 0)?)];
        if scheduler.remote_task_groups().next().is_some() {
            let at = snapshot.add_group(root, None, 1)?;
            snapshot.groups[at].is_isolated = false;
            for group in scheduler.remote_task_groups() {
                fallible::push(&mut pending, (group, FOREVER, at))?;
            }
            pending.reverse();
        }
        while let Some((group, deadline, at)) = pending.pop() {
            let done = pending.len();
            for task in group.members() {
                let (deadline, opened) = task.deadline_and_groups(deadline)?;
                let mut relations = all_relations.remove(&task.id).unwrap_or_default();
                entries.try_reserve(1)?;
                snapshot.tasks.try_reserve(1)?;
                snapshot.groups[at].tasks.try_reserve(1)?;
                let entry = *entries
                    .entry(TaskKey::of(task, at, deadline, &mut relations))
                    .or_insert_with_key(|key| snapshot.add_entry(key.clone(), task, relations));
                snapshot.tasks[entry].count_in(task, deadline, now);
                snapshot.total += 1;
                for (rank, (group, deadline)) in opened.into_iter().enumerate() {
                    let index = snapshot.add_group(group, Some(entry), rank)?;
                    fallible::push(&mut pending, (group, deadline, index))?;
                }
            }
            pending[done..].reverse(); // The oldest first.
        }
        let frames = snapshot.tasks.iter().flat_map(|entry| &entry.key.frames);
        snapshot.addresses = fallible::collect(frames.copied())?;
        snapshot.addresses.sort_unstable();
        snapshot.addresses.dedup();
        snapshot.locations = demangle_all(locate_all(&snapshot.addresses));
        Ok(snapshot)
    }

    fn add_entry(&mut self, key: TaskKey, task: &Task, relations: Relations) -> usize {
        self.groups[key.group].tasks.push(self.tasks.len());
        let want = task.scheduler().wait_for.edge_of(task.id);
        self.tasks.push(TaskEntry {
            count: 0,
            ids: Vec::new(),
            waited: None,
            deadline: None,
            wants: (want.filter(|_| !key.waits.is_empty()))
                .map(|(_, lock)| (lock.to_string(), lock.holders().take(IDS).collect())),
            holds: relations.holds,
            descriptors: [task.watched_descriptors(), relations.descriptors].concat(),
            groups: Vec::new(),
            key,
        });
        self.tasks.len() - 1
    }

    fn add_group(&mut self, group: &RawGroup, opener: Option<usize>, rank: usize) -> Result<usize> {
        let (is_isolated, is_cancelled) = (group.is_isolated(), group.was_cancelled());
        self.group_index.try_reserve(1)?;
        let key = (opener, rank, is_isolated, is_cancelled);
        let index = *self.group_index.entry(key).or_insert(self.groups.len());
        if index == self.groups.len() {
            self.groups.try_reserve(1)?;
            self.groups.push(GroupEntry {
                opener,
                rank,
                is_isolated,
                is_cancelled,
                count: 0,
                tasks: Vec::new(),
                blocked: 0,
            });
            if let Some(opener) = opener {
                fallible::push(&mut self.tasks[opener].groups, index)?;
            }
        }
        self.groups[index].count += 1;
        self.groups[index].blocked += group.blocked_tasks();
        Ok(index)
    }

    pub(super) fn backtrace(&self, entry: &TaskEntry) -> impl Iterator<Item = &Location> {
        let index = |address| self.addresses.partition_point(|other| other < address);
        (entry.key.frames.iter()).map(move |address| &self.locations[index(address)])
    }
}
