//! What each of a pool's threads does.

use super::job::Job;
use super::loops::Loops;
use crate::clock::{self, MILLISECOND};
use crate::runtime::Server;

/// How long a loop goes on starting jobs before its ready tasks get a turn.
const STARTING_TIME: i64 = 50_000;
/// How often, and for how long, a job that finds no stack is tried again.
const RETRY_INTERVAL: i64 = 10 * MILLISECOND;
const PATIENCE: i64 = 1000 * MILLISECOND;

pub(super) fn serve(loops: &Loops, index: usize) {
    // SAFETY: a pool closes only when no group is open, and each visit is some group's.
    let served = unsafe {
        Server::with(|server| {
            loops.announce(index, Ok(server.waker.clone()));
            while !loops.is_closed() {
                turn(loops, index, server);
            }
        })
    };
    if let Err(error) = served {
        loops.announce(index, Err(error));
    }
}

fn turn(loops: &Loops, index: usize, server: &Server) {
    let (queues, mut has_gathered) = (&loops.queues, false);
    if !server.has_ready_tasks() {
        let sleep = || {
            server.gather(true);
            has_gathered = true;
        };
        if let Some(job) = queues.take_or_rest(index, sleep, |other| loops.wake(other)) {
            start(job, server);
        }
    }
    if !has_gathered {
        server.gather(false);
    }
    // A busy loop starts its own jobs alone. One with no ready task gets back here at once.
    let mut until = None;
    while server.has_ready_tasks()
        && let Some(job) = queues.take_own(index)
    {
        let until = *until.get_or_insert_with(|| clock::after(STARTING_TIME));
        start(job, server);
        if clock::now() >= until {
            break;
        }
    }
    server.run_round();
}

/// A job that finds no stack has failed. Its function is still to run, to release its argument, and
/// the cancellation that the failure sets off tends to free some.
fn start(job: Box<Job>, server: &Server) {
    let Err((error, mut job)) = server.visit(job) else {
        return;
    };
    job.fail_to_start(error);
    let deadline = clock::after(PATIENCE);
    while clock::now() < deadline {
        server.wake_after(RETRY_INTERVAL);
        server.gather(true);
        server.run_round();
        match server.visit(job) {
            Ok(()) => return,
            Err((_, again)) => job = again,
        }
    }
    job.discard(error);
}
