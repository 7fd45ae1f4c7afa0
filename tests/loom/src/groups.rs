//! `Roster`: a join outlasts every task, and a cancellation reaches each.

use crate::roster::{News, Roster};
use crate::runtime::Loop;
use crate::{Error, check};
use loom::cell::UnsafeCell;
use loom::thread;
use std::sync::Arc;

/// As `stand_in`.
fn join(roster: &Roster) -> News {
    let (home, mut reports) = (Loop::new(), Vec::new());
    roster.seal();
    loop {
        let news = roster.watch(&home.waker(0));
        reports.extend(news.reports);
        if news.is_over {
            return News { reports, ..news };
        }
        home.wait_for(0);
    }
}

/// A task that waits until it is cancelled.
fn spawn_sleeper(roster: &Arc<Roster>) {
    let roster = Arc::clone(roster);
    thread::spawn(move || {
        let home = Loop::new();
        let seat = roster.seat(&home.waker(1));
        seat.inspect(|_| home.wait_for(1));
        roster.end(seat, true);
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
        let shared = Arc::new((Roster::default(), Local(UnsafeCell::new(0))));
        let far = Arc::clone(&shared);
        let outsider = thread::spawn(move || {
            far.0.admit()?;
            far.1.add(1);
            far.0.end(None, false);
            Ok(())
        });
        join(&shared.0);
        let outcome = (shared.1.add(0), outsider.join().unwrap());
        assert!(matches!(outcome, (1, Ok(())) | (0, Err(Error::CLOSED))));
    });
}

#[test]
fn a_failure_reaches_a_task_whether_or_not_it_has_started() {
    check(3, || {
        let roster = Arc::new(Roster::default());
        assert_eq!([roster.admit(), roster.admit()], [Ok(()); 2]);
        spawn_sleeper(&roster);
        let far = Arc::clone(&roster);
        thread::spawn(move || {
            let seat = far.seat(&Loop::new().waker(2));
            far.cancel(Some(Error::TOOLONG));
            far.cancel(Some(Error::STATE));
            far.end(seat, false);
        });
        assert!(join(&roster).was_cut && roster.is_cancelled());
        assert_eq!(roster.failure(), Some(Error::TOOLONG));
    });
}

#[test]
fn a_task_whose_spawn_is_refused_finds_itself_cancelled() {
    check(4, || {
        let (roster, home) = (Arc::new(Roster::default()), Loop::new());
        roster.seat(&home.waker(1));
        let far = Arc::clone(&roster);
        thread::spawn(move || far.cancel(None));
        if roster.admit() == Err(Error::CANCELED) {
            assert_eq!(home.hear(), Some(vec![1]));
        }
    });
}

#[test]
fn each_report_reaches_the_opener_or_is_given_back() {
    check(3, || {
        let roster = Arc::new(Roster::default());
        assert_eq!(roster.admit(), Ok(()));
        let (member, outsider) = (Arc::clone(&roster), Arc::clone(&roster));
        thread::spawn(move || {
            assert_eq!(member.report((Error::STATE, "member".into())), None);
            member.end(None, false);
        });
        let outsider = thread::spawn(move || outsider.report((Error::STATE, "outsider".into())));
        let mut reports = join(&roster).reports;
        reports.extend(outsider.join().unwrap());
        let mut texts: Vec<_> = reports.into_iter().map(|it| it.1).collect();
        texts.sort();
        assert_eq!(texts, ["member", "outsider"]);
    });
}
