//! Reads that take all or nothing: so many bytes, or those up to a delimiter. And peeking, which takes
//! none. Each reads ahead until its answer is there, so one that fails or is cancelled loses nothing.

use super::backend::Backend;
use super::raw_stream::{Access, RawStream};
use super::read_buffer::ReadBuffer;
use super::stream::Stream;
use crate::reactor::READ;
use crate::runtime::{Progress, Reason, awaited, charge_for_bytes, wait};
use crate::{Error, Result, fallible};
use std::cell::Cell;
use std::rc::Rc;

/// What a read asks for.
#[derive(Clone, Copy)]
pub(crate) enum Frame<'a> {
    Exact { length: usize },
    Until { delimiter: &'a [u8], limit: usize },
    Peek { least: usize, most: usize },
}

/// How a read came out.
#[derive(Clone, Copy)]
pub(crate) enum Framed {
    /// Its bytes, this many, have been accepted.
    Whole(usize),
    /// The stream has ended after this many bytes, which stay unread.
    Ended(usize),
}

impl Frame<'_> {
    fn is_valid(self) -> bool {
        match self {
            Frame::Exact { .. } => true,
            Frame::Until { delimiter, .. } => !delimiter.is_empty(),
            Frame::Peek { least, most } => least <= most,
        }
    }

    /// How many of the unread bytes are the answer and how many to consume, if enough have come.
    fn find(self, ahead: &mut ReadBuffer, is_first: bool) -> Result<Option<(usize, usize)>> {
        let held = ahead.unread().len();
        Ok(match self {
            Frame::Exact { length } => (held >= length).then_some((length, length)),
            Frame::Peek { least, most } => (held >= least).then_some((held.min(most), 0)),
            Frame::Until { delimiter, limit } => match ahead.search(delimiter, is_first)? {
                (before, _) if before > limit => return Err(Error::TOOLONG),
                (before, is_found) => is_found.then_some((before, before + delimiter.len())),
            },
        })
    }

    /// Answers from what has been read ahead, if that is enough or `is_at_end`.
    fn take(
        self,
        ahead: &mut ReadBuffer,
        (is_first, is_at_end): (bool, bool),
        accept: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<Option<Framed>> {
        if let Some((length, consumed)) = self.find(ahead, is_first)? {
            accept(&ahead.unread()[..length])?;
            ahead.consume(consumed);
            charge_for_bytes(length);
            return Ok(Some(Framed::Whole(length)));
        }
        if !is_at_end {
            return Ok(None);
        }
        match self {
            Frame::Peek { .. } => accept(ahead.unread())?,
            _ => ahead.is_end_next &= !ahead.is_empty(), // With no bytes before it, this reports the end.
        }
        Ok(Some(Framed::Ended(ahead.unread().len())))
    }
}

impl RawStream {
    /// Waits for `frame`, and lends its bytes to `accept`. A peek that meets the end lends what there is.
    /// On any error, `accept`'s included, they stay unread.
    pub(crate) fn read_frame(
        self: &Rc<Self>,
        frame: Frame<'_>,
        accept: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<Framed> {
        if !frame.is_valid() {
            return Err(Error::INVAL);
        }
        let state = || (Access::new(self), Cell::new(true));
        wait(Reason::Read, state, |(access, is_first), cx| {
            if cx.is_cancelled() {
                return cx.cut_short();
            }
            access.claim(READ, cx).and_then(|()| {
                let mut ahead = access.stream.ahead.borrow_mut();
                let stage = (is_first.take(), ahead.is_end_next);
                if let Some(done) = frame.take(&mut ahead, stage, accept).transpose() {
                    return Progress::Done(done);
                }
                access.fill(&mut ahead, usize::MAX, cx).and_then(|count| {
                    // As after a last line, the end is kept for the read that comes to it.
                    let is_file = matches!(access.stream.backend, Backend::File(_));
                    ahead.is_end_next = count == 0 && !is_file;
                    let taken = frame.take(&mut ahead, (false, count == 0), accept);
                    // One read to a step: a fast peer must not hold the loop.
                    taken.transpose().map_or(Progress::Again, Progress::Done)
                })
            })
        })
    }
}

impl Stream {
    fn frame_to_vec(&self, frame: Frame<'_>) -> Result<Option<Vec<u8>>> {
        let mut bytes = None;
        let mut keep = |found: &[u8]| fallible::copy(found).map(|copy| bytes = Some(copy));
        self.0.read_frame(frame, &mut keep)?;
        Ok(bytes)
    }

    /// Waits for `length` bytes, and returns them. If the stream ends first, it returns `None`.
    ///
    /// Unlike [`std::io::Read::read_exact`], it takes all or nothing: after an early end, a failure or a
    /// cancellation, what has come stays for the next read.
    ///
    /// ```
    /// let (near, far) = coweave::stream_pair()?;
    /// coweave::run(|| {
    ///     near.write(b"5:hello")?;
    ///     assert_eq!(far.peek_bytes(1, 1)?, b"5");
    ///     assert_eq!(far.read_delimited(b":", 20)?.unwrap(), b"5");
    ///     assert_eq!(far.read_exactly(5)?.unwrap(), b"hello");
    ///     Ok(())
    /// })?;
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn read_exactly(&self, length: usize) -> Result<Option<Vec<u8>>> {
        self.frame_to_vec(Frame::Exact { length })
    }

    /// Waits for `delimiter`, drops it, and returns what came before it. If the stream ends first, it
    /// returns `None`. More than `limit` bytes before it fail with [`Error::TOOLONG`]. Like
    /// [`read_exactly`](Self::read_exactly), it takes all or nothing.
    pub fn read_delimited(&self, delimiter: &[u8], limit: usize) -> Result<Option<Vec<u8>>> {
        self.frame_to_vec(Frame::Until { delimiter, limit })
    }

    /// Waits until `least` bytes have come, and returns up to `limit` of them, which stay unread. It
    /// returns fewer than `least` only at the end. With a `least` of zero it shows what has been read
    /// ahead.
    pub fn peek_bytes(&self, limit: usize, least: usize) -> Result<Vec<u8>> {
        let frame = Frame::Peek { least, most: limit };
        self.frame_to_vec(frame).map(Option::unwrap_or_default)
    }

    /// The `async` form of [`read_exactly`](Self::read_exactly). Dropping it loses nothing.
    pub async fn read_exactly_async(&self, length: usize) -> Result<Option<Vec<u8>>> {
        awaited(|| self.read_exactly(length)).await
    }

    /// The `async` form of [`read_delimited`](Self::read_delimited). Dropping it loses nothing.
    pub async fn read_delimited_async(
        &self,
        delimiter: &[u8],
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        awaited(|| self.read_delimited(delimiter, limit)).await
    }

    /// The `async` form of [`peek_bytes`](Self::peek_bytes).
    pub async fn peek_bytes_async(&self, limit: usize, least: usize) -> Result<Vec<u8>> {
        awaited(|| self.peek_bytes(limit, least)).await
    }
}
