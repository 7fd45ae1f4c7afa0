//! Another executor's waker runs in the middle of someone else's call, and must not upset it.

use coweave::{Error, ThreadChannel, pause, run, set_error_hook};
use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

struct Calls<F>(F);

impl<F: Fn()> Wake for Calls<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

fn poll<F: Future + Unpin>(
    future: &mut F,
    wake: impl Fn() + Send + Sync + 'static,
) -> Poll<F::Output> {
    let waker = Waker::from(Arc::new(Calls(wake)));
    std::pin::Pin::new(future).poll(&mut Context::from_waker(&waker))
}

#[test]
fn a_waker_that_panics_is_reported_and_the_other_waiters_are_woken() -> Result<(), Error> {
    let reported = Rc::new(Cell::new(None));
    let hook = Rc::clone(&reported);
    set_error_hook(move |error, _| hook.set(Some(error)));
    let channel = ThreadChannel::<u8>::new(0)?;
    let (mut first, mut second) = (pin!(channel.recv_anywhere()), pin!(channel.recv_anywhere()));
    let woken = Arc::new(OnceLock::new());
    let note = Arc::clone(&woken);
    assert!(poll(&mut first, || panic!("a faulty executor")).is_pending());
    assert!(poll(&mut second, move || _ = note.set(())).is_pending());
    channel.close();
    assert_eq!(
        (reported.get(), woken.get()),
        (Some(Error::PANIC), Some(&()))
    );
    Ok(())
}

#[test]
fn a_waker_cannot_wait_in_the_task_that_sends() -> Result<(), Error> {
    let channel = ThreadChannel::new(0)?;
    let mut receive = pin!(channel.recv_anywhere());
    let paused = Arc::new(OnceLock::new());
    let note = Arc::clone(&paused);
    assert!(poll(&mut receive, move || _ = note.set(pause())).is_pending());
    run(|| Ok(channel.send(7)?))?;
    assert_eq!(paused.get(), Some(&Err(Error::NOTASK)));
    assert_eq!(poll(&mut receive, || ()), Poll::Ready(Ok(7)));
    Ok(())
}
