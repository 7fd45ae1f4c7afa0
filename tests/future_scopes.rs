//! Scopes, groups and `Select` inside futures, on the virtual clock.

use coweave::future::{self, block_on};
use coweave::{Channel, Error, GroupOptions, Result, Select, Simulation};
use futures::channel::oneshot;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, join, poll};
use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

/// Runs `test` as a task with no stack, and then under a stackful one.
fn run_async(test: impl AsyncFn() -> Result<()>) {
    let has_ended = Cell::new(false);
    let whole = async { test().await.map(|()| has_ended.set(true)) };
    let stackless = Simulation::new().run(|| coweave::group(|group| group.spawn_future(whole)));
    assert_eq!((stackless, has_ended.get()), (Ok(()), true));
    assert_eq!(Simulation::new().run(|| block_on(test())?), Ok(()));
}

fn reports() -> Rc<RefCell<Vec<Error>>> {
    let reports = Rc::<RefCell<Vec<_>>>::default();
    let kept = Rc::clone(&reports);
    coweave::set_error_hook(move |error, _| kept.borrow_mut().push(error));
    reports
}

struct CountDrop<'a>(&'a Cell<usize>);

impl Drop for CountDrop<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

/// Waits until it is cancelled, takes a second to clean up, and counts that.
async fn tidy(count: &Cell<usize>) -> Result<()> {
    let slept = future::sleep(HOUR).await;
    assert_eq!(slept, Err(Error::CANCELED));
    future::try_shield(HOUR, future::sleep(SECOND)).await?;
    future::shield(HOUR, future::sleep(SECOND)).await?;
    count.set(count.get() + 1);
    slept
}

#[test]
fn a_deadline_cancels_what_is_inside_and_nothing_beside_it() {
    run_async(async || {
        let tidied = Cell::new(0);
        let (inside, beside) = join!(
            future::try_timeout(SECOND, tidy(&tidied)),
            future::sleep(SECOND * 9)
        );
        assert_eq!(
            (inside, beside, tidied.get()),
            (Err(Error::TIMEDOUT), Ok(()), 1)
        );
        assert_eq!(coweave::now(), SECOND * 9);
        Ok(())
    });
}

#[test]
fn a_cut_is_charged_to_the_outermost_cancelled_scope() {
    run_async(async || {
        let inner = Cell::new(Ok(()));
        let outer = future::try_timeout(SECOND, async {
            inner.set(future::try_timeout(HOUR, future::sleep(HOUR * 2)).await);
            inner.get()
        });
        assert_eq!(
            (outer.await, inner.get()),
            (Err(Error::TIMEDOUT), Err(Error::CANCELED))
        );
        let unharmed = future::scope(async |scope| {
            scope.cancel();
            assert!(coweave::is_cancelled());
            Ok(7)
        });
        assert_eq!((unharmed.await, coweave::is_cancelled()), (Ok(7), false));
        Ok(())
    });
}

#[test]
fn a_future_that_knows_nothing_of_scopes_is_dropped() {
    run_async(async || {
        let drops = Cell::new(0);
        let foreign = async || {
            let _counted = CountDrop(&drops);
            pending::<Result<()>>().await
        };
        assert_eq!(
            future::try_timeout(SECOND, foreign()).await,
            Err(Error::TIMEDOUT)
        );
        assert_eq!(
            future::try_shield(SECOND, foreign()).await,
            Err(Error::TIMEDOUT)
        );
        let own = future::scope(async |scope| join!(foreign(), async { scope.cancel() }).0);
        assert_eq!(own.await, Err(Error::CANCELED));
        let members = future::group(async |group| {
            group.spawn(foreign()).await?;
            foreign().await
        });
        assert_eq!(
            future::try_timeout(SECOND, members).await,
            Err(Error::TIMEDOUT)
        );
        assert_eq!(drops.get(), 5);
        Ok(())
    });
}

#[test]
fn a_tasks_cancellation_reaches_every_depth_and_waits_for_clean_up() {
    let tidied = Cell::new(0);
    let nested = future::group(async |outer| {
        for _ in 0..300 {
            let inner = future::group(async |inner| inner.spawn(tidy(&tidied)).await);
            outer.spawn(future::try_timeout(HOUR * 2, inner)).await?;
        }
        let mut unordered: FuturesUnordered<_> = [tidy(&tidied)].into_iter().collect();
        unordered.next().await.unwrap()
    });
    let mut unordered: FuturesUnordered<_> = [nested].into_iter().collect();
    let task = async { unordered.next().await.unwrap() };
    let result = Simulation::new()
        .run(|| coweave::timeout(SECOND, || coweave::group(|group| group.spawn_future(task))));
    assert_eq!((result, tidied.get()), (Err(Error::TIMEDOUT), 301));
}

#[test]
fn a_group_in_a_shield_is_not_cancelled_from_outside() {
    run_async(async || {
        let nap = || future::group(async |group| group.spawn(future::sleep(SECOND)).await);
        future::scope(async |scope| {
            scope.cancel();
            future::shield(HOUR, nap()).await?;
            future::try_shield(HOUR, nap()).await?;
            assert_eq!(
                (nap().await, coweave::now()),
                (Err(Error::CANCELED), SECOND * 2)
            );
            Ok(())
        })
        .await
    });
}

#[test]
fn members_borrow_start_in_order_and_spawn_others() {
    run_async(async || {
        let order = RefCell::new(Vec::new());
        let note = async |n| {
            order.borrow_mut().push(n);
            Ok(())
        };
        let value = future::group(async |group| {
            group.spawn(note(1)).await?;
            group.spawn(async { group.spawn(note(3)).await }).await?;
            group.spawn(note(2)).await?;
            note(0).await.map(|()| "value")
        });
        assert_eq!(value.await, Ok("value"));
        assert_eq!(*order.borrow(), [0, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn the_first_failure_cancels_the_rest_and_later_ones_are_reported() {
    let reports = reports();
    run_async(async || {
        let tidied = Cell::new(0);
        let result = future::group(async |group| {
            group.spawn(tidy(&tidied)).await?;
            group
                .spawn(async { tidy(&tidied).await.or(Err(Error::CLOSED)) })
                .await?;
            group
                .spawn(async { future::sleep(SECOND).await.and(Err(Error::INVAL)) })
                .await?;
            tidy(&tidied).await
        });
        assert_eq!((result.await, tidied.get()), (Err(Error::INVAL), 3));
        assert_eq!(reports.take(), [Error::CLOSED]);

        let isolated = GroupOptions::new().isolate().run_async(async |group| {
            group.spawn(async { Err(Error::INVAL) }).await?;
            group.spawn(async { resume_unwind(Box::new(())) }).await?;
            future::sleep(SECOND).await
        });
        assert_eq!(isolated.await, Ok(()));
        assert_eq!(reports.take(), [Error::INVAL, Error::PANIC]);

        let cancelled =
            future::group(async |group| group.spawn(tidy(&tidied)).await.map(|()| group.cancel()));
        assert_eq!((cancelled.await, tidied.get()), (Ok(()), 4));
        Ok(())
    });
}

#[test]
fn a_members_panic_comes_out_once_the_others_have_ended() {
    let (reports, tidied) = (reports(), Cell::new(0));
    let group = future::group(async |group| {
        group.spawn(async { resume_unwind(Box::new(7_u8)) }).await?;
        tidy(&tidied).await.or(Err::<(), _>(Error::INVAL))
    });
    let payload = catch_unwind(AssertUnwindSafe(|| {
        Simulation::new().run(|| block_on(group))
    }));
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7_u8));
    assert_eq!((tidied.get(), reports.take()), (1, vec![Error::INVAL]));
}

#[test]
fn spawning_waits_at_the_limit() {
    run_async(async || {
        let limited = GroupOptions::new().limit(2).run_async(async |group| {
            for _ in 0..6 {
                group.spawn(future::sleep(SECOND)).await?;
            }
            let refused = future::try_timeout(SECOND / 2, group.spawn(async { panic!() })).await;
            Ok((refused, coweave::now()))
        });
        assert_eq!(limited.await, Ok((Err(Error::TIMEDOUT), SECOND * 5 / 2)));
        assert_eq!(coweave::now(), SECOND * 3);
        Ok(())
    });
}

#[test]
fn each_member_is_polled_only_a_few_times_however_many_there_are() {
    const MEMBERS: u32 = 5000;
    run_async(async || {
        let polls = &Cell::new(0);
        future::group(async |group| {
            for n in 1..=MEMBERS {
                let mut nap = Box::pin(future::sleep(SECOND * n));
                let counted = poll_fn(move |cx| {
                    polls.set(polls.get() + 1);
                    nap.as_mut().poll(cx)
                });
                group.spawn(counted).await?;
            }
            Ok(())
        })
        .await?;
        assert!(polls.get() <= 3 * MEMBERS, "{}", polls.get());
        Ok(())
    });
}

#[test]
fn a_busy_block_starves_no_member() {
    run_async(async || {
        let (stop, channel) = (Cell::new(false), Channel::new(1)?);
        future::group(async |group| {
            group
                .spawn(async { future::pause().await.map(|()| stop.set(true)) })
                .await?;
            while !stop.get() {
                channel.send_async(()).await?;
                channel.recv_async().await?;
            }
            Ok(())
        })
        .await
    });
}

#[test]
fn a_member_is_woken_by_another_thread_and_a_deadlock_is_still_found() {
    let (reports, (sender, receiver)) = (reports(), oneshot::channel());
    let channel = Channel::<()>::new(0).unwrap();
    let (inner, is_woken) = (async || channel.recv_async().await, Cell::new(false));
    let nested = future::group(async |_| {
        future::group(async |group| {
            group.spawn(future::scope(async |_| inner().await)).await?;
            std::thread::spawn(|| (std::thread::sleep(SECOND / 50), sender.send(true)));
            is_woken.set(receiver.await.unwrap());
            Ok(())
        })
        .await
    });
    assert_eq!(coweave::run(|| block_on(nested)?), Err(Error::DEADLOCK));
    assert_eq!(
        (is_woken.get(), reports.take()),
        (true, vec![Error::DEADLOCK])
    );
}

#[test]
fn a_dropped_group_drops_its_members_and_reports_its_failure() {
    let reports = reports();
    run_async(async || {
        let drops = Cell::new(0);
        let group = future::group(async |group| {
            let slow = async {
                let _counted = CountDrop(&drops);
                future::try_shield(HOUR, future::sleep(HOUR / 2)).await
            };
            group.spawn(slow).await?;
            group.spawn(async { Err(Error::INVAL) }).await
        });
        assert_eq!(future::timeout(SECOND, group).await, Err(Error::TIMEDOUT));
        assert_eq!((drops.get(), reports.take()), (1, vec![Error::INVAL]));
        Ok(())
    });
}

#[test]
fn the_members_of_a_leaked_group_never_run_again() {
    run_async(async || {
        let steps = Cell::new(0);
        let count = async || loop {
            steps.set(steps.get() + 1);
            future::sleep(SECOND).await?;
        };
        future::scope(async |_| {
            let mut group = Box::pin(future::group(async |group| {
                group.spawn(future::try_timeout(SECOND * 5, count())).await
            }));
            while steps.get() == 0 {
                assert!(poll!(&mut group).is_pending());
            }
            std::mem::forget(group);
            Ok(())
        })
        .await?;
        future::sleep(HOUR).await?;
        assert_eq!(steps.get(), 1);
        Ok(())
    });
}

#[test]
fn an_open_scope_may_outlive_the_scope_the_task_and_the_loop_around_it() {
    let nap = |time| Box::pin(future::scope(async move |_| future::sleep(time).await));
    let (mut moved, mut cancelled) = (nap(SECOND), nap(HOUR));
    let mut kept = Box::pin(future::try_shield(HOUR, future::sleep(HOUR)));
    let result = Simulation::new().run(|| {
        let begin = async {
            assert!(poll!(&mut moved).is_pending() && poll!(&mut cancelled).is_pending());
            assert!(poll!(&mut kept).is_pending());
        };
        coweave::group(|group| group.spawn(|| coweave::timeout(SECOND / 2, || block_on(begin))))?;
        block_on(&mut moved)??;
        coweave::timeout(SECOND, || block_on(&mut cancelled)?)
    });
    assert_eq!(result, Err(Error::TIMEDOUT));
    assert_eq!(
        coweave::run(|| block_on(&mut kept)),
        Ok(Err(Error::CANCELED))
    );
    assert_eq!(nap(SECOND).now_or_never(), Some(Err(Error::NOTASK)));
}

#[test]
fn blocking_calls_inside_a_futures_scope_obey_it() {
    let blocking = async { coweave::group(|group| group.spawn(|| coweave::sleep(HOUR))) };
    let result = Simulation::new().run(|| block_on(future::try_timeout(SECOND, blocking))?);
    assert_eq!(result, Err(Error::TIMEDOUT));
}

#[test]
fn a_select_takes_one_case_and_a_cancelled_one_none() {
    run_async(async || {
        let (words, numbers) = (Channel::<String>::new(0)?, Channel::new(0)?);
        let mut item = Some(Box::new(7));
        let mut select = async |timeout| {
            let select = Select::new()
                .recv(&words, |word| word)
                .send(&numbers, &mut item, |sent| sent.map(|()| "sent".into()))
                .sleep(SECOND * 5, || Ok("slept".into()));
            future::try_timeout(timeout, select.wait_async()).await
        };
        assert_eq!(select(SECOND).await, Err(Error::TIMEDOUT));
        assert_eq!(select(HOUR).await?, "slept");
        assert_eq!(
            join!(select(HOUR), words.send_async("word".into())).0?,
            "word"
        );
        let (sent, received) = join!(select(HOUR), numbers.recv_async());
        assert_eq!((&*sent?, *received?, item), ("sent", 7, None));
        Ok(())
    });
}

#[test]
fn a_dropped_select_passes_on_the_item_that_it_was_handed() {
    run_async(async || {
        let channel = Channel::new(0)?;
        let twice = Select::new()
            .recv(&channel, |it| it)
            .recv(&channel, |it| it);
        let mut select = Box::pin(twice.wait_async());
        assert!(poll!(&mut select).is_pending());
        channel.try_send(String::from("handed over"))?;
        drop(select);
        assert_eq!(channel.try_recv()?, "handed over");
        assert_eq!(channel.try_recv(), Err(Error::WOULDBLOCK));
        Ok(())
    });
}

#[test]
fn a_dropped_or_leaked_select_never_doubles_the_item_of_a_send() {
    run_async(async || {
        for (take, leak) in [(false, false), (true, false), (false, true), (true, true)] {
            let (channel, count) = (Channel::new(0)?, Rc::new(()));
            let mut item = Some(Rc::clone(&count));
            let mut select = Box::pin(
                Select::new()
                    .send(&channel, &mut item, |it| it)
                    .wait_async(),
            );
            assert_eq!(poll!(&mut select), Poll::Pending);
            let taken = take.then(|| channel.try_recv().unwrap());
            if leak {
                std::mem::forget(select)
            } else {
                drop(select)
            }
            let late = channel.try_recv().ok();
            assert_eq!(item.is_some(), !take && !leak);
            assert_eq!([item, taken, late].into_iter().flatten().count(), 1);
            assert_eq!(Rc::strong_count(&count), 1);
        }
        Ok(())
    });
}
