//! `JobQueues`: each job is taken once, by a loop that may take it, and none waits while that loop sleeps.

use crate::check;
use crate::job_queues::Source::{self, Outside, Own, Pinned};
use crate::job_queues::{JobQueues, MOST_OVERTAKING};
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

    fn submit(&self, index: usize, job: char, source: Source) {
        if let Some(idle) = self.queues.push(index, job, source) {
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
        pool.submit(0, 'p', Pinned);
        pool.submit(0, 'm', Own);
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
        pool.submit(0, 'a', Own);
        pool.submit(0, 'b', Outside);
        let taken = loops.map(|thread| thread.join().unwrap());
        assert!(matches!(taken, ['a', 'b'] | ['b', 'a']));
    });
}

#[test]
fn a_loop_that_was_woken_for_one_job_and_takes_another_passes_the_wake_up_on() {
    check(2, || {
        let pool = Pool::new(2);
        let loops = [pool.start(0), pool.start(1)];
        pool.submit(0, 'm', Own);
        pool.submit(0, 'p', Pinned);
        let [first, second] = loops;
        if first.join().unwrap() == 'p' {
            assert_eq!(second.join().unwrap(), 'm');
        } else {
            pool.submit(1, 'x', Pinned);
            assert_eq!(second.join().unwrap(), 'x');
        }
    });
}

#[test]
fn a_busy_loop_steals_only_from_one_that_has_stopped_taking_its_jobs() {
    check(4, || {
        let pool = Pool::new(2);
        pool.submit(0, 'a', Own);
        pool.submit(0, 'b', Outside);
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

#[test]
fn a_loop_takes_its_newest_job_while_a_thief_takes_the_oldest() {
    check(3, || {
        let pool = Pool::new(2);
        "abc".chars().for_each(|job| pool.submit(0, job, Own));
        let thief = pool.start(1);
        assert_eq!(pool.queues.take_own(0), Some('c'));
        assert_eq!(thief.join().unwrap(), 'a');
        assert_eq!(pool.queues.take_own(0), Some('b'));
    });
}

#[test]
fn the_oldest_job_is_taken_when_it_is_due_and_the_next_follow_until_one_spawns() {
    check(0, || {
        let pool = Pool::new(1);
        let take = || pool.queues.take_own(0).unwrap();
        "abcde".chars().for_each(|job| pool.submit(0, job, Own));
        pool.queues.make_oldest_due(0);
        assert_eq!([take(), take()], ['a', 'b']);
        pool.submit(0, 'f', Own);
        assert_eq!([take(), take()], ['f', 'e']);
    });
}

#[test]
fn the_oldest_job_is_overtaken_only_so_often() {
    let mut builder = loom::model::Builder::new();
    builder.max_branches = 20 * MOST_OVERTAKING as usize;
    builder.check(|| {
        let pool = Pool::new(1);
        pool.submit(0, 'o', Own);
        let overtakers = std::iter::from_fn(|| {
            pool.submit(0, 'n', Own);
            pool.queues.take_own(0).filter(|&job| job != 'o')
        });
        assert_eq!(overtakers.count(), MOST_OVERTAKING as usize);
    });
}
