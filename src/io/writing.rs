//! Waiting until a stream has taken all of some bytes.

use super::backend::Backend;
use super::custom::Custom;
use super::raw_stream::{Access, RawStream};
use crate::reactor::WRITE;
use crate::runtime::{Cx, Progress, Reason, charge_for_bytes, finish_at_once, wait};
use crate::sys::handle::BorrowedSource;
use crate::{Error, Result};
use std::cell::Cell;
use std::io::IoSlice;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Poll, ready};

/// The most parts that one step sends. Their list is on the task's stack, which may be small.
const PARTS_PER_CALL: usize = 64;

/// How far a write has come. It holds no pointer: a protothread's parts may move between steps.
#[derive(Clone, Copy, Default)]
struct Cursor {
    total: usize,
    part: usize,
    offset: usize,
}

impl Cursor {
    /// Moves on by `count` bytes, and then past any part with nothing left.
    #[inline]
    fn advanced(mut self, parts: &[impl Deref<Target = [u8]>], count: usize) -> Cursor {
        self.total += count;
        self.offset += count;
        while let Some(part) = parts.get(self.part).filter(|it| it.len() <= self.offset) {
            self.offset -= part.len();
            self.part += 1;
        }
        self
    }
}

impl RawStream {
    /// One non-blocking write to a socket or pipe.
    #[inline]
    pub(super) fn send(&self, source: BorrowedSource<'_>, data: &[u8]) -> Result<usize> {
        match &self.backend {
            Backend::Pipe(pipe) => pipe.send(source.handle(), &[IoSlice::new(data)]),
            _ => source.socket().send(data),
        }
    }

    #[inline(never)]
    fn send_several<'a>(
        &self,
        source: BorrowedSource<'_>,
        parts: impl Iterator<Item = &'a [u8]>,
    ) -> Result<usize> {
        let mut list = [IoSlice::new(&[]); PARTS_PER_CALL];
        let slots = list.iter_mut().zip(parts.filter(|part| !part.is_empty()));
        let length = slots.map(|(slot, part)| *slot = IoSlice::new(part)).count();
        match &self.backend {
            Backend::Pipe(pipe) => pipe.send(source.handle(), &list[..length]),
            _ => source.socket().send_parts(&list[..length]),
        }
    }
}

impl Access {
    /// Gives a transport the rest of `parts`, moving `cursor` on, and then flushes it.
    #[inline(never)]
    fn send_to_transport<'s>(
        &'s self,
        custom: &Custom,
        parts: &[impl Deref<Target = [u8]>],
        cursor: &Cell<Cursor>,
        cx: Cx<'s>,
    ) -> Progress<()> {
        self.step_custom(WRITE, cx, |context| {
            for _ in 0..PARTS_PER_CALL {
                let at = cursor.get().advanced(parts, 0);
                let Some(part) = parts.get(at.part) else {
                    return custom.poll_flush(context);
                };
                if self.stream.endpoint.is_shut(WRITE) {
                    return Poll::Ready(Err(Error::CLOSED)); // The last poll has done that.
                }
                let taken = ready!(custom.poll_write(context, &part[at.offset..]))?;
                cursor.set(at.advanced(parts, taken));
            }
            context.poll_again(); // A transport that is always ready must not hold the loop.
            Poll::Pending
        })
    }

    /// Done with how many bytes went out, of `first` and then `others`.
    #[inline]
    fn send<'s>(
        &'s self,
        first: &[u8],
        others: &[impl Deref<Target = [u8]>],
        cx: Cx<'s>,
    ) -> Progress<usize> {
        let stream = &*self.stream;
        let all = || [first].into_iter().chain(others.iter().map(Deref::deref));
        if let Backend::File(file) = &stream.backend {
            return file.write(self, all(), cx);
        }
        let send = |source: BorrowedSource<'_>| match others {
            [] => stream.send(source, first),
            _ => stream.send_several(source, all()),
        };
        let sent = stream.endpoint.attempt(WRITE, &self.turn, cx, send);
        sent.map(|count| {
            charge_for_bytes(count);
            count
        })
    }
}

impl RawStream {
    /// Writes all of `parts`. Whatever the result, `count` is how much the peer will get.
    #[inline]
    pub(crate) fn write(
        self: &Rc<Self>,
        parts: &[impl Deref<Target = [u8]>],
        count: &mut usize,
    ) -> Result<()> {
        *count = 0;
        let mut sent = Ok(0);
        if let ([data], Backend::Tcp | Backend::Socket) = (parts, &self.backend)
            && !data.is_empty()
            && self.endpoint.is_free(WRITE)
            && finish_at_once(
                #[inline(always)]
                || {
                    let send = |source: BorrowedSource<'_>| source.socket().send(data);
                    sent = self.endpoint.call_if_ready(WRITE, send).unwrap_or(Ok(0));
                    sent.is_err() || sent == Ok(data.len())
                },
            )
        {
            *count = sent?;
            charge_for_bytes(*count);
            return Ok(());
        }
        self.write_from(sent?, parts, count)
    }

    /// The wait for a write of which `sent` bytes have gone out.
    #[inline(never)]
    fn write_from(
        self: &Rc<Self>,
        sent: usize,
        parts: &[impl Deref<Target = [u8]>],
        count: &mut usize,
    ) -> Result<()> {
        *count = sent;
        let start = Cursor::default().advanced(parts, sent);
        wait(
            Reason::Write,
            || (Access::new(self), Cell::new(start)),
            |(access, cursor), cx| {
                let at = cursor.get().advanced(parts, 0);
                *count = at.total;
                let progress = access.claim_to_change(WRITE, cx).and_then(|()| {
                    if let Backend::Custom(custom) = &access.stream.backend {
                        let progress = access.send_to_transport(custom, parts, cursor, cx);
                        *count = cursor.get().total;
                        return progress;
                    }
                    let Some([first, others @ ..]) = parts.get(at.part..) else {
                        return Progress::Done(Ok(()));
                    };
                    access
                        .send(&first[at.offset..], others, cx)
                        .and_then(|more| {
                            let at = at.advanced(parts, more);
                            cursor.set(at);
                            *count = at.total;
                            if at.part == parts.len() {
                                Progress::Done(Ok(()))
                            } else {
                                Progress::Again
                            }
                        })
                });
                // A cancelled write takes a last step, to report its count.
                if matches!(progress, Progress::Park) {
                    Progress::ParkWakeOnCancel
                } else {
                    progress
                }
            },
        )
    }
}
