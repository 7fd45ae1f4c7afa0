//! Copying from one stream to another.
//!
//! A copy has the reading turn of one stream and the writing turn of the other. It moves one piece at a
//! time, and reads the next only when the last has gone out, in one of three ways:
//!
//! | from | to | through |
//! |---|---|---|
//! | a socket or pipe | a socket or pipe | a pipe, by `splice`; see [`staging`](super::staging) |
//! | a file | a socket or pipe | a pipe that a worker fills; see [`file_splice`](super::file_splice) |
//! | anything | anything | a buffer |
//!
//! Small pieces always take the buffer, which costs fewer system calls.

use super::backend::Backend;
use super::file::OpenFile;
use super::file_splice::FileSplice;
use super::raw_stream::{Access, RawStream};
use super::staging::Staging;
use super::stream::Stream;
use super::writing::with_last_step;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Cx, Progress, Reason, Ticket, awaited, charge_for_bytes, wait};
use crate::sys::descriptor::{self, Kind};
use crate::sys::handle::BorrowedSource;
use crate::sys::splice::{self, SplicePipe};
use crate::{Error, Result};
use std::cell::Cell;
use std::rc::Rc;
use std::{fmt, io, mem};

/// The least size of a piece after which the next is spliced.
const BULK: usize = 16 * 1024;
/// The least rest of a file that is worth a pipe and a trip to a worker.
const FILE_BULK: u64 = 256 * 1024;
/// A step gives way to the other tasks after this many bytes, or this many calls.
const BYTES_PER_STEP: u64 = 1 << 20;
const CALLS_PER_STEP: usize = 64;

/// The state of a copy.
struct Transfer {
    /// Places in the two turns' queues, which only a shutdown or a close wakes: it must end a copy that
    /// is waiting for the other stream. They are dropped first, so that no turn is handed to them.
    shutdown_watches: [Ticket; 2],
    from: Access,
    to: Access,
    file_splice: FileSplice,
    total: Cell<u64>,
    has_ended: Cell<bool>,
    /// Whether `to` has taken bytes since it was last flushed.
    needs_flush: Cell<bool>,
    /// False once the kernel has refused.
    may_splice: Cell<bool>,
    /// Whether `from` and `to` can be spliced, if this step has asked.
    are_spliceable: [Cell<Option<bool>>; 2],
}

impl RawStream {
    /// Whether a splice on the source is sure not to block.
    fn can_splice(&self) -> bool {
        let check = |source: BorrowedSource<'_>| match self.backend {
            Backend::Tcp if !self.is_shared() => Ok(true),
            Backend::Tcp | Backend::Socket => match source.handle().is_nonblocking()? {
                // One of a pair starts in blocking mode, which is ours to change until it is shared.
                false if !self.is_shared() => source.handle().set_nonblocking(true).map(|()| true),
                is_nonblocking => Ok(is_nonblocking),
            },
            Backend::Pipe(_) => Ok(descriptor::describe(source)?.kind == Kind::Fifo),
            Backend::File(_) | Backend::Custom(_) => Ok(false),
        };
        self.endpoint.with_source(check) == Ok(true)
    }

    /// Copies to `to` until this stream ends or `limit` bytes have gone, or with `is_partial` until any
    /// have. Whatever the result, `count` is how many went out.
    pub(crate) fn copy(
        self: &Rc<Self>,
        to: &Rc<RawStream>,
        limit: u64,
        is_partial: bool,
        count: &mut u64,
    ) -> Result<()> {
        *count = 0;
        let is_file_to_itself = Rc::ptr_eq(self, to) && matches!(to.backend, Backend::File(_));
        if is_file_to_itself || is_partial && limit == 0 {
            return Err(Error::INVAL);
        }
        let goal = if is_partial { 1 } else { limit };
        let state = || Transfer {
            shutdown_watches: Default::default(),
            from: Access::new(self),
            to: Access::new(to),
            file_splice: FileSplice::default(),
            total: Cell::new(0),
            has_ended: Cell::new(false),
            needs_flush: Cell::new(false),
            may_splice: Cell::new(splice::IS_AVAILABLE),
            are_spliceable: Default::default(),
        };
        wait(Reason::Copy, state, |transfer, cx| {
            let progress = transfer.step(goal, limit, cx);
            *count = transfer.total.get();
            with_last_step(progress)
        })
    }
}

impl Transfer {
    fn staging(&self) -> &Staging {
        self.from.stream.staging.get_or_init(Box::default)
    }

    /// Done once `goal` bytes have gone out, or all that there are.
    fn step<'s>(&'s self, goal: u64, limit: u64, cx: Cx<'s>) -> Progress<()> {
        let before = self.total.get();
        self.are_spliceable.iter().for_each(|known| known.set(None));
        for _ in 0..CALLS_PER_STEP {
            let total = self.total.get();
            let most = limit.saturating_sub(total).min(i32::MAX as u64) as usize;
            let is_complete = total >= goal || self.has_ended.get();
            let progress = self.claim(cx).and_then(|()| match is_complete {
                true => self.flush(cx),
                false if total - before >= BYTES_PER_STEP => Progress::Again,
                false => self.advance(most, cx),
            });
            match progress {
                Progress::Done(Ok(())) if !is_complete => {}
                Progress::Park if !self.to.is_changing.get() => return self.watch_shutdown(cx),
                other => return other,
            }
        }
        Progress::Again
    }

    /// Done once both turns are held, unless the copy is cancelled or a side is shut.
    fn claim<'s>(&'s self, cx: Cx<'s>) -> Progress<()> {
        if self.to.is_changing.get() {
            return Progress::Done(Ok(())); // A worker's write must be counted, whatever has happened.
        }
        if self.to.stream.endpoint.is_shut(WRITE) {
            return Progress::Done(Err(Error::CLOSED));
        }
        (self.from.claim_to_change(READ, cx)).and_then(|()| self.to.claim(WRITE, cx))
    }

    fn watch_shutdown<'s>(&'s self, cx: Cx<'s>) -> Progress<()> {
        let sides = [(&self.from, READ), (&self.to, WRITE)];
        for ((access, direction), watch) in sides.into_iter().zip(&self.shutdown_watches) {
            // A place in the queue is safe only behind our own turn. Until we have that, our claim is
            // in the queue itself.
            if !access.turn.ticket.is_held() {
                break;
            }
            if let Progress::Done(Err(error)) = access.claim_with(watch, direction, cx) {
                return Progress::Done(Err(error));
            }
            if access.stream.is_file() {
                // Its one queue serves both sides, and so a shutdown leaves that open.
                let registration = &access.stream.endpoint.registration;
                registration.join_unregistered(direction, &access.turn.waiter, cx);
            }
        }
        Progress::Park
    }

    fn flush<'s>(&'s self, cx: Cx<'s>) -> Progress<()> {
        if !self.needs_flush.get() {
            return Progress::Done(Ok(()));
        }
        self.to.flush(cx).map(|()| self.needs_flush.set(false))
    }

    fn count_sent(&self, count: usize) {
        self.total.set(self.total.get() + count as u64);
        self.needs_flush.set(true);
    }

    fn can_splice(&self, stream: &RawStream, known: &Cell<Option<bool>>) -> bool {
        if self.may_splice.get() && known.get().is_none() {
            known.set(Some(stream.can_splice()));
        }
        self.may_splice.get() && known.get() == Some(true)
    }

    fn can_splice_in(&self) -> bool {
        self.can_splice(&self.from.stream, &self.are_spliceable[0])
    }

    fn can_splice_out(&self) -> bool {
        self.can_splice(&self.to.stream, &self.are_spliceable[1])
    }

    /// Makes one move: sends up to `most` of the bytes that have been read, or else reads some.
    fn advance<'s>(&'s self, most: usize, cx: Cx<'s>) -> Progress<()> {
        let (from, staging) = (&*self.from.stream, self.staging());
        if self.to.is_changing.get() || !from.ahead.borrow().is_empty() {
            return self.send_buffer(most, cx);
        }
        if staging.has_piped_bytes() && self.can_splice_out() {
            let mut drain = |target: BorrowedSource<'_>| {
                let drained =
                    staging.drain_pipe(&mut |pipe, length| pipe.drain(target, most.min(length)));
                drained.unwrap_or(Ok(0))
            };
            return self.splice_out(&mut drain, cx);
        }
        // What a transport has kept must not wait for bytes that may never come.
        self.flush(cx).and_then(|()| {
            if mem::take(&mut from.ahead.borrow_mut().is_end_next) {
                self.has_ended.set(true);
                return Progress::Done(Ok(()));
            }
            let spliced = match &from.backend {
                _ if !staging.is_bulk.get() => Progress::Done(Ok(false)),
                Backend::File(file) => self.splice_file(file, most, cx),
                _ => Progress::Done(self.splice_in(most)),
            };
            spliced.and_then(|has_spliced| match has_spliced {
                true => Progress::Done(Ok(())),
                false => self.fill_buffer(most, cx),
            })
        })
    }

    fn fill_buffer<'s>(&'s self, most: usize, cx: Cx<'s>) -> Progress<()> {
        let (mut ahead, staging) = (self.from.stream.ahead.borrow_mut(), self.staging());
        let filled = Progress::Done(staging.lend_buffer(&mut ahead))
            .and_then(|()| self.from.fill(&mut ahead, most, cx));
        staging.reclaim_buffer(&mut ahead);
        filled.map(|count| {
            staging.is_bulk.set(count >= BULK);
            self.has_ended.set(count == 0);
        })
    }

    fn send_buffer<'s>(&'s self, most: usize, cx: Cx<'s>) -> Progress<()> {
        let from = &self.from.stream;
        // It is not left borrowed, since a transport may do anything, even close `from`.
        let mut ahead = from.ahead.take();
        let length = ahead.unread().len().min(most);
        let sent = self.to.send_some(&ahead.unread()[..length], &[], cx);
        let sent = sent.map(|count| {
            if let Backend::File(file) = &from.backend {
                file.consume_handed_over(count); // A child may have been started during a worker's write.
            }
            ahead.advance(count.min(length));
            self.count_sent(count);
        });
        self.staging().reclaim_buffer(&mut ahead);
        from.ahead.replace(ahead);
        sent
    }

    /// Returns whether it has moved bytes from a socket or pipe into the staging pipe. If not, an
    /// ordinary read must find out why: a splice also stops at the mark of urgent data, and then
    /// reports an end or an empty socket where there is none.
    fn splice_in(&self, most: usize) -> Result<bool> {
        let (from, staging) = (&self.from.stream, self.staging());
        let is_ready = from.endpoint.registration.ready(READ) != 0;
        if !is_ready || staging.has_piped_bytes() || !self.can_splice_out() || !self.can_splice_in()
        {
            return Ok(false);
        }
        let fill = |pipe: &SplicePipe| from.endpoint.with_source(|source| pipe.fill(source, most));
        match staging.fill_pipe(fill) {
            Ok(0) | Err(Error::EAGAIN | Error::EINTR) => Ok(false),
            Ok(count) => {
                staging.is_bulk.set(count >= BULK);
                Ok(true)
            }
            Err(error) => self.allow_refusal(error).map(|()| false),
        }
    }

    /// Done with whether it has made a move through the file's pipe.
    fn splice_file<'s>(&'s self, file: &OpenFile, most: usize, cx: Cx<'s>) -> Progress<bool> {
        let splice = &self.file_splice;
        let left =
            || (most as u64).min(file.remainder_cached(&self.from.stream).unwrap_or(u64::MAX));
        let is_wanted = self.can_splice_out() && (splice.is_begun() || left() >= FILE_BULK);
        splice
            .fill(&self.from, is_wanted, most, cx)
            .and_then(|has_bytes| {
                if !has_bytes {
                    // The file is near its end, or would refuse again.
                    self.may_splice.set(false);
                    return Progress::Done(Ok(false));
                }
                let mut drain = |target: BorrowedSource<'_>| splice.drain(&self.from, target, most);
                self.splice_out(&mut drain, cx).map(|()| true)
            })
    }

    fn splice_out<'s>(
        &'s self,
        drain: &mut dyn FnMut(BorrowedSource<'_>) -> Result<usize>,
        cx: Cx<'s>,
    ) -> Progress<()> {
        match (self.to.stream.endpoint).attempt(WRITE, &self.to.turn, cx, drain) {
            Progress::Done(Err(error)) => Progress::Done(self.allow_refusal(error)),
            progress => progress.map(|count| {
                charge_for_bytes(count);
                self.count_sent(count);
            }),
        }
    }

    /// Has the rest go through the buffer, if `error` only says that these streams cannot be spliced.
    fn allow_refusal(&self, error: Error) -> Result<()> {
        self.may_splice.set(false);
        splice::is_refusal(error).then_some(()).ok_or(error)
    }
}

/// A copy that failed, perhaps part of the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyError {
    /// Why it failed.
    pub error: Error,
    /// How many bytes went out before that. The rest can still be read.
    pub count: u64,
}

impl Stream {
    /// Copies this stream to `to`, until it ends or `limit` bytes have gone, and returns how many.
    /// `to` stays open. Where the kernel can, the bytes do not pass through the program.
    ///
    /// ```
    /// let (reader, writer) = coweave::stream_pair()?;
    /// let line = coweave::run(|| {
    ///     let file = coweave::file_open("Cargo.toml", libc::O_RDONLY, 0)?;
    ///     assert_eq!(file.copy_to(&writer, 10)?, 10);
    ///     reader.read_line(80)
    /// })?;
    /// assert_eq!(line.unwrap(), b"[package]");
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn copy_to(&self, to: &Stream, limit: u64) -> Result<u64, CopyError> {
        let mut count = 0;
        let copied = self.0.copy(&to.0, limit, false, &mut count);
        with_count(copied, count)
    }

    /// Like [`copy_to`](Self::copy_to), but returns as soon as some bytes have gone out, so that a
    /// deadline can follow the progress. Zero is the end, so a `limit` of zero is [`Error::INVAL`].
    pub fn copy_some_to(&self, to: &Stream, limit: u64) -> Result<u64, CopyError> {
        let mut count = 0;
        let copied = self.0.copy(&to.0, limit, true, &mut count);
        with_count(copied, count)
    }

    /// The `async` form of [`copy_to`](Self::copy_to). If it is dropped, what has not gone out can still
    /// be read, and so can a piece that a worker was writing to a file. Cancelling its scope instead
    /// gives an exact count.
    pub async fn copy_to_async(&self, to: &Stream, limit: u64) -> Result<u64, CopyError> {
        let mut count = 0;
        let copied = awaited(|| self.0.copy(&to.0, limit, false, &mut count)).await;
        with_count(copied, count)
    }

    /// The `async` form of [`copy_some_to`](Self::copy_some_to).
    pub async fn copy_some_to_async(&self, to: &Stream, limit: u64) -> Result<u64, CopyError> {
        let mut count = 0;
        let copied = awaited(|| self.0.copy(&to.0, limit, true, &mut count)).await;
        with_count(copied, count)
    }
}

fn with_count(copied: Result<()>, count: u64) -> Result<u64, CopyError> {
    (copied.map(|()| count)).map_err(|error| CopyError { error, count })
}

impl fmt::Display for CopyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {} bytes", self.error, self.count)
    }
}

impl std::error::Error for CopyError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.error)
    }
}

impl From<CopyError> for io::Error {
    /// If some bytes went out, the result holds the `CopyError`, so that the count is not lost.
    fn from(failure: CopyError) -> io::Error {
        match failure.count {
            0 => failure.error.into(),
            _ => io::Error::new(failure.error.io_kind(), failure),
        }
    }
}

impl From<CopyError> for Error {
    fn from(failure: CopyError) -> Error {
        failure.error
    }
}
