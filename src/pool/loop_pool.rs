//! The pool itself: starting its threads, giving them jobs, and ending them.

use super::job::Job;
use super::job_queues::{JobQueues, Source};
use super::worker;
use crate::locked::{Locked, tsan_acquire, tsan_release};
use crate::runtime::RemoteWaker;
use crate::sys::{fork, thread};
use crate::{Error, Result};
use std::cell::Cell;
use std::num::NonZero;
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::{fmt, ptr};

const MAX_LOOPS: usize = 1024;

thread_local! {
    /// The pool that this thread belongs to, and its number there.
    static MEMBERSHIP: Cell<(*const SharedPool, usize)> = const { Cell::new((ptr::null(), 0)) };
    /// How many groups this thread has open on its own pool. Together they count as one of the pool's
    /// `open_groups`, so that the threads do not contend for that.
    static OWN_GROUPS: Cell<usize> = const { Cell::new(0) };
}

/// A count of a pool, which the groups of one loop share. So the loops do not contend for the pool's own.
#[repr(align(128))]
pub(super) struct PoolHandle(Arc<SharedPool>);

impl Deref for PoolHandle {
    type Target = SharedPool;

    #[inline(always)]
    fn deref(&self) -> &SharedPool {
        &self.0
    }
}

/// What a pool's threads and groups share.
pub(super) struct SharedPool {
    open_groups: Locked<usize>,
    pub(super) queues: JobQueues<Box<Job>>,
    /// Each is set by its thread, once that has a loop or has failed to get one.
    wakers: Box<[OnceLock<Result<RemoteWaker>>]>,
    /// Where the next job from outside goes.
    next: AtomicUsize,
    is_closed: AtomicBool,
    generation: u32,
}

impl SharedPool {
    pub(super) fn size(&self) -> usize {
        self.wakers.len()
    }

    /// False in a forked child, which has none of the threads.
    pub(super) fn is_in_this_process(&self) -> bool {
        self.generation == fork::generation()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    fn own_index(&self) -> Option<usize> {
        let (pool, index) = MEMBERSHIP.get();
        ptr::eq(pool, self).then_some(index)
    }

    /// Called by each thread. Only the first call counts.
    pub(super) fn thread_started(&self, index: usize, waker: Result<RemoteWaker>) {
        MEMBERSHIP.set((self, index));
        tsan_release(&self.wakers[index]);
        let _ = self.wakers[index].set(waker);
    }

    pub(super) fn wake(&self, index: usize) {
        if let Some(Ok(waker)) = self.wakers[index].get() {
            waker.post();
        }
    }

    /// Queues a job for one loop, or for whichever gets to it first. It may have ended, and its group
    /// been freed, before this returns.
    pub(super) fn submit(job: Box<Job>) {
        let (own_pool, own_index) = MEMBERSHIP.get();
        if ptr::eq(own_pool, &*job.pool().0) {
            // SAFETY: a pool's thread has a count of it for as long as `MEMBERSHIP` is set.
            return unsafe { &*own_pool }.push(own_index, job, Source::Own);
        }
        let pool = Arc::clone(job.pool());
        let next = || pool.next.fetch_add(1, Relaxed) % pool.size();
        pool.push(job.pinned_to.unwrap_or_else(next), job, Source::Outside);
    }

    /// `index` and `source` are for a job that is not pinned.
    fn push(&self, index: usize, job: Box<Job>, source: Source) {
        let (index, source) = (job.pinned_to).map_or((index, source), |it| (it, Source::Pinned));
        if let Some(idle) = self.queues.push(index, job, source) {
            self.wake(idle);
        }
    }

    /// Keeps the pool from closing until [`group_left`](Self::group_left), on the same thread.
    pub(super) fn group_opened(&self) -> Result<()> {
        if !self.is_in_this_process() {
            return Err(Error::STATE);
        }
        let is_own = self.own_index().is_some();
        if !is_own || OWN_GROUPS.get() == 0 {
            self.open_groups.with(|count| {
                if self.is_closed() {
                    return Err(Error::CLOSED);
                }
                *count += 1;
                Ok(())
            })?;
        }
        OWN_GROUPS.set(OWN_GROUPS.get() + usize::from(is_own));
        Ok(())
    }

    pub(super) fn group_left(&self) {
        let is_own = self.own_index().is_some();
        OWN_GROUPS.set(OWN_GROUPS.get() - usize::from(is_own));
        if !is_own || OWN_GROUPS.get() == 0 {
            self.open_groups.with(|count| *count -= 1);
        }
    }

    /// Tells the loops to end, unless a group is open.
    fn close(&self) -> Result<()> {
        self.open_groups.with(|count| {
            self.is_closed.store(*count == 0, Relaxed);
            (*count == 0).then_some(()).ok_or(Error::STATE)
        })?;
        (0..self.size()).for_each(|index| self.wake(index));
        Ok(())
    }
}

/// Threads that each run a loop. Tasks get there through a [`group`](Self::group).
///
/// Dropping it cancels what is left in the loops' root groups, and blocks until the threads have ended.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// let (pool, total) = (coweave::LoopPool::new(0)?, &AtomicU64::new(0));
/// coweave::run(|| {
///     pool.group(|group| {
///         (1..=100).try_for_each(|n| group.spawn(move || Ok(_ = total.fetch_add(n, Relaxed))))
///     })
/// })?;
/// assert_eq!(total.load(Relaxed), 5050);
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct LoopPool {
    shared: Arc<SharedPool>,
    /// One for each loop.
    handles: Vec<Arc<PoolHandle>>,
    threads: Vec<JoinHandle<()>>,
}

impl LoopPool {
    /// Starts `size` threads, up to 1024, or with 0 one for each core that the process may use. It
    /// needs no task.
    pub fn new(size: usize) -> Result<LoopPool> {
        let size = match size {
            0 => std::thread::available_parallelism()
                .map_or(1, NonZero::get)
                .min(MAX_LOOPS),
            1..=MAX_LOOPS => size,
            _ => return Err(Error::INVAL),
        };
        fork::watch();
        let mut pool = LoopPool {
            shared: Arc::new(SharedPool {
                open_groups: Locked::new(0),
                queues: JobQueues::new(size),
                wakers: (0..size).map(|_| OnceLock::new()).collect(),
                next: AtomicUsize::new(0),
                is_closed: AtomicBool::new(false),
                generation: fork::generation(),
            }),
            handles: Vec::new(),
            threads: Vec::new(),
        };
        for (index, waker) in pool.shared.wakers.iter().enumerate() {
            let shared = Arc::clone(&pool.shared);
            (pool.handles).push(Arc::new(PoolHandle(Arc::clone(&shared))));
            let name = format!("coweave-loop{index}");
            let body = move || {
                worker::run(&shared, index);
                MEMBERSHIP.set((ptr::null(), 0));
                shared.open_groups.tsan_release();
            };
            pool.threads.push(thread::spawn(name, Box::new(body))?);
            waker.wait().as_ref().map_err(|error| *error)?;
            tsan_acquire(waker);
        }
        Ok(pool)
    }

    /// How many loops it has.
    pub fn size(&self) -> usize {
        self.shared.size()
    }

    pub(super) fn handle(&self) -> Arc<PoolHandle> {
        Arc::clone(&self.handles[self.shared.own_index().unwrap_or(0)])
    }

    /// Begins what dropping does, unless a group is open or the caller is on one of the threads.
    pub(crate) fn close(&self) -> Result<()> {
        match self.shared.own_index() {
            _ if !self.shared.is_in_this_process() => Ok(()),
            Some(_) => Err(Error::STATE),
            None => self.shared.close(),
        }
    }
}

impl Drop for LoopPool {
    fn drop(&mut self) {
        let threads = std::mem::take(&mut self.threads);
        if !self.shared.is_in_this_process() {
            return std::mem::forget(threads);
        }
        // A group borrows its pool, so none is open. A thread cannot wait for itself.
        if self.shared.close().is_ok() && self.shared.own_index().is_none() {
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
    }
}

impl fmt::Debug for LoopPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LoopPool").field(&self.size()).finish()
    }
}

/// The number of the calling thread's loop in its [`LoopPool`], counted from 0.
pub fn loop_index() -> Option<usize> {
    let (pool, index) = MEMBERSHIP.get();
    (!pool.is_null()).then_some(index)
}
