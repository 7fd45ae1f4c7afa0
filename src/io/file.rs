//! Waiting for the calls on an open file, which run on worker threads unless the
//! [cache](super::file_cache) can answer them.
//!
//! A worker owns all that it touches, so neither closing the stream nor leaving a wait can take
//! memory or the file from under it.

use super::backend::Backend;
use super::disk::{Disk, Piece};
use super::file_cache::CacheAccess;
use super::raw_stream::{Access, RawStream};
use super::read_buffer::ReadBuffer;
use crate::runtime::{Cx, Permits, Progress, Reason, finish_at_once, wait};
use crate::sys::fork;
use crate::sys::handle::{BorrowedHandle, OwnedSource};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::io::SeekFrom;
use std::rc::Rc;
use std::sync::Arc;

/// The direction of a call that is neither a read nor a write, and that no shutdown stops.
pub(super) const NEITHER: u32 = 0;

/// Boxed, so that one copy of the waiting code serves every call.
pub(super) type Work = Box<dyn FnOnce(&Disk, BorrowedHandle<'_>) -> Outcome + Send>;

pub(super) enum Outcome {
    /// A failure matters only to a caller who is still waiting.
    Query(Result<u64>),
    /// A failure means that data was not stored, and someone must learn of it.
    Store(Result<u64>),
}

/// A worker's result on its way to the task. If the task has left, it keeps a failure to store.
pub(super) struct Receipt {
    outcome: Outcome,
    disk: Arc<Disk>,
}

impl Receipt {
    pub(super) fn open(mut self) -> Progress<u64> {
        let (Outcome::Query(result) | Outcome::Store(result)) = self.outcome;
        self.outcome = Outcome::Query(result);
        Progress::Done(result)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Outcome::Store(Err(error)) = self.outcome {
            self.disk.defer(error);
        }
    }
}

/// A job's hold on the file. If the stream is closed meanwhile, dropping the last one closes the file.
struct Job {
    disk: Arc<Disk>,
    file: Result<Arc<OwnedSource>>,
    handovers: u64,
    unwritten: Option<Arc<Piece>>,
}

impl Job {
    fn run(self, work: Work) -> Result<Receipt> {
        let file = self.file.as_ref().map_err(|error| *error)?;
        let file = file.borrowed().handle();
        (self.unwritten.iter()).for_each(|piece| self.disk.write_all(file, piece));
        let outcome = work(&self.disk, file);
        let rewound = self.disk.finish_handover(file, self.handovers);
        rewound.unwrap_or_else(|error| self.disk.defer(error));
        let disk = Arc::clone(&self.disk);
        Ok(Receipt { outcome, disk })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let file = std::mem::replace(&mut self.file, Err(Error::CLOSED));
        if let Some(Err(error)) = file.ok().and_then(Arc::into_inner).map(OwnedSource::close) {
            self.disk.defer(error);
        }
    }
}

pub(crate) struct OpenFile {
    /// There is one position, so reads and writes wait in one queue.
    pub(super) turn: Permits,
    /// Frees the turn from a poll that seems to have been abandoned.
    #[cfg(any(feature = "futures-io", feature = "tokio"))]
    pub(super) release_turn: Cell<Option<Box<dyn FnOnce()>>>,
    disk: RefCell<Arc<Disk>>,
    /// See [`file_polling`](super::file_polling).
    pub(super) unwritten: RefCell<Option<Arc<Piece>>>,
    /// How many bytes a handover has dropped that the caller of `fill_buf` may yet consume.
    pub(super) handed_over: Cell<usize>,
    pub(super) cache: CacheAccess,
    /// The fork generation of the process that last used the file.
    generation: Cell<u32>,
}

impl OpenFile {
    /// `cached_size` is the size of a file that has just been opened, if it may be read from the cache.
    pub(super) fn new(cached_size: Option<u64>) -> OpenFile {
        fork::watch();
        OpenFile {
            turn: Permits::new(1),
            #[cfg(any(feature = "futures-io", feature = "tokio"))]
            release_turn: Cell::new(None),
            disk: RefCell::default(),
            unwritten: RefCell::default(),
            handed_over: Cell::new(0),
            cache: cached_size.map(CacheAccess::new).unwrap_or_default(),
            generation: Cell::new(fork::generation()),
        }
    }

    #[inline(always)]
    pub(super) fn free_abandoned_turn(&self) {
        #[cfg(any(feature = "futures-io", feature = "tokio"))]
        if let Some(release) = self.release_turn.take() {
            release();
        }
    }

    pub(super) fn disk(&self) -> Arc<Disk> {
        let is_forked = self.generation.replace(fork::generation()) != fork::generation();
        if is_forked && self.disk.borrow().collect().is_none() {
            self.disk.take(); // A worker of the parent's had locked it.
        }
        Arc::clone(&self.disk.borrow())
    }

    /// Whether no worker has the file, no worker's result is on its way, and nothing is to be written.
    pub(super) fn is_idle(&self) -> bool {
        self.generation.get() == fork::generation()
            && Arc::strong_count(&self.disk.borrow()) == 1
            && self.unwritten().is_none()
    }

    /// What `poll_write` has taken, unless it has been written.
    pub(super) fn unwritten(&self) -> Option<Arc<Piece>> {
        let mut unwritten = self.unwritten.borrow_mut();
        unwritten.take_if(|piece| piece.is_finished());
        unwritten.clone()
    }

    pub(super) fn job(
        &self,
        stream: &RawStream,
        work: Work,
    ) -> impl FnOnce() -> Result<Receipt> + Send + use<> {
        self.restore_position(stream);
        let disk = self.disk();
        let job = Job {
            handovers: disk.handovers(),
            file: stream.endpoint.share(),
            unwritten: self.unwritten(),
            disk,
        };
        move || job.run(work)
    }

    /// Drops what was read ahead, for a call that uses the position. Returns how many bytes could have
    /// been consumed until now.
    pub(super) fn forget_ahead(&self, stream: &RawStream) -> usize {
        self.restore_position(stream);
        let disk = self.disk();
        if !disk.can_rewind() {
            return 0;
        }
        let count = stream.ahead.borrow_mut().discard();
        disk.give_back(count);
        count + self.handed_over.take()
    }

    /// Consumes up to `count` of the bytes that a handover has dropped since `fill_buf` lent them.
    pub(super) fn consume_handed_over(&self, count: usize) {
        let count = count.min(self.handed_over.get());
        if count > 0 {
            self.handed_over.set(self.handed_over.get() - count);
            self.disk().skip(count);
        }
    }

    /// Makes the kernel's position the one that the user has read to, for a child or whoever else
    /// shares it. See [`Disk::hand_over`].
    pub(super) fn hand_over(&self, stream: &RawStream, may_block: bool) -> Result<()> {
        self.handed_over.set(self.forget_ahead(stream));
        let rewind = |file| self.disk().hand_over(file, may_block);
        rewind(stream.endpoint.share()?.borrowed().handle())
    }

    /// Like [`hand_over`](Self::hand_over), for a caller that cannot fail or block. While a task is
    /// in a call on the file, there is no one position to show.
    pub(super) fn show_position(&self, stream: &RawStream) {
        self.free_abandoned_turn();
        self.restore_position(stream);
        if self.turn.is_free() {
            (self.hand_over(stream, false)).unwrap_or_else(|error| self.disk().defer(error));
        }
    }

    /// What has to be done before the file is closed. Returns any failure that no one has had yet.
    pub(super) fn finish(&self, stream: &RawStream) -> Result<()> {
        self.turn.close();
        // A forked child that only closes what it inherited must leave its parent's position alone.
        if self.generation.get() != fork::generation() {
            return Ok(());
        }
        if let Some(piece) = self.unwritten() {
            // Closing cannot wait for a worker, and these bytes have been reported as taken.
            let file = stream.endpoint.share()?;
            self.disk().write_all(file.borrowed().handle(), &piece);
        }
        if stream.is_shared() {
            (self.hand_over(stream, false)).unwrap_or_else(|error| self.disk().defer(error));
        }
        self.disk().take_deferred()
    }

    /// Done with the count of bytes that it added to `ahead`. Zero is the end.
    pub(super) fn fill<'s>(
        &self,
        access: &'s Access,
        ahead: &mut ReadBuffer,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        self.handed_over.set(0);
        if self.can_read_cached(&access.stream)
            && let Ok(room) = ahead.room()
            && let Some(count) = self.read_cached(&access.stream, room)
        {
            ahead.commit(count);
            return Progress::Done(Ok(count));
        }
        let fetch = || {
            let handovers = self.disk().handovers();
            let work: Work =
                Box::new(move |disk, file| Outcome::Query(disk.fetch(file, handovers)));
            self.job(&access.stream, work)
        };
        let fetched = access.call().step(cx, fetch).and_then(Receipt::open);
        fetched.and_then(|has_more| {
            if has_more == 0 {
                return Progress::Done(Ok(0));
            }
            match self.disk().collect().filter(|bytes| !bytes.is_empty()) {
                Some(mut bytes) => {
                    let count = bytes.unread().len();
                    Progress::Done(ahead.append(&mut bytes).map(|()| count))
                }
                None => Progress::Again, // An abandoned call or a handover has come in between.
            }
        })
    }

    /// Makes a call that is finished and reported once a worker has begun it.
    pub(super) fn change<'s>(
        &self,
        access: &'s Access,
        prepare: &mut dyn FnMut() -> Work,
        cx: Cx<'s>,
    ) -> Progress<u64> {
        let job = || self.job(&access.stream, prepare());
        let progress = access.call().step_to_end(cx, job);
        access
            .is_changing
            .set(!matches!(progress, Progress::Done(_)));
        progress.and_then(Receipt::open)
    }

    /// Done with how many bytes of `parts` it wrote.
    pub(super) fn write<'s, 'a>(
        &self,
        access: &'s Access,
        parts: impl Iterator<Item = &'a [u8]> + Clone,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        let mut prepare = || -> Work {
            self.forget_ahead(&access.stream);
            let piece = Piece::new(parts.clone());
            Box::new(move |disk, file| {
                Outcome::Store(
                    disk.take_deferred()
                        .and_then(|()| disk.write(file, &piece?, None)),
                )
            })
        };
        self.change(access, &mut prepare, cx)
            .map(|count| count as usize)
    }
}

impl Access {
    /// Like [`claim`](Self::claim), but sees to cancellation too. Neither that nor a close ends the
    /// wait while a worker is making its change.
    #[inline]
    pub(super) fn claim_to_change<'s>(&'s self, direction: u32, cx: Cx<'s>) -> Progress<()> {
        if self.is_changing.get() {
            Progress::Done(Ok(()))
        } else if cx.is_cancelled() {
            cx.cut_short()
        } else {
            self.claim(direction, cx)
        }
    }
}

impl RawStream {
    /// Gives the answer that is `cached`, or else waits for the work that `prepare` gives.
    fn on_file(
        self: &Rc<Self>,
        cached: &dyn Fn(&OpenFile, &RawStream) -> Option<u64>,
        prepare: &dyn Fn(&OpenFile, &RawStream) -> Work,
    ) -> Result<u64> {
        wait(
            Reason::File,
            || Access::new(self),
            |access, cx| {
                let Backend::File(file) = &access.stream.backend else {
                    return Progress::Done(Err(Error::ESPIPE));
                };
                access.claim_to_change(NEITHER, cx).and_then(|()| {
                    match cached(file, &access.stream) {
                        Some(answer) => Progress::Done(Ok(answer)),
                        None => file.change(access, &mut || prepare(file, &access.stream), cx),
                    }
                })
            },
        )
    }

    /// Lets `attempt` answer a call on a file that no wait is using, without making a wait's state.
    #[inline(always)]
    pub(super) fn on_file_at_once<T>(
        &self,
        attempt: impl FnOnce(&OpenFile) -> Option<T>,
    ) -> Option<T> {
        let mut answer = None;
        if let Backend::File(file) = &self.backend
            && file.turn.is_free()
        {
            finish_at_once(|| {
                answer = attempt(file);
                answer.is_some()
            });
        }
        answer
    }

    pub(crate) fn seek(self: &Rc<Self>, target: SeekFrom) -> Result<u64> {
        let cached = |open: &OpenFile, stream: &RawStream| open.seek_cached(stream, target);
        if let Some(position) = self.on_file_at_once(|open| cached(open, self)) {
            return Ok(position);
        }
        self.on_file(&cached, &|open, stream| {
            open.forget_ahead(stream);
            Box::new(move |disk, file| Outcome::Query(disk.seek(file, target)))
        })
    }

    pub(crate) fn size(self: &Rc<Self>) -> Result<u64> {
        self.on_file(&OpenFile::size_cached, &|_, _| {
            Box::new(|_, file| Outcome::Query(file.size()))
        })
    }

    pub(crate) fn sync(self: &Rc<Self>) -> Result<()> {
        let sync = |disk: &Disk, file: BorrowedHandle<'_>| {
            let synced = disk.take_deferred().and_then(|()| file.sync());
            Outcome::Store(synced.map(|()| 0))
        };
        self.on_file(&|_, _| None, &|_, _| Box::new(sync)).map(drop)
    }
}
