//! Failures that happen on another thread, on their way to a loop's error hook.

use super::RemoteWaker;
use crate::locked::Locked;
use crate::runtime::diagnostics::error_hook::{replace_hook, report_error};
use crate::runtime::scheduler::Scheduler;
use crate::runtime::wait::Cx;
use crate::sys::stderr;
use crate::{Error, Result};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Holding one is no wait: it neither keeps the loop from ending nor hides a deadlock.
pub(crate) struct RemoteReporter {
    /// `None` once the loop has closed. First, so that ThreadSanitizer sees the loop's last use of
    /// the waker come before its drop.
    queued: Locked<Option<Vec<(Error, String)>>>,
    /// Changed under the lock. It spares the loop from taking that in every round.
    has_queued: AtomicBool,
    /// Its key stands for nothing, and only ends the loop's sleep.
    waker: RemoteWaker,
}

impl RemoteReporter {
    /// The reporter of the task's loop.
    pub(crate) fn of(cx: Cx<'_>) -> Result<Arc<RemoteReporter>> {
        let scheduler = cx.task.scheduler();
        if let Some(reporter) = scheduler.remote.reporter.get() {
            return Ok(Arc::clone(reporter));
        }
        let new = Arc::new(RemoteReporter {
            queued: Locked::new(Some(Vec::new())),
            has_queued: AtomicBool::new(false),
            waker: RemoteWaker::new(scheduler)?,
        });
        Ok(Arc::clone(scheduler.remote.reporter.get_or_init(|| new)))
    }

    /// Runs `body` on a thread that has no hook of its own, and sends what it reports to the loop.
    pub(crate) fn forward_during(self: &Arc<Self>, body: impl FnOnce()) {
        let this = Arc::clone(self);
        replace_hook(Some(Rc::new(move |error, message| {
            this.post(error, message)
        })));
        body();
        replace_hook(None);
    }

    fn post(&self, error: Error, message: &str) {
        let is_queued = self.queued.with(|queued| {
            self.has_queued.store(queued.is_some(), Relaxed);
            (queued.as_mut()).map(|queued| queued.push((error, message.to_owned())))
        });
        match is_queued {
            Some(()) => self.waker.post(),
            None => stderr::write(&format!("coweave: {message}\n")),
        }
        self.queued.tsan_release();
    }

    /// Calls this thread's hook with what is queued, and leaves `next` in its place.
    #[cold]
    fn deliver(&self, next: Option<Vec<(Error, String)>>) {
        let reports = self.queued.with(|queued| {
            self.has_queued.store(false, Relaxed);
            mem::replace(queued, next)
        });
        for (error, message) in reports.into_iter().flatten() {
            report_error(error, &message);
        }
    }
}

impl Scheduler {
    /// Called between rounds.
    #[inline]
    pub(in crate::runtime) fn deliver_remote_reports(&self) {
        if let Some(reporter) = self.remote.reporter.get()
            && reporter.has_queued.load(Relaxed)
        {
            reporter.deliver(Some(Vec::new()));
        }
    }

    /// Delivers the last reports. Later ones go to standard error.
    pub(in crate::runtime) fn close_remote_reports(&self) {
        self.remote.reporter.get().inspect(|it| it.deliver(None));
    }
}
