//! `Buffer`: no item is lost or doubled, and no waiter is left behind, whoever gives up or closes.

use crate::buffer::{Buffer, Side};
use crate::runtime::Loop;
use crate::{Error, Result, check};
use loom::thread::{self, JoinHandle};
use std::sync::Arc;

/// How a wait goes on when its first step has not ended it. These follow `Transfer::step`.
#[derive(Clone, Copy)]
enum Then {
    Park,
    /// It is cancelled.
    Leave,
    /// It is cancelled, and is a receive from a channel with no capacity.
    LookOnceMore,
}

fn transfer(buffer: &Buffer, side: Side, mut item: u8, then: Then) -> Result<u8> {
    // SAFETY: an item is one byte.
    match unsafe { buffer.attempt_at_once(side, &raw mut item) } {
        Err(Error::WOULDBLOCK) => {}
        result => return result.map(|()| item),
    }
    let (home, mut place) = (Loop::new(), None);
    let mut waker = Some(home.waker(0));
    loop {
        // SAFETY: an item is one byte.
        match unsafe { buffer.attempt(side, &raw mut item, &mut place, waker.as_ref()) } {
            Err(Error::WOULDBLOCK) if waker.is_none() => return Err(Error::CANCELED),
            Err(Error::WOULDBLOCK) => {}
            result => return result.map(|()| item),
        }
        match then {
            Then::Park => home.wait_for(0),
            Then::LookOnceMore => waker = None,
            Then::Leave => {
                buffer.leave(side, place);
                return Err(Error::CANCELED);
            }
        }
    }
}

fn start(buffer: &Arc<Buffer>, side: Side, item: u8, then: Then) -> JoinHandle<Result<u8>> {
    let buffer = Arc::clone(buffer);
    thread::spawn(move || transfer(&buffer, side, item, then))
}

fn take(buffer: &Buffer) -> Result<u8> {
    let mut item = 0;
    // SAFETY: an item is one byte.
    unsafe { buffer.take(&raw mut item) }.map(|()| item)
}

fn with_capacity(capacity: usize) -> Arc<Buffer> {
    Arc::new(Buffer::new(1, capacity).unwrap())
}

fn two_senders_reach_one_receiver(capacity: usize) {
    let buffer = with_capacity(capacity);
    let senders = [1, 2].map(|item| start(&buffer, Side::Send, item, Then::Park));
    let received = [(); 2].map(|()| transfer(&buffer, Side::Recv, 0, Then::Park));
    assert!(matches!(received, [Ok(1), Ok(2)] | [Ok(2), Ok(1)]));
    assert_eq!(senders.map(|it| it.join().unwrap()), [Ok(1), Ok(2)]);
}

#[test]
fn each_item_arrives_once() {
    check(3, || two_senders_reach_one_receiver(0));
    check(3, || two_senders_reach_one_receiver(1));
}

fn a_receiver_gives_up(capacity: usize, then: Then) {
    let buffer = with_capacity(capacity);
    let hasty = start(&buffer, Side::Recv, 0, then);
    let patient = start(&buffer, Side::Recv, 0, Then::Park);
    assert_eq!(transfer(&buffer, Side::Send, 1, Then::Park), Ok(1));
    if hasty.join().unwrap() == Ok(1) {
        buffer.close(false);
        assert_eq!(patient.join().unwrap(), Err(Error::CLOSED));
    } else {
        assert_eq!(patient.join().unwrap(), Ok(1));
    }
}

#[test]
fn a_receiver_that_gives_up_passes_its_turn_on() {
    check(3, || a_receiver_gives_up(0, Then::LookOnceMore));
    check(3, || a_receiver_gives_up(1, Then::Leave));
}

#[test]
fn a_sender_that_gives_up_has_sent_nothing_and_passes_its_turn_on() {
    check(3, || {
        let buffer = with_capacity(1);
        assert_eq!(transfer(&buffer, Side::Send, 0, Then::Park), Ok(0));
        let hasty = start(&buffer, Side::Send, 1, Then::Leave);
        let patient = start(&buffer, Side::Send, 2, Then::Park);
        assert_eq!(take(&buffer), Ok(0));
        if hasty.join().unwrap().is_ok() {
            assert_eq!(take(&buffer), Ok(1));
        }
        assert_eq!(patient.join().unwrap(), Ok(2));
        assert_eq!(
            [take(&buffer), take(&buffer)],
            [Ok(2), Err(Error::WOULDBLOCK)]
        );
    });
}

#[test]
fn without_capacity_a_send_succeeds_exactly_when_its_receive_does() {
    check(6, || {
        let buffer = with_capacity(0);
        let receiver = start(&buffer, Side::Recv, 0, Then::LookOnceMore);
        let sent = transfer(&buffer, Side::Send, 1, Then::Leave);
        assert_eq!(receiver.join().unwrap(), sent);
    });
}

fn closing_loses_nothing(capacity: usize) {
    let buffer = with_capacity(capacity);
    let sender = start(&buffer, Side::Send, 1, Then::Park);
    let receiver = start(&buffer, Side::Recv, 0, Then::Park);
    buffer.close(false);
    let left_over = take(&buffer);
    let [sent, received] = [sender, receiver].map(|it| it.join().unwrap());
    let nothing = Err(Error::CLOSED);
    assert!([(sent, nothing), (nothing, sent)].contains(&(received, left_over)));
}

#[test]
fn closing_ends_every_wait_and_an_item_has_one_taker() {
    check(3, || closing_loses_nothing(0));
    check(3, || closing_loses_nothing(1));
}
