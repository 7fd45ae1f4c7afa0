//! Sending a file's pages without copying them, and without blocking the loop on the disk.
//!
//! This is `sendfile` in two halves. A worker splices the file's next pages into a pipe, and the loop
//! splices them on. The position moves only by what the loop has sent, so a copy that ends early just
//! drops the pipe, and a worker that is left behind has changed nothing.

use super::backend::Backend;
use super::file::{Outcome, Receipt, Work};
use super::raw_stream::Access;
use crate::Result;
use crate::runtime::{Cx, Progress};
use crate::sys::handle::BorrowedSource;
use crate::sys::splice::SplicePipe;
use std::cell::{Cell, OnceCell};
use std::io::SeekFrom;
use std::sync::Arc;

/// The part of a copy's state that it needs when it is from a file.
#[derive(Default)]
pub(super) struct FileSplice {
    pipe: OnceCell<Option<Arc<SplicePipe>>>,
    /// How many of the file's next bytes the pipe holds.
    length: Cell<usize>,
    is_filling: Cell<bool>,
}

impl FileSplice {
    pub(super) fn is_begun(&self) -> bool {
        self.pipe.get().is_some()
    }

    /// Done with whether the pipe holds bytes to send. After false, it must not be wanted again. A fill
    /// that is under way is finished even if it is no longer wanted.
    pub(super) fn fill<'s>(
        &self,
        access: &'s Access,
        is_wanted: bool,
        most: usize,
        cx: Cx<'s>,
    ) -> Progress<bool> {
        if !self.is_filling.get() && (!is_wanted || self.length.get() > 0) {
            return Progress::Done(Ok(is_wanted));
        }
        let pipe = (self.pipe).get_or_init(|| SplicePipe::open().map(Arc::new));
        let (Some(pipe), Backend::File(file)) = (pipe, &access.stream.backend) else {
            return Progress::Done(Ok(false));
        };
        let job = || {
            let pipe = Arc::clone(pipe);
            let work: Work = Box::new(move |disk, file| {
                let filled = (disk.seek(file, SeekFrom::Current(0)))
                    .and_then(|at| pipe.fill_at(file, at, most));
                // The ordinary read that comes next will meet the failure, if it is not just a refusal.
                Outcome::Query(Ok(filled.unwrap_or(0) as u64))
            });
            file.job(&access.stream, work)
        };
        self.is_filling.set(true);
        let filled = access.call().step(cx, job).and_then(Receipt::open);
        filled.map(|length| {
            self.is_filling.set(false);
            self.length.set(length as usize);
            is_wanted && length > 0
        })
    }

    /// Sends some of what [`fill`](Self::fill) has found, and moves the file's position past it.
    pub(super) fn drain(
        &self,
        access: &Access,
        target: BorrowedSource<'_>,
        most: usize,
    ) -> Result<usize> {
        let (Some(Some(pipe)), Backend::File(file)) = (self.pipe.get(), &access.stream.backend)
        else {
            return Ok(0);
        };
        let count = pipe.drain(target, most.min(self.length.get()))?;
        self.length.set(self.length.get() - count);
        file.disk().skip(count);
        Ok(count)
    }
}
