//! Each loop's queue of jobs, work stealing, and which loops are idle.
//!
//! No job that may be stolen is left waiting while a loop sleeps. Whoever adds one looks for an idle
//! loop afterwards, and a loop looks for jobs after it has said that it is idle. A fence on each side
//! makes sure that one of them sees the other.

use crate::locked::Locked;
#[cfg(loom)]
use loom::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};

struct Fifo<J> {
    jobs: Locked<VecDeque<J>>,
    /// So that looking at an empty one writes nothing.
    length: AtomicUsize,
}

impl<J> Fifo<J> {
    fn new() -> Self {
        Fifo {
            jobs: Locked::default(),
            length: AtomicUsize::new(0),
        }
    }

    fn has_jobs(&self) -> bool {
        self.length.load(Relaxed) > 0
    }

    fn push(&self, job: J) {
        self.jobs.with(|jobs| {
            jobs.push_back(job);
            self.length.store(jobs.len(), Relaxed);
        });
    }

    fn pop(&self) -> Option<J> {
        self.has_jobs().then(|| {
            self.jobs.with(|jobs| {
                let job = jobs.pop_front();
                self.length.store(jobs.len(), Relaxed);
                job
            })
        })?
    }
}

#[repr(align(128))]
struct Queue<J> {
    pinned: Fifo<J>,
    stealable: Fifo<J>,
    /// How many jobs its own loop has taken. Only that loop writes it.
    taken: AtomicUsize,
    /// Whoever clears it for another loop must wake that loop.
    is_idle: AtomicBool,
}

/// A loop that was seen to have jobs waiting.
#[derive(Clone, Copy)]
pub(super) struct Backlog {
    pub(super) index: usize,
    taken: usize,
}

pub(super) struct JobQueues<J>(Box<[Queue<J>]>);

impl<J> JobQueues<J> {
    pub(super) fn new(loops: usize) -> Self {
        let queue = |_| Queue {
            pinned: Fifo::new(),
            stealable: Fifo::new(),
            taken: AtomicUsize::new(0),
            is_idle: AtomicBool::new(false),
        };
        JobQueues((0..loops).map(queue).collect())
    }

    /// Every loop, starting with `first`.
    fn starting_at(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.0.len()).chain(0..first)
    }

    /// Returns whether the loop was idle, in which case the caller must wake it.
    fn claim_idle(&self, index: usize) -> bool {
        let is_idle = &self.0[index].is_idle;
        is_idle.load(Relaxed) && is_idle.swap(false, AcqRel)
    }

    /// Adds a job to one loop's queue. Returns a loop that the caller must wake.
    #[must_use]
    pub(super) fn push(&self, index: usize, job: J, is_pinned: bool) -> Option<usize> {
        let queue = &self.0[index];
        let (fifo, takers) = match is_pinned {
            true => (&queue.pinned, 1),
            false => (&queue.stealable, self.0.len()),
        };
        fifo.push(job);
        fence(SeqCst);
        self.starting_at(index)
            .take(takers)
            .find(|&i| self.claim_idle(i))
    }

    /// The next job in a loop's own queue. Pinned and stealable jobs take turns.
    pub(super) fn take_own(&self, index: usize) -> Option<J> {
        let queue = &self.0[index];
        let taken = queue.taken.load(Relaxed);
        let (first, second) = match taken % 2 {
            0 => (&queue.pinned, &queue.stealable),
            _ => (&queue.stealable, &queue.pinned),
        };
        let job = first.pop().or_else(|| second.pop())?;
        queue.taken.store(taken.wrapping_add(1), Relaxed);
        Some(job)
    }

    /// The first loop after `index`, in a circle, that has jobs to steal, and how far it has got.
    pub(super) fn next_backlog(&self, index: usize) -> Option<Backlog> {
        let mut others = self.starting_at(index + 1);
        let index = others.find(|&i| self.0[i].stealable.has_jobs())?;
        let taken = self.0[index].taken.load(Relaxed);
        Some(Backlog { index, taken })
    }

    /// Steals a job from a loop that has taken none since `backlog` was noted.
    pub(super) fn steal_if_stalled(&self, backlog: Backlog) -> Option<J> {
        let queue = &self.0[backlog.index];
        (queue.taken.load(Relaxed) == backlog.taken).then(|| queue.stealable.pop())?
    }

    fn take_any(&self, index: usize) -> Option<J> {
        (self.take_own(index)).or_else(|| {
            self.starting_at(index)
                .find_map(|i| self.0[i].stealable.pop())
        })
    }

    fn has_stealable_jobs(&self) -> bool {
        self.0.iter().any(|queue| queue.stealable.has_jobs())
    }

    /// For a loop with nothing to do: takes a job from any queue, and calls `sleep` once if there is
    /// none. That may end for reasons of its own.
    pub(super) fn take_or_sleep(
        &self,
        index: usize,
        sleep: impl FnOnce(),
        wake: impl FnOnce(usize),
    ) -> Option<J> {
        if let Some(job) = self.take_any(index) {
            return Some(job);
        }
        let queue = &self.0[index];
        queue.is_idle.swap(true, AcqRel);
        fence(SeqCst);
        let has_missed_a_job = queue.pinned.has_jobs() || self.has_stealable_jobs();
        if !has_missed_a_job {
            sleep();
        }
        let was_claimed = !queue.is_idle.swap(false, AcqRel);
        let job = (has_missed_a_job || was_claimed).then(|| self.take_any(index))?;
        // It may have been woken for another job than it has taken.
        fence(SeqCst);
        if was_claimed && self.has_stealable_jobs() {
            self.starting_at(index)
                .find(|&i| self.claim_idle(i))
                .map(wake);
        }
        job
    }
}
