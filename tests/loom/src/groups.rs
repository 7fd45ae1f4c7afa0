//! `GroupState`: a join outlasts every task, and a cancellation reaches each.

use crate::group_state::{GroupState, Status};
use crate::runtime::Loop;
use crate::{Error, check};
use loom::cell::UnsafeCell;
use loom::thread;
use std::sync::Arc;

pub type Group = GroupState<char>;

/// As `await_remote_tasks`.
pub fn join(group: &Group) -> Status {
    let (home, mut reports) = (Loop::new(), Vec::new());
    group.begin_join();
    if group.has_simply_succeeded() {
        return group.poll_status(&home.waker(0));
    }
    loop {
        let status = group.poll_status(&home.waker(0));
        reports.extend(status.reports);
        if status.is_finished {
            return Status { reports, ..status };
        }
        home.wait_for(0);
    }
}

/// A task that waits until it is cancelled.
fn spawn_sleeper(group: &Arc<Group>) {
    let group = Arc::clone(group);
    thread::spawn(move || {
        let home = Loop::new();
        let slot = group.add_scope(&home.waker(1));
        slot.inspect(|_| home.wait_for(1));
        group.end(slot, true, drop);
    });
}

/// What tasks borrow from their opener. loom reports any use that the join does not order.
struct Local(UnsafeCell<u32>);

// SAFETY: loom checks each access before it is made.
unsafe impl Sync for Local {}

impl Local {
    fn add(&self, more: u32) -> u32 {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe {
            *value += more;
            *value
        })
    }
}

#[test]
fn a_join_outlasts_every_task_that_was_admitted_from_outside() {
    check(4, || {
        let shared = Arc::new((Group::new(0), Local(UnsafeCell::new(0))));
        let far = Arc::clone(&shared);
        let outsider = thread::spawn(move || {
            far.0.admit()?;
            far.1.add(1);
            far.0.end(None, false, drop);
            Ok(())
        });
        join(&shared.0);
        let outcome = (shared.1.add(0), outsider.join().unwrap());
        assert!(matches!(outcome, (1, Ok(())) | (0, Err(Error::CLOSED))));
    });
}

#[test]
fn a_join_outlasts_tasks_that_come_and_go_without_the_lock() {
    check(3, || {
        let locals = [(); 2].map(|()| Local(UnsafeCell::new(0)));
        let shared = Arc::new((Group::new(0), locals));
        let (parent, child) = (Arc::clone(&shared), Arc::clone(&shared));
        assert_eq!(shared.0.admit(), Ok(()));
        thread::spawn(move || {
            assert_eq!(parent.0.admit(), Ok(()));
            thread::spawn(move || {
                child.1[1].add(1);
                child.0.end(None, false, drop);
            });
            parent.1[0].add(1);
            parent.0.end(None, false, drop);
        });
        join(&shared.0);
        assert_eq!([shared.1[0].add(0), shared.1[1].add(0)], [1, 1]);
    });
}

#[test]
fn a_wait_for_no_tasks_is_woken_by_the_last_to_end() {
    check(3, || {
        let (group, home) = (Arc::new(Group::new(0)), Loop::new());
        assert_eq!([group.admit(), group.admit()], [Ok(()); 2]);
        for far in [Arc::clone(&group), Arc::clone(&group)] {
            thread::spawn(move || far.end(None, false, drop));
        }
        if let Some(ticket) = group.watch_empty(None, home.waker(0)) {
            home.wait_for(0);
            assert_eq!(group.watch_empty(Some(ticket), home.waker(0)), None);
            group.stop_watching(ticket);
        }
    });
}

#[test]
fn a_task_that_has_been_cancelled_can_spawn_no_other() {
    check(4, || {
        let (group, home) = (Arc::new(Group::new(0)), Loop::new());
        assert_eq!(group.admit(), Ok(()));
        group.add_scope(&home.waker(1));
        let far = Arc::clone(&group);
        thread::spawn(move || far.cancel());
        home.wait_for(1);
        assert_eq!(group.admit(), Err(Error::CANCELED));
    });
}

#[test]
fn a_failure_reaches_a_task_whether_or_not_it_has_started() {
    check(3, || {
        let group = Arc::new(Group::new(0));
        assert_eq!([group.admit(), group.admit()], [Ok(()); 2]);
        spawn_sleeper(&group);
        let far = Arc::clone(&group);
        thread::spawn(move || {
            let slot = far.add_scope(&Loop::new().waker(2));
            assert!(far.fail_first(Error::TOOLONG));
            assert!(!far.fail_first(Error::STATE));
            far.end(slot, false, drop);
        });
        assert!(join(&group).was_cut_short && group.is_cancelled());
        assert_eq!(group.failure(), Some(Error::TOOLONG));
    });
}

#[test]
fn a_task_whose_spawn_is_refused_finds_itself_cancelled() {
    check(4, || {
        let (group, home) = (Arc::new(Group::new(0)), Loop::new());
        group.add_scope(&home.waker(1));
        let far = Arc::clone(&group);
        thread::spawn(move || far.cancel());
        if group.admit() == Err(Error::CANCELED) {
            assert_eq!(home.drain(), Some(vec![1]));
        }
    });
}

#[test]
fn each_report_reaches_the_opener_or_is_given_back() {
    check(3, || {
        let group = Arc::new(Group::new(0));
        assert_eq!(group.admit(), Ok(()));
        let (member, outsider) = (Arc::clone(&group), Arc::clone(&group));
        thread::spawn(move || {
            assert_eq!(member.report((Error::STATE, "member".into())), None);
            member.end(None, false, drop);
        });
        let outsider = thread::spawn(move || outsider.report((Error::STATE, "outsider".into())));
        let mut reports = join(&group).reports;
        reports.extend(outsider.join().unwrap());
        let mut texts: Vec<_> = reports.into_iter().map(|it| it.1).collect();
        texts.sort();
        assert_eq!(texts, ["member", "outsider"]);
    });
}

/// As `SpawnWait::step`, for a stackful task. Returns the job if the caller is to submit it.
fn spawn_when_there_is_room(group: &Group, gives_up: bool) -> crate::Result<Option<char>> {
    let (home, mut job) = (Loop::new(), Some('j'));
    let Some(ticket) = group.admit_or_wait(&mut job, &home.waker(0))? else {
        return Ok(job);
    };
    if !gives_up {
        home.wait_for(0);
    }
    group.poll_admission(ticket, gives_up).map(|()| None)
}

fn a_job_is_submitted_once_exactly_when_its_spawn_succeeds(gives_up: bool, cancels: bool) {
    let group = Arc::new(Group::new(1));
    assert_eq!(group.admit(), Ok(()));
    let (far, other) = (Arc::clone(&group), Arc::clone(&group));
    let spawner = thread::spawn(move || spawn_when_there_is_room(&far, gives_up));
    thread::spawn(move || cancels.then(|| other.cancel()));
    let mut submitted = None;
    group.end(None, false, |job| submitted = Some(job));
    match spawner.join().unwrap() {
        Ok(own) => {
            assert_eq!(own.xor(submitted), Some('j'));
            assert!(group.admit().is_err());
            group.end(None, false, drop);
        }
        refused => {
            assert!(gives_up || cancels);
            assert_eq!((refused, submitted), (Err(Error::CANCELED), None));
        }
    }
    join(&group);
}

#[test]
fn a_task_that_ends_passes_its_place_to_a_waiting_spawner() {
    check(3, || {
        a_job_is_submitted_once_exactly_when_its_spawn_succeeds(false, false)
    });
    check(3, || {
        a_job_is_submitted_once_exactly_when_its_spawn_succeeds(true, false)
    });
    check(3, || {
        a_job_is_submitted_once_exactly_when_its_spawn_succeeds(false, true)
    });
}
