//! Which failure a group's block returns, and where the others go. One table serves both kinds of group.

use coweave::{Error, GroupOptions, LoopPool, Result, TaskLocal};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::time::Duration;

const A: Error = Error::TOOLONG;
const B: Error = Error::INVAL;

/// How a task or the body ends.
#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Succeeds,
    Fails(Error),
    Panics(&'static str),
}

/// At once, or only when it has been cancelled. That orders the ends without a clock.
#[derive(Clone, Copy, Debug)]
enum Step {
    Now(End),
    Later(End),
}
use {End::*, Step::*};

impl Step {
    fn take(self) -> Result<()> {
        let (Now(end) | Later(end)) = self;
        if let Later(_) = self {
            assert_eq!(
                coweave::sleep(Duration::from_secs(3600)),
                Err(Error::CANCELED)
            );
        }
        match end {
            Succeeds => Ok(()),
            Fails(error) => Err(error),
            Panics(text) => panic::resume_unwind(Box::new(text)),
        }
    }
}

/// The body, the tasks, how the block ends, and what the hook gets. A task that ends at once is last,
/// since a parallel group refuses spawns once it is cancelled.
type Row = (Step, &'static [Step], End, &'static [Error]);
const OBEYS: Step = Later(Fails(Error::CANCELED));

#[rustfmt::skip]
const TABLE: &[Row] = &[
    (Now(Succeeds),      &[Now(Succeeds)],                      Succeeds,       &[]),
    (Now(Succeeds),      &[OBEYS, Now(Fails(A))],               Fails(A),       &[]),
    (OBEYS,              &[Now(Fails(A))],                      Fails(A),       &[]),
    (Now(Succeeds),      &[Later(Fails(B)), Now(Fails(A))],     Fails(A),       &[B]),
    (Now(Succeeds),      &[Later(Fails(A)), Now(Fails(A))],     Fails(A),       &[A]),
    (Later(Fails(B)),    &[Now(Fails(A))],                      Fails(A),       &[B]),
    (Now(Fails(A)),      &[OBEYS],                              Fails(A),       &[]),
    (Now(Fails(A)),      &[Later(Fails(B)), Later(Fails(B))],   Fails(A),       &[B, B]),
    (Now(Fails(Error::CANCELED)), &[Later(Fails(B))],           Fails(B),       &[]),
    (Now(Succeeds),      &[Later(Fails(B)), Now(Panics("one"))], Panics("one"), &[B]),
    (Now(Succeeds),      &[Later(Panics("two")), Now(Panics("one"))], Panics("one"), &[Error::PANIC]),
    (Later(Fails(B)),    &[Now(Panics("one"))],                 Panics("one"),  &[B]),
    (Now(Panics("body")), &[Later(Fails(B))],                   Panics("body"), &[B]),
    (Now(Panics("body")), &[Later(Panics("two"))],              Panics("body"), &[Error::PANIC]),
];

fn catch_reports() -> Rc<RefCell<Vec<(Error, String)>>> {
    let reports = Rc::<RefCell<Vec<_>>>::default();
    let kept = Rc::clone(&reports);
    coweave::set_error_hook(move |error, text| kept.borrow_mut().push((error, text.into())));
    reports
}

fn check_table(block: impl Fn(Step, &[Step]) -> Result<()>) {
    for row @ &(body, tasks, expected, reported) in TABLE {
        let reports = catch_reports();
        let end =
            match panic::catch_unwind(AssertUnwindSafe(|| coweave::run(|| block(body, tasks)))) {
                Ok(result) => result.map_or_else(Fails, |()| Succeeds),
                Err(payload) => Panics(*payload.downcast().unwrap()),
            };
        let errors: Vec<_> = reports.take().into_iter().map(|report| report.0).collect();
        assert_eq!((end, &errors[..]), (expected, reported), "{row:?}");
    }
}

#[test]
fn a_plain_group_returns_its_first_failure_and_reports_the_rest() {
    check_table(|body, tasks| {
        coweave::group(|group| {
            (tasks.iter()).try_for_each(|task| group.spawn(|| task.take()))?;
            body.take()
        })
    });
}

#[test]
fn a_parallel_group_returns_its_first_failure_and_reports_the_rest() -> Result<()> {
    let pool = LoopPool::new(2)?;
    check_table(|body, tasks| {
        pool.group(|group| {
            (tasks.iter()).try_for_each(|task| group.spawn(|| task.take()))?;
            body.take()
        })
    });
    Ok(())
}

fn assert_only_report(reports: &RefCell<Vec<(Error, String)>>, error: Error, part: &str) {
    let reports = reports.take();
    let is_it = matches!(&reports[..], [(got, text)] if *got == error && text.contains(part));
    assert!(is_it, "{reports:?}");
}

#[test]
fn an_isolated_panic_on_a_pool_reaches_the_openers_hook_with_its_text() -> Result<()> {
    let (pool, reports) = (LoopPool::new(1)?, catch_reports());
    let isolated = GroupOptions::new().isolate();
    coweave::run(|| isolated.run_parallel(&pool, |it| it.spawn(|| Now(Panics("oops")).take())))?;
    assert_only_report(&reports, Error::PANIC, "oops");
    Ok(())
}

#[test]
fn the_panic_of_a_task_that_is_never_joined_is_reported_with_its_text() -> Result<()> {
    let reports = catch_reports();
    coweave::run(|| coweave::group(|group| group.start(|| Now(Panics("oops")).take())).map(drop))?;
    assert_only_report(&reports, Error::PANIC, "oops");
    Ok(())
}

#[test]
fn a_panic_in_a_task_locals_destructor_is_reported() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic::resume_unwind(Box::new("oops"));
        }
    }
    static BOMB: TaskLocal<Bomb> = TaskLocal::new();
    let reports = catch_reports();
    coweave::run(|| BOMB.set(Bomb))?;
    assert_only_report(&reports, Error::PANIC, "oops");
    Ok(())
}

#[test]
fn a_promises_error_is_reported_exactly_when_no_wait_receives_it() {
    let reports = catch_reports();
    let (promise, future) = coweave::promise::<()>();
    promise.fail(A);
    drop(future);
    assert_only_report(&reports, A, "promise");

    coweave::promise::<()>().0.fail(B);
    assert_only_report(&reports, B, "promise");

    let (promise, future) = coweave::promise::<()>();
    promise.fail(A);
    assert_eq!(future.try_wait(), Err(A));
    drop((future, coweave::promise::<()>()));
    coweave::promise::<()>().0.fail(Error::CANCELED);
    assert_eq!(reports.take(), []);
}
