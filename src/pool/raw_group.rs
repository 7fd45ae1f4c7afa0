//! A group whose tasks run on a pool's loops.

use super::buffer::Side;
use super::job::{Job, Work};
use super::loops::{LoopPool, Loops, loop_index};
use super::raw_channel::{RawThreadChannel, Transfer};
use super::roster::Roster;
use crate::coro::handover::publish;
use crate::owner::Owner;
use crate::runtime::{
    PT_WAITING, Progress, RawGroup, Reason, Relay, RemoteWait, RemoteWaker, Task, hear_now,
    is_repeating_a_wait, set_awaiting, wait, wait_always,
};
use crate::{Error, Options, Result, report_error};
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub(crate) struct RawParallel {
    /// First, so that the sanitizer sees every use before the rest is dropped.
    pub(super) roster: Roster,
    loops: Arc<Loops>,
    /// With a limit: an item of no size for each task.
    places: Option<Arc<RawThreadChannel>>,
    pub(super) isolate: bool,
    /// The opener's thread, and the group there that stands for this one.
    owner: Owner,
    local: AtomicPtr<RawGroup>,
}

impl Relay for RawParallel {
    fn opened(&self, cancel: &RemoteWaker) {
        self.roster.seat(cancel);
    }

    fn cancelled(&self) {
        self.roster.cancel(None);
    }

    fn left(&self) {
        self.places.as_ref().inspect(|places| places.close(true));
        self.loops.group_left();
        publish(&self.roster);
    }
}

/// The local group's member. It passes reports on, and ends when the last task has.
unsafe extern "C" fn stand_in(group: *mut c_void) -> c_int {
    // SAFETY: the local group keeps its relay until its member has ended.
    let group = unsafe { &*group.cast::<RawParallel>() };
    if !is_repeating_a_wait() {
        let _ = crate::set_task_name("parallel group");
    }
    let mut reports = Vec::new();
    set_awaiting(true);
    let waited = wait_always(Reason::Join, RemoteWait::default, |remote, cx| {
        // The loop has had its bell since the group was opened, so only a fork can make this fail.
        let waker = remote.listen_closely(cx).ok();
        let Some(waker) = waker.filter(|_| group.loops.is_own()) else {
            return Progress::Done(Err(Error::STATE));
        };
        let news = group.roster.watch(waker);
        reports = news.reports;
        if !news.is_over {
            return Progress::ParkUninterruptible;
        }
        if news.was_cut {
            cx.task.charge();
        }
        Progress::Done(Ok(()))
    });
    reports.iter().for_each(|it| report_error(it.0, &it.1));
    match waited {
        Err(Error::PENDING) => PT_WAITING,
        ended => ended.map_or_else(Error::code, |()| 0),
    }
}

impl RawParallel {
    /// Opens a group around the calling task. Its loop has a count of it until it is left.
    pub(crate) fn open(pool: &LoopPool, limit: usize, isolate: bool) -> Result<Arc<RawParallel>> {
        let places = (limit > 0).then(|| RawThreadChannel::new(0, limit));
        let group = Arc::new(RawParallel {
            roster: Roster::default(),
            loops: Arc::clone(&pool.loops),
            places: places.transpose()?,
            isolate,
            owner: Owner::current(),
            local: AtomicPtr::default(),
        });
        pool.loops.group_opened()?;
        // SAFETY: `stand_in` takes this relay.
        let local = unsafe { RawGroup::open_relayed(group.clone(), stand_in) };
        let local = local.inspect_err(|_| pool.loops.group_left())?;
        group.local.store(local.cast_mut(), Relaxed);
        Ok(group)
    }

    pub(super) fn local(&self) -> *const RawGroup {
        self.local.load(Relaxed)
    }

    /// Queues a task, stackless if it has no `options`. Waits only if the group is full.
    ///
    /// # Safety
    /// If this succeeds, the work may be run on another thread until the group has been left.
    pub(crate) unsafe fn spawn(
        self: &Arc<Self>,
        pinned_to: Option<usize>,
        work: Work,
        options: Option<&Options<'_>>,
    ) -> Result<()> {
        if pinned_to.is_some_and(|index| index >= self.loops.size()) {
            return Err(Error::INVAL);
        } else if !self.loops.is_own() {
            return Err(Error::STATE);
        }
        options.map(Options::checked_size).transpose()?;
        let this = self.take_place()?;
        let group = this.as_ref().unwrap_or(self);
        if let Err(error) = group.roster.admit() {
            group.give_place();
            hear_now();
            let cancelled = Task::current().ok().filter(|task| task.is_cancelled());
            return Err(cancelled.map_or(error, Task::charge));
        }
        // The task may end, and the group with it, before `submit` returns.
        let loops = Arc::clone(&group.loops);
        // SAFETY: by the contract.
        loops.submit(unsafe { Job::new(group, work, options) }, pinned_to);
        Ok(())
    }

    /// After a wait it returns the group, which may have been left meanwhile.
    fn take_place(self: &Arc<Self>) -> Result<Option<Arc<Self>>> {
        let Some(places) = &self.places else {
            return Ok(None);
        };
        // SAFETY: the items have no size.
        unsafe {
            if !is_repeating_a_wait() && places.try_send(ptr::dangling()).is_ok() {
                return Ok(None);
            }
            wait(
                Reason::Spawn,
                || (Transfer::new(places, Side::Send), Arc::clone(self)),
                |(transfer, group), cx| {
                    let taken = transfer.step(ptr::dangling_mut(), cx);
                    taken.map(|()| Some(Arc::clone(group)))
                },
            )
        }
    }

    fn give_place(&self) {
        if let Some(places) = &self.places {
            // SAFETY: the items have no size.
            let _ = unsafe { places.try_recv(ptr::dangling_mut()) };
        }
    }

    pub(super) fn task_ended(&self, seat: Option<usize>, was_cut: bool) {
        self.give_place();
        self.roster.end(seat, was_cut);
    }

    #[cold]
    pub(super) fn fail(&self, error: Error, label: &dyn Fn() -> String) {
        // A task may learn of the cancellation before its loop does.
        if error == Error::CANCELED && self.roster.is_cancelled() {
            return;
        }
        if !self.isolate {
            return self.roster.cancel(Some(error));
        }
        let (index, code) = (loop_index().unwrap_or_default(), error.code());
        let message = format!("{} on loop {index} failed: {error} ({code})", label());
        self.report(error, message);
    }

    /// Makes `error` the group's failure and cancels it, unless it is isolated or has failed already.
    /// Returns whether it did.
    #[cfg(feature = "capi")]
    pub(crate) fn fail_first(&self, error: Error) -> bool {
        let is_first = !self.isolate && self.roster.fail_first(error);
        hear_now();
        is_first
    }

    /// Hands a failure to the opener's error hook, or if that is far behind to this thread's.
    pub(crate) fn report(&self, error: Error, message: String) {
        if let Some((error, message)) = self.roster.report((error, message)) {
            report_error(error, &message);
        }
    }

    pub(crate) fn cancel(&self) {
        self.roster.cancel(None);
        hear_now();
    }

    /// Waits for every task, and leaves the group.
    ///
    /// # Safety
    /// It has not been left.
    pub(crate) unsafe fn join(self: Arc<Self>) -> Result<()> {
        if !self.owner.is_current() {
            return Err(Error::THREAD);
        }
        // SAFETY: by the contract, and this is its thread.
        let joined = unsafe {
            (*self.local()).check_joinable()?;
            self.roster.seal();
            RawGroup::join_relayed(self.local())
        };
        match self.roster.failure() {
            Some(failure) if joined != Err(Error::PENDING) => Err(failure),
            _ => joined,
        }
    }
}
