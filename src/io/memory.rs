//! Streams with no descriptor behind them, for tests.

use super::backend::Backend;
use super::endpoint::Endpoint;
use super::raw_stream::{Access, RawStream};
use super::stream::Stream;
use crate::reactor::{READ, WRITE, Watcher};
use crate::runtime::{Cx, IoRegistration, Progress, charge_for_bytes};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

const DEFAULT_CAPACITY: usize = 64 * 1024;
const WOULD_BLOCK: Error = Error::EAGAIN;

/// The bytes on their way in one direction.
struct Lane {
    bytes: RefCell<VecDeque<u8>>,
    capacity: usize,
    has_writer: Cell<bool>,
    has_reader: Cell<bool>,
}

impl Lane {
    fn new(capacity: usize) -> Result<Rc<Lane>> {
        let mut bytes = VecDeque::new();
        bytes.try_reserve_exact(capacity)?;
        Ok(Rc::new(Lane {
            bytes: RefCell::new(bytes),
            capacity,
            has_writer: Cell::new(true),
            has_reader: Cell::new(true),
        }))
    }
}

/// One end of a pair. It answers as a non-blocking socket would.
pub(crate) struct MemoryEnd {
    incoming: Rc<Lane>,
    outgoing: Rc<Lane>,
    peer: Rc<IoRegistration>,
}

impl MemoryEnd {
    #[cold]
    pub(super) fn receive(&self, space: &mut [u8]) -> Result<usize> {
        let mut bytes = self.incoming.bytes.borrow_mut();
        if bytes.is_empty() && self.incoming.has_writer.get() {
            return Err(WOULD_BLOCK);
        }
        let count = bytes.len().min(space.len());
        for (slot, byte) in space.iter_mut().zip(bytes.drain(..count)) {
            *slot = byte;
        }
        self.peer.notify(WRITE);
        Ok(count)
    }

    #[cold]
    pub(super) fn send<'a>(&self, parts: impl Iterator<Item = &'a [u8]>) -> Result<usize> {
        if !self.outgoing.has_reader.get() {
            return Err(Error::EPIPE);
        }
        let mut bytes = self.outgoing.bytes.borrow_mut();
        let before = bytes.len();
        if before == self.outgoing.capacity {
            return Err(WOULD_BLOCK);
        }
        for part in parts {
            let room = self.outgoing.capacity - bytes.len();
            bytes.extend(&part[..room.min(part.len())]);
        }
        self.peer.notify(READ);
        Ok(bytes.len() - before)
    }

    /// Shows the peer the end of the stream.
    pub(super) fn finish(&self) {
        self.outgoing.has_writer.set(false);
        self.peer.notify(READ);
    }

    pub(super) fn close(&self) {
        self.finish();
        self.incoming.has_reader.set(false);
        self.peer.notify(WRITE);
    }
}

impl Access {
    /// Parks if `moved` says that a call on a stream in memory would block.
    pub(super) fn on_memory<'s>(
        &'s self,
        direction: u32,
        moved: Result<usize>,
        cx: Cx<'s>,
    ) -> Progress<usize> {
        if moved == Err(WOULD_BLOCK) {
            let watch = &self.stream.endpoint.watch;
            return Progress::park_unless(watch.join(direction, &self.turn.waiter, cx));
        }
        charge_for_bytes(moved.unwrap_or(0));
        Progress::Done(moved)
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
    let lanes = [Lane::new(capacity)?, Lane::new(capacity)?];
    let watches = [
        IoRegistration::without_source(),
        IoRegistration::without_source(),
    ];
    let end = |own: usize, other: usize| {
        Stream(RawStream::on(
            Endpoint::with(None, Rc::clone(&watches[own])),
            Backend::Memory(MemoryEnd {
                incoming: Rc::clone(&lanes[own]),
                outgoing: Rc::clone(&lanes[other]),
                peer: Rc::clone(&watches[other]),
            }),
        ))
    };
    Ok((end(0, 1), end(1, 0)))
}
