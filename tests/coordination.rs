//! The Rust side of coordination: who owns which value, and where panics go. The waits themselves are
//! tested from C.

mod portable;

use coweave::{
    Channel, Condition, Error, Mutex, ResourcePool, Result, Select, Semaphore, Sides, TaskLocal,
    gather, gather_limited, group, pause, promise, race, run, sleep, timeout,
};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

fn briefly<T>(wait: impl FnOnce() -> Result<T>) -> Option<Error> {
    timeout(Duration::from_millis(1), wait).err()
}

#[test]
fn select_moves_the_item_of_the_winning_send_alone() -> Result<()> {
    let (first, second, token) = (Channel::new(0)?, Channel::new(0)?, Rc::new(()));
    let (mut loser, mut winner) = (Some(token.clone()), Some(token.clone()));
    run(|| {
        let mut either = || {
            Select::new()
                .send(&first, &mut loser, |sent| sent.map(|()| 1))
                .send(&second, &mut winner, |sent| sent.map(|()| 2))
                .wait()
        };
        assert_eq!(briefly(&mut either), Some(Error::TIMEDOUT));
        group(|group| {
            group.spawn(|| second.recv().map(drop))?;
            assert_eq!(either()?, 2);
            first.close();
            assert_eq!(either(), Err(Error::CLOSED));
            Ok(())
        })
    })?;
    assert!(loser.is_some() && winner.is_none());
    assert_eq!(Rc::strong_count(&token), 2);
    Ok(())
}

#[test]
fn select_takes_from_a_future_or_a_channel_only_if_it_wins() -> Result<()> {
    let (socket, _peer) = portable::socket_pair()?;
    let (channel, (sender, future)) = (Channel::new(0)?, promise());
    let select = |sides| {
        Select::new()
            .in_order()
            .fd(portable::borrow_socket(&socket), sides, |ready| {
                ready.map(|_| "socket".into())
            })
            .recv(&channel, |text: Result<String>| text)
            .future(&future, |text| text)
    };
    assert_eq!(select(Sides::READ).try_wait(), Err(Error::WOULDBLOCK));
    run(|| {
        group(|group| {
            group.spawn(|| Ok(channel.send("channel".into())?))?;
            assert_eq!(select(Sides::READ).wait()?, "channel");
            sender.complete("future".into());
            assert_eq!(select(Sides::WRITE).wait()?, "socket");
            assert_eq!(select(Sides::READ).wait()?, "future");
            assert_eq!(future.try_wait(), Err(Error::CLOSED));
            Ok(())
        })
    })
}

#[test]
fn value_of_a_future_is_dropped_once_whichever_end_goes_first() {
    let token = Arc::new(());
    for _ in 0..200 {
        let ((sender, future), value) = (promise(), token.clone());
        let thread = std::thread::spawn(move || sender.complete(value));
        drop(future);
        thread.join().unwrap();
    }
    let (sender, future) = promise();
    sender.complete(token.clone());
    drop(future);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn dropped_promise_fails_the_wait() {
    let (sender, future) = promise::<()>();
    let waited = run(|| {
        coweave::spawn(|| {
            drop(sender);
            Ok(())
        })?;
        future.wait()
    });
    assert_eq!(waited, Err(Error::CLOSED));
}

#[test]
fn cancelled_and_panicking_holders_give_everything_back() -> Result<()> {
    let (mutex, pool, semaphore) = (Mutex::new(()), ResourcePool::new([()])?, Semaphore::new(1));
    let hold = |then: fn() -> Result<()>| {
        let _all = (mutex.lock()?, pool.acquire()?, semaphore.acquire()?);
        then()
    };
    run(|| {
        assert_eq!(
            briefly(|| hold(|| sleep(Duration::MAX))),
            Some(Error::TIMEDOUT)
        );
        assert!(catch_unwind(AssertUnwindSafe(|| hold(|| panic!("on purpose")))).is_err());
        hold(|| Ok(()))
    })
}

#[test]
fn guard_keeps_the_lock_after_the_task_that_took_it_has_ended() -> Result<()> {
    let mutex = Mutex::new(1);
    let guard = run(|| mutex.lock())?;
    assert_eq!(mutex.try_lock().err(), Some(Error::WOULDBLOCK));
    drop(guard);
    assert_eq!(*mutex.try_lock()?, 1);
    Ok(())
}

#[test]
fn cancelled_condition_wait_returns_with_the_guard_usable() -> Result<()> {
    let (mutex, condition) = (Mutex::new(0), Condition::new());
    run(|| {
        let mut guard = mutex.lock()?;
        group(|group| {
            group.spawn(|| {
                let mut held = mutex.lock()?;
                group.cancel();
                let _ = pause();
                *held = 1;
                Ok(())
            })?;
            assert_eq!(condition.wait(&mut guard), Err(Error::CANCELED));
            assert_eq!(*guard, 1);
            Ok(())
        })
    })
}

#[test]
fn many_tasks_share_ten_resources() -> Result<()> {
    let pool = ResourcePool::new([0; 10])?;
    let query = || {
        let mut uses = pool.acquire()?;
        let seen = *uses;
        pause().map(|()| *uses = seen + 1)
    };
    run(|| gather_limited(100, std::iter::repeat_n(query, 10_000)))?;
    assert_eq!(pool.into_inner(), [1000; 10]);
    Ok(())
}

#[test]
fn failure_or_panic_of_a_started_task_goes_to_its_joiner() -> Result<()> {
    run(|| {
        group(|group| {
            let failing = group.start(|| Err::<(), _>(Error::TOOLONG))?;
            let panicking = group.start(|| -> Result<()> { panic!("on purpose") })?;
            assert_eq!(failing.join(), Err(Error::TOOLONG));
            assert_eq!(failing.join(), Err(Error::CLOSED));
            let payload = catch_unwind(AssertUnwindSafe(|| panicking.join())).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
            pause()
        })
    })
}

#[test]
fn failure_of_a_task_whose_handle_was_dropped_is_the_groups() {
    let result = run(|| group(|group| group.start(|| Err::<(), _>(Error::TOOLONG)).map(drop)));
    assert_eq!(result, Err(Error::TOOLONG));
}

#[test]
fn gather_orders_by_job_and_race_by_ending() -> Result<()> {
    let ended = RefCell::new(Vec::new());
    let job = |pauses| {
        let ended = &ended;
        move || {
            let result = (0..pauses).try_for_each(|_| pause());
            ended.borrow_mut().push((pauses, result.is_ok()));
            result.map(|()| pauses)
        }
    };
    assert_eq!(run(|| gather([5, 1].map(job)))?, [5, 1]);
    assert_eq!(ended.take(), [(1, true), (5, true)]);
    assert_eq!(run(|| race([5, 1].map(job)))?, (1, 1));
    assert_eq!(ended.take(), [(1, true), (5, false)]);
    Ok(())
}

#[test]
fn panic_in_a_task_local_destructor_spares_the_loop_and_the_other_values() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    static TOKEN: TaskLocal<Rc<()>> = TaskLocal::new();
    static BOMB: TaskLocal<Bomb> = TaskLocal::new();
    let token = Rc::default();
    run(|| TOKEN.set(Rc::clone(&token)).and_then(|()| BOMB.set(Bomb)))?;
    assert_eq!(Rc::strong_count(&token), 1);
    Ok(())
}
