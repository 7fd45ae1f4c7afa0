//! Waiting until a stream has taken all of some bytes, or a part of them.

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

    /// Done with how many bytes any kind of stream took, of `first`, which is not empty, and then
    /// `others`. A transport may keep them until a [`flush`](Self::flush).
    #[inline(never)]
    pub(super) fn send_some<'s>(
        &'s self,
        first: &[u8],
        others: &[&[u8]],
        cx: Cx<'s>,
    ) -> Progress<usize> {
        match &self.stream.backend {
            Backend::Custom(custom) => {
                self.step_custom(WRITE, cx, |context| custom.poll_write(context, first))
            }
            _ => self.send(first, others, cx),
        }
    }

    #[inline(never)]
    pub(super) fn flush<'s>(&'s self, cx: Cx<'s>) -> Progress<()> {
        match &self.stream.backend {
            Backend::Custom(custom) => {
                self.step_custom(WRITE, cx, |context| custom.poll_flush(context))
            }
            _ => Progress::Done(Ok(())),
        }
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
        // Parts may repeat, so a few can add up to more than 32 bits can count.
        let add = |total: usize, part| total.checked_add(<[u8]>::len(part));
        if usize::BITS < 64 && parts.iter().map(Deref::deref).try_fold(0, add).is_none() {
            return Err(Error::INVAL);
        }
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
                with_last_step(progress)
            },
        )
    }

    /// Writes as much of `data` as goes out once there is room. Whatever the result, `count` is how much
    /// the peer will get.
    pub(crate) fn write_some(self: &Rc<Self>, data: &[u8], count: &mut usize) -> Result<()> {
        *count = 0;
        let state = || (Access::new(self), Cell::new(0));
        wait(Reason::Write, state, |(access, sent), cx| {
            let progress = (access.claim_to_change(WRITE, cx))
                .and_then(|()| match sent.get() > 0 || data.is_empty() {
                    true => Progress::Done(Ok(())),
                    false => access.send_some(data, &[], cx).map(|count| sent.set(count)),
                })
                .and_then(|()| access.flush(cx));
            *count = sent.get();
            with_last_step(progress)
        })
    }
}

/// Has a wait that is cancelled take a last step, in which to report its count.
#[inline(always)]
pub(super) fn with_last_step<T>(progress: Progress<T>) -> Progress<T> {
    match progress {
        Progress::Park => Progress::ParkWakeOnCancel,
        other => other,
    }
}
