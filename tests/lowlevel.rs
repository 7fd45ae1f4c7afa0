//! Waits of a user's own, and the proof that the library's semaphore and ticker are such waits: their
//! very files are compiled here, where only the public interface can be reached.

pub use coweave::*;

#[allow(dead_code)]
#[path = "../src/sync/semaphore.rs"]
mod semaphore;
#[allow(dead_code)]
#[path = "../src/sync/ticker.rs"]
mod ticker;

use coweave::inspect::Format;
use coweave::lowlevel::{Context, WaitQueue};
use futures::FutureExt;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

fn parked_at(queue: &WaitQueue) -> impl FnMut(&Context<'_>) -> Poll<Result<()>> {
    move |context| {
        if context.woken_by(queue) {
            return Poll::Ready(Ok(()));
        }
        context.enqueue(queue);
        Poll::Pending
    }
}

#[test]
fn a_copy_of_the_ticker_outside_the_crate_keeps_time() {
    let ticks = Simulation::new().run(|| {
        let ticker = ticker::Ticker::new(HOUR)?;
        let first = ticker.wait()?;
        sleep(HOUR * 5 / 2)?;
        let missed = future::block_on(ticker.wait_async())??;
        Ok((first, missed, ticker.wait()?, now()))
    });
    assert_eq!(ticks, Ok((1, 2, 1, HOUR * 4)));
}

#[test]
fn a_copy_of_the_semaphore_gets_back_what_a_dropped_future_was_handed() {
    let permits = semaphore::Semaphore::new(0);
    let result = run(|| {
        future::block_on(async {
            let mut waiting = Box::pin(permits.acquire_async());
            assert!(futures::poll!(&mut waiting).is_pending());
            permits.release();
            assert_eq!(permits.try_acquire().err(), Some(Error::WOULDBLOCK));
        })?;
        permits.acquire()?.forget();
        permits.try_acquire().map(drop)
    });
    assert_eq!(result, Err(Error::WOULDBLOCK));
}

#[test]
fn each_wait_of_a_future_is_in_the_dump_and_the_trace_has_a_tasks() {
    let queue = WaitQueue::new();
    inspect::trace_start(16).unwrap();
    let dump = run(|| {
        group(|group| {
            group.spawn_future(async {
                let left = lowlevel::wait_async("left", parked_at(&queue));
                let right = lowlevel::wait_async("right", parked_at(&queue));
                futures::try_join!(left, right).map(drop)
            })?;
            group.spawn(|| lowlevel::wait(&"é".repeat(40), parked_at(&queue)))?;
            pause()?;
            queue_and_dump(&queue)
        })
    });
    let (dump, trace) = (dump.unwrap(), inspect::trace_export().unwrap());
    assert!(dump.contains("waits for left or right"), "{dump}");
    assert!(dump.contains(&format!("for {},", "é".repeat(15))), "{dump}");
    assert!(trace.contains(&format!(r#""then":"{}""#, "é".repeat(15))));
}

fn queue_and_dump(queue: &WaitQueue) -> Result<String> {
    let dump = inspect::dump(Format::Text);
    queue.wake_all();
    dump
}

#[test]
fn a_poll_leaves_the_queues_that_it_does_not_ask_for_again() {
    let queues: Vec<_> = (0..50).map(|_| WaitQueue::new()).collect();
    let polls = Cell::new(0);
    let result = run(|| {
        group(|group| {
            group.spawn(|| {
                lowlevel::wait("many", |context| {
                    let wanted = match polls.replace(polls.get() + 1) {
                        0 => &queues[..],
                        1 => &queues[49..],
                        _ => return Poll::Ready(Ok(())),
                    };
                    wanted.iter().for_each(|queue| context.enqueue(queue));
                    Poll::Pending
                })
            })?;
            pause()?;
            assert!(queues[7].wake_one());
            pause()?;
            Ok(queues.iter().position(WaitQueue::wake_one))
        })
    });
    assert_eq!(result, Ok(Some(49)));
}

#[test]
fn another_thread_wakes_a_case_of_a_select() {
    let (channel, is_set) = (
        Channel::<u8>::new(0).unwrap(),
        Arc::new(AtomicBool::new(false)),
    );
    let mut thread = None;
    let poll = |context: &Context<'_>| {
        let (waker, flag) = (context.waker(), Arc::clone(&is_set));
        let set = move || {
            flag.store(true, SeqCst);
            waker.wake();
        };
        thread.get_or_insert_with(|| std::thread::spawn(set));
        match is_set.load(SeqCst) {
            true => Poll::Ready(Ok(7)),
            false => Poll::Pending,
        }
    };
    let select = Select::new()
        .recv(&channel, |item| item)
        .poll(poll, |value| value);
    assert_eq!(run(|| select.wait()), Ok(7));
    thread.unwrap().join().unwrap();
}

#[test]
fn a_waker_that_no_one_keeps_does_not_hide_a_deadlock() {
    set_error_hook(|_, _| ());
    let poll = |context: &Context<'_>| {
        drop(context.waker());
        Poll::<Result<()>>::Pending
    };
    assert_eq!(run(|| lowlevel::wait("no one", poll)), Err(Error::DEADLOCK));
}

#[test]
fn a_state_is_dropped_when_its_wait_is_cancelled() {
    let state = Rc::new(());
    let never = |_: &Rc<()>, _: &Context<'_>| Poll::<Result<()>>::Pending;
    let wait = || lowlevel::wait_with("never", || Rc::clone(&state), never);
    assert_eq!(
        Simulation::new().run(|| timeout(HOUR, wait)),
        Err(Error::TIMEDOUT)
    );
    assert_eq!(Rc::strong_count(&state), 1);
}

#[test]
fn a_task_goes_on_after_its_poll_has_panicked() {
    let queue = WaitQueue::new();
    let result = Simulation::new().run(|| {
        let poll = |context: &Context<'_>| -> Poll<Result<()>> {
            context.enqueue(&queue);
            context.wake_at(now() + HOUR / 2);
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(catch_unwind(AssertUnwindSafe(|| lowlevel::wait("bad", poll))).is_err());
        assert!(!queue.wake_one());
        sleep(HOUR).map(|()| now())
    });
    assert_eq!(result, Ok(HOUR));
}

#[test]
fn a_poll_can_neither_wait_nor_yield() {
    let result = run(|| {
        let coroutine = Coroutine::<(), (), Result<()>>::new(|yielder, ()| {
            lowlevel::wait("nested", |_| {
                assert_eq!(future::pause().now_or_never(), Some(Err(Error::NOTASK)));
                assert!(catch_unwind(AssertUnwindSafe(|| yielder.suspend(()))).is_err());
                Poll::Ready(pause())
            })
        })?;
        Ok(matches!(
            coroutine.resume(())?,
            Step::Done(Err(Error::NOTASK))
        ))
    });
    assert_eq!(result, Ok(true));
}

#[test]
fn a_case_whose_queue_is_closed_already_wins_its_select() {
    let queue = WaitQueue::new();
    queue.close();
    let seen = run(|| Select::new().poll(parked_at(&queue), Ok).wait());
    assert_eq!(seen, Ok(Err(Error::CLOSED)));
}
