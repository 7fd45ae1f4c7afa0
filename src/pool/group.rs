//! Parallel groups as blocks, whose tasks may borrow.

use super::job::Work;
use super::raw_group::RawParallel;
use crate::locked::Locked;
use crate::runtime::{
    Payload, Summary, Task, call_boxed, catch_task_panic, report_panics, run_block, task_failure,
};
use crate::{Dependency, Error, Failure, GroupOptions, LoopPool, Options, Result};
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// An open group whose tasks run on a [`LoopPool`]. They may borrow anything that outlives the call
/// to [`LoopPool::group`] and may be shared between threads, and the group itself.
///
/// ```compile_fail,E0277
/// let (pool, count) = (coweave::LoopPool::new(2).unwrap(), std::cell::Cell::new(0));
/// pool.group(|group| group.spawn(|| Ok(count.set(1))));
/// ```
///
/// They cannot borrow what ends sooner:
///
/// ```compile_fail,E0597
/// coweave::LoopPool::new(2).unwrap().group(|group| {
///     let local = 1;
///     let borrowed = &local;
///     group.spawn(move || Ok(println!("{borrowed}")))
/// });
/// ```
pub struct ParallelGroup<'group, 'env: 'group, E: 'env = Error> {
    pub(super) raw: Arc<RawParallel>,
    panic: Locked<Option<Payload>>,
    /// The group's failure, if that is an error of the user's own type.
    failure: Locked<Option<E>>,
    summarize: fn(&E) -> Summary,
    // Invariant, as in `std::thread::Scope`: neither lifetime may be shortened.
    lifetimes: PhantomData<(&'group mut &'group (), &'env mut &'env ())>,
}

unsafe extern "C" fn drop_boxed<F>(body: *mut c_void) {
    // SAFETY: the work was made with this box.
    let body = unsafe { Box::from_raw(body.cast::<F>()) };
    report_panics("dropping a task that never ran", || drop(body));
}

fn boxed<F: FnOnce() -> Result<()> + Send>(body: F) -> Work {
    Work {
        function: call_boxed::<F>,
        argument: Box::into_raw(Box::new(body)).cast(),
        discard: Some(drop_boxed::<F>),
    }
}

impl<'group, E: From<Error> + Send + 'static> ParallelGroup<'group, '_, E> {
    /// Queues a task for whichever loop gets to it first. Once it has started, it stays there.
    ///
    /// Waits only if the group is at its limit. Fails with [`Error::CANCELED`] if the group is
    /// cancelled.
    pub fn spawn(
        &'group self,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
    ) -> Result<(), E> {
        self.spawn_with(None, Options::new(), body)
    }

    /// Like [`spawn`](Self::spawn), for the loop with this [index](crate::loop_index).
    pub fn spawn_on(
        &'group self,
        index: usize,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
    ) -> Result<(), E> {
        self.spawn_with(Some(index), Options::new(), body)
    }

    /// Like [`spawn`](Self::spawn) or [`spawn_on`](Self::spawn_on), with settings.
    pub fn spawn_with(
        &'group self,
        index: Option<usize>,
        options: Options<'_>,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
    ) -> Result<(), E> {
        // SAFETY: `with_work` vouches for the work.
        self.with_work(body, |work| unsafe {
            self.raw.spawn(index, work, Some(&options))
        })
    }

    /// Like [`spawn`](Self::spawn), but the task is queued only once all its `dependencies` have
    /// succeeded. Until then it has no stack and no loop, though it counts against the group's limit.
    /// Returns the task's own end, for others to depend on.
    ///
    /// If a dependency fails, or its promise is dropped, the task fails with that error. Then `body` is
    /// dropped without running, as it is if the group is cancelled first.
    ///
    /// ```
    /// use std::sync::OnceLock;
    ///
    /// let (pool, text, length) = (coweave::LoopPool::new(0)?, OnceLock::new(), OnceLock::new());
    /// coweave::run(|| {
    ///     pool.group(|group| {
    ///         let read = group.spawn_after([], || Ok(_ = text.set("hello")))?;
    ///         group.spawn_after([&read], || Ok(_ = length.set(text.get().unwrap().len())))
    ///     })
    /// })?;
    /// assert_eq!(length.get(), Some(&5));
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn spawn_after<'a>(
        &'group self,
        dependencies: impl IntoIterator<Item = &'a Dependency>,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
    ) -> Result<Dependency, E> {
        self.spawn_after_with(dependencies, None, Options::new(), body)
    }

    /// Like [`spawn_after`](Self::spawn_after), with the settings of [`spawn_with`](Self::spawn_with).
    pub fn spawn_after_with<'a>(
        &'group self,
        dependencies: impl IntoIterator<Item = &'a Dependency>,
        index: Option<usize>,
        options: Options<'_>,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
    ) -> Result<Dependency, E> {
        let futures = dependencies
            .into_iter()
            .map(|it| Arc::clone(&it.0))
            .collect();
        // SAFETY: `with_work` vouches for the work.
        let spawn = |work| unsafe { self.raw.spawn_after(futures, index, work, Some(&options)) };
        self.with_work(body, spawn).map(Dependency)
    }

    /// Gives `spawn` work that may run on any thread until the group is left: the body is `Send`, and
    /// `run_parallel` joins every task before `'group` ends, as `GroupOptions::run` does.
    fn with_work<T>(
        &'group self,
        body: impl FnOnce() -> Result<(), E> + Send + 'group,
        spawn: impl FnOnce(Work) -> Result<T>,
    ) -> Result<T, E> {
        let keep = |first| drop(self.failure.with(|slot| slot.replace(first)));
        let body = move || body().or_else(|it| task_failure(&*self.raw, it, self.summarize, keep));
        let work = boxed(move || catch_task_panic(body, |payload| self.keep_panic(payload)));
        spawn(work).map_err(|error| {
            // SAFETY: a task takes the box exactly when its spawn succeeds.
            (work.discard).inspect(|discard| unsafe { discard(work.argument) });
            E::from(error)
        })
    }

    /// Keeps a task's panic for the join, if it is the first. Another is dropped outside the lock.
    fn keep_panic(&self, payload: Payload) {
        if !self.raw.isolate {
            self.panic.with(|first| match first {
                Some(_) => Some(payload),
                None => first.replace(payload),
            });
        }
    }

    /// Cancels every task in the group, and the waits of the block that opened it. Any thread may
    /// call it.
    pub fn cancel(&self) {
        self.raw.cancel();
    }
}

impl<E> fmt::Debug for ParallelGroup<'_, '_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParallelGroup").finish_non_exhaustive()
    }
}

impl GroupOptions {
    /// Runs a [`LoopPool::group`] with these settings.
    pub fn run_parallel<'env, T>(
        self,
        pool: &LoopPool,
        body: impl for<'group> FnOnce(&'group ParallelGroup<'group, 'env>) -> Result<T>,
    ) -> Result<T> {
        self.try_run_parallel(pool, body)
    }

    /// Runs a [`LoopPool::try_group`] with these settings.
    pub fn try_run_parallel<'env, T, E: Failure<K> + Send, K>(
        self,
        pool: &LoopPool,
        body: impl for<'group> FnOnce(&'group ParallelGroup<'group, 'env, E>) -> Result<T, E>,
    ) -> Result<T, E> {
        Task::require_stackful()?;
        let group = ParallelGroup {
            raw: RawParallel::open(pool, self.limit, self.isolate)?,
            panic: Locked::new(None),
            failure: Locked::new(None),
            summarize: Summary::of,
            lifetimes: PhantomData,
        };
        let proxy = group.raw.proxy()?;
        let join = || {
            let joined = Arc::clone(&group.raw).join();
            let first =
                |code: Error| (group.failure.with(Option::take)).unwrap_or_else(|| code.into());
            (joined.map_err(first), group.panic.with(Option::take))
        };
        run_block(&*group.raw, &proxy, || body(&group), join)
    }
}

impl LoopPool {
    /// Like [`group`](crate::group()), but the tasks run on this pool's loops.
    pub fn group<'env, T>(
        &self,
        body: impl for<'group> FnOnce(&'group ParallelGroup<'group, 'env>) -> Result<T>,
    ) -> Result<T> {
        GroupOptions::new().run_parallel(self, body)
    }

    /// Like [`try_group`](crate::try_group()), but the tasks run on this pool's loops.
    pub fn try_group<'env, T, E: Failure<K> + Send, K>(
        &self,
        body: impl for<'group> FnOnce(&'group ParallelGroup<'group, 'env, E>) -> Result<T, E>,
    ) -> Result<T, E> {
        GroupOptions::new().try_run_parallel(self, body)
    }
}
