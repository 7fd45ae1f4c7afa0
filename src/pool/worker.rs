//! What each of a pool's threads does: start jobs, run its loop's rounds, and sleep.
//!
//! Nothing starves. Every turn runs the ready tasks and starts at least one of the loop's own jobs.
//! One that newer jobs overtake is started by a count, or else by the clock. An idle loop steals any
//! job, and a busy one those of a loop that has stopped starting its own.

use super::job::{self, Job};
use super::job_queues::Backlog;
use super::loop_pool::SharedPool;
use crate::Error;
use crate::clock::{self, MILLISECOND};
use crate::runtime::Worker;
use std::collections::VecDeque;

/// How long a loop goes on starting jobs from one source before its ready tasks get a turn.
const START_SLICE: i64 = 50_000;
/// How long another loop must have started no job before a busy one steals from it.
const STEAL_INTERVAL: i64 = MILLISECOND;
/// How long a loop goes on taking its newest job before it takes its oldest.
const OLDEST_INTERVAL: i64 = 10 * MILLISECOND;
/// How often, and for how long, a job that finds no stack is tried again.
const RETRY_INTERVAL: i64 = 10 * MILLISECOND;
const RETRY_LIMIT: i64 = 1000 * MILLISECOND;

struct PoolThread<'a> {
    pool: &'a SharedPool,
    index: usize,
    worker: &'a Worker,
    /// The loop to steal from at `next_steal`, unless it has moved on by then.
    backlog: Option<Backlog>,
    next_steal: i64,
    next_oldest: i64,
    /// The jobs that have found no stack, oldest first, and when to give each up.
    retries: VecDeque<(Box<Job>, i64)>,
    next_retry: i64,
}

/// The body of the pool's thread with this index.
pub(super) fn run(pool: &SharedPool, index: usize) {
    let serve = |worker: &Worker| {
        worker.set_index(index);
        pool.thread_started(index, Ok(worker.waker.clone()));
        let mut thread = PoolThread {
            pool,
            index,
            worker,
            backlog: None,
            next_steal: 0,
            next_oldest: 0,
            retries: VecDeque::new(),
            next_retry: 0,
        };
        job::reusing_records(worker, || {
            while !pool.is_closed() {
                thread.turn();
            }
        });
    };
    // SAFETY: a pool closes only when no group is open, and each remote task is some group's.
    if let Err(error) = unsafe { Worker::with(serve) } {
        pool.thread_started(index, Err(error));
    }
}

impl PoolThread<'_> {
    fn turn(&mut self) {
        let (pool, index, worker) = (self.pool, self.index, self.worker);
        let mut has_polled = false;
        if !worker.has_ready_tasks() {
            let sleep = || {
                if !self.retries.is_empty() {
                    worker.wake_after(self.next_retry - clock::now());
                }
                worker.poll_events(true);
                has_polled = true;
            };
            if let Some(job) = (pool.queues).take_or_sleep(index, sleep, |other| pool.wake(other)) {
                self.start(job);
            }
        }
        if !has_polled {
            worker.poll_events(false);
        }
        // A loop with no ready task gets back to the top at once.
        self.start_for_a_slice(|| {
            worker
                .has_ready_tasks()
                .then(|| pool.queues.take_own(index))?
        });
        let now = clock::now();
        if now >= self.next_steal {
            self.steal_from_stalled_loop();
        }
        if now >= self.next_oldest {
            pool.queues.make_oldest_due(index);
            self.next_oldest = now + OLDEST_INTERVAL;
        }
        if now >= self.next_retry && !self.retries.is_empty() {
            self.retry(now);
        }
        worker.run_round();
    }

    fn start_for_a_slice(&mut self, next: impl Fn() -> Option<Box<Job>>) {
        let mut until = None;
        while let Some(job) = next() {
            let until = *until.get_or_insert_with(|| clock::after(START_SLICE));
            self.start(job);
            if clock::now() >= until {
                break;
            }
        }
    }

    /// Watches one loop at a time, and each in turn.
    fn steal_from_stalled_loop(&mut self) {
        let (queues, last) = (&self.pool.queues, self.backlog);
        self.start_for_a_slice(|| queues.steal_if_stalled(last?));
        self.backlog = queues.next_backlog(last.map_or(self.index, |last| last.index));
        self.next_steal = clock::after(STEAL_INTERVAL);
    }

    fn try_start(&self, job: Box<Job>) -> Result<(), (Error, Box<Job>)> {
        match job.unmet {
            // A task of this loop has forked, and this is the child. The job runs in the parent.
            _ if !self.pool.is_in_this_process() => std::mem::forget(job),
            Some(error) => job.skip(error),
            None => return self.worker.start(job),
        }
        Ok(())
    }

    /// A job that finds no stack has failed. Its function is still to run, to release its argument,
    /// and the cancellation that the failure sets off tends to free some stacks.
    fn start(&mut self, job: Box<Job>) {
        if let Err((error, mut job)) = self.try_start(job) {
            job.found_no_stack(error);
            if self.retries.is_empty() {
                self.next_retry = clock::after(RETRY_INTERVAL);
            }
            self.retries.push_back((job, clock::after(RETRY_LIMIT)));
        }
    }

    /// Stops at the first job that still finds no stack and has time left. The later ones have more.
    #[cold]
    fn retry(&mut self, now: i64) {
        while clock::now() < now + RETRY_INTERVAL
            && let Some((job, deadline)) = self.retries.pop_front()
        {
            match self.try_start(job) {
                Ok(()) => {}
                Err((error, job)) if now >= deadline => job.give_up(error),
                Err((_, job)) => {
                    self.retries.push_front((job, deadline));
                    break;
                }
            }
        }
        self.next_retry = now + RETRY_INTERVAL;
    }
}
