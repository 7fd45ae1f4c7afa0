//! `Countdown`: a blocked job goes on exactly once, after its dependencies or a cancellation.

use crate::countdown::{Blocked, Countdown, Dependents};
use crate::groups::{Group, join};
use crate::locked::Locked;
use crate::{Error, Result, check};
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use loom::sync::mpsc::{Receiver, Sender, channel};
use loom::thread;
use std::sync::Arc;

/// As the part of `RawFuture` that jobs depend on.
#[derive(Default)]
struct Promise(Locked<(Option<Result<()>>, Dependents)>);

impl Promise {
    fn complete(&self, outcome: Result<()>) {
        (self.0).with(|(promised, dependents)| dependents.count(*promised.insert(outcome)));
    }

    fn add_dependent(&self, countdown: &Arc<Countdown>) {
        self.0.with(|(promised, dependents)| match *promised {
            Some(outcome) => _ = countdown.count(outcome),
            None => dependents.add(countdown),
        });
    }
}

/// It reads what its dependencies wrote, with no ordering of its own.
struct Job(Arc<AtomicUsize>, Sender<(Result<()>, usize)>);

impl Blocked for Job {
    fn unblock(self: Box<Self>, outcome: Result<()>) {
        self.1.send((outcome, self.0.load(Relaxed))).unwrap();
    }
}

/// As `Job::submit_after`, while a thread for each of `outcomes` completes a dependency.
fn submit_after(group: &Group, outcomes: &[Result<()>]) -> Receiver<(Result<()>, usize)> {
    let (written, (sender, unblocked)) = (Arc::new(AtomicUsize::new(0)), channel());
    let start = |&outcome: &Result<()>| {
        let (promise, written) = (Arc::new(Promise::default()), Arc::clone(&written));
        let far = Arc::clone(&promise);
        thread::spawn(move || {
            written.fetch_add(1, Relaxed);
            far.complete(outcome);
        });
        promise
    };
    let promises: Vec<_> = outcomes.iter().map(start).collect();
    let countdown = Countdown::new(promises.len(), Box::new(Job(written, sender)));
    if group.add_blocked(&countdown) {
        promises.iter().for_each(|it| it.add_dependent(&countdown));
    }
    unblocked
}

#[test]
fn a_job_goes_on_after_its_last_dependency_and_sees_what_each_wrote() {
    check(3, || {
        let group = Group::new(0);
        let unblocked = submit_after(&group, &[Ok(()), Ok(())]);
        assert_eq!(unblocked.recv().unwrap(), (Ok(()), 2));
        assert_eq!(group.blocked_jobs(), 0);
    });
}

#[test]
fn a_job_gets_the_failure_of_any_dependency() {
    check(3, || {
        let unblocked = submit_after(&Group::new(0), &[Ok(()), Err(Error::STATE)]);
        assert_eq!(unblocked.recv().unwrap().0, Err(Error::STATE));
    });
}

#[test]
fn a_cancellation_and_a_dependency_unblock_a_job_once_between_them() {
    check(3, || {
        let group = Arc::new(Group::new(0));
        assert_eq!(group.admit(), Ok(()));
        let far = Arc::clone(&group);
        thread::spawn(move || far.cancel());
        let outcome = submit_after(&group, &[Ok(())]).recv().unwrap();
        assert!(matches!(outcome, (Ok(()), 1) | (Err(Error::CANCELED), _)));
        group.end(None, outcome.0.is_err(), drop);
        assert_eq!(join(&group).was_cut_short, outcome.0.is_err());
    });
}

#[test]
fn a_cancellation_reaches_a_job_whose_dependency_never_comes() {
    check(4, || {
        let (group, (sender, unblocked)) = (Arc::new(Group::new(0)), channel());
        let far = Arc::clone(&group);
        thread::spawn(move || far.cancel());
        group.add_blocked(&Countdown::new(1, Box::new(Job(Arc::default(), sender))));
        assert_eq!(unblocked.recv().unwrap().0, Err(Error::CANCELED));
    });
}
