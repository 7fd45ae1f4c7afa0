//! Reading and seeking in a cached file on the loop's own thread, with no trip to a worker.
//!
//! That is done only for a local file that the library has opened and no one else can reach, and only
//! while no worker has it. The position is then kept here, so a seek makes no system call. It goes back
//! to the kernel before a worker, a child or the user can look at it.

use super::file::OpenFile;
use super::raw_stream::RawStream;
use crate::runtime::charge_for_bytes;
use crate::sys::handle::BorrowedHandle;
use crate::{Error, Result};
use std::cell::Cell;
use std::io::SeekFrom;

/// The most that the loop reads at once.
const MAX_READ: usize = 1 << 20;

#[derive(Default)]
pub(super) struct CacheAccess {
    is_local: bool,
    /// Whether the file system has said that it cannot tell what is cached, as tmpfs does.
    refuses_reads: Cell<bool>,
    /// The size that the file had when it was last asked.
    size: Cell<u64>,
    /// The position after what has been read ahead, while the kernel's is out of date.
    position: Cell<Option<u64>>,
}

impl CacheAccess {
    /// For a local file of this size that has just been opened.
    pub(super) fn new(size: u64) -> CacheAccess {
        CacheAccess {
            is_local: true,
            refuses_reads: Cell::new(false),
            size: Cell::new(size),
            position: Cell::new(Some(0)),
        }
    }

    fn ask_size(&self, file: BorrowedHandle<'_>) -> Result<u64> {
        file.size().inspect(|&size| self.size.set(size))
    }

    /// Whether a read at `offset` that got nothing has met the end.
    fn is_end(&self, file: BorrowedHandle<'_>, offset: u64) -> bool {
        offset == self.size.get() || self.ask_size(file).is_ok_and(|size| offset >= size)
    }

    /// Reads some of `space`, which is not empty. Zero is the end, and `None` leaves it to a worker.
    #[inline]
    fn read(&self, stream: &RawStream, space: &mut [u8], offset: u64) -> Option<usize> {
        if self.refuses_reads.get() {
            return None;
        }
        let length = space.len().min(MAX_READ);
        let read = stream.endpoint.with_source(|source| {
            match source.handle().read_cached(&mut space[..length], offset)? {
                0 if !self.is_end(source.handle(), offset) => Err(Error::EAGAIN),
                count => Ok(count),
            }
        });
        if let Err(Error::EOPNOTSUPP | Error::ENOSYS | Error::EPERM) = read {
            self.refuses_reads.set(true);
        }
        read.ok().inspect(|&count| charge_for_bytes(count))
    }
}

impl OpenFile {
    #[inline]
    fn may_use_cache(&self, stream: &RawStream) -> bool {
        self.cache.is_local
            && !stream.is_shared()
            && (self.cache.position.get().is_some() || self.is_idle())
    }

    /// The position after what has been read ahead, which is kept here from now on.
    #[inline]
    fn take_position(&self, stream: &RawStream) -> Option<u64> {
        if !self.may_use_cache(stream) {
            return None;
        }
        self.handed_over.set(0);
        if self.cache.position.get().is_none() {
            let ask = |file| self.disk().seek(file, SeekFrom::Current(0));
            let position = ask(stream.endpoint.share().ok()?.borrowed().handle());
            self.cache.position.set(position.ok());
        }
        self.cache.position.get()
    }

    /// Gives the position back to the kernel, if it is kept here.
    pub(super) fn restore_position(&self, stream: &RawStream) {
        if let Some(position) = self.cache.position.take()
            && let Ok(source) = stream.endpoint.share()
            && let Err(error) = source.borrowed().handle().seek(SeekFrom::Start(position))
        {
            self.disk().defer(error);
        }
    }

    /// Reads what is cached at the position. The caller has the file's turn.
    #[inline]
    pub(super) fn read_cached(&self, stream: &RawStream, space: &mut [u8]) -> Option<usize> {
        let position = self.take_position(stream)?;
        let count = self.cache.read(stream, space, position)?;
        self.cache.position.set(Some(position + count as u64));
        Some(count)
    }

    /// How many bytes are left to read, if that can be had without a worker.
    pub(super) fn remainder_cached(&self, stream: &RawStream) -> Option<u64> {
        let position = self.cache.position.get()?;
        Some(self.size_cached(stream)?.saturating_sub(position))
    }

    pub(super) fn can_read_cached(&self, stream: &RawStream) -> bool {
        !self.cache.refuses_reads.get() && self.take_position(stream).is_some()
    }

    /// Fills `space` from `offset` on, or reads up to the end, if all of that is cached.
    pub(super) fn read_cached_at(
        &self,
        stream: &RawStream,
        space: &mut [u8],
        offset: u64,
    ) -> Option<usize> {
        if space.len() > MAX_READ || !self.may_use_cache(stream) {
            return None;
        }
        let mut total = 0;
        while total < space.len() {
            match self
                .cache
                .read(stream, &mut space[total..], offset + total as u64)?
            {
                0 => break,
                count => total += count,
            }
        }
        Some(total)
    }

    /// The size, if it can be had without a worker. The caller has the file's turn.
    pub(super) fn size_cached(&self, stream: &RawStream) -> Option<u64> {
        let ask = || {
            stream
                .endpoint
                .with_source(|it| self.cache.ask_size(it.handle()))
                .ok()
        };
        self.may_use_cache(stream).then(ask)?
    }

    /// Seeks within the file, from its start or the position. The caller has the file's turn.
    #[inline]
    pub(super) fn seek_cached(&self, stream: &RawStream, target: SeekFrom) -> Option<u64> {
        let position = self.take_position(stream)?;
        let mut ahead = stream.ahead.try_borrow_mut().ok()?;
        let target = match target {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(step) => {
                (position.checked_sub(ahead.unread().len() as u64)?).checked_add_signed(step)?
            }
            SeekFrom::End(_) => return None,
        };
        // Only the kernel knows how far past the end a position may be.
        if target > self.cache.size.get() && target > self.size_cached(stream)? {
            return None;
        }
        ahead.discard();
        self.cache.position.set(Some(target));
        Some(target)
    }
}
