//! Waiting for a stream's bytes and lines.

use super::line_buffer::LineBuffer;
use super::raw_stream::{Access, RawStream};
use super::transport::Transport;
use crate::reactor::READ;
use crate::runtime::{Cx, Progress, Reason, wait};
use crate::{Error, Result};
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::rc::Rc;

impl RawStream {
    /// Initialises as many bytes as it returns.
    #[inline]
    fn receive(&self, fd: RawFd, space: &mut [MaybeUninit<u8>]) -> Result<usize> {
        let count = self.transport.receive(fd, space)?;
        if matches!(self.transport, Transport::Tcp) && (1..space.len()).contains(&count) {
            self.endpoint.watch.drained();
        }
        Ok(count)
    }

    /// Waits for some bytes, and initialises that many of `space`. Zero is the end.
    pub(crate) fn read(self: &Rc<Self>, space: &mut [MaybeUninit<u8>]) -> Result<usize> {
        if space.is_empty() {
            return Err(Error::INVAL); // The count would look like the end.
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
                    if ahead.unread().is_empty() {
                        access.fill(&mut ahead, cx).map(drop)
                    } else {
                        Progress::Done(Ok(()))
                    }
                })
            },
        )
    }
}

impl Access {
    #[inline]
    fn step_bytes<'s>(&'s self, space: &mut [MaybeUninit<u8>], cx: Cx<'s>) -> Progress<usize> {
        let stream = &self.stream;
        let mut ahead = stream.ahead.borrow_mut();
        let filled = match stream.transport {
            _ if !ahead.unread().is_empty() => Progress::Done(Ok(())),
            Transport::File(_) => self
                .fill(&mut ahead, cx)
                .and_then(|_| Progress::Done(Ok(()))),
            _ => {
                let receive = |fd| stream.receive(fd, space);
                return stream.endpoint.attempt_raw(READ, &self.turn, cx, receive);
            }
        };
        filled.and_then(|()| {
            let count = ahead.unread().len().min(space.len());
            space[..count].write_copy_of_slice(&ahead.unread()[..count]);
            ahead.consume(count);
            Progress::Done(Ok(count))
        })
    }

    /// Done with the count of bytes that it added to `ahead`. Zero is the end.
    fn fill<'s>(&'s self, ahead: &mut LineBuffer, cx: Cx<'s>) -> Progress<usize> {
        let stream = &self.stream;
        if let Transport::File(file) = &stream.transport {
            return file.fill(self, ahead, cx);
        }
        // SAFETY: `receive` initialises as many bytes as it returns.
        let fill = |fd| unsafe { ahead.fill(|space| stream.receive(fd, space)) };
        stream.endpoint.attempt_raw(READ, &self.turn, cx, fill)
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
        let mut take_line = |ahead: &mut LineBuffer, at_end| {
            let Some(line) = ahead.line(limit, at_end)? else {
                return Ok(None);
            };
            let accepted = accept(&ahead.unread()[..line.length])?;
            ahead.consume(line.with_ending);
            Ok(Some(accepted))
        };
        match take_line(&mut ahead, false) {
            Ok(None) => {}
            done => return Progress::Done(done),
        }
        self.fill(&mut ahead, cx)
            .and_then(|count| match take_line(&mut ahead, count == 0) {
                // One read to a step: a fast peer with an endless line must not hold the loop.
                Ok(None) if count > 0 => Progress::Again,
                done => Progress::Done(done),
            })
    }
}
