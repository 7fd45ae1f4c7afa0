//! In Rust too, a failure or a panic that no caller can be given goes to the error hook.

use coweave::{Error, Result, future, group, pause, run, sleep};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::time::Duration;

type Report = (Error, String);

const FIRST: Error = Error::INVAL;
const SECOND: Error = Error::CLOSED;

/// What `main` comes to, with a panic as its message, and what the hook was told.
fn outcome(main: impl FnOnce() -> Result<()>) -> (Result<Result<()>, String>, Vec<Report>) {
    let reports = Rc::new(RefCell::new(Vec::new()));
    let kept = Rc::clone(&reports);
    coweave::set_error_hook(move |error, message| kept.borrow_mut().push((error, message.into())));
    let result = catch_unwind(AssertUnwindSafe(|| run(main)));
    let message = |payload: Box<dyn std::any::Any + Send>| {
        payload.downcast_ref::<&str>().unwrap().to_string()
    };
    (result.map_err(message), reports.take())
}

fn errors(reports: &[Report]) -> Vec<Error> {
    reports.iter().map(|(error, _)| *error).collect()
}

fn panic_with(message: &'static str) -> Result<()> {
    resume_unwind(Box::new(message))
}

fn once_cancelled(then: impl FnOnce() -> Result<()>) -> Result<()> {
    assert_eq!(sleep(Duration::from_secs(3600)), Err(Error::CANCELED));
    then()
}

#[test]
fn the_first_failure_wins_whether_it_is_the_bodys_or_a_tasks() {
    for body_first in [false, true] {
        let (result, reports) = outcome(|| {
            let first = || pause().and(Err(FIRST));
            let second = || once_cancelled(|| Err(SECOND));
            group(|group| match body_first {
                true => group.spawn(second).and_then(|()| first()),
                false => group.spawn(first).and_then(|()| second()),
            })
        });
        assert_eq!((result, errors(&reports)), (Ok(Err(FIRST)), vec![SECOND]));
    }
}

#[test]
fn a_panic_does_not_hide_an_error() {
    let (result, reports) = outcome(|| {
        group(|group| {
            group.spawn(|| Err(FIRST))?;
            once_cancelled(|| panic_with("late"))
        })
    });
    assert_eq!(
        (result, errors(&reports)),
        (Err("late".into()), vec![FIRST])
    );
    let (result, reports) = outcome(|| {
        group(|group| {
            group.spawn(|| panic_with("early"))?;
            once_cancelled(|| Err(SECOND))
        })
    });
    assert_eq!(
        (result, errors(&reports)),
        (Err("early".into()), vec![SECOND])
    );
}

#[test]
fn each_further_panic_is_reported_with_its_message() {
    let (result, reports) = outcome(|| {
        group(|group| {
            group.spawn(|| panic_with("one"))?;
            group.spawn(|| panic_with("two"))?;
            group.spawn_future(async { panic_with("three") })?;
            once_cancelled(|| panic_with("body"))
        })
    });
    assert_eq!(result, Err("body".into()));
    assert_eq!(errors(&reports), [Error::PANIC; 3]);
    for (report, message) in reports.iter().zip(["two", "three", "one"]) {
        assert!(report.1.contains(message), "{report:?}");
    }
}

#[test]
fn a_deadlock_does_not_hide_the_main_tasks_error() {
    let (result, reports) = outcome(|| sleep(Duration::MAX).or(Err(FIRST)));
    assert_eq!(result, Ok(Err(Error::DEADLOCK)));
    assert_eq!(errors(&reports), [Error::DEADLOCK, FIRST]);
}

#[test]
fn a_panic_in_a_failed_futures_destructor_does_not_replace_its_error() {
    struct Fails;
    impl Future for Fails {
        type Output = Result<()>;
        fn poll(
            self: std::pin::Pin<&mut Self>,
            _: &mut std::task::Context<'_>,
        ) -> std::task::Poll<Result<()>> {
            Err(FIRST).into()
        }
    }
    impl Drop for Fails {
        fn drop(&mut self) {
            let _ = panic_with("in drop");
        }
    }
    let (_, reports) = outcome(|| future::spawn(Fails).and_then(|()| pause()));
    assert_eq!(errors(&reports), [Error::PANIC, FIRST]);
}

#[test]
fn a_panic_in_the_stall_hook_is_reported() {
    coweave::inspect::set_stall_hook(Duration::ZERO, |_| _ = panic_with("stalled"));
    let (_, reports) = outcome(|| {
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    });
    assert!(matches!(&reports[..], [(Error::PANIC, text)] if text.contains("stalled")));
}
