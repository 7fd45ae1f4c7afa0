//! Waiting for the calls on an open file.
//!
//! A worker owns all that it touches, so neither closing the stream nor leaving a wait can take
//! memory or the descriptor from under it.

use super::disk::Disk;
use super::line_buffer::LineBuffer;
use super::raw_stream::{Access, RawStream};
use super::transport::Transport;
use crate::runtime::{Cx, Permits, Progress, Reason, wait};
use crate::sys::descriptor;
use crate::{Error, Result};
use std::fs::File;
use std::io::SeekFrom;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::rc::Rc;
use std::sync::Arc;

/// A write is copied for the worker in pieces, and can be cancelled between them.
const WRITE_SIZE: usize = 256 * 1024;
/// The direction of a call that is neither a read nor a write, and that no shutdown stops.
const NEITHER: u32 = 0;

/// Boxed, so that one copy of the waiting code serves every call.
type Work = Box<dyn FnOnce(&Disk, &File) -> Result<u64> + Send>;

pub(crate) struct OpenFile {
    /// There is one position, so reads and writes wait in one queue.
    pub(super) turn: Permits,
    disk: Arc<Disk>,
}

impl OpenFile {
    pub(super) fn new() -> OpenFile {
        OpenFile {
            turn: Permits::new(1),
            disk: Arc::default(),
        }
    }

    fn job(&self, stream: &RawStream, work: Work) -> impl FnOnce() -> Result<u64> + Send + use<> {
        let (disk, file) = (Arc::clone(&self.disk), stream.endpoint.share());
        move || {
            let file = file?;
            // SAFETY: `file` keeps the descriptor open, and this view never closes it.
            let view = unsafe { File::from_raw_fd(file.borrowed().handle().as_fd().as_raw_fd()) };
            work(&disk, &std::mem::ManuallyDrop::new(view))
        }
    }

    /// Drops what was read ahead, for a call that uses the position.
    fn forget_ahead(&self, stream: &RawStream) {
        self.disk.give_back(stream.ahead.take().unread().len());
    }

    /// Done with the count of bytes that it added to `ahead`. Zero is the end.
    pub(super) fn fill<'s>(
        &self,
        access: &'s Access,
        ahead: &mut LineBuffer,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        let fetch = || self.job(&access.stream, Box::new(Disk::fetch));
        access.call().step(cx, fetch).and_then(|count| {
            if count == 0 {
                return Progress::Done(Ok(0));
            }
            match self.disk.collect().filter(|bytes| !bytes.is_empty()) {
                Some(mut bytes) => {
                    let count = bytes.len();
                    Progress::Done(ahead.append(&mut bytes).map(|()| count))
                }
                None => Progress::Again, // An abandoned call has come in between.
            }
        })
    }

    /// Makes a call that is finished and reported once a worker has begun it.
    fn change<'s>(
        &self,
        access: &'s Access,
        prepare: &mut dyn FnMut() -> Work,
        cx: Cx<'s>,
    ) -> Progress<u64> {
        let job = || self.job(&access.stream, prepare());
        let progress = access.call().step_to_end(cx, job);
        access
            .is_changing
            .set(!matches!(progress, Progress::Done(_)));
        progress
    }

    /// Done with how many bytes of `parts` it wrote.
    pub(super) fn write<'s>(
        &self,
        access: &'s Access,
        parts: &mut dyn Iterator<Item = &[u8]>,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        let mut prepare = || -> Work {
            self.forget_ahead(&access.stream);
            let piece = copy_piece(parts);
            Box::new(move |disk, file| disk.write(file, &piece?))
        };
        self.change(access, &mut prepare, cx)
            .and_then(|count| Progress::Done(Ok(count as usize)))
    }
}

fn copy_piece(parts: &mut dyn Iterator<Item = &[u8]>) -> Result<Vec<u8>> {
    let mut piece = Vec::new();
    for part in parts {
        let part = &part[..part.len().min(WRITE_SIZE - piece.len())];
        piece.try_reserve(part.len())?;
        piece.extend_from_slice(part);
        if piece.len() == WRITE_SIZE {
            break;
        }
    }
    Ok(piece)
}

impl Access {
    /// Like [`claim`](Self::claim), but sees to cancellation too. Neither that nor a close ends the
    /// wait while a worker has its change in hand.
    #[inline]
    pub(super) fn claim_to_change<'s>(&'s self, direction: u32, cx: Cx<'s>) -> Progress<()> {
        if self.is_changing.get() {
            Progress::Done(Ok(()))
        } else if cx.is_cancelled() {
            cx.cut_short()
        } else {
            self.claim(direction, cx)
        }
    }
}

impl RawStream {
    fn on_file(self: &Rc<Self>, prepare: &dyn Fn(&OpenFile, &RawStream) -> Work) -> Result<u64> {
        wait(
            Reason::File,
            || Access::new(self),
            |access, cx| {
                let Transport::File(file) = &access.stream.transport else {
                    return Progress::Done(Err(Error::from_errno(libc::ESPIPE)));
                };
                access
                    .claim_to_change(NEITHER, cx)
                    .and_then(|()| file.change(access, &mut || prepare(file, &access.stream), cx))
            },
        )
    }

    pub(crate) fn seek(self: &Rc<Self>, target: SeekFrom) -> Result<u64> {
        self.on_file(&|open, stream| {
            open.forget_ahead(stream);
            Box::new(move |disk, file| disk.seek(file, target))
        })
    }

    pub(crate) fn size(self: &Rc<Self>) -> Result<u64> {
        self.on_file(&|_, _| {
            Box::new(|_, file| Ok(descriptor::status(file.as_fd())?.st_size as u64))
        })
    }

    pub(crate) fn sync(self: &Rc<Self>) -> Result<()> {
        self.on_file(&|_, _| Box::new(|_, file| Ok(file.sync_all().map(|()| 0)?)))
            .map(drop)
    }
}
