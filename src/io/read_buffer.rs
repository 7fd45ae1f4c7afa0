//! Bytes that were read ahead, and finding lines and delimiters in them.

use super::delimiter::Search;
use crate::{Error, Result};
use std::mem;
use std::ops::Range;

const CHUNK: usize = 4096;
/// The most room that is added at once. It has to be zeroed, which is wasted if it is never filled.
const MAX_GROWTH: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct ReadBuffer {
    /// What is outside `start..end` is free room.
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    /// How many of the unread bytes are known to hold no LF, so that a slow line is searched once.
    searched: usize,
    /// The last search for a delimiter, which a read that was cut short can go on with.
    search: Option<Box<Search>>,
    /// Whether the stream's end was met after these bytes, and has yet to be reported.
    pub(super) is_end_next: bool,
}

/// Where a line ends, counted from the first unread byte.
pub(super) struct Line {
    pub(super) length: usize,
    pub(super) with_ending: usize,
}

impl ReadBuffer {
    /// A buffer in which the part `unread` of `bytes` has been read ahead.
    pub(super) fn holding(bytes: Vec<u8>, unread: Range<usize>) -> ReadBuffer {
        ReadBuffer {
            bytes,
            start: unread.start,
            end: unread.end,
            ..ReadBuffer::default()
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Whether a read must be answered from here: with bytes, or with the end.
    #[inline]
    pub(super) fn has_answer(&self) -> bool {
        !self.is_empty() || self.is_end_next
    }

    #[inline]
    pub(super) fn unread(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Drops the first `count` unread bytes, and keeps all the room.
    #[inline(always)]
    pub(super) fn advance(&mut self, count: usize) {
        self.start += count;
        self.searched = self.searched.saturating_sub(count);
        if let Some(search) = &mut self.search {
            search.consume(count);
        }
    }

    /// Gives up its memory, if no unread byte is in it.
    pub(super) fn take_if_empty(&mut self) -> Option<Vec<u8>> {
        self.is_empty().then(|| {
            (self.start, self.end) = (0, 0);
            mem::take(&mut self.bytes)
        })
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.advance(count);
        if self.is_empty() {
            (self.start, self.end) = (0, 0);
            if self.bytes.len() > CHUNK {
                self.bytes.truncate(CHUNK);
                self.bytes.shrink_to_fit(); // One long line should not cost for ever.
            }
        }
    }

    /// Moves as many bytes as fit into `space`, and returns the count. Zero is the end.
    pub(super) fn read(&mut self, space: &mut [u8]) -> usize {
        let count = self.unread().len().min(space.len());
        space[..count].copy_from_slice(&self.unread()[..count]);
        self.is_end_next &= count > 0;
        self.consume(count);
        count
    }

    /// Drops the unread bytes, and returns their count. It neither frees nor changes the memory that
    /// they are in, which `Stream::fill_buf` may have lent out.
    pub(super) fn discard(&mut self) -> usize {
        let count = self.end - self.start;
        self.advance(count);
        count
    }

    /// How many unread bytes are known to come before `delimiter`, and whether it is all here. Unless
    /// `may_differ`, the delimiter is that of the last call.
    pub(super) fn search(&mut self, delimiter: &[u8], may_differ: bool) -> Result<(usize, bool)> {
        self.search.take_if(|it| !it.is_for(delimiter, may_differ));
        let search = match &mut self.search {
            Some(search) => search,
            none => none.insert(Box::new(Search::new(delimiter)?)),
        };
        Ok(search.scan(&self.bytes[self.start..self.end]))
    }

    /// The first line, if it is all here. `at_end` makes what is left a line.
    pub(super) fn line(&mut self, limit: usize, at_end: bool) -> Result<Option<Line>> {
        let unread = &self.bytes[self.start..self.end];
        let newline = unread[self.searched..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map(|at| self.searched + at);
        self.searched = newline.unwrap_or(unread.len());
        let text = &unread[..self.searched];
        // A CR at the end of what has come may yet turn out to be half of a CRLF.
        let may_be_crlf = text.ends_with(b"\r") && (newline.is_some() || !at_end);
        let length = text.len() - usize::from(may_be_crlf);
        if length > limit {
            return Err(Error::TOOLONG);
        }
        Ok(match newline {
            Some(at) => Some(Line {
                length,
                with_ending: at + 1,
            }),
            None => (at_end && length > 0).then_some(Line {
                length,
                with_ending: length,
            }),
        })
    }

    /// Moves all of `more` to the end.
    pub(super) fn append(&mut self, more: &mut ReadBuffer) -> Result<()> {
        if self.is_empty() {
            *self = mem::take(more);
        } else {
            let count = more.unread().len();
            self.make_room(count)?[..count].copy_from_slice(more.unread());
            self.end += count;
            *more = ReadBuffer::default();
        }
        Ok(())
    }

    /// Room to read into. [`commit`](Self::commit) says how much of it was used.
    #[inline]
    pub(super) fn room(&mut self) -> Result<&mut [u8]> {
        if self.end == 0 && self.bytes.len() >= CHUNK {
            return Ok(&mut self.bytes);
        }
        let held = self.unread().len();
        self.make_room(if held < CHUNK / 2 {
            CHUNK - held
        } else {
            held.clamp(CHUNK, MAX_GROWTH)
        })
    }

    pub(super) fn commit(&mut self, count: usize) {
        self.end += count;
    }

    fn make_room(&mut self, least: usize) -> Result<&mut [u8]> {
        // Moving many bytes to gain a little room, again and again, would take quadratic time.
        if self.start > 0 && self.end - self.start <= self.start.max(CHUNK) {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= mem::take(&mut self.start);
        }
        let length = self.bytes.len().max(self.end + least);
        self.bytes.try_reserve(length - self.bytes.len())?;
        self.bytes.resize(length, 0);
        Ok(&mut self.bytes[self.end..])
    }
}
