//! Coroutines that go to another thread, and backtraces that go to the resumer.

use coweave::{Coroutine, DetachedCoroutine, Status, Step};
use std::sync::Arc;
use std::thread;

/// A counter that has yielded 1, and holds a count of `token`.
fn detached_counter(token: &Arc<()>) -> DetachedCoroutine<(), u32, ()> {
    let token = Arc::clone(token);
    let mut counter = Coroutine::new(move |yielder, ()| {
        let _held = token;
        (1..100).for_each(|number| yielder.suspend(number));
    })
    .unwrap();
    assert_eq!(counter.next(), Some(1));
    // SAFETY: its frames hold an `Arc` and a number, and use no thread-local.
    unsafe { counter.detach() }.unwrap()
}

#[test]
fn a_coroutine_outlives_each_thread_that_it_has_left() {
    let token = Arc::new(());
    let mut moving = thread::scope(|s| s.spawn(|| detached_counter(&token)).join().unwrap());
    for expected in 2..6 {
        let worker = thread::spawn(move || {
            let counter = moving.attach().unwrap();
            assert_eq!(counter.resume(()), Ok(Step::Yielded(expected)));
            // SAFETY: as in `detached_counter`.
            unsafe { counter.detach() }.unwrap()
        });
        moving = worker.join().unwrap();
    }
    assert_eq!(moving.attach().unwrap().status(), Status::Suspended);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn dropping_a_detached_coroutine_unwinds_it_on_any_thread() {
    let token = Arc::new(());
    let counter = detached_counter(&token);
    assert_eq!(Arc::strong_count(&token), 2);
    thread::spawn(move || drop(counter)).join().unwrap();
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_backtrace_names_the_resumers() {
    #[inline(never)]
    fn capture_in_nested(depth: u32) -> String {
        let coroutine = Coroutine::<(), (), String>::new(move |_, ()| match depth {
            0 => std::backtrace::Backtrace::force_capture().to_string(),
            _ => capture_in_nested(depth - 1),
        });
        match coroutine.unwrap().resume(()) {
            Ok(Step::Done(text)) => text,
            other => panic!("{other:?}"),
        }
    }
    let text = capture_in_nested(2);
    let resumers = text.lines().filter(|it| it.ends_with("capture_in_nested"));
    assert_eq!(resumers.count(), 3, "{text}");
}
