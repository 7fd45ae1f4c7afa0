//! Reading and writing a file at an offset, which neither uses nor moves its position.

use super::backend::Backend;
use super::disk::{self, Piece};
use super::file::{Outcome, Receipt, Work};
use super::raw_stream::{Access, RawStream};
use super::stream::{Stream, WriteError};
use super::writing::with_last_step;
use crate::locked::Locked;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Progress, Reason, awaited, wait};
use crate::{Error, Result};
use std::cell::{Cell, OnceCell};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

/// Refuses a range that ends past the largest offset.
fn check_range(offset: u64, length: usize) -> Result<()> {
    let end = offset.checked_add(length as u64);
    (end.filter(|&end| end <= i64::MAX as u64).map(drop)).ok_or(Error::INVAL)
}

impl RawStream {
    /// Fills `space`, unless the file ends first, and returns the count. It takes no turn, so several
    /// workers may read at once.
    pub(crate) fn read_at(self: &Rc<Self>, space: &mut [u8], offset: u64) -> Result<usize> {
        check_range(offset, space.len())?;
        let state = || (Access::new(self), OnceCell::<Arc<Locked<Vec<u8>>>>::new());
        wait(Reason::File, state, |(access, fetched), cx| {
            let stream = &*access.stream;
            let Backend::File(file) = &stream.backend else {
                return Progress::Done(Err(Error::ESPIPE));
            };
            if stream.endpoint.is_shut(READ) {
                return Progress::Done(Err(Error::CLOSED));
            }
            if cx.is_first()
                && let Some(count) = file.read_cached_at(stream, space, offset)
            {
                return Progress::Done(Ok(count));
            }
            let fetched = fetched.get_or_init(|| Arc::new(Locked::new(Vec::new())));
            let job = || {
                let (fetched, length) = (Arc::clone(fetched), space.len());
                let work: Work = Box::new(move |_, file| {
                    let bytes = disk::read_range(file, offset, length);
                    Outcome::Query(
                        bytes
                            .map(|bytes| fetched.with(|it| *it = bytes))
                            .map(|()| 0),
                    )
                });
                file.job(stream, work)
            };
            let finished = access.call().step(cx, job).and_then(Receipt::open);
            finished.map(|_| {
                let bytes = fetched.with(mem::take);
                let count = bytes.len().min(space.len());
                space[..count].copy_from_slice(&bytes[..count]);
                count
            })
        })
    }

    /// Writes all of `data`. Whatever the result, `count` is how much is in the file.
    pub(crate) fn write_at(
        self: &Rc<Self>,
        data: &[u8],
        offset: u64,
        count: &mut usize,
    ) -> Result<()> {
        *count = 0;
        check_range(offset, data.len())?;
        let state = || (Access::new(self), Cell::new(0));
        wait(Reason::File, state, |(access, written), cx| {
            let Backend::File(file) = &access.stream.backend else {
                return Progress::Done(Err(Error::ESPIPE));
            };
            let rest = data.get(written.get()..).unwrap_or_default();
            let mut prepare = || -> Work {
                file.forget_ahead(&access.stream); // It may be of the bytes that are about to change.
                let (piece, at) = (
                    Piece::new([rest].into_iter()),
                    offset + written.get() as u64,
                );
                Box::new(move |disk, file| {
                    let earlier = disk.take_deferred();
                    Outcome::Store(earlier.and_then(|()| disk.write(file, &piece?, Some(at))))
                })
            };
            let progress = (access.claim_to_change(WRITE, cx))
                .and_then(|()| file.change(access, &mut prepare, cx))
                .and_then(|more| {
                    written.set(written.get() + more as usize);
                    match written.get() < data.len() {
                        true => Progress::Again,
                        false => Progress::Done(Ok(())),
                    }
                });
            *count = written.get();
            with_last_step(progress)
        })
    }
}

impl Stream {
    /// Fills `buffer` from `offset` in a file, and returns the count, which is less only at the end. The
    /// position stays as it is, and several tasks may read at once. Any other stream fails with `ESPIPE`.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.0.read_at(buffer, offset)
    }

    /// Writes all of `data` at `offset` in a file. The position stays as it is. Any other stream fails
    /// with `ESPIPE`.
    pub fn write_at(&self, data: &[u8], offset: u64) -> Result<(), WriteError> {
        let mut count = 0;
        (self.0.write_at(data, offset, &mut count)).map_err(|error| WriteError { error, count })
    }

    /// The `async` form of [`read_at`](Self::read_at).
    pub async fn read_at_async(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        awaited(|| self.read_at(buffer, offset)).await
    }

    /// The `async` form of [`write_at`](Self::write_at). If it is dropped, part of `data` may be written.
    pub async fn write_at_async(&self, data: &[u8], offset: u64) -> Result<(), WriteError> {
        let mut count = 0;
        let written = awaited(|| self.0.write_at(data, offset, &mut count)).await;
        written.map_err(|error| WriteError { error, count })
    }
}
