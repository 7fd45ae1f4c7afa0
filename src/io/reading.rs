//! Waiting for a stream's bytes and lines.

use super::backend::Backend;
use super::file::OpenFile;
use super::raw_stream::{Access, RawStream};
use super::read_buffer::ReadBuffer;
use crate::reactor::READ;
use crate::runtime::{Cx, Progress, Reason, charge_for_bytes, wait};
use crate::sys::handle::BorrowedSource;
use crate::{Error, Result};
use std::rc::Rc;

/// A smaller read of a cached file reads ahead, since the next one then needs no system call.
const LEAST_UNBUFFERED: usize = 4096;

impl RawStream {
    /// Reads a cached file straight into `space`, if that is large and nothing has been read ahead.
    #[inline(never)]
    fn read_unbuffered(&self, file: &OpenFile, space: &mut [u8]) -> Option<usize> {
        let is_possible = space.len() >= LEAST_UNBUFFERED
            && !self.endpoint.is_shut(READ)
            && self.ahead.try_borrow().is_ok_and(|ahead| ahead.is_empty());
        is_possible.then(|| file.read_cached(self, space))?
    }

    /// One non-blocking read from a socket or pipe.
    #[inline(always)]
    pub(super) fn receive(&self, source: BorrowedSource<'_>, space: &mut [u8]) -> Result<usize> {
        if let Some(staging) = self.staging.get()
            && let Some(piped) = staging.drain_pipe(&mut |pipe, _| pipe.read(space))
        {
            return piped.inspect(|&count| charge_for_bytes(count));
        }
        let count = match &self.backend {
            Backend::Pipe(pipe) => pipe.receive(source.handle(), space)?,
            _ => source.socket().receive(space)?,
        };
        if matches!(self.backend, Backend::Tcp) && (1..space.len()).contains(&count) {
            self.endpoint.registration.drained();
        }
        charge_for_bytes(count);
        Ok(count)
    }

    /// Waits for some bytes, and returns how many it has put in `space`. Zero is the end.
    pub(crate) fn read(self: &Rc<Self>, space: &mut [u8]) -> Result<usize> {
        if space.is_empty() {
            return Err(Error::INVAL); // The count would look like the end.
        }
        if let Some(count) = self.on_file_at_once(|file| self.read_unbuffered(file, space)) {
            return Ok(count);
        }
        wait(
            Reason::Read,
            || Access::new(self),
            |access, cx| {
                access
                    .claim(READ, cx)
                    .and_then(|()| access.step_bytes(space, cx))
            },
        )
    }

    /// Waits for a line of at most `limit` bytes, and lends it to `accept` without its ending.
    /// `None` is the end. On any error, `accept`'s included, the line stays unread.
    pub(crate) fn read_line<T>(
        self: &Rc<Self>,
        limit: usize,
        mut accept: impl FnMut(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        wait(
            Reason::Read,
            || Access::new(self),
            |access, cx| {
                access
                    .claim(READ, cx)
                    .and_then(|()| access.step_line(limit, &mut accept, cx))
            },
        )
    }

    /// Waits until some bytes have been read ahead, or the stream has ended.
    pub(super) fn read_ahead(self: &Rc<Self>) -> Result<()> {
        wait(
            Reason::Read,
            || Access::new(self),
            |access, cx| {
                access.claim(READ, cx).and_then(|()| {
                    let mut ahead = access.stream.ahead.borrow_mut();
                    if ahead.is_empty() && !std::mem::take(&mut ahead.is_end_next) {
                        access.fill(&mut ahead, usize::MAX, cx).map(drop)
                    } else {
                        Progress::Done(Ok(()))
                    }
                })
            },
        )
    }
}

impl Access {
    #[inline(always)]
    pub(super) fn step_bytes<'s>(&'s self, space: &mut [u8], cx: Cx<'s>) -> Progress<usize> {
        if let Backend::File(file) = &self.stream.backend
            && let Some(count) = self.stream.read_unbuffered(file, space)
        {
            return Progress::Done(Ok(count));
        }
        let mut ahead = self.stream.ahead.borrow_mut();
        let filled = match self.stream.backend {
            _ if ahead.has_answer() => Progress::Done(Ok(())),
            Backend::File(_) => self.fill(&mut ahead, usize::MAX, cx).map(drop),
            _ => return self.receive(space, cx),
        };
        filled.map(|()| {
            let count = ahead.read(space);
            charge_for_bytes(count);
            count
        })
    }

    /// Reads from anything but a file.
    #[inline(always)]
    fn receive<'s>(&'s self, space: &mut [u8], cx: Cx<'s>) -> Progress<usize> {
        let stream = &self.stream;
        if let Backend::Custom(custom) = &stream.backend {
            return self.step_custom(READ, cx, |context| custom.poll_read(context, space));
        }
        let receive = |source: BorrowedSource<'_>| stream.receive(source, space);
        stream.endpoint.attempt(READ, &self.turn, cx, receive)
    }

    /// Done with the count of bytes that it added to `ahead`. Zero is the end. Only a file, which can
    /// give them back, adds more than `most`.
    pub(super) fn fill<'s>(
        &'s self,
        ahead: &mut ReadBuffer,
        most: usize,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        if let Backend::File(file) = &self.stream.backend {
            return file.fill(self, ahead, cx);
        }
        let received = Progress::Done(ahead.room()).and_then(|room| {
            let length = room.len().min(most);
            self.receive(&mut room[..length], cx)
        });
        received.map(|count| {
            ahead.commit(count);
            count
        })
    }

    fn step_line<'s, T>(
        &'s self,
        limit: usize,
        accept: &mut impl FnMut(&[u8]) -> Result<T>,
        cx: Cx<'s>,
    ) -> Progress<Option<T>> {
        if cx.is_cancelled() {
            return cx.cut_short();
        }
        let mut ahead = self.stream.ahead.borrow_mut();
        let mut take_line = |ahead: &mut ReadBuffer, at_end| {
            let Some(line) = ahead.line(limit, at_end)? else {
                ahead.is_end_next = false; // If it was, this reports it.
                return Ok(None);
            };
            let accepted = accept(&ahead.unread()[..line.length])?;
            ahead.consume(line.with_ending);
            Ok(Some(accepted))
        };
        let at_end = ahead.is_end_next;
        if ahead.has_answer() {
            match take_line(&mut ahead, at_end) {
                Ok(None) if !at_end => {}
                done => return Progress::Done(done),
            }
        }
        self.fill(&mut ahead, usize::MAX, cx).and_then(|count| {
            // A terminal says only once that its user has typed the end, so that must be kept for
            // the read after the last line. A file may have grown by then, and is asked again.
            ahead.is_end_next = count == 0 && !matches!(self.stream.backend, Backend::File(_));
            match take_line(&mut ahead, count == 0) {
                // One read to a step: a fast peer with an endless line must not hold the loop.
                Ok(None) if count > 0 => Progress::Again,
                done => Progress::Done(done),
            }
        })
    }
}
