//! `JobQueues`: each job is taken once, by a loop that may take it, and none waits while that loop sleeps.

use crate::check;
use crate::job_queues::JobQueues;
use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};
use std::sync::Arc;

struct Pool {
    queues: JobQueues<char>,
    parkers: Vec<Parker>,
}

/// `waking` covers the inbox, and leaving it out here lets the search go deeper.
#[derive(Default)]
struct Parker(Mutex<bool>, Condvar);

impl Parker {
    fn unpark(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn park(&self) {
        let mut was_unparked = self.0.lock().unwrap();
        while !std::mem::take(&mut *was_unparked) {
            was_unparked = self.1.wait(was_unparked).unwrap();
        }
    }
}

impl Pool {
    fn new(size: usize) -> Arc<Pool> {
        Arc::new(Pool {
            queues: JobQueues::new(size),
            parkers: (0..size).map(|_| Parker::default()).collect(),
        })
    }

    fn submit(&self, index: usize, job: char, is_pinned: bool) {
        if let Some(idle) = self.queues.push(index, job, is_pinned) {
            self.parkers[idle].unpark();
        }
    }

    /// A loop that takes one job, which keeps it busy for ever.
    fn start(self: &Arc<Self>, index: usize) -> JoinHandle<char> {
        let pool = Arc::clone(self);
        thread::spawn(move || {
            let (sleep, wake) = (
                || pool.parkers[index].park(),
                |i: usize| pool.parkers[i].unpark(),
            );
            loop {
                if let Some(job) = pool.queues.take_or_sleep(index, sleep, wake) {
                    return job;
                }
            }
        })
    }
}

#[test]
fn a_job_for_a_busy_loop_is_stolen() {
    check(5, || {
        let pool = Pool::new(2);
        let idle = pool.start(1);
        pool.submit(0, 'p', true);
        pool.submit(0, 'm', false);
        assert_eq!(idle.join().unwrap(), 'm');
        assert_eq!(pool.queues.take_own(0), Some('p'));
        assert_eq!(pool.queues.take_own(0), None);
    });
}

#[test]
fn two_jobs_in_one_queue_keep_two_loops_busy() {
    check(2, || {
        let pool = Pool::new(2);
        let loops = [pool.start(0), pool.start(1)];
        pool.submit(0, 'a', false);
        pool.submit(0, 'b', false);
        let taken = loops.map(|thread| thread.join().unwrap());
        assert!(matches!(taken, ['a', 'b'] | ['b', 'a']));
    });
}

#[test]
fn a_loop_that_was_woken_for_one_job_and_takes_another_passes_the_wake_up_on() {
    check(2, || {
        let pool = Pool::new(2);
        let loops = [pool.start(0), pool.start(1)];
        pool.submit(0, 'm', false);
        pool.submit(0, 'p', true);
        let [first, second] = loops;
        if first.join().unwrap() == 'p' {
            assert_eq!(second.join().unwrap(), 'm');
        } else {
            pool.submit(1, 'x', true);
            assert_eq!(second.join().unwrap(), 'x');
        }
    });
}

#[test]
fn a_busy_loop_steals_only_from_one_that_has_stopped_taking_its_jobs() {
    check(4, || {
        let pool = Pool::new(2);
        pool.submit(0, 'a', false);
        pool.submit(0, 'b', false);
        let backlog = pool.queues.next_backlog(1).unwrap();
        assert_eq!(backlog.index, 0);
        let owner = pool.start(0);
        let stolen = pool.queues.steal_if_stalled(backlog);
        let own = owner.join().unwrap();
        assert_eq!(pool.queues.steal_if_stalled(backlog), None);
        let other = stolen.xor(pool.queues.take_own(0));
        assert!(matches!((own, other), ('a', Some('b')) | ('b', Some('a'))));
    });
}
