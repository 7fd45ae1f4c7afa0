//! What becomes of a detached blocking call that fails after its wait was cancelled.

use coweave::{Error, group, offload_detached, run, set_error_hook, sleep};
use std::sync::mpsc;
use std::time::Duration;

/// Cancels the wait for `work` once that is under way, and returns what the hook is then told.
fn report_of<T: Send + 'static>(work: fn() -> T) -> (Error, String) {
    let (report, reports) = mpsc::channel();
    let (started, has_started) = mpsc::channel();
    let (release, released) = mpsc::channel();
    set_error_hook(move |error, message| report.send((error, message.to_owned())).unwrap());
    let call = move || {
        started.send(()).unwrap();
        released.recv().map(|()| work())
    };
    let reported = run(|| {
        group(|group| {
            group.spawn(|| offload_detached(call).map(drop))?;
            next(&has_started)?;
            group.cancel();
            Ok(())
        })?;
        release.send(()).unwrap();
        next(&reports)
    });
    reported.unwrap()
}

fn next<T>(channel: &mpsc::Receiver<T>) -> Result<T, Error> {
    for _ in 0..60_000 {
        match channel.try_recv() {
            Ok(item) => return Ok(item),
            Err(_) => sleep(Duration::from_millis(1))?,
        }
    }
    Err(Error::TIMEDOUT)
}

#[test]
fn its_panic_reaches_the_hook_of_the_loop_that_made_it() {
    let (error, message) = report_of::<()>(|| panic!("too late"));
    assert_eq!(error, Error::PANIC);
    assert!(message.contains("too late"), "{message}");
}

#[test]
fn a_panic_in_dropping_its_result_reaches_the_hook() {
    struct Fragile;
    impl Drop for Fragile {
        fn drop(&mut self) {
            panic!("dropped");
        }
    }
    let (error, message) = report_of(|| Fragile);
    assert_eq!(error, Error::PANIC);
    assert!(message.contains("dropped"), "{message}");
}
