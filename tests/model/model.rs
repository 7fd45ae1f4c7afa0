//! The rules of tasks and groups. The model is told what each task does, in the order that the loop
//! ran them, and panics unless every result and every reading of the clock is the one it expects.

use crate::program::{CANCELED, Lock};
use crate::scopes::ScopeId;
use crate::waits::{Permit, WaitId, Waits, Want};
use coweave::Error;
use std::collections::{BTreeMap, VecDeque};

pub type TaskId = usize;

pub const ROOT: ScopeId = 0;
/// Where the shielded waits of futures are.
const FUTURE_SHIELD: ScopeId = 1;
const MAIN: TaskId = 0;
const DEADLOCK: i32 = Error::DEADLOCK.code();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Started,
    /// A protothread's step has been called.
    Stepped,
    /// These three have the new scope's, wait's or task's number as their answer.
    Entered {
        timeout: i64,
        shield: bool,
    },
    Began(Want),
    Spawned(ScopeId),
    /// Like `Entered`.
    Opened {
        limit: usize,
        isolate: bool,
    },
    Exited(i32),
    Joining,
    Joined(i32),
    /// The task does nothing else until this wait is over.
    Blocked(WaitId),
    /// A future's timeout, which the answer names as a wait, ends any wait inside it.
    Limited {
        timeout: i64,
        shield: bool,
    },
    Finished(WaitId, i32),
    Dropped(WaitId),
    Unlocked(Lock),
    Cancelled(ScopeId),
    TimeoutSet(ScopeId, i64),
    Closed(usize),
    Asked(bool),
    /// The answer is 1 if that is the protothread's end.
    Yielded,
    Returned(i32),
    /// The loop has dropped a future that was pending.
    GivenUp,
    /// Its local values are being dropped.
    Ended,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Running,
    Blocked(WaitId),
    Joining,
    Returned(i32),
    Ended,
}

struct Task {
    state: State,
    group: ScopeId,
    scope: ScopeId,
    /// A future's open timeouts, and whether each is a shield.
    limits: Vec<(WaitId, bool)>,
    was_shielded: bool,
    is_in_new_step: bool,
    /// The cancelled scope that a protothread's present step began in.
    warned_by: Option<ScopeId>,
}

#[derive(Default)]
struct Group {
    members: usize,
    has_limit: bool,
    isolate: bool,
    failure: Option<i32>,
}

#[derive(Default)]
pub struct Model {
    pub waits: Waits,
    tasks: Vec<Task>,
    groups: BTreeMap<ScopeId, Group>,
    is_shuffled: bool,
    /// What the error hook is about to be told.
    reports: VecDeque<i32>,
    /// What it has been told besides: the failures of groups that were left open, which come at some
    /// time before their opener's end, and that of a main task whose loop has deadlocked.
    unmatched_reports: Vec<i32>,
    is_deadlocked: bool,
    main_result: i32,
    /// The main task's own failure, if it left a scope open. It is reported when the loop has ended.
    hidden_by_open_scope: Option<i32>,
}

impl Model {
    pub fn new(is_shuffled: bool) -> Model {
        let mut model = Model {
            is_shuffled,
            ..Model::default()
        };
        model.waits.scopes.add(None, true);
        model.waits.scopes.add(None, true);
        let locks = [
            (Lock::Semaphore, 2),
            (Lock::RustMutex, 1),
            (Lock::CMutex, 1),
        ];
        model.waits.free = locks
            .map(|(lock, count)| (Permit::Lock(lock), count))
            .into();
        model.groups.entry(ROOT).or_default().isolate = true;
        model.spawn(ROOT);
        model
    }

    /// The scopes around the task, innermost first.
    pub fn around(&self, task: TaskId) -> impl Iterator<Item = ScopeId> {
        self.waits.scopes.around(self.tasks[task].scope)
    }

    /// Those of them that it opened.
    pub fn opened_by(&self, task: TaskId) -> impl Iterator<Item = ScopeId> {
        let group = self.tasks[task].group;
        self.around(task).take_while(move |&scope| scope != group)
    }

    fn is_empty(&self, scope: ScopeId) -> bool {
        (self.groups.get(&scope)).is_none_or(|group| group.members == 0)
    }

    fn is_ready(&self, id: TaskId) -> bool {
        let task = &self.tasks[id];
        match task.state {
            State::New | State::Running => true,
            State::Blocked(wait) => {
                let mut limits = task.limits.iter();
                self.waits.is_decided(wait) || limits.any(|&(it, _)| self.waits.is_decided(it))
            }
            State::Joining => self.is_empty(task.scope),
            State::Returned(_) => self.opened_by(id).all(|scope| self.is_empty(scope)),
            State::Ended => false,
        }
    }

    /// Does what the loop does while no task is ready.
    fn catch_up(&mut self, now: i64) {
        let is_idle = |model: &Model| !(0..model.tasks.len()).any(|task| model.is_ready(task));
        while is_idle(self) {
            if self.waits.pass_time() {
                continue;
            }
            if !std::mem::replace(&mut self.is_deadlocked, true) {
                self.reports.push_back(DEADLOCK);
            }
            for scope in 0..self.waits.scopes.0.len() {
                if self.waits.scopes.0[scope].shield {
                    self.waits.cancel(scope, CANCELED);
                }
            }
            assert!(!is_idle(self), "a task ran although nothing could wake it");
        }
        assert_eq!(now, self.waits.now, "a task was woken early, late or never");
    }

    pub fn report(&mut self, now: i64, code: i32) {
        if code == DEADLOCK {
            self.catch_up(now);
        }
        match self.reports.pop_front() {
            Some(expected) => assert_eq!(code, expected, "the error hook"),
            None => self.unmatched_reports.push(code),
        }
    }

    pub fn observe(&mut self, now: i64, id: TaskId, event: Event) -> usize {
        if event == Event::Stepped {
            // It may have been woken in vain, so this says nothing of the time.
            self.tasks[id].is_in_new_step = true;
            return 0;
        }
        self.catch_up(now);
        assert_eq!(self.reports, [], "the error hook was not told");
        assert!(self.is_ready(id), "the task should still be waiting");
        let task = &mut self.tasks[id];
        if std::mem::take(&mut task.is_in_new_step) {
            task.warned_by = self.waits.scopes.cancelled_by(task.scope);
        }
        self.apply(id, event)
    }

    fn apply(&mut self, id: TaskId, event: Event) -> usize {
        let (task, waits) = (&mut self.tasks[id], &mut self.waits);
        let (scope, is_shielded) = (task.scope, task.limits.iter().any(|&(_, shield)| shield));
        match event {
            Event::Stepped => {}
            Event::Started => {
                assert!(task.state == State::New, "the task started twice");
                task.state = State::Running;
                let is_first = self.tasks[..id].iter().all(|it| it.state != State::New);
                assert!(is_first || self.is_shuffled, "tasks start in order");
            }
            Event::Entered { timeout, shield } => {
                task.scope = waits.scopes.add(Some(scope), shield);
                waits.set_timeout(task.scope, timeout);
                return task.scope;
            }
            Event::Opened { limit, isolate } => {
                task.scope = waits.scopes.add(Some(scope), false);
                waits.free.insert(Permit::Place(task.scope), limit);
                let group = self.groups.entry(task.scope).or_default();
                (group.has_limit, group.isolate) = (limit > 0, isolate);
                return task.scope;
            }
            Event::Began(want) => {
                return waits.begin(want, if is_shielded { FUTURE_SHIELD } else { scope });
            }
            Event::Limited { timeout, shield } => {
                let want = if timeout == 0 {
                    Want::Pause
                } else {
                    Want::Sleep(timeout)
                };
                let wait = waits.begin(want, FUTURE_SHIELD);
                task.limits.push((wait, shield));
                return wait;
            }
            Event::Blocked(wait) => {
                (task.state, task.was_shielded) = (State::Blocked(wait), is_shielded);
            }
            Event::Finished(wait, status) => {
                assert_eq!(Some(status), waits.end(wait), "the wait's result");
                task.go_on_from(wait);
            }
            Event::Dropped(wait) => {
                waits.abandon(wait);
                task.go_on_from(wait);
            }
            Event::Spawned(group) => return self.spawn(group),
            Event::Exited(status) => {
                assert_eq!(status, waits.scopes.verdict(scope), "the scope's result");
                self.leave(id);
            }
            Event::Joining => task.state = State::Joining,
            Event::Joined(status) => {
                task.state = State::Running;
                waits.close_places(scope);
                let (outer, scopes) = (self.leave(id), &mut self.waits.scopes);
                let expected = self.groups[&scope].failure;
                let expected =
                    expected.or_else(|| scopes.is_cancelled(outer).then(|| scopes.charge(outer)));
                assert_eq!(status, expected.unwrap_or(0), "the join's result");
            }
            Event::Unlocked(lock) => waits.give(Permit::Lock(lock)),
            Event::Cancelled(scope) => waits.cancel(scope, CANCELED),
            Event::TimeoutSet(scope, timeout) => waits.set_timeout(scope, timeout),
            Event::Closed(channel) => waits.close(channel),
            Event::Asked(answer) => assert_eq!(answer, waits.scopes.is_cancelled(scope)),
            Event::Yielded => {
                if task.warned_by.is_some() && waits.scopes.is_cancelled(scope) {
                    let result = waits.scopes.charge(scope);
                    self.finish(id, result);
                    return 1;
                }
            }
            Event::Returned(result) => {
                let is_tidy = scope == task.group;
                if !is_tidy && result < 0 && result != CANCELED {
                    match id {
                        MAIN => self.hidden_by_open_scope = Some(result),
                        _ => self.reports.push_back(result),
                    }
                }
                self.finish(id, if is_tidy { result } else { Error::SCOPE.code() });
            }
            Event::GivenUp => {
                assert!(!task.was_shielded, "a shielded future was dropped");
                let result = waits.scopes.charge(scope);
                self.finish(id, result);
            }
            Event::Ended => self.retire(id),
        }
        0
    }

    fn spawn(&mut self, group: ScopeId) -> TaskId {
        self.groups.get_mut(&group).unwrap().members += 1;
        self.tasks.push(Task {
            state: State::New,
            group,
            scope: group,
            limits: Vec::new(),
            was_shielded: false,
            is_in_new_step: false,
            warned_by: None,
        });
        self.tasks.len() - 1
    }

    /// Returns the scope that the task is then in.
    fn leave(&mut self, id: TaskId) -> ScopeId {
        let task = &mut self.tasks[id];
        self.waits.forget_deadline(task.scope);
        task.warned_by.take_if(|&mut scope| scope == task.scope);
        task.scope = self.waits.scopes.0[task.scope].parent.unwrap();
        task.scope
    }

    fn finish(&mut self, id: TaskId, result: i32) {
        self.tasks[id].state = State::Returned(result);
        for scope in self.opened_by(id).collect::<Vec<_>>() {
            self.waits.cancel(scope, CANCELED);
        }
    }

    fn retire(&mut self, id: TaskId) {
        for scope in self.opened_by(id).collect::<Vec<_>>() {
            if let Some(failure) = self.groups.get(&scope).and_then(|group| group.failure) {
                let told = self.unmatched_reports.iter().position(|&it| it == failure);
                (self.unmatched_reports).remove(told.expect("an open group's failure was lost"));
            }
        }
        let task = &mut self.tasks[id];
        let State::Returned(result) = std::mem::replace(&mut task.state, State::Ended) else {
            panic!("the task was ended before it returned");
        };
        let (waits, scope) = (&mut self.waits, task.group);
        let group = self.groups.get_mut(&scope).unwrap();
        let has_failed = result < 0 && !(result == CANCELED && waits.scopes.is_cancelled(scope));
        if id == MAIN {
            self.main_result = result;
            waits.cancel(ROOT, CANCELED);
        } else if has_failed && (group.isolate || group.failure.is_some()) {
            self.reports.push_back(result);
        } else if has_failed {
            group.failure = Some(result);
            waits.cancel(scope, CANCELED);
        }
        group.members -= 1;
        if group.has_limit {
            waits.give(Permit::Place(scope));
        }
    }

    pub fn conclude(&self, result: i32) {
        let has_ended = |task: &Task| task.state == State::Ended;
        assert!(self.tasks.iter().all(has_ended), "a task outlived the loop");
        assert_eq!(self.reports, [], "the error hook was not told");
        let is_lost = self.main_result < 0 && ![CANCELED, DEADLOCK].contains(&self.main_result);
        let superseded = (self.is_deadlocked && is_lost).then_some(self.main_result);
        let last: Vec<_> = superseded
            .into_iter()
            .chain(self.hidden_by_open_scope)
            .collect();
        assert_eq!(self.unmatched_reports, last, "the error hook");
        let expected = if self.is_deadlocked {
            DEADLOCK
        } else {
            self.main_result
        };
        assert_eq!(result, expected, "the loop's result");
    }
}

impl Task {
    fn go_on_from(&mut self, wait: WaitId) {
        self.limits.retain(|&(limit, _)| limit != wait);
        if self.state == State::Blocked(wait) {
            self.state = State::Running;
        }
    }
}
