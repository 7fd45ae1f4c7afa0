//! Each loop's queues of jobs, work stealing, and which loops are idle.
//!
//! A loop has three queues, and takes from each in turn:
//!
//! | jobs | its own loop takes | another loop steals |
//! |---|---|---|
//! | pinned to it | the oldest | none |
//! | from outside the pool | the oldest | the oldest |
//! | spawned on it | the newest, and at intervals the oldest | the oldest |
//!
//! Taking the newest runs a tree of tasks depth first, so few of them hold a stack at once. The oldest
//! is then the root of the largest subtree, so a thief seldom has to come back.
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

/// How many times in a row a loop takes its newest job before it takes its oldest.
pub(super) const MOST_OVERTAKING: u32 = 1024;

/// How a job came to a loop, which decides its queue there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Pinned,
    Outside,
    Own,
}

struct Jobs<J> {
    oldest_first: VecDeque<J>,
    /// How many more times the newest may be taken before the oldest must be.
    overtaking_left: u32,
    /// Whether none has been added since the oldest was due. Jobs that spawn nothing gain nothing by
    /// going newest first, so they then go in order.
    is_in_order: bool,
}

impl<J> Jobs<J> {
    fn pop_oldest(&mut self) -> Option<J> {
        self.oldest_first.pop_front()
    }

    fn pop_newest_unless_oldest_is_due(&mut self) -> Option<J> {
        if self.overtaking_left == 0 {
            (self.overtaking_left, self.is_in_order) = (MOST_OVERTAKING, true);
        }
        if self.is_in_order {
            return self.pop_oldest();
        }
        self.overtaking_left -= 1;
        self.oldest_first.pop_back()
    }
}

struct Deque<J> {
    jobs: Locked<Jobs<J>>,
    /// So that looking at an empty one writes nothing.
    length: AtomicUsize,
}

impl<J> Deque<J> {
    fn new() -> Self {
        Deque {
            jobs: Locked::new(Jobs {
                oldest_first: VecDeque::new(),
                overtaking_left: MOST_OVERTAKING,
                is_in_order: false,
            }),
            length: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    fn has_jobs(&self) -> bool {
        self.length.load(Relaxed) > 0
    }

    fn push(&self, job: J) {
        self.jobs.with_inlined(|jobs| {
            jobs.oldest_first.push_back(job);
            jobs.is_in_order = false;
            self.length.store(jobs.oldest_first.len(), Relaxed);
        });
    }

    fn pop(&self, prefers_newest: bool) -> Option<J> {
        self.jobs.with_inlined(|jobs| {
            let job = match prefers_newest {
                true => jobs.pop_newest_unless_oldest_is_due(),
                false => jobs.pop_oldest(),
            };
            self.length.store(jobs.oldest_first.len(), Relaxed);
            job
        })
    }
}

#[repr(align(128))]
struct Queue<J> {
    /// One for each [`Source`].
    deques: [Deque<J>; 3],
    /// How many jobs its own loop has taken, and which deque's turn is next. Only that loop writes them.
    taken: AtomicUsize,
    turn: AtomicUsize,
    /// How many times other loops have tried to steal.
    stolen: AtomicUsize,
    is_idle: IdleFlag,
}

/// Whoever clears it for another loop must wake that loop. Every spawn reads it, so it has a cache line
/// that a busy loop does not write.
#[repr(align(128))]
struct IdleFlag(AtomicBool);

impl<J> Queue<J> {
    #[inline(always)]
    fn of(&self, source: Source) -> &Deque<J> {
        &self.deques[source as usize]
    }

    fn has_stealable_jobs(&self) -> bool {
        self.of(Source::Own).has_jobs() || self.of(Source::Outside).has_jobs()
    }

    /// Takes the oldest job of a stealable deque.
    fn steal(&self, source: Source) -> Option<J> {
        let deque = self.of(source);
        deque.has_jobs().then(|| deque.pop(false))?
    }

    /// The two deques take turns, so that neither starves while their own loop computes.
    fn steal_any(&self) -> Option<J> {
        if !self.has_stealable_jobs() {
            return None;
        }
        let (first, second) = match self.stolen.fetch_add(1, Relaxed) % 2 {
            0 => (Source::Outside, Source::Own),
            _ => (Source::Own, Source::Outside),
        };
        self.steal(first).or_else(|| self.steal(second))
    }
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
            deques: [Deque::new(), Deque::new(), Deque::new()],
            taken: AtomicUsize::new(0),
            turn: AtomicUsize::new(0),
            stolen: AtomicUsize::new(0),
            is_idle: IdleFlag(AtomicBool::new(false)),
        };
        JobQueues((0..loops).map(queue).collect())
    }

    /// Every loop, starting with `first`.
    #[inline(always)]
    fn starting_at(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.0.len()).chain(0..first)
    }

    /// Returns whether the loop was idle, in which case the caller must wake it.
    #[inline(always)]
    fn claim_idle(&self, index: usize) -> bool {
        let is_idle = &self.0[index].is_idle.0;
        is_idle.load(Relaxed) && is_idle.swap(false, AcqRel)
    }

    /// Adds a job to one loop's queue. Returns a loop that the caller must wake.
    #[must_use]
    pub(super) fn push(&self, index: usize, job: J, source: Source) -> Option<usize> {
        self.0[index].of(source).push(job);
        fence(SeqCst);
        if self.claim_idle(index) {
            return Some(index);
        }
        (source != Source::Pinned).then(|| self.claim_any_idle(index))?
    }

    /// Claims the first idle loop after `index`, in a circle.
    #[inline(always)]
    fn claim_any_idle(&self, index: usize) -> Option<usize> {
        let mut other = index;
        loop {
            other = if other + 1 == self.0.len() {
                0
            } else {
                other + 1
            };
            if other == index {
                return None;
            } else if self.claim_idle(other) {
                return Some(other);
            }
        }
    }

    /// The next job in a loop's own queues.
    pub(super) fn take_own(&self, index: usize) -> Option<J> {
        let queue = &self.0[index];
        let mut turn = queue.turn.load(Relaxed);
        for _ in 0..queue.deques.len() {
            let (deque, is_own) = (&queue.deques[turn], turn == Source::Own as usize);
            turn = if is_own { 0 } else { turn + 1 };
            if deque.has_jobs()
                && let Some(job) = deque.pop(is_own)
            {
                queue.turn.store(turn, Relaxed);
                (queue.taken).store(queue.taken.load(Relaxed).wrapping_add(1), Relaxed);
                return Some(job);
            }
        }
        None
    }

    /// Has a loop take the oldest of the jobs that it spawned, the next time that it takes one of them.
    pub(super) fn make_oldest_due(&self, index: usize) {
        let deque = self.0[index].of(Source::Own);
        if deque.has_jobs() {
            deque.jobs.with(|jobs| jobs.overtaking_left = 0);
        }
    }

    /// The first loop after `index`, in a circle, that has jobs to steal, and how far it has got.
    pub(super) fn next_backlog(&self, index: usize) -> Option<Backlog> {
        let mut others = self.starting_at(index + 1);
        let index = others.find(|&i| self.0[i].has_stealable_jobs())?;
        let taken = self.0[index].taken.load(Relaxed);
        Some(Backlog { index, taken })
    }

    /// Steals a job from a loop that has taken none since `backlog` was noted.
    pub(super) fn steal_if_stalled(&self, backlog: Backlog) -> Option<J> {
        let queue = &self.0[backlog.index];
        (queue.taken.load(Relaxed) == backlog.taken).then(|| queue.steal_any())?
    }

    fn take_any(&self, index: usize) -> Option<J> {
        (self.take_own(index))
            .or_else(|| self.starting_at(index).find_map(|i| self.0[i].steal_any()))
    }

    fn has_stealable_jobs(&self) -> bool {
        self.0.iter().any(Queue::has_stealable_jobs)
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
        queue.is_idle.0.swap(true, AcqRel);
        fence(SeqCst);
        let has_missed_a_job = queue.of(Source::Pinned).has_jobs() || self.has_stealable_jobs();
        if !has_missed_a_job {
            sleep();
        }
        let was_claimed = !queue.is_idle.0.swap(false, AcqRel);
        let job = (has_missed_a_job || was_claimed).then(|| self.take_any(index))?;
        // It may have been woken for another job than it has taken.
        fence(SeqCst);
        if was_claimed && self.has_stealable_jobs() {
            self.claim_any_idle(index).map(wake);
        }
        job
    }
}
