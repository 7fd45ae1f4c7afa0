//! `Inbox`: each key arrives once, and never waits behind a sleep.

use crate::check;
use crate::runtime::Loop;
use loom::thread;

fn keys_arrive_once(rest: fn(&Loop, usize) -> Vec<u64>) {
    let home = Loop::new();
    for keys in [&[1, 2][..], &[3]] {
        let home = home.clone();
        thread::spawn(move || keys.iter().for_each(|&key| home.waker(key).post()));
    }
    let mut received = Vec::new();
    while received.len() < 3 {
        received.extend(rest(&home, received.len()));
    }
    assert!(matches!(received[..], [1, 2, 3] | [1, 3, 2] | [3, 1, 2]));
}

#[test]
fn a_loop_that_only_sleeps_gets_every_key() {
    check(3, || keys_arrive_once(|home, _| home.sleep()));
}

#[test]
fn a_loop_that_polls_its_inbox_gets_every_key() {
    check(3, || keys_arrive_once(|home, _| home.spin_then_sleep()));
}

#[test]
fn a_loop_may_begin_to_poll_while_keys_are_on_their_way() {
    check(3, || {
        keys_arrive_once(|home, received| match received {
            0 => home.sleep(),
            _ => home.spin_then_sleep(),
        });
    });
}
