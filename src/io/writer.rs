//! A buffer in front of a stream, which gathers small writes until it is full or flushed.

use super::raw_stream::{Access, RawStream};
use super::stream::{Stream, WriteError};
use super::writing::with_last_step;
use crate::reactor::WRITE;
use crate::runtime::{Cx, Permits, Progress, Reason, Ticket, awaited, wait};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::rc::Rc;
use std::{fmt, io};

const DEFAULT_CAPACITY: usize = 16 * 1024;

/// The writer behind both `Writer` and `cw_writer`. Only the wait that has the stream's turn changes it.
pub(crate) struct RawWriter {
    pub(crate) stream: Rc<RawStream>,
    capacity: usize,
    /// It never grows past `capacity`.
    held: RefCell<Vec<u8>>,
    /// How many of the held bytes have gone out.
    sent: Cell<usize>,
    /// It has no permit to give. Each wait queues for one, so that closing it wakes them all.
    lifetime: Permits,
}

/// The state of a wait on a writer.
struct Writing {
    access: Access,
    close_watch: Ticket,
    /// How much of the caller's data has been buffered or sent.
    taken: Cell<usize>,
    writer: Rc<RawWriter>,
}

impl RawWriter {
    pub(crate) fn new(stream: &Rc<RawStream>, capacity: usize) -> Result<Rc<RawWriter>> {
        let capacity = match capacity {
            0 => DEFAULT_CAPACITY,
            _ => capacity,
        };
        let mut held = Vec::new();
        held.try_reserve_exact(capacity)?;
        Ok(Rc::new(RawWriter {
            stream: Rc::clone(stream),
            capacity,
            held: RefCell::new(held),
            sent: Cell::new(0),
            lifetime: Permits::new(0),
        }))
    }

    /// Makes present and future waits fail with `CLOSED`.
    pub(crate) fn close(&self) {
        self.lifetime.close();
    }

    /// Takes all of `data`, or with `None` flushes. Whatever the result, `count` is how much it took.
    pub(crate) fn write(self: &Rc<Self>, data: Option<&[u8]>, count: &mut usize) -> Result<()> {
        *count = 0;
        let state = || Writing {
            access: Access::new(&self.stream),
            close_watch: Ticket::default(),
            taken: Cell::new(0),
            writer: Rc::clone(self),
        };
        wait(Reason::Write, state, |writing, cx| {
            let progress = writing.step(data, cx);
            *count = writing.taken.get();
            with_last_step(progress)
        })
    }
}

impl Writing {
    fn step<'s>(&'s self, data: Option<&[u8]>, cx: Cx<'s>) -> Progress<()> {
        let (access, writer) = (&self.access, &*self.writer);
        if let Progress::Done(Err(closed)) = self.close_watch.claim(&writer.lifetime, cx)
            && !access.is_changing.get()
        {
            return Progress::Done(Err(closed));
        }
        access.claim_to_change(WRITE, cx).and_then(|()| {
            if let Some(finished) = self.finish(data, cx) {
                return finished;
            }
            self.send(data.unwrap_or_default(), cx)
                .and_then(|()| self.finish(data, cx).unwrap_or(Progress::Again))
        })
    }

    /// Buffers the rest of `data` or flushes the stream, unless something has to be sent first.
    fn finish<'s>(&'s self, data: Option<&[u8]>, cx: Cx<'s>) -> Option<Progress<()>> {
        let mut held = self.writer.held.borrow_mut();
        let Some(data) = data else {
            return held.is_empty().then(|| self.access.flush(cx));
        };
        let rest = data.get(self.taken.get()..).unwrap_or_default();
        (rest.len() <= self.writer.capacity - held.len()).then(|| {
            held.extend_from_slice(rest);
            self.taken.set(data.len());
            Progress::Done(Ok(()))
        })
    }

    /// Makes one write, of the held bytes and then the rest of `data`.
    fn send<'s>(&'s self, data: &[u8], cx: Cx<'s>) -> Progress<()> {
        let (mut held, sent) = (self.writer.held.borrow_mut(), &self.writer.sent);
        let (unsent, rest) = (&held[sent.get()..], &data[self.taken.get()..]);
        let progress = match (unsent, rest) {
            ([], only) | (only, []) => self.access.send_some(only, &[], cx),
            _ => self.access.send_some(unsent, &[rest], cx),
        };
        let unsent = unsent.len();
        progress.map(|count| {
            if count < unsent {
                sent.set(sent.get() + count);
            } else {
                held.clear();
                sent.set(0);
                self.taken.set(self.taken.get() + count - unsent);
            }
        })
    }
}

/// A buffer in front of a [`Stream`], which gathers small writes until it is full or flushed.
///
/// Unlike [`std::io::BufWriter`], it serves futures too, and several tasks may share it. Dropping it
/// cannot wait, and so discards what has not been flushed.
///
/// ```
/// let (near, far) = coweave::stream_pair()?;
/// let line = coweave::run(|| {
///     let writer = coweave::Writer::new(&near, 0)?;
///     writer.write(b"hello, ")?;
///     writer.write(b"world\n")?;
///     writer.flush()?;
///     far.read_line(80)
/// })?;
/// assert_eq!(line.unwrap(), b"hello, world");
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct Writer<'a> {
    raw: Rc<RawWriter>,
    stream: PhantomData<&'a Stream>,
}

impl<'a> Writer<'a> {
    /// Makes one with room for `capacity` bytes; zero means 16 KiB. It works outside a task too.
    pub fn new(stream: &'a Stream, capacity: usize) -> Result<Writer<'a>> {
        Ok(Writer {
            raw: RawWriter::new(&stream.0, capacity)?,
            stream: PhantomData,
        })
    }

    /// Takes all of `data`, and writes to the stream only if it does not fit. A failure's count is how
    /// much was taken.
    pub fn write(&self, data: &[u8]) -> Result<(), WriteError> {
        let mut count = 0;
        (self.raw.write(Some(data), &mut count)).map_err(|error| WriteError { error, count })
    }

    /// Waits until all that was taken has gone out. If it is cut short, the rest stays in the buffer.
    pub fn flush(&self) -> Result<()> {
        self.raw.write(None, &mut 0)
    }

    /// The `async` form of [`write`](Self::write). Dropping it is like dropping a
    /// [flush](Self::flush_async). If it is dropped, part of `data` may have been taken.
    pub async fn write_async(&self, data: &[u8]) -> Result<(), WriteError> {
        let mut count = 0;
        let written = awaited(|| self.raw.write(Some(data), &mut count)).await;
        written.map_err(|error| WriteError { error, count })
    }

    /// The `async` form of [`flush`](Self::flush). If it is dropped while a worker is writing to a file,
    /// those bytes stay in the buffer too.
    pub async fn flush_async(&self) -> Result<()> {
        awaited(|| self.flush()).await
    }
}

impl io::Write for Writer<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let stream = &self.raw.stream;
        stream.write_as_std(|| Writer::write(self, data).map(|()| data.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.raw.stream.take_write_failure()?;
        Writer::flush(self).map_err(Error::into)
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}
