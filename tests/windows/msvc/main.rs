//! Coroutines built for MSVC keep the exception state of its C++ runtime, which panics use too.

use coweave::{Coroutine, Error, Step, Yielder};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

type Pause = unsafe extern "C" fn(*const c_void);
type Thrower = unsafe extern "C" fn(i32, Pause, *const c_void) -> i32;

unsafe extern "C" {
    fn pause_in_handler(value: i32, pause: Pause, argument: *const c_void) -> i32;
    fn pause_in_flight(value: i32, pause: Pause, argument: *const c_void) -> i32;
    safe fn __uncaught_exceptions() -> i32;
}

/// A coroutine that has yielded in the middle of `thrower`.
fn paused_in(thrower: Thrower, value: i32) -> Coroutine<(), (), i32> {
    unsafe extern "C" fn pause(yielder: *const c_void) {
        // SAFETY: it is the running coroutine's.
        unsafe { &*yielder.cast::<Yielder<(), ()>>() }.suspend(());
    }
    // SAFETY: `pause` takes that argument.
    let body =
        move |it: &Yielder<(), ()>, ()| unsafe { thrower(value, pause, (&raw const *it).cast()) };
    let coroutine = Coroutine::new(body).unwrap();
    assert_eq!(coroutine.resume(()), Ok(Step::Yielded(())));
    coroutine
}

#[test]
fn handlers_on_several_stacks_end_in_any_order() {
    let all = [0, 1, 2, 3].map(|value| paused_in(pause_in_handler, value));
    for value in [1, 3, 0, 2] {
        assert_eq!(all[value as usize].resume(()), Ok(Step::Done(value)));
    }
}

#[test]
fn an_exception_in_flight_counts_only_on_its_own_stack() {
    let all = [1, 2].map(|value| paused_in(pause_in_flight, value));
    for coroutine in all {
        assert_eq!(__uncaught_exceptions(), 0);
        assert_eq!(coroutine.resume(()), Ok(Step::Done(1)));
    }
}

#[test]
fn an_exception_that_is_being_handled_moves_to_another_thread() {
    // SAFETY: its frames hold nothing of this thread's.
    let detached = unsafe { paused_in(pause_in_handler, 7).detach() }.unwrap();
    let other = std::thread::spawn(move || detached.attach().unwrap().resume(()));
    assert_eq!(other.join().unwrap(), Ok(Step::Done(7)));
}

#[test]
fn a_panic_comes_out_of_the_resume_and_a_drop_unwinds() {
    let panicking = Coroutine::<(), (), ()>::new(|_, ()| resume_unwind(Box::new(7))).unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| panicking.resume(()))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7));
    assert_eq!(panicking.resume(()), Err(Error::STATE));

    let token = Rc::new(());
    let holding = Coroutine::new(|yielder, _held: Rc<()>| yielder.suspend(())).unwrap();
    assert_eq!(holding.resume(token.clone()), Ok(Step::Yielded(())));
    drop(holding);
    assert_eq!(Rc::strong_count(&token), 1);
}
