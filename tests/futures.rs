//! Rust futures on the loop, with the `futures` crate's channels and combinators.

mod portable;

use coweave::future::{self, block_on};
use coweave::{Channel, Condition, Error, Mutex, Result, Semaphore, Step, group, run};
use futures::channel::{mpsc, oneshot};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, SinkExt, StreamExt, join, poll, select_biased};
use std::cell::{Cell, RefCell};
use std::panic::{catch_unwind, panic_any};
use std::rc::Rc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);
const MOMENT: Duration = Duration::from_millis(1);

fn run_async(test: impl Future<Output = Result<()>>) {
    run(|| group(|group| group.spawn_future(test))).unwrap();
}

#[test]
fn a_future_and_a_stackful_task_talk_over_a_futures_channel() {
    let (mut sender, receiver) = mpsc::channel(0);
    let received = run(|| {
        group(|group| {
            group.spawn_future(async move {
                for n in 0..300 {
                    sender.send(n).await.unwrap();
                }
                Ok(())
            })?;
            block_on(receiver.collect::<Vec<u32>>())
        })
    });
    assert_eq!(received, Ok((0..300).collect()));
}

#[test]
fn wakers_work_from_other_threads_and_after_the_loop_has_gone() {
    let (sender, receiver) = mpsc::unbounded();
    let (late_sender, late) = oneshot::channel::<()>();
    let threads: Vec<_> = (0..2)
        .map(|_| {
            let sender = sender.clone();
            std::thread::spawn(move || (0..20_000).for_each(|_| sender.unbounded_send(1).unwrap()))
        })
        .collect();
    drop(sender);
    let mut late = Box::pin(late);
    run_async(async {
        assert!(poll!(&mut late).is_pending());
        assert_eq!(receiver.fold(0, async |sum, n| sum + n).await, 40_000);
        Ok(())
    });
    late_sender.send(()).unwrap();
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}

#[test]
fn many_waits_are_pending_at_once_in_one_task() {
    run_async(async {
        let channels: Vec<_> = (0..200).map(|_| Channel::new(0).unwrap()).collect();
        let receives: FuturesUnordered<_> = channels.iter().map(Channel::recv_async).collect();
        let sends = async {
            future::sleep(MOMENT).await.unwrap();
            for (n, channel) in channels.iter().enumerate().rev() {
                channel.send_async(n).await.unwrap();
            }
        };
        let (received, ()) = join!(receives.map(Result::unwrap).collect::<Vec<_>>(), sends);
        assert_eq!(received.iter().sum::<usize>(), 199 * 100);
        Ok(())
    });
}

#[test]
fn a_dropped_receive_passes_its_item_on_in_order() {
    run_async(async {
        let channel = Channel::new(1)?;
        let (mut first, mut second) = (
            Box::pin(channel.recv_async()),
            Box::pin(channel.recv_async()),
        );
        assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
        channel.try_send(String::from("handed over"))?;
        drop(first);
        channel.try_send(String::from("buffered"))?;
        drop(second);
        assert_eq!(channel.try_recv()?, "handed over");
        assert_eq!(channel.recv_async().await?, "buffered");
        Ok(())
    });
}

#[test]
fn a_dropped_or_forgotten_send_never_doubles_its_item() {
    let count = Rc::new(());
    run_async(async {
        let channel = Channel::new(0)?;
        for (take, forget) in [(false, false), (true, false), (true, true)] {
            let mut send = Box::pin(channel.send_async(Rc::clone(&count)));
            assert!(poll!(&mut send).is_pending());
            let taken = take.then(|| channel.try_recv().unwrap());
            if forget {
                std::mem::forget(send)
            } else {
                drop(send)
            }
            assert_eq!(Rc::strong_count(&count), 1 + usize::from(taken.is_some()));
            assert_eq!(channel.try_recv(), Err(Error::WOULDBLOCK));
        }
        Ok(())
    });
    assert_eq!(Rc::strong_count(&count), 1);
}

#[test]
fn a_dropped_lock_permit_or_signal_goes_to_the_next_in_line() {
    run_async(async {
        let (mutex, semaphore, condition) = (Mutex::new(0), Semaphore::new(0), Condition::new());
        let guard = mutex.lock_async().await?;
        let mut lock = Box::pin(mutex.lock_async());
        let mut permit = Box::pin(semaphore.acquire_async());
        assert!(poll!(&mut lock).is_pending() && poll!(&mut permit).is_pending());
        drop(guard);
        semaphore.release();
        drop((lock, permit));
        semaphore.try_acquire().map(drop)?;

        let mut first = Box::pin(condition.wait_async(mutex.try_lock()?));
        assert!(poll!(&mut first).is_pending());
        let mut second = Box::pin(condition.wait_async(mutex.try_lock()?));
        assert!(poll!(&mut second).is_pending());
        condition.signal();
        drop(first);
        second.await.map(drop)
    });
}

#[test]
fn a_forgotten_read_never_writes_to_its_buffer() {
    run_async(async {
        let (near, far) = coweave::stream_pair()?;
        let mut buffer = [0; 4];
        let mut read = Box::pin(near.read_async(&mut buffer));
        assert!(poll!(&mut read).is_pending());
        std::mem::forget(read);
        far.write_async(b"data").await?;
        future::sleep(MOMENT).await?;
        assert_eq!(buffer, [0; 4]);
        Ok(())
    });
}

#[test]
fn the_loser_of_a_select_loses_no_bytes() {
    run_async(async {
        let listener = future::tcp_listen("localhost", 0).await?;
        let (near, far) = join!(
            future::tcp_connect("localhost", listener.port()),
            listener.accept_async()
        );
        let (near, far) = (near?, far?);
        near.write_async(b"half a ").await?;
        select_biased! {
            line = far.read_line_async(80).fuse() => panic!("{line:?}"),
            slept = future::sleep(MOMENT).fuse() => slept?,
        }
        near.write_async(b"line\n").await?;
        assert_eq!(far.read_line_async(80).await?.unwrap(), b"half a line");
        assert_eq!(
            future::timeout(MOMENT, far.read_line_async(80)).await,
            Err(Error::TIMEDOUT)
        );
        Ok(())
    });
}

#[test]
fn files_processes_and_blocking_calls_have_async_forms() {
    run_async(async {
        let file = future::file_open("Cargo.toml", libc::O_RDONLY, 0).await?;
        assert_eq!(file.read_line_async(80).await?.unwrap(), b"[package]");
        assert!(
            portable::do_nothing()
                .spawn()?
                .wait_async()
                .await?
                .success()
        );
        assert_eq!(future::offload_detached(|| 7).await, Ok(7));
        let (promise, value) = coweave::promise();
        std::thread::spawn(|| promise.complete(8));
        assert_eq!(value.wait_async().await, Ok(8));
        assert_eq!(coweave::start(|| Ok(9))?.join_async().await, Ok(9));
        Ok(())
    });
}

struct Noted<'a>(&'a RefCell<String>, char);

impl Drop for Noted<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[test]
fn cancellation_reaches_our_waits_drops_foreign_futures_and_spares_shields() {
    let notes = RefCell::new(String::new());
    let (_sender, never) = oneshot::channel::<()>();
    let foreign = async {
        let _dropped = (Noted(&notes, 'a'), Noted(&notes, 'b'));
        never.await.map_err(|_| Error::CLOSED)
    };
    let ours = async {
        let mut sleeps: FuturesUnordered<_> = [future::sleep(HOUR)].into_iter().collect();
        assert_eq!(sleeps.next().await, Some(Err(Error::CANCELED)));
        future::shield(HOUR, future::sleep(MOMENT)).await?;
        notes.borrow_mut().push('s');
        assert_eq!(
            future::shield(MOMENT, std::future::pending::<Result<()>>()).await,
            Err(Error::TIMEDOUT)
        );
        notes.borrow_mut().push('t');
        future::pause().await
    };
    let tasks = || group(|group| group.spawn_future(foreign).and(group.spawn_future(ours)));
    // On the real clock, a slow machine could reach the deadline before the futures have started.
    assert_eq!(
        coweave::Simulation::new().run(|| coweave::timeout(MOMENT, tasks)),
        Err(Error::TIMEDOUT)
    );
    assert_eq!(*notes.borrow(), "abst");
}

#[test]
fn a_cancelled_write_reports_its_count() {
    run(|| {
        let (near, _far) = coweave::stream_pair()?;
        let data = vec![0; 10_000_000];
        let failure = coweave::scope(|scope| {
            block_on(async { join!(near.write_async(&data), async { scope.cancel() }).0 })
        })?;
        assert!(matches!(
            failure,
            Err(coweave::WriteError {
                error: Error::CANCELED,
                count: 1..10_000_000
            })
        ));
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_pending_wait_may_outlive_its_scope_its_task_and_its_loop() {
    let channel = Channel::<u8>::new(0).unwrap();
    let (mut moved, mut kept) = (
        Box::pin(channel.recv_async()),
        Box::pin(future::sleep(HOUR)),
    );
    run(|| {
        group(|group| {
            group.spawn(|| {
                coweave::timeout(HOUR, || {
                    block_on(async {
                        assert!(poll!(&mut moved).is_pending() && poll!(&mut kept).is_pending())
                    })
                })
            })
        })?;
        channel.try_send(5)?;
        assert_eq!(block_on(&mut moved), Ok(Ok(5)));
        Ok(())
    })
    .unwrap();
    assert_eq!(run(|| block_on(&mut kept)), Ok(Err(Error::CANCELED)));
}

#[test]
fn futures_that_only_the_loop_could_wake_are_a_deadlock() {
    coweave::set_error_hook(|_, _| {});
    let channel = Channel::<u8>::new(0).unwrap();
    assert_eq!(
        run(|| block_on(channel.recv_async()).map(drop)),
        Err(Error::DEADLOCK)
    );
    assert_eq!(
        run(|| block_on(std::future::pending::<()>())),
        Err(Error::DEADLOCK)
    );
}

#[test]
fn a_future_that_is_always_ready_to_go_on_starves_no_timer() {
    let (stop, channel) = (Cell::new(false), Channel::new(1).unwrap());
    let busy = async {
        while !stop.get() {
            channel.send_async(0_u8).await?;
            channel.recv_async().await?;
        }
        Ok(())
    };
    let result = run(|| {
        group(|group| {
            group.spawn_future(busy)?;
            coweave::sleep(MOMENT).map(|()| stop.set(true))
        })
    });
    assert_eq!(result, Ok(()));
}

#[test]
fn a_futures_panic_reaches_the_joiner() {
    let payload =
        catch_unwind(|| run_async(async { future::pause().await.map(|()| panic_any(7_u8)) }))
            .unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7_u8));
}

#[test]
fn a_wait_in_the_wrong_place_is_an_error() {
    assert_eq!(future::pause().now_or_never(), Some(Err(Error::NOTASK)));
    run_async(async {
        assert_eq!(coweave::pause(), Err(Error::NOTASK));
        assert_eq!(block_on(async {}), Err(Error::NOTASK));
        Ok(())
    });
}

#[test]
fn a_send_whose_item_was_taken_does_not_hand_it_back_outside_a_task() {
    let channel = Channel::new(0).unwrap();
    let mut send = Box::pin(channel.send_async(7));
    run_async(async {
        assert!(poll!(&mut send).is_pending());
        channel.try_recv().map(drop)
    });
    assert!(matches!(send.now_or_never(), Some(Ok(()))));
}

#[test]
fn a_coroutine_cannot_carry_a_poll_out_of_its_task() {
    let generator = coweave::Coroutine::new(|yielder, ()| {
        let refused = block_on(async { yielder.try_suspend(()) });
        yielder.suspend(());
        refused
    })
    .unwrap();
    assert_eq!(run(|| generator.resume(())), Ok(Step::Yielded(())));
    assert_eq!(generator.resume(()), Ok(Step::Done(Ok(Err(Error::SCOPE)))));
}

#[test]
fn a_wait_that_its_loop_never_began_fails_in_the_next() {
    let mut pauses: Vec<_> = (0..1000).map(|_| Box::pin(future::pause())).collect();
    let begin = |pause| assert!(FutureExt::now_or_never(pause).is_none());
    run(|| {
        pauses.iter_mut().for_each(begin);
        Ok(())
    })
    .unwrap();
    for pause in [pauses.remove(0), pauses.pop().unwrap()] {
        assert_eq!(run(|| block_on(pause)), Ok(Err(Error::CANCELED)));
    }
}

#[test]
fn a_future_waits_for_a_pools_resource() {
    let pool = coweave::ResourcePool::new([7]).unwrap();
    run_async(async {
        let (held, mut next) = (pool.acquire_async().await?, Box::pin(pool.acquire_async()));
        assert!(poll!(&mut next).is_pending());
        drop(held);
        assert_eq!(*next.await?, 7);
        Ok(())
    });
}
