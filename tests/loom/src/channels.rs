//! `ChannelState`: no item is lost or doubled, and no waiter is left behind, whoever gives up or closes.

use crate::channel_state::{ChannelState, Registration, Side};
use crate::runtime::Loop;
use crate::{Error, Result, check};
use loom::thread::{self, JoinHandle};
use std::ptr::NonNull;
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

fn transfer(channel: &ChannelState, side: Side, mut item: u8, then: Then) -> Result<u8> {
    // SAFETY: an item is one byte.
    match unsafe { channel.try_transfer(side, &raw mut item) } {
        Err(Error::WOULDBLOCK) => {}
        result => return result.map(|()| item),
    }
    let (home, mut ticket, place) = (Loop::new(), None, &raw mut item);
    let waker = home.waker(0);
    let mut registration = Some(Registration {
        waker: &|| waker.clone(),
        item: NonNull::new(place).filter(|_| side == Side::Send),
    });
    loop {
        // SAFETY: an item is one byte, and this returns only once the wait has left the queue.
        match unsafe { channel.poll(side, place, &mut ticket, registration) } {
            Err(Error::WOULDBLOCK) if registration.is_none() => return Err(Error::CANCELED),
            Err(Error::WOULDBLOCK) => {}
            result => return result.map(|()| item),
        }
        match then {
            Then::Park => home.wait_for(0),
            Then::LookOnceMore => registration = None,
            Then::Leave if channel.leave(side, ticket.unwrap()) => return Ok(item),
            Then::Leave => return Err(Error::CANCELED),
        }
    }
}

/// Joins the queue for a task whose loop never gets to run it.
fn stall(channel: &ChannelState, side: Side, item: &mut u8) {
    let waker = &|| Loop::new().waker(0);
    let offer = Some(NonNull::from(&mut *item)).filter(|_| side == Side::Send);
    let registration = Some(Registration { waker, item: offer });
    // SAFETY: an item is one byte, and the caller keeps it while it uses the channel.
    let polled = unsafe {
        channel.poll(
            side,
            offer.map_or(item, NonNull::as_ptr),
            &mut None,
            registration,
        )
    };
    assert_eq!(polled, Err(Error::WOULDBLOCK));
}

fn start(channel: &Arc<ChannelState>, side: Side, item: u8, then: Then) -> JoinHandle<Result<u8>> {
    let channel = Arc::clone(channel);
    thread::spawn(move || transfer(&channel, side, item, then))
}

fn take(channel: &ChannelState) -> Result<u8> {
    let mut item = 0;
    // SAFETY: an item is one byte.
    unsafe { channel.try_recv(&raw mut item) }.map(|()| item)
}

fn with_capacity(capacity: usize) -> Arc<ChannelState> {
    Arc::new(ChannelState::new(1, capacity).unwrap())
}

fn two_senders_reach_one_receiver(capacity: usize) {
    let channel = with_capacity(capacity);
    let senders = [1, 2].map(|item| start(&channel, Side::Send, item, Then::Park));
    let received = [(); 2].map(|()| transfer(&channel, Side::Recv, 0, Then::Park));
    assert!(matches!(received, [Ok(1), Ok(2)] | [Ok(2), Ok(1)]));
    assert_eq!(senders.map(|it| it.join().unwrap()), [Ok(1), Ok(2)]);
}

#[test]
fn each_item_arrives_once() {
    check(3, || two_senders_reach_one_receiver(0));
    check(3, || two_senders_reach_one_receiver(1));
}

fn a_receiver_gives_up(capacity: usize, then: Then) {
    let channel = with_capacity(capacity);
    let hasty = start(&channel, Side::Recv, 0, then);
    let patient = start(&channel, Side::Recv, 0, Then::Park);
    assert_eq!(transfer(&channel, Side::Send, 1, Then::Park), Ok(1));
    if hasty.join().unwrap() == Ok(1) {
        channel.close(false);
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
        let channel = with_capacity(1);
        assert_eq!(transfer(&channel, Side::Send, 0, Then::Park), Ok(0));
        let hasty = start(&channel, Side::Send, 1, Then::Leave);
        let patient = start(&channel, Side::Send, 2, Then::Park);
        assert_eq!(take(&channel), Ok(0));
        if hasty.join().unwrap().is_ok() {
            assert_eq!(take(&channel), Ok(1));
        }
        assert_eq!(patient.join().unwrap(), Ok(2));
        assert_eq!(
            [take(&channel), take(&channel)],
            [Ok(2), Err(Error::WOULDBLOCK)]
        );
    });
}

#[test]
fn without_capacity_a_send_succeeds_exactly_when_its_receive_does() {
    check(6, || {
        let channel = with_capacity(0);
        let receiver = start(&channel, Side::Recv, 0, Then::LookOnceMore);
        let sent = transfer(&channel, Side::Send, 1, Then::Leave);
        assert_eq!(receiver.join().unwrap(), sent);
    });
}

#[test]
fn a_receiver_whose_loop_is_busy_holds_up_no_other() {
    check(4, || {
        let channel = with_capacity(1);
        stall(&channel, Side::Recv, &mut 0);
        assert_eq!(transfer(&channel, Side::Send, 1, Then::Park), Ok(1));
        let sender = start(&channel, Side::Send, 2, Then::Park);
        assert_eq!(transfer(&channel, Side::Recv, 0, Then::Park), Ok(1));
        assert_eq!(sender.join().unwrap(), Ok(2));
    });
}

#[test]
fn a_sender_whose_loop_is_busy_holds_up_no_other() {
    check(4, || {
        let (channel, mut first) = (with_capacity(0), 1);
        stall(&channel, Side::Send, &mut first);
        let sender = start(&channel, Side::Send, 2, Then::Park);
        let received = [(); 2].map(|()| transfer(&channel, Side::Recv, 0, Then::Park));
        assert_eq!((received, sender.join().unwrap()), ([Ok(1), Ok(2)], Ok(2)));
    });
}

#[test]
fn a_sender_that_gives_up_knows_whether_its_item_was_moved_for_it() {
    check(3, || {
        let channel = with_capacity(0);
        let hasty = start(&channel, Side::Send, 1, Then::Leave);
        let patient = start(&channel, Side::Send, 2, Then::Park);
        let first = transfer(&channel, Side::Recv, 0, Then::Park);
        let sent = hasty.join().unwrap();
        channel.close(false);
        let mut sent: Vec<_> = sent.into_iter().chain(patient.join().unwrap()).collect();
        let mut received: Vec<_> = first.into_iter().chain(take(&channel)).collect();
        sent.sort();
        received.sort();
        assert_eq!(sent, received);
    });
}

fn closing_loses_nothing(capacity: usize) {
    let channel = with_capacity(capacity);
    let sender = start(&channel, Side::Send, 1, Then::Park);
    let receiver = start(&channel, Side::Recv, 0, Then::Park);
    channel.close(false);
    let left_over = take(&channel);
    let [sent, received] = [sender, receiver].map(|it| it.join().unwrap());
    let nothing = Err(Error::CLOSED);
    assert!([(sent, nothing), (nothing, sent)].contains(&(received, left_over)));
}

#[test]
fn closing_ends_every_wait_and_an_item_has_one_taker() {
    check(3, || closing_loses_nothing(0));
    check(3, || closing_loses_nothing(1));
}
