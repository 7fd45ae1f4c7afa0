//! The loop, from safe Rust. The C tests cover the rules in detail, since both run the same code.

mod portable;

use coweave::{Channel, Coroutine, Error, GroupOptions, Sides, group, pause, run, sleep, timeout};
use std::cell::{Cell, RefCell};
use std::io::{BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::rc::Rc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);
const MOMENT: Duration = Duration::from_millis(1);

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[test]
fn the_first_failure_is_the_groups_result() {
    let result = run(|| {
        group(|group| {
            group.spawn(|| sleep(HOUR))?;
            group.spawn(|| Err(Error::TOOLONG))?;
            sleep(HOUR)
        })
    });
    assert_eq!(result, Err(Error::TOOLONG));
}

#[test]
fn a_failing_body_cancels_its_tasks_and_keeps_its_error() {
    let result = run(|| {
        timeout(Duration::ZERO, || {
            group(|group| {
                group.spawn(|| sleep(HOUR))?;
                Err::<(), _>(Error::CLOSED)
            })
        })
    });
    assert_eq!(result, Err(Error::CLOSED));
}

#[test]
fn a_panic_anywhere_in_a_group_waits_for_the_borrowers_and_keeps_its_payload() {
    for in_child in [false, true] {
        let cleaned = Cell::new(false);
        let main = || {
            group(|group| {
                group.spawn(|| {
                    let _ = sleep(HOUR);
                    coweave::shield(HOUR, || sleep(MOMENT)).map(|()| cleaned.set(true))
                })?;
                if in_child {
                    group.spawn(|| panic_any(7_u8))
                } else {
                    panic_any(7_u8)
                }
            })
        };
        let payload = catch_unwind(AssertUnwindSafe(|| run(main))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7_u8));
        assert!(cleaned.get());
    }
}

#[test]
fn one_task_waits_in_its_unwinding_while_another_panics() {
    let order = RefCell::new(String::new());
    let task = || {
        let unwound = catch_unwind(AssertUnwindSafe(|| {
            let _wait = OnDrop(|| pause().unwrap());
            order.borrow_mut().push('p');
            panic!("on purpose");
        }));
        order
            .borrow_mut()
            .push(if unwound.is_err() { 'c' } else { '?' });
        Ok(())
    };
    run(|| group(|group| group.spawn(task).and(group.spawn(task)))).unwrap();
    assert_eq!(*order.borrow(), "ppcc");
    assert!(!std::thread::panicking());
}

#[test]
fn isolated_and_root_failures_go_to_the_hook_even_if_it_panics() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let log = Rc::clone(&seen);
    coweave::set_error_hook(move |error, _| {
        log.borrow_mut().push(error);
        panic!("the hook");
    });
    run(|| {
        coweave::spawn(|| panic!("a root task"))?;
        GroupOptions::new()
            .isolate()
            .limit(1)
            .run(|group| group.spawn(|| Err(Error::CLOSED)))
    })
    .unwrap();
    assert_eq!(*seen.borrow(), [Error::PANIC, Error::CLOSED]);
}

#[test]
fn a_coroutine_cannot_be_suspended_and_forgotten_with_a_group_open() {
    run(|| {
        let coroutine = Coroutine::<(), (), _>::new(|yielder, ()| {
            let local = Cell::new(None);
            let own = group(|group| {
                group.spawn(|| {
                    local.set(yielder.try_suspend(()).err());
                    Ok(())
                })?;
                yielder.try_suspend(())
            });
            (own, local.get())
        })?;
        let expected = (Err(Error::SCOPE), Some(Error::STATE));
        assert_eq!(coroutine.resume(())?, coweave::Step::Done(expected));
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_channel_drops_each_item_exactly_once() {
    let count = Rc::new(());
    let channel = Channel::new(2).unwrap();
    run(|| {
        channel.send(Rc::clone(&count))?;
        channel.send(Rc::clone(&count))?;
        let unsent = timeout(MOMENT, || Ok(channel.send(Rc::clone(&count)).unwrap_err()))?;
        assert_eq!(
            (unsent.error, Rc::strong_count(&unsent.item)),
            (Error::CANCELED, 4)
        );
        channel.recv().map(drop)
    })
    .unwrap();
    assert_eq!(Rc::strong_count(&count), 2);
    drop(channel);
    assert_eq!(Rc::strong_count(&count), 1);
}

#[test]
fn a_scope_is_cancelled_or_timed_out_by_its_handle() {
    let results = run(|| {
        let cancelled = coweave::scope(|scope| {
            scope.cancel();
            assert!(coweave::is_cancelled());
            pause()
        });
        let timed_out = coweave::scope(|scope| {
            scope.set_timeout(MOMENT);
            sleep(Duration::MAX)
        });
        Ok((cancelled, timed_out))
    });
    assert_eq!(results, Ok((Err(Error::CANCELED), Err(Error::TIMEDOUT))));
}

#[test]
fn deadlock_and_misuse_are_errors() {
    coweave::set_error_hook(|_, _| {});
    assert_eq!(
        run(|| Ok(Channel::<u8>::new(0)?.recv().is_err())),
        Err(Error::DEADLOCK)
    );
    assert_eq!(run(|| run(|| Ok(()))), Err(Error::STATE));
    assert_eq!(pause(), Err(Error::NOTASK));
    assert_eq!(group(|_| Ok(())), Err(Error::NOTASK));
}

#[test]
fn streams_serve_the_standard_traits_and_keep_the_cause_of_an_error() {
    run(|| {
        let listener = coweave::tcp_listen("127.0.0.1", 0)?;
        let mut near = coweave::tcp_connect("127.0.0.1", listener.port())?;
        let far = listener.accept()?;
        writeln!(near, "{}", 42)?;
        assert_eq!(coweave::fd_wait(&far, Sides::READ)?, Sides::READ);
        let mut lines = far.lines();
        assert_eq!(lines.next().unwrap()?, "42");
        assert_eq!(
            timeout(MOMENT, || Ok(lines.next().unwrap()?)),
            Err(Error::TIMEDOUT)
        );
        Ok(())
    })
    .unwrap();
}

#[test]
fn an_offloaded_call_may_borrow_because_cancellation_waits_for_it() {
    let (started, starting) = portable::socket_pair().unwrap();
    let (release, released) = std::sync::mpsc::channel();
    let mut borrowed = 0;
    run(|| {
        group(|group| {
            let (borrowed, mut starting) = (&mut borrowed, &starting);
            group.spawn(move || {
                coweave::offload(move || {
                    starting.write_all(b"x").unwrap();
                    *borrowed = released.recv().unwrap();
                })
            })?;
            coweave::fd_wait(&started, Sides::READ)?;
            group.cancel();
            coweave::shield(HOUR, || sleep(MOMENT))?;
            release.send(5).unwrap();
            Ok(())
        })
    })
    .unwrap();
    assert_eq!(borrowed, 5);
}

#[test]
fn an_offloaded_panic_reaches_its_task() {
    let calls: [fn() -> coweave::Result<()>; 2] = [
        || coweave::offload(|| panic_any(7_u8)),
        || coweave::offload_detached(|| panic_any(7_u8)),
    ];
    for call in calls {
        assert_eq!(
            catch_unwind(|| run(call)).unwrap_err().downcast_ref(),
            Some(&7_u8)
        );
    }
}

#[test]
fn a_task_may_wait_while_it_borrows_a_thread_local() {
    thread_local!(static SHARED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    run(|| {
        group(|group| {
            group.spawn(|| SHARED.with_borrow_mut(|shared| pause().map(|()| shared.push(1))))?;
            group.spawn(|| {
                SHARED.with(|shared| shared.try_borrow().map_or(Ok(()), |_| Err(Error::STATE)))
            })
        })
    })
    .unwrap();
    assert_eq!(SHARED.take(), [1]);
}

#[test]
fn a_tasks_captures_are_dropped_before_its_group_is_left() {
    let order = RefCell::new(String::new());
    let noted = |letter| {
        let order = &order;
        OnDrop(move || order.borrow_mut().push(letter))
    };
    run(|| {
        let _outer = noted('c');
        group(|group| {
            let (_body, captured) = (noted('a'), noted('b'));
            group.spawn(move || {
                let _captured = captured;
                pause()
            })
        })
    })
    .unwrap();
    assert_eq!(*order.borrow(), "abc");
}
