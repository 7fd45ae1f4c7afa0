//! Where the failures of a gather's or a race's jobs go.

use coweave::{Error, Result, gather, pause, race, run, set_error_hook, sleep, timeout};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

type Job = fn() -> Result<()>;

const STOPS_WHEN_CANCELLED: Job = || sleep(Duration::from_secs(3600));
const FAILS_WHEN_CANCELLED: Job = || STOPS_WHEN_CANCELLED().or(Err(Error::TOOLONG));

/// The result of `main`, and the errors that reached the hook.
fn run_with_hook<T>(main: impl FnOnce() -> Result<T>) -> (Result<T>, Vec<Error>) {
    let reported = Rc::new(RefCell::new(Vec::new()));
    let sink = Rc::clone(&reported);
    set_error_hook(move |error, _| sink.borrow_mut().push(error));
    (run(main), reported.take())
}

#[test]
fn losers_failure_goes_to_the_hook_and_its_cancellation_does_not() {
    let ended = run_with_hook(|| race([FAILS_WHEN_CANCELLED, STOPS_WHEN_CANCELLED, pause]));
    assert_eq!(ended, (Ok((2, ())), vec![Error::TOOLONG]));
}

#[test]
fn second_failure_goes_to_the_hook_once() {
    let jobs = [FAILS_WHEN_CANCELLED, || Err(Error::CLOSED)];
    let expected = (Err(Error::CLOSED), vec![Error::TOOLONG]);
    assert_eq!(run_with_hook(|| gather(jobs).map(drop)), expected);
    assert_eq!(run_with_hook(|| race(jobs).map(drop)), expected);
}

#[test]
fn timeout_does_not_replace_a_jobs_failure() {
    let jobs = [STOPS_WHEN_CANCELLED, FAILS_WHEN_CANCELLED];
    let ended = run_with_hook(|| timeout(Duration::ZERO, || gather(jobs)));
    assert_eq!(ended, (Err(Error::TOOLONG), vec![]));
}

#[test]
fn gather_that_was_cut_short_gives_no_partial_list() {
    let jobs = [|| Ok(()), STOPS_WHEN_CANCELLED];
    let ended = run_with_hook(|| timeout(Duration::ZERO, || gather(jobs)));
    assert_eq!(ended, (Err(Error::TIMEDOUT), vec![]));
}
