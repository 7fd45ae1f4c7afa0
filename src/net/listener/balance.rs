//! Spreading a shared listener's connections evenly over the threads that accept from it.
//!
//! Left alone, whichever loop wakes first takes most of a burst. So each thread's open connections
//! are counted, and a thread that is clearly ahead of another *defers*: it leaves the queue to the
//! others. It goes on when one of them is ahead in turn, or after [`PATIENCE`]. In that case the
//! others are busy or gone, and each is left out of the comparison until it next tries to accept.
//!
//! Short connections even out by themselves, and deferring would only delay them. So a thread may
//! also be ahead by as many connections as it has closed lately.

use crate::clock::{self, MILLISECOND};
use crate::owner::Owner;
use crate::runtime::RemoteWaker;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The longest that a connection waits for a loop with fewer. It is a few of the kernel's time slices,
/// so that a thread which has merely been preempted keeps its share.
const PATIENCE: i64 = 10 * MILLISECOND;

/// With this many, most threads have probably ended.
const MANY_THREADS: usize = 256;

/// Counts one connection against the thread that accepted it, until it is dropped. Its number is how
/// many that thread has accepted in all.
pub(super) type Load = Arc<AtomicUsize>;

/// How many connections a thread has closed in the present period of [`PATIENCE`] and the one before.
#[derive(Default)]
struct Closings {
    recent: usize,
    /// How many it had closed in all when each of those periods began, the earlier first.
    marks: [usize; 2],
    period_end: i64,
}

impl Closings {
    fn update(&mut self, total: usize, now: i64) {
        if now >= self.period_end {
            let follows_on = now - self.period_end < PATIENCE;
            self.marks = [if follows_on { self.marks[1] } else { total }, total];
            self.period_end = now.saturating_add(PATIENCE);
        }
        self.recent = total.wrapping_sub(self.marks[0]);
    }
}

struct Thread {
    owner: Owner,
    /// Each of its open connections has a copy.
    load: Load,
    closings: Closings,
    /// Whether the others still expect it to accept.
    is_present: bool,
    /// While it defers: until when, by its own clock.
    deadline: Option<i64>,
    /// The wait that is parked because it defers.
    waker: Option<RemoteWaker>,
}

impl Thread {
    fn connections(&self) -> usize {
        Arc::strong_count(&self.load) - 1
    }

    fn is_ahead_of(&self, fair_share: usize) -> bool {
        self.connections().saturating_sub(self.closings.recent) > fair_share
    }

    /// Whether nothing is lost by forgetting it until it next tries to accept.
    fn is_idle(&self) -> bool {
        self.connections() == 0 && self.waker.is_none()
    }
}

/// The threads that accept from one listener. Each method acts for the calling thread.
#[derive(Default)]
pub(super) struct Balance(Vec<Thread>);

impl Balance {
    /// Enters the thread, or notes that it is back.
    fn own(&mut self) -> &mut Thread {
        let known = self.0.iter().position(|it| it.owner.is_current());
        let index = known.unwrap_or_else(|| {
            if self.0.len() >= MANY_THREADS {
                self.0.retain(|it| !it.is_idle());
            }
            self.0.push(Thread {
                owner: Owner::current(),
                load: Load::default(),
                closings: Closings::default(),
                is_present: true,
                deadline: None,
                waker: None,
            });
            self.0.len() - 1
        });
        self.0[index].is_present = true;
        &mut self.0[index]
    }

    /// A thread with more connections than this is ahead. The margin saves waking another thread for
    /// each connection.
    fn fair_share(&self) -> usize {
        let present = self.0.iter().filter(|it| it.is_present);
        let least = present.map(Thread::connections).min().unwrap_or(0);
        least + least / 32 + 3
    }

    /// Asks to accept. The answer is what to keep with the connection, or else the time until which
    /// to defer. The caller adds one to its number if there was a connection.
    pub(super) fn admit(&mut self) -> Result<Load, i64> {
        let (now, own) = (clock::now(), self.own());
        let closed = own.load.load(Relaxed).wrapping_sub(own.connections());
        own.closings.update(closed, now);
        let share = self.fair_share();
        if self.own().is_ahead_of(share) {
            let deadline = *self
                .own()
                .deadline
                .get_or_insert(now.saturating_add(PATIENCE));
            if now < deadline {
                return Err(deadline);
            }
            for thread in &mut self.0 {
                thread.is_present = thread.owner.is_current();
            }
        }
        let own = self.own();
        (own.deadline, own.waker) = (None, None);
        Ok(own.load.clone())
    }

    /// Notes that no connection is waiting, so none is overdue.
    pub(super) fn note_empty(&mut self) {
        self.0.iter_mut().for_each(|it| it.deadline = None);
    }

    /// Keeps `waker` for when the thread is no longer ahead, and returns the wakers of all that are
    /// not ahead now. `None` means that it has caught up already.
    pub(super) fn defer(&mut self, waker: &RemoteWaker) -> Option<Vec<RemoteWaker>> {
        let share = self.fair_share();
        if !self.own().is_ahead_of(share) {
            return None;
        }
        self.own().waker = Some(waker.clone());
        let behind = self.0.iter_mut().filter(|it| !it.is_ahead_of(share));
        Some(behind.filter_map(|it| it.waker.take()).collect())
    }

    /// Gives up the thread's waker, which would keep a part of its loop open.
    pub(super) fn stop_waiting(&mut self) -> Option<RemoteWaker> {
        let own = self.0.iter_mut().find(|it| it.owner.is_current())?;
        own.waker.take()
    }
}
