//! The part of an open file that worker threads use, and the blocking calls that they make.
//!
//! The position is the kernel's, because other processes may share it. It runs ahead of the user's by
//! what has been read and not handed out, until a [`rewind`](Disk::rewind). A read puts its bytes
//! here, not in its result, so one that is abandoned is only reading ahead.

use super::read_buffer::ReadBuffer;

use crate::locked::{tsan_acquire, tsan_release};
use crate::sys::file::DIRECT_ALIGNMENT;
use crate::sys::handle::BorrowedHandle;
use crate::{Error, Result, report_error};
use std::io::SeekFrom;
use std::mem;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU64, AtomicUsize, Ordering::SeqCst, fence};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

const READ_SIZE: usize = 64 * 1024;
/// A write is copied for the worker in pieces, and can be cancelled between them.
const WRITE_SIZE: usize = 256 * 1024;
/// No device has smaller blocks.
const SECTOR: usize = 512;

#[derive(Default)]
pub(super) struct Disk {
    /// Read, and not yet collected. It is locked for the whole of any call that uses the position.
    fetched: Mutex<ReadBuffer>,
    /// How many bytes were collected and then dropped unread, less those to [skip](Self::skip).
    returned: AtomicI64,
    /// Known from the first read. Some files in `/proc` and on FUSE are not.
    is_seekable: OnceLock<bool>,
    /// How often the position has been [handed over](Self::hand_over).
    handovers: AtomicU64,
    /// The code of a failure whose caller had stopped waiting, or zero.
    unreported: AtomicI32,
}

/// The lock on [`Disk::fetched`]. It is held across blocking calls, so it cannot be a `Locked`, and has
/// to tell ThreadSanitizer for itself.
pub(super) struct Fetched<'a>(&'a Disk, MutexGuard<'a, ReadBuffer>);

impl<'a> Fetched<'a> {
    fn new(disk: &'a Disk, guard: MutexGuard<'a, ReadBuffer>) -> Self {
        tsan_acquire(disk);
        Fetched(disk, guard)
    }
}

impl Deref for Fetched<'_> {
    type Target = ReadBuffer;

    fn deref(&self) -> &ReadBuffer {
        &self.1
    }
}

impl DerefMut for Fetched<'_> {
    fn deref_mut(&mut self) -> &mut ReadBuffer {
        &mut self.1
    }
}

impl Drop for Fetched<'_> {
    fn drop(&mut self) {
        tsan_release(self.0);
    }
}

impl Disk {
    pub(super) fn can_rewind(&self) -> bool {
        self.is_seekable.get() != Some(&false)
    }

    /// Has the next call step back over `count` bytes.
    pub(super) fn give_back(&self, count: usize) {
        self.returned.fetch_add(count as i64, SeqCst);
    }

    /// Has the next call step forward over `count` bytes.
    pub(super) fn skip(&self, count: usize) {
        self.returned.fetch_sub(count as i64, SeqCst);
    }

    /// What has been fetched, unless a call is under way.
    pub(super) fn collect(&self) -> Option<Fetched<'_>> {
        self.fetched
            .try_lock()
            .ok()
            .map(|it| Fetched::new(self, it))
    }

    fn lock(&self) -> Fetched<'_> {
        let guard = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        Fetched::new(self, guard)
    }

    /// Keeps a failure for the next write, sync or close. A later one goes to the error hook.
    pub(super) fn defer(&self, error: Error) {
        let kept = (self.unreported).compare_exchange(0, error.code(), SeqCst, SeqCst);
        if kept.is_err_and(|earlier| earlier != error.code()) {
            report_lost(error);
        }
    }

    pub(super) fn take_deferred(&self) -> Result<()> {
        Error::from_code(self.unreported.swap(0, SeqCst)).map_or(Ok(()), Err)
    }

    /// Makes the kernel's position the user's.
    fn rewind(&self, file: BorrowedHandle<'_>, fetched: &mut ReadBuffer) -> Result<()> {
        if !self.can_rewind() {
            return Ok(());
        }
        let excess = self.returned.swap(0, SeqCst) + mem::take(fetched).discard() as i64;
        match excess {
            0 => Ok(()),
            _ => match file.seek(SeekFrom::Current(-excess)) {
                // It is too near the start: someone who shares it has set it, and that stands.
                Ok(_) | Err(Error::EINVAL) => Ok(()),
                Err(error) => Err(error),
            },
        }
    }

    pub(super) fn handovers(&self) -> u64 {
        self.handovers.load(SeqCst)
    }

    /// Rewinds on the loop's thread, for someone who is about to use the position. A read that was
    /// submitted earlier will not move it again. If a call is under way, this waits for it only with
    /// `may_block`; otherwise the worker rewinds afterwards.
    pub(super) fn hand_over(&self, file: BorrowedHandle<'_>, may_block: bool) -> Result<()> {
        self.handovers.fetch_add(1, SeqCst);
        fence(SeqCst); // Either this gets the lock, or the worker that has it sees the new count.
        let fetched = self.collect().or_else(|| may_block.then(|| self.lock()));
        fetched.map_or(Ok(()), |mut fetched| self.rewind(file, &mut fetched))
    }

    /// Does the rewind of any handover since the count was `handovers`. A worker ends with this.
    pub(super) fn finish_handover(&self, file: BorrowedHandle<'_>, handovers: u64) -> Result<()> {
        fence(SeqCst);
        match self.handovers() == handovers {
            true => Ok(()),
            false => self.rewind(file, &mut self.lock()),
        }
    }

    /// Reads ahead, unless there has been a handover since the count was `handovers`. Returns zero at
    /// the end of the file.
    pub(super) fn fetch(&self, file: BorrowedHandle<'_>, handovers: u64) -> Result<u64> {
        let mut fetched = self.lock();
        if self.handovers() != handovers {
            return Ok(1);
        }
        let position = || file.seek(SeekFrom::Current(0));
        (self.is_seekable).get_or_init(|| position() != Err(Error::ESPIPE));
        if self.returned.load(SeqCst) != 0 {
            self.rewind(file, &mut fetched)?;
        }
        if fetched.is_empty() {
            let (mut bytes, start) = aligned_room(READ_SIZE)?;
            bytes.resize(start + READ_SIZE, 0);
            let got = match file.read(&mut bytes[start..]) {
                Err(Error::EINVAL) => read_from_inside_a_block(file, &mut bytes[start..])?,
                count => 0..count?,
            };
            *fetched = ReadBuffer::holding(bytes, start + got.start..start + got.end);
        }
        Ok(u64::from(!fetched.is_empty()))
    }

    /// Makes one write of what is left of `piece`, and returns how much of it has been written. With an
    /// `offset`, it goes there and not to the position.
    pub(super) fn write(
        &self,
        file: BorrowedHandle<'_>,
        piece: &Piece,
        offset: Option<u64>,
    ) -> Result<u64> {
        let mut fetched = self.lock();
        if !piece.is_finished() {
            self.rewind(file, &mut fetched)?;
            let rest = &piece.bytes[piece.next.load(SeqCst)..];
            let written = offset.map_or_else(|| file.write(rest), |at| file.write_at(rest, at));
            tsan_release(piece);
            match written? {
                0 => return Err(Error::EIO), // Trying again would never end.
                count => piece.next.fetch_add(count, SeqCst),
            };
        }
        Ok((piece.next.load(SeqCst) - piece.start) as u64)
    }

    /// Writes a piece for which no caller waits. A failure is [deferred](Self::defer), and ends it.
    pub(super) fn write_all(&self, file: BorrowedHandle<'_>, piece: &Piece) {
        while !piece.is_finished() {
            if let Err(error) = self.write(file, piece, None) {
                self.defer(error);
                let _no_write_under_way = self.lock();
                piece.next.store(piece.bytes.len(), SeqCst);
            }
        }
    }

    pub(super) fn seek(&self, file: BorrowedHandle<'_>, target: SeekFrom) -> Result<u64> {
        let mut fetched = self.lock();
        self.rewind(file, &mut fetched)?;
        file.seek(target)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        tsan_acquire(self);
        self.take_deferred().unwrap_or_else(report_lost);
    }
}

fn report_lost(error: Error) {
    let message = format!("a call on a file failed after its caller had left: {error}");
    report_error(error, &message);
}

/// An empty buffer, but for the padding whose length is returned. After that it has room for `length`
/// bytes, at an address that suits direct I/O if the length does.
fn aligned_room(length: usize) -> Result<(Vec<u8>, usize)> {
    let alignment = match length % SECTOR {
        0 => DIRECT_ALIGNMENT,
        _ => 1,
    };
    let mut bytes = Vec::<u8>::new();
    bytes.try_reserve_exact(length + alignment - 1)?;
    let padding = bytes.as_ptr().addr().wrapping_neg() % alignment;
    bytes.resize(padding, 0);
    Ok((bytes, padding))
}

/// Direct I/O refuses a position that is not a block's start, as after a seek or a rewind. This reads
/// from the start of the block, and returns the part of `space` that comes after the position.
fn read_from_inside_a_block(file: BorrowedHandle<'_>, space: &mut [u8]) -> Result<Range<usize>> {
    let position = file.seek(SeekFrom::Current(0)).or(Err(Error::EINVAL))?;
    let skipped = (position % DIRECT_ALIGNMENT as u64) as usize;
    let end = file.read_at(space, position - skipped as u64)?.max(skipped);
    file.seek(SeekFrom::Current((end - skipped) as i64))?;
    Ok(skipped..end)
}

/// Reads `length` bytes from `offset` on, or as many as there are.
pub(super) fn read_range(file: BorrowedHandle<'_>, offset: u64, length: usize) -> Result<Vec<u8>> {
    let size = (length.min(READ_SIZE * 4) + DIRECT_ALIGNMENT).next_multiple_of(DIRECT_ALIGNMENT);
    let ((mut room, start), mut bytes) = (aligned_room(size)?, Vec::new());
    room.resize(start + size, 0);
    let space = &mut room[start..];
    while bytes.len() < length {
        let (at, most) = (offset + bytes.len() as u64, size.min(length - bytes.len()));
        let got = match file.read_at(&mut space[..most], at) {
            // Direct I/O takes only whole blocks.
            Err(Error::EINVAL) => {
                let skipped = (at % DIRECT_ALIGNMENT as u64) as usize;
                let end = file.read_at(space, at - skipped as u64)?;
                skipped..end.clamp(skipped, skipped + most)
            }
            count => 0..count?,
        };
        if got.is_empty() {
            break;
        }
        bytes.try_reserve(got.len())?;
        bytes.extend_from_slice(&space[got]);
    }
    Ok(bytes)
}

/// A copy of some bytes to write, which a worker can own.
pub(super) struct Piece {
    bytes: Vec<u8>,
    start: usize,
    /// The first byte that has not been written.
    next: AtomicUsize,
}

impl Piece {
    /// Copies the start of `parts`.
    pub(super) fn new<'a>(parts: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Piece> {
        let mut length = 0;
        let count = (parts.clone())
            .take_while(|part| {
                let had_room = length < WRITE_SIZE;
                length = WRITE_SIZE.min(length + part.len());
                had_room
            })
            .count();
        let (mut bytes, start) = aligned_room(length)?;
        for part in parts.take(count) {
            let room = start + length - bytes.len();
            bytes.extend_from_slice(&part[..part.len().min(room)]);
        }
        let next = AtomicUsize::new(start);
        Ok(Piece { bytes, start, next })
    }

    pub(super) fn length(&self) -> usize {
        self.bytes.len() - self.start
    }

    pub(super) fn is_finished(&self) -> bool {
        self.next.load(SeqCst) == self.bytes.len()
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        tsan_acquire(self);
    }
}
