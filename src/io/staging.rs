//! Where bytes stand between the two streams of a copy: in a buffer, or in a pipe of the kernel's.
//!
//! Both belong to the stream that the bytes came from, so whatever ends a copy, that stream's next read
//! finds them: first those in its buffer, then those in its pipe, and only then its source's. An empty
//! buffer or pipe goes back to the thread, which keeps one of each, so an idle copy holds neither.

use super::raw_stream::RawStream;
use super::read_buffer::ReadBuffer;
use crate::Result;
use crate::sys::fork;
use crate::sys::splice::SplicePipe;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

const BUFFER_SIZE: usize = 64 * 1024;

/// A thread's empty buffer and pipe. They last until every stream that was copied from is closed.
#[derive(Default)]
struct Spares {
    buffer: Cell<Vec<u8>>,
    /// With the fork generation that made it: a child must not fill a pipe that its parent has too.
    pipe: Cell<Option<(SplicePipe, u32)>>,
}

thread_local!(static SPARES: RefCell<Weak<Spares>> = const { RefCell::new(Weak::new()) });

impl Spares {
    fn of_this_thread() -> Rc<Spares> {
        fork::watch();
        let shared = SPARES.try_with(|slot| {
            let spares = slot.borrow().upgrade().unwrap_or_default();
            slot.replace(Rc::downgrade(&spares));
            spares
        });
        shared.unwrap_or_default()
    }
}

/// The part of a stream that it has once it has been copied from.
#[derive(Default)]
pub(super) struct Staging {
    /// A pipe that is not empty, and how many bytes it holds. While there is one, the stream's source
    /// counts as ready to read, since no call on the source is made that could find otherwise.
    pipe: RefCell<Option<(SplicePipe, usize)>>,
    spares: RefCell<Option<Rc<Spares>>>,
    /// Whether the last piece that came was so large that the next is worth splicing.
    pub(super) is_bulk: Cell<bool>,
}

impl Staging {
    fn spares(&self) -> Rc<Spares> {
        Rc::clone((self.spares.borrow_mut()).get_or_insert_with(Spares::of_this_thread))
    }

    /// Lets go of what belongs to the thread, so that the stream can leave it.
    pub(super) fn leave_thread(&self) {
        self.spares.take();
    }

    pub(super) fn close(&self) {
        self.pipe.take();
        self.leave_thread();
    }

    /// Gives an empty `ahead` a large buffer to read into.
    pub(super) fn lend_buffer(&self, ahead: &mut ReadBuffer) -> Result<()> {
        let mut buffer = self.spares().buffer.take();
        if buffer.is_empty() {
            buffer.try_reserve_exact(BUFFER_SIZE)?;
            buffer.resize(BUFFER_SIZE, 0);
        }
        *ahead = ReadBuffer::holding(buffer, 0..0);
        Ok(())
    }

    /// Takes the buffer of `ahead` back, if nothing is left in it.
    pub(super) fn reclaim_buffer(&self, ahead: &mut ReadBuffer) {
        if let Some(buffer) = ahead.take_if_empty()
            && (BUFFER_SIZE..2 * BUFFER_SIZE).contains(&buffer.len())
            && let Some(spares) = &*self.spares.borrow()
        {
            spares.buffer.set(buffer);
        }
    }

    pub(super) fn has_piped_bytes(&self) -> bool {
        self.pipe.borrow().is_some()
    }

    /// Has `fill` put bytes into an empty pipe, and returns their count. With no pipe to be had, it is 0.
    pub(super) fn fill_pipe(
        &self,
        fill: impl FnOnce(&SplicePipe) -> Result<usize>,
    ) -> Result<usize> {
        let spare = (self.spares().pipe.take()).filter(|it| it.1 == fork::generation());
        let Some(pipe) = (spare.map(|it| it.0)).or_else(SplicePipe::open) else {
            return Ok(0);
        };
        let filled = fill(&pipe);
        self.keep_pipe(pipe, filled.unwrap_or(0));
        filled
    }

    /// Has `drain` take some of the piped bytes, whose number it is told, and returns its count. `None` if
    /// there are none.
    #[inline(never)]
    pub(super) fn drain_pipe(
        &self,
        drain: &mut dyn FnMut(&SplicePipe, usize) -> Result<usize>,
    ) -> Option<Result<usize>> {
        let (pipe, length) = self.pipe.take()?;
        let drained = drain(&pipe, length);
        self.keep_pipe(pipe, length.saturating_sub(drained.unwrap_or(0)));
        Some(drained)
    }

    fn keep_pipe(&self, pipe: SplicePipe, length: usize) {
        if length > 0 {
            self.pipe.replace(Some((pipe, length)));
        } else if let Some(spares) = &*self.spares.borrow() {
            spares.pipe.set(Some((pipe, fork::generation())));
        }
    }
}

impl RawStream {
    /// Whether it holds bytes that a reader of its source would miss.
    pub(crate) fn has_read_ahead(&self) -> bool {
        self.ahead.try_borrow().is_ok_and(|ahead| !ahead.is_empty())
            || self.staging.get().is_some_and(|it| it.has_piped_bytes())
    }
}
