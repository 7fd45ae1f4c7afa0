//! Generators that borrow never outlive what they borrow.

use coweave::{Error, Generator};
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;

struct Note<'a>(&'a RefCell<Vec<&'static str>>, &'static str);

impl Drop for Note<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[test]
fn it_yields_mutable_references_to_a_local() {
    let mut numbers = [1, 2, 3];
    let each = numbers.iter_mut();
    Generator::with(
        |yielder| each.for_each(|number| yielder.suspend(number)),
        |all| all.for_each(|number| *number *= 10),
    )
    .unwrap();
    assert_eq!(numbers, [10, 20, 30]);
}

#[test]
#[allow(clippy::forget_non_drop, reason = "forgetting it is the point")]
fn it_is_unwound_before_the_call_returns_even_if_its_iterator_is_forgotten() {
    let log = RefCell::default();
    Generator::with(
        |yielder| {
            let _note = Note(&log, "unwound");
            (0..9).for_each(|number: u32| yielder.suspend(number));
        },
        |mut all| {
            assert_eq!(all.nth(2), Some(2));
            std::mem::forget(all);
            log.borrow_mut().push("consumed");
        },
    )
    .unwrap();
    assert_eq!(*log.borrow(), ["consumed", "unwound"]);
}

#[test]
fn a_scoped_thread_in_it_is_joined_before_the_call_returns() {
    let mut written = 0;
    let (go, gone) = std::sync::mpsc::channel::<()>();
    let first = Generator::with(
        |yielder| {
            std::thread::scope(|threads| {
                let (written, _dropped_by_unwinding) = (&mut written, go);
                threads.spawn(move || *written = gone.recv().map_or(7, |()| 0));
                yielder.suspend(1);
            })
        },
        |mut all| all.next(),
    );
    assert_eq!((first, written), (Ok(Some(1)), 7));
}

#[test]
fn one_that_never_starts_drops_its_captures() {
    let log = RefCell::default();
    let note = Note(&log, "dropped");
    Generator::<u8>::with(move |_| std::mem::forget(note), |_| ()).unwrap();
    assert_eq!(*log.borrow(), ["dropped"]);
}

#[test]
fn a_panic_on_either_side_unwinds_both() {
    for panics_inside in [true, false] {
        let log = RefCell::default();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            Generator::with(
                |yielder| {
                    let _note = Note(&log, "unwound");
                    assert!(!panics_inside);
                    yielder.suspend(());
                },
                |mut all| assert_eq!(all.next(), None),
            )
        }));
        assert!(outcome.is_err());
        assert_eq!(*log.borrow(), ["unwound"]);
    }
}

#[test]
fn it_can_wait_and_be_cancelled_in_a_task() {
    let ended = Cell::new(Ok(()));
    let count = coweave::run(|| {
        coweave::timeout(Duration::from_millis(1), || {
            Generator::with(
                |yielder| {
                    yielder.suspend(());
                    ended.set(coweave::sleep(Duration::MAX));
                },
                |all| all.count(),
            )
        })
    });
    assert_eq!((count, ended.get()), (Ok(1), Err(Error::CANCELED)));
}

#[test]
fn one_that_will_not_unwind_aborts_the_process() {
    const NAME: &str = "one_that_will_not_unwind_aborts_the_process";
    if std::env::var_os(NAME).is_some() {
        let _ = Generator::with(
            |yielder| (0..2).for_each(|_| _ = yielder.try_suspend(())),
            |mut all| all.next(),
        );
        return;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.arg(NAME).env(NAME, "1").output().unwrap();
    // On Unix a signal ends it, and on Windows a "fast fail".
    let aborted = cfg!(windows).then_some(0xc000_0409_u32.cast_signed());
    assert_eq!(output.status.code(), aborted);
    assert!(String::from_utf8_lossy(&output.stderr).contains("could not be unwound"));
}
