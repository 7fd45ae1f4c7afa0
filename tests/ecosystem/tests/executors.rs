//! Thread channels and promises between our tasks, tokio, the executors of `futures`, and plain threads.

use coweave::{Error, Result, ThreadChannel, promise, run};
use futures::FutureExt;
use futures::executor::block_on;
use futures::task::{ArcWake, waker};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

const ITEMS: usize = 1000;

/// Runs `future` as a spawned task, which tokio allows only if it is `Send`.
fn on_tokio<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_time().build().unwrap();
    runtime.block_on(runtime.spawn(future)).unwrap()
}

type Numbers = ThreadChannel<Box<usize>>;

async fn relay(from: Numbers, to: Numbers) {
    while let Ok(item) = from.recv_anywhere().await {
        to.send_anywhere(item).await.unwrap();
    }
    to.close();
}

#[test]
fn items_pass_in_order_through_every_kind_of_waiter() -> Result<()> {
    for capacity in [0, 1, 16] {
        let [a, b, c, d] = [(); 4].map(|()| Numbers::new(capacity).unwrap());
        thread::scope(|threads| {
            threads.spawn(|| on_tokio(relay(a.clone(), b.clone())));
            threads.spawn(|| block_on(relay(b.clone(), c.clone())));
            threads.spawn(|| {
                while let Ok(item) = c.recv_blocking() {
                    d.send_blocking(item).unwrap();
                }
            });
            run(|| {
                coweave::group(|group| {
                    // In a task, the blocking forms must leave the loop free.
                    group.spawn(|| {
                        (0..ITEMS).try_for_each(|item| a.send_blocking(Box::new(item)))?;
                        a.close();
                        Ok(())
                    })?;
                    (0..ITEMS)
                        .try_for_each(|item| d.recv_blocking().map(|it| assert_eq!(*it, item)))
                })
            })
        })?;
    }
    Ok(())
}

#[test]
fn tokios_timeouts_neither_lose_nor_double_an_item() -> Result<()> {
    let channel = Numbers::new(0)?;
    let far = channel.clone();
    let sender = thread::spawn(move || {
        for item in 0..100 {
            thread::sleep(Duration::from_micros(item as u64 % 5 * 500));
            far.send_blocking(Box::new(item)).unwrap();
        }
    });
    on_tokio(async move {
        let mut next = 0;
        while next < 100 {
            if let Ok(item) = tokio::time::timeout(Duration::ZERO, channel.recv_anywhere()).await {
                assert_eq!(item, Ok(Box::new(next)));
                next += 1;
            }
        }
    });
    sender.join().unwrap();
    Ok(())
}

#[derive(Default)]
struct Flag(AtomicBool);

impl ArcWake for Flag {
    fn wake_by_ref(flag: &Arc<Self>) {
        flag.0.store(true, SeqCst);
    }
}

/// Polls a pending future with a new waker, and returns the flag which that sets.
fn watch(future: &mut (impl Future + Unpin)) -> Arc<Flag> {
    let flag = Arc::<Flag>::default();
    let polled = future.poll_unpin(&mut Context::from_waker(&waker(flag.clone())));
    assert!(matches!(polled, Poll::Pending));
    flag
}

#[test]
fn the_latest_waker_is_woken_and_a_dropped_wait_passes_its_turn_on() -> Result<()> {
    let channel = ThreadChannel::new(1)?;
    let (mut first, mut second) = (
        channel.recv_anywhere().boxed(),
        channel.recv_anywhere().boxed(),
    );
    let flags = [watch(&mut first), watch(&mut first), watch(&mut second)];
    channel.try_send(1)?;
    assert_eq!(
        flags.each_ref().map(|it| it.0.load(SeqCst)),
        [false, true, false]
    );
    drop(first);
    assert!(flags[2].0.load(SeqCst));
    assert_eq!(block_on(second), Ok(1));
    assert!(flags.iter().all(|it| Arc::strong_count(it) == 1));

    channel.try_send(2)?;
    assert!(channel.send_anywhere(3).now_or_never().is_none());
    let mut refused = channel.send_anywhere(4).boxed();
    watch(&mut refused);
    channel.close();
    assert_eq!(block_on(refused).unwrap_err().item, 4);
    assert_eq!(
        [(); 2].map(|()| channel.recv_blocking()),
        [Ok(2), Err(Error::CLOSED)]
    );
    Ok(())
}

#[test]
fn a_promise_reaches_any_executor_and_a_plain_thread() -> Result<()> {
    let [(a, for_tokio), (b, for_futures), (c, for_thread)] = [(); 3].map(|()| promise());
    let (outdated, latest) = {
        let mut given_up = for_futures.wait_anywhere().boxed();
        (watch(&mut given_up), watch(&mut given_up))
    };
    assert!(Arc::strong_count(&outdated) == 1 && Arc::strong_count(&latest) == 1);
    let waiters = [
        thread::spawn(move || on_tokio(async move { for_tokio.wait_anywhere().await })),
        thread::spawn(move || block_on(for_futures.wait_anywhere())),
        thread::spawn(move || for_thread.wait_blocking()),
    ];
    run(|| {
        coweave::sleep(Duration::from_millis(10))?;
        a.complete(1);
        b.complete(2);
        drop(c);
        Ok(())
    })?;
    assert_eq!(
        waiters.map(|it| it.join().unwrap()),
        [Ok(1), Ok(2), Err(Error::CLOSED)]
    );
    Ok(())
}
