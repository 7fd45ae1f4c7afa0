//! Typed coroutines.

use coweave::{Coroutine, Error, Options, Status, Step, Yielder};
use std::cell::{Cell, OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;

type Plain = Coroutine<(), (), ()>;

#[test]
fn small_large_and_owning_values_pass_both_ways() {
    let small = Coroutine::new(|yielder, a: (u8, u16)| yielder.suspend(a.1).0).unwrap();
    assert_eq!(small.resume((1, 2)), Ok(Step::Yielded(2)));
    assert_eq!(small.resume((3, 4)), Ok(Step::Done(3)));
    assert_eq!(small.resume((5, 6)), Err(Error::STATE));

    let large =
        Coroutine::new(|yielder, first: String| vec![yielder.suspend([first.len(); 40]), first])
            .unwrap();
    assert_eq!(large.resume("abc".into()), Ok(Step::Yielded([3; 40])));
    assert_eq!(
        large.resume("d".into()),
        Ok(Step::Done(vec!["d".into(), "abc".into()]))
    );
}

#[test]
fn generators_nest_as_iterators() {
    fn countdown(from: u32) -> Coroutine<(), u32, ()> {
        let body = move |yielder: &Yielder<(), u32>, ()| {
            yielder.suspend(from);
            if from > 0 {
                countdown(from - 1).for_each(|n| yielder.suspend(n));
            }
        };
        Coroutine::new(body).unwrap()
    }
    assert_eq!(countdown(3).collect::<Vec<_>>(), [3, 2, 1, 0]);
}

#[test]
fn dropping_a_suspended_coroutine_releases_its_lock_guard_once() {
    static LOCK: Mutex<()> = Mutex::new(());
    let count = Rc::new(());
    let held = Rc::clone(&count);
    let coroutine = Plain::new(move |yielder, ()| {
        let _guards = (LOCK.lock().unwrap(), held);
        yielder.suspend(());
        unreachable!();
    })
    .unwrap();
    coroutine.resume(()).unwrap();
    assert!(matches!(
        LOCK.try_lock(),
        Err(std::sync::TryLockError::WouldBlock)
    ));
    drop(coroutine);
    assert!(!matches!(
        LOCK.try_lock(),
        Err(std::sync::TryLockError::WouldBlock)
    ));
    assert_eq!(Rc::strong_count(&count), 1);
}

#[test]
fn a_coroutine_that_never_started_drops_its_closure_without_running() {
    let count = Rc::new(());
    let make = || {
        let held = Rc::clone(&count);
        move |_: &Yielder<(), ()>, ()| panic!("{held:?}")
    };
    let mut coroutine = Plain::new(make()).unwrap();
    coroutine.reset(make()).unwrap();
    assert_eq!(Rc::strong_count(&count), 2);
    drop(coroutine);
    assert!(Plain::with_options(Options::new().stack_size(usize::MAX), make()).is_err());
    assert_eq!(Rc::strong_count(&count), 1);
}

#[test]
fn a_coroutine_may_swallow_the_unwind_and_return() {
    let swallowed = Rc::new(Cell::new(false));
    let flag = Rc::clone(&swallowed);
    let coroutine = Plain::new(move |yielder, ()| {
        flag.set(catch_unwind(AssertUnwindSafe(|| yielder.suspend(()))).is_err())
    })
    .unwrap();
    coroutine.resume(()).unwrap();
    drop(coroutine);
    assert!(swallowed.get());
}

#[test]
fn an_abandoned_stack_is_never_reused() {
    let stubborn = Coroutine::<(), *const u64, ()>::new(|yielder, ()| {
        let local = 0x1234_5678_u64;
        loop {
            let _ = yielder.try_suspend(&local);
        }
    })
    .unwrap();
    let Ok(Step::Yielded(local)) = stubborn.resume(()) else {
        panic!()
    };
    drop(stubborn);
    let scribbler = Plain::with_options(Options::new().measure_stack(), |_, ()| ()).unwrap();
    scribbler.resume(()).unwrap();
    // SAFETY: that the stack was leaked is what is being tested.
    assert_eq!(unsafe { local.read_volatile() }, 0x1234_5678);
}

#[test]
fn a_panic_reaches_the_resumer_with_its_payload() {
    let coroutine = Plain::new(|_, ()| std::panic::panic_any(7_u8)).unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| coroutine.resume(()))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7_u8));
    assert_eq!(coroutine.status(), Status::Finished);
}

#[test]
fn a_coroutine_is_unwound_while_its_owner_unwinds() {
    let count = Rc::new(());
    let held = Rc::clone(&count);
    let owner = AssertUnwindSafe(move || {
        let coroutine = Plain::new(move |yielder, ()| {
            let _held = held;
            yielder.suspend(());
        })
        .unwrap();
        coroutine.resume(()).unwrap();
        panic!("the owner");
    });
    assert!(catch_unwind(owner).is_err());
    assert_eq!(Rc::strong_count(&count), 1);
    assert!(!std::thread::panicking());
}

/// Panics as it is dropped, after it has caught the unwind.
fn panicking_on_drop() -> Plain {
    let coroutine = Plain::new(|yielder, ()| {
        let _ = yielder.try_suspend(());
        panic!("in the clean-up");
    })
    .unwrap();
    coroutine.resume(()).unwrap();
    coroutine
}

#[test]
fn a_panic_during_a_drop_comes_out_of_it() {
    let payload = catch_unwind(|| drop(panicking_on_drop())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"in the clean-up"));
}

#[test]
fn a_second_panic_during_a_drop_goes_to_the_error_hook() {
    let (sender, reports) = std::sync::mpsc::channel();
    coweave::set_error_hook(move |error, text| sender.send((error, text.to_owned())).unwrap());
    let owner = || {
        let _coroutine = panicking_on_drop();
        panic!("the owner");
    };
    let payload = catch_unwind(owner).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"the owner"));
    let (error, text) = reports.try_recv().unwrap();
    assert_eq!(error, Error::PANIC);
    assert!(text.ends_with("in the clean-up"), "{text}");
}

#[test]
fn a_coroutine_that_catches_the_unwind_and_yields_again_is_leaked() {
    let count = Rc::new(());
    let held = Rc::clone(&count);
    let coroutine = Plain::new(move |yielder, ()| {
        let _held = held;
        assert!(catch_unwind(AssertUnwindSafe(|| yielder.suspend(()))).is_err());
        yielder.suspend(());
    })
    .unwrap();
    coroutine.resume(()).unwrap();
    drop(coroutine);
    assert_eq!(Rc::strong_count(&count), 2);
}

#[test]
fn an_iterator_that_was_cut_short_does_not_look_finished() {
    let caught = Rc::new(Cell::new(None));
    let slot = Rc::clone(&caught);
    let thrown_into = Plain::new(move |yielder, ()| {
        slot.set(catch_unwind(AssertUnwindSafe(|| yielder.suspend(()))).err())
    })
    .unwrap();
    thrown_into.resume(()).unwrap();
    thrown_into.throw(Error::STATE).unwrap();

    let unwind = caught.take().unwrap();
    let mut cut_short = Plain::new(|_, ()| std::panic::resume_unwind(unwind)).unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| cut_short.next())).unwrap_err();
    let text = payload.downcast_ref::<String>().unwrap();
    assert!(text.contains("did not run to its end"), "{text}");
    assert_eq!(cut_short.next(), None);
}

#[test]
fn a_thrown_error_is_caught_or_comes_back() {
    let coroutine = Coroutine::<(), Option<Error>, ()>::new(|yielder, ()| {
        let caught = yielder.try_suspend(None).err();
        yielder.suspend(caught);
    })
    .unwrap();
    assert_eq!(coroutine.throw(Error::CLOSED), Err(Error::STATE));
    coroutine.resume(()).unwrap();
    assert_eq!(
        coroutine.throw(Error::CLOSED),
        Ok(Step::Yielded(Some(Error::CLOSED)))
    );
    assert_eq!(coroutine.throw(Error::INVAL), Err(Error::INVAL));
    assert_eq!(coroutine.status(), Status::Finished);
}

#[test]
fn delegation_forwards_both_ways() {
    let outer = Coroutine::new(|yielder, first: String| {
        let inner = Coroutine::new(|yielder, a: String| yielder.suspend(a.len()) + &a).unwrap();
        yielder.delegate(&inner, first)
    })
    .unwrap();
    assert_eq!(outer.resume("ab".into()), Ok(Step::Yielded(2)));
    assert_eq!(outer.resume("c".into()), Ok(Step::Done(Ok("cab".into()))));
}

#[test]
fn transfer_passes_control_without_going_through_the_resumer() {
    let players = Rc::new([
        OnceCell::<Coroutine<u32, (), usize>>::new(),
        OnceCell::new(),
    ]);
    for me in 0..2 {
        let table = Rc::downgrade(&players);
        let player = Coroutine::new(move |_, mut ball| {
            let players = table.upgrade().unwrap();
            while ball < 101 {
                ball = players[me]
                    .get()
                    .unwrap()
                    .transfer(players[1 - me].get().unwrap(), ball + 1)
                    .unwrap();
            }
            me
        });
        players[me].set(player.unwrap()).unwrap();
    }
    assert_eq!(players[0].get().unwrap().resume(0), Ok(Step::Done(1)));
    assert_eq!(players[0].get().unwrap().resume(200), Ok(Step::Done(0)));
}

#[test]
fn a_coroutine_that_reaches_its_own_handle_is_refused() {
    let slot = Rc::new(OnceCell::<Plain>::new());
    let own = Rc::downgrade(&slot);
    let body = move |_: &Yielder<(), ()>, ()| {
        assert_eq!(
            own.upgrade().unwrap().get().unwrap().resume(()),
            Err(Error::STATE)
        )
    };
    assert_eq!(
        slot.get_or_init(|| Plain::new(body).unwrap()).resume(()),
        Ok(Step::Done(()))
    );
}

#[test]
fn a_finished_coroutine_is_reused_and_its_stack_measured() {
    let mut coroutine = Plain::with_options(Options::new().measure_stack(), |yielder, ()| {
        yielder.suspend(());
        std::hint::black_box([1_u8; 50_000]);
    })
    .unwrap();
    coroutine.resume(()).unwrap();
    assert_eq!(coroutine.reset(|_, ()| ()), Err(Error::STATE));
    coroutine.resume(()).unwrap();
    assert!(coroutine.stack_used().unwrap() >= 50_000);
    coroutine.reset(|_, ()| ()).unwrap();
    assert_eq!(coroutine.resume(()), Ok(Step::Done(())));
    assert!(coroutine.stack_used().unwrap() < 10_000);
}

#[test]
fn a_coroutine_in_a_thread_local_outlives_its_threads_main_function() {
    thread_local!(static KEPT: RefCell<Option<Plain>> = const { RefCell::new(None) });
    let keeper = std::thread::spawn(|| {
        let coroutine = Plain::new(|yielder, ()| yielder.suspend(())).unwrap();
        let first = coroutine.resume(());
        KEPT.set(Some(coroutine));
        first
    });
    assert_eq!(keeper.join().unwrap(), Ok(Step::Yielded(())));
}

/// A thread-local whose destructor runs before that of the one which holds the coroutine.
mod thread_locals {
    use super::*;
    use std::sync::mpsc::{Sender, channel};

    struct Borrowed(Sender<&'static str>);

    impl Drop for Borrowed {
        fn drop(&mut self) {
            self.0.send("freed").unwrap();
        }
    }

    /// Stands for a use of the borrow, which it does not make.
    struct User(Sender<&'static str>);

    impl Drop for User {
        fn drop(&mut self) {
            self.0.send("used").unwrap();
        }
    }

    struct Holder(Plain, fn(&Plain));

    impl Drop for Holder {
        fn drop(&mut self) {
            self.1(&self.0);
        }
    }

    thread_local! {
        static BORROWED: OnceCell<Borrowed> = const { OnceCell::new() };
        static HOLDER: OnceCell<Holder> = const { OnceCell::new() };
    }

    fn events_of_a_thread(first: fn(), at_the_end: fn(&Plain)) -> Vec<&'static str> {
        let (events, heard) = channel();
        let thread = std::thread::spawn(move || {
            first();
            let body = |yielder: &Yielder<(), ()>, ()| {
                BORROWED.with(|cell| {
                    let _user = User(cell.get_or_init(|| Borrowed(events)).0.clone());
                    yielder.suspend(());
                })
            };
            let holder = Holder(Plain::new(body).unwrap(), at_the_end);
            HOLDER.with(|cell| cell.get_or_init(|| holder).0.resume(()))
        });
        assert_eq!(thread.join().unwrap(), Ok(Step::Yielded(())));
        heard.try_iter().collect()
    }

    #[test]
    fn a_destructor_cannot_resume_a_coroutine_into_a_freed_one() {
        let resume = |coroutine: &Plain| _ = coroutine.resume(());
        assert_eq!(events_of_a_thread(|| (), resume), ["freed"]);
    }

    #[test]
    #[cfg(any(target_env = "gnu", target_env = "musl", windows))]
    fn a_destructor_does_not_unwind_a_coroutine_through_a_freed_one() {
        let run_another = || Plain::new(|_, ()| ()).unwrap().for_each(drop);
        assert_eq!(events_of_a_thread(run_another, |_| ()), ["freed"]);
    }

    /// Newer versions of Rust destroy thread-locals from such a callback, before any TLS callback.
    #[test]
    #[cfg(windows)]
    fn a_fiber_locals_destructor_does_not_unwind_a_coroutine() {
        use std::ffi::c_void;
        type Values = (Borrowed, Plain);
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn FlsAlloc(destroy: unsafe extern "system" fn(*mut c_void)) -> u32;
            fn FlsSetValue(index: u32, values: *mut c_void) -> i32;
        }
        unsafe extern "system" fn destroy(values: *mut c_void) {
            // SAFETY: the system passes the box below, once.
            drop(unsafe { Box::from_raw(values.cast::<Values>()) });
        }
        let (events, heard) = channel();
        let thread = std::thread::spawn(move || {
            let user = User(events.clone());
            let body = move |yielder: &Yielder<(), ()>, ()| {
                let _user = user;
                yielder.suspend(());
            };
            let coroutine = Plain::new(body).unwrap();
            assert_eq!(coroutine.resume(()), Ok(Step::Yielded(())));
            let values = Box::into_raw(Box::new((Borrowed(events), coroutine)));
            // SAFETY: the value is what `destroy` takes.
            assert_ne!(unsafe { FlsSetValue(FlsAlloc(destroy), values.cast()) }, 0);
        });
        thread.join().unwrap();
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["freed"]);
    }
}
