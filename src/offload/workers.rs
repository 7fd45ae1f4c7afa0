//! The process's worker threads. They start when there is work, and end when there has been none.
//! Name lookups have a set of their own, so that a silent name server holds up no file.
//!
//! The queue needs no bound of its own: each entry has a task waiting for it, and leaves when that
//! task is cancelled.

use super::backlog::Backlog;
use crate::locked::{tsan_acquire, tsan_release};
use crate::sys::{fork, thread};
use crate::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const IDLE_TIME: Duration = Duration::from_secs(10);

static LIMIT: AtomicUsize = AtomicUsize::new(16);

/// For files and the user's calls.
pub(crate) static GENERAL: WorkerSet = WorkerSet::new("coweave-offload");
pub(crate) static LOOKUPS: WorkerSet = WorkerSet::new("coweave-lookup");
static ALL_SETS: [&WorkerSet; 2] = [&GENERAL, &LOOKUPS];

/// Names the workers for one kind of job, whichever process this is.
pub(crate) struct WorkerSet {
    thread_name: &'static str,
    /// A forked child has none of the threads, and one of them may have held the lock.
    workers: fork::PerProcess<Workers>,
}

impl WorkerSet {
    const fn new(thread_name: &'static str) -> WorkerSet {
        WorkerSet {
            thread_name,
            workers: fork::PerProcess::new(),
        }
    }

    pub(super) fn get(&'static self) -> &'static Workers {
        self.workers.get_or_init(|| Workers {
            thread_name: self.thread_name,
            state: Mutex::default(),
            work: Condvar::new(),
            generation: fork::generation(),
        })
    }
}

pub(super) type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    jobs: Backlog<Job>,
    threads: usize,
    /// The threads that are not in a job.
    free: usize,
}

/// One process's threads of one set, and their queue.
pub(super) struct Workers {
    thread_name: &'static str,
    state: Mutex<State>,
    work: Condvar,
    generation: u32,
}

/// Sets how many threads the process may use for blocking calls and files. As many again may look up
/// names. It is 16 at first. Zero fails with [`Error::INVAL`].
pub fn set_offload_limit(threads: usize) -> Result<()> {
    if threads == 0 {
        return Err(Error::INVAL);
    }
    LIMIT.store(threads, Relaxed);
    for workers in ALL_SETS.iter().filter_map(|set| set.workers.get()) {
        let mut state = workers.lock();
        // Calls that are queued may be waiting for one that never returns. If no thread can start,
        // the next call tries again.
        while state.jobs.len() > state.free && workers.grow(&mut state) == Ok(true) {}
        workers.unlock(state);
    }
    Ok(())
}

/// How many jobs have no thread yet.
pub(crate) fn queue_length() -> usize {
    let sets = ALL_SETS.iter().filter_map(|set| set.workers.get());
    sets.map(|workers| workers.lock().jobs.len()).sum()
}

impl Workers {
    /// Whether these are this process's workers, not its parent's.
    pub(super) fn is_own(&self) -> bool {
        self.generation == fork::generation()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        tsan_acquire(self);
        state
    }

    fn unlock(&self, state: MutexGuard<'_, State>) {
        tsan_release(self);
        drop(state);
    }

    /// Queues a job, which must not panic. Returns the key to withdraw it by.
    pub(super) fn submit(&'static self, job: Job) -> Result<u64> {
        let mut state = self.lock();
        // If no thread can start, those that there are will get to it.
        if state.jobs.len() >= state.free
            && let Err(error) = self.grow(&mut state)
            && state.threads == 0
        {
            return Err(error);
        }
        let key = state.jobs.push(job);
        self.unlock(state);
        self.work.notify_one();
        Ok(key)
    }

    /// Takes a job back, unless a thread has started it.
    pub(super) fn withdraw(&self, key: u64) -> Option<Job> {
        let mut state = self.is_own().then(|| self.lock())?;
        let job = state.jobs.withdraw(key);
        self.unlock(state);
        job
    }

    /// Starts a worker, and returns false if the limit allows none.
    fn grow(&'static self, state: &mut State) -> Result<bool> {
        if state.threads >= LIMIT.load(Relaxed) {
            return Ok(false);
        }
        thread::spawn(self.thread_name.into(), Box::new(|| self.serve()))?;
        (state.threads, state.free) = (state.threads + 1, state.free + 1);
        Ok(true)
    }

    fn serve(&self) {
        let mut state = self.lock();
        while state.threads <= LIMIT.load(Relaxed) {
            let waited = self
                .work
                .wait_timeout_while(state, IDLE_TIME, |state| state.jobs.is_empty());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            tsan_acquire(self);
            if state.threads > LIMIT.load(Relaxed) {
                self.work.notify_one(); // The job that woke this thread is for another.
                break;
            }
            let Some(job) = state.jobs.pop() else {
                break;
            };
            state.free -= 1;
            self.unlock(state);
            job();
            if !self.is_own() {
                return; // The job has forked, and this is the child.
            }
            state = self.lock();
            state.free += 1;
        }
        (state.threads, state.free) = (state.threads - 1, state.free - 1);
    }
}
