//! Streams with no descriptor behind them, for tests. They use only the public interface.

use crate::lowlevel::{Context, WaitQueue};
use crate::{Error, Result, Stream, Transport};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Read};
use std::rc::Rc;
use std::task::Poll;

const DEFAULT_CAPACITY: usize = 64 * 1024;

/// The bytes on their way in one direction.
#[derive(Default)]
struct Buffer {
    bytes: RefCell<VecDeque<u8>>,
    capacity: usize,
    is_writer_gone: Cell<bool>,
    is_reader_gone: Cell<bool>,
    readers: WaitQueue,
    writers: WaitQueue,
}

impl Buffer {
    fn new(capacity: usize) -> Result<Rc<Buffer>> {
        let buffer = Buffer {
            capacity,
            ..Buffer::default()
        };
        buffer.bytes.borrow_mut().try_reserve_exact(capacity)?;
        Ok(Rc::new(buffer))
    }

    fn end_writing(&self) {
        self.is_writer_gone.set(true);
        self.readers.wake_all();
    }
}

/// One end of a pair. It answers as a socket would.
struct End {
    incoming: Rc<Buffer>,
    outgoing: Rc<Buffer>,
}

impl Transport for End {
    fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
        let mut bytes = self.incoming.bytes.borrow_mut();
        if bytes.is_empty() && !self.incoming.is_writer_gone.get() {
            context.enqueue(&self.incoming.readers);
            return Poll::Pending;
        }
        let count = bytes.len().min(buffer.len());
        bytes.read_exact(&mut buffer[..count])?;
        self.incoming.writers.wake_all();
        Poll::Ready(Ok(count))
    }

    fn poll_write(&mut self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        if self.outgoing.is_reader_gone.get() {
            return Poll::Ready(Err(Error::from(io::Error::from(io::ErrorKind::BrokenPipe))));
        }
        let mut bytes = self.outgoing.bytes.borrow_mut();
        let count = data.len().min(self.outgoing.capacity - bytes.len());
        if count == 0 {
            context.enqueue(&self.outgoing.writers);
            return Poll::Pending;
        }
        bytes.extend(&data[..count]);
        self.outgoing.readers.wake_all();
        Poll::Ready(Ok(count))
    }

    fn poll_shutdown(&mut self, _: &Context<'_>) -> Poll<Result<()>> {
        self.outgoing.end_writing();
        Poll::Ready(Ok(()))
    }

    fn close(&mut self, _: &Context<'_>) -> Result<()> {
        self.outgoing.end_writing();
        self.incoming.is_reader_gone.set(true);
        self.incoming.writers.wake_all();
        Ok(())
    }
}

/// Makes two streams that are connected to each other through memory, with room for `capacity`
/// bytes each way; zero means 64 KiB. It works outside a task too.
///
/// They make no system call, so a [`Simulation`](crate::Simulation) that uses them replays exactly,
/// and tasks that wait on them for ever are a deadlock. They have no descriptor: `as_fd` panics.
///
/// ```
/// let (near, far) = coweave::stream_pair_in_memory(0)?;
/// let line = coweave::run(|| {
///     near.write(b"hello\n")?;
///     far.read_line(80)
/// })?;
/// assert_eq!(line.as_deref(), Some(&b"hello"[..]));
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn stream_pair_in_memory(capacity: usize) -> Result<(Stream, Stream)> {
    let capacity = match capacity {
        0 => DEFAULT_CAPACITY,
        _ => capacity,
    };
    let (forth, back) = (Buffer::new(capacity)?, Buffer::new(capacity)?);
    let end = |incoming: &Rc<Buffer>, outgoing: &Rc<Buffer>| {
        Stream::from_transport(End {
            incoming: Rc::clone(incoming),
            outgoing: Rc::clone(outgoing),
        })
    };
    Ok((end(&back, &forth), end(&forth, &back)))
}
