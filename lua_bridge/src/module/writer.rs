//! `stream:writer()`: a buffer that gathers small writes.

use super::stream::{Stream, joined_arguments};
use crate::call::Wait;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Anchor, Charge, Result};
use crate::sys::{self, Owned};
use std::cell::Cell;
use std::ffi::c_int;
use std::rc::Rc;

const DEFAULT_CAPACITY: usize = 16 * 1024;

struct Writer {
    raw: Owned<sys::cw_writer>,
    stream: Rc<Stream>,
    written: Cell<usize>,
    /// Keeps the collector from closing the stream, and counts the buffer.
    kept: Cell<Option<(Anchor, Charge)>>,
}

impl Handle for Writer {
    const NAME: &'static str = "writer";
    const METHODS: &'static [Function] = &[
        Function::new("flush", flush),
        Function::new("write", write),
        Function::new("written", |frame| {
            frame.push_results(frame.handle::<Writer>(1)?.written.get() as i64)
        }),
    ];

    fn close(&self) {
        self.raw.close();
        self.kept.take();
    }

    fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }
}

impl Writer {
    /// A TLS handshake closes the stream's handle, but not the stream, to which the core's writer
    /// would go on writing in the clear.
    fn with(&self, call: impl FnOnce(*mut sys::cw_writer) -> c_int) -> c_int {
        match self.stream.raw.is_closed() {
            true => sys::CW_ECLOSED,
            false => self.raw.with(call),
        }
    }
}

pub(super) fn create(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let capacity = frame.optional(2, Frame::size)?.filter(|&it| it > 0);
    let capacity = capacity.unwrap_or(DEFAULT_CAPACITY);
    let writer = Writer {
        // SAFETY: `cw_writer_destroy` frees any writer.
        raw: unsafe { Owned::new(sys::cw_writer_destroy) },
        stream: Rc::clone(&stream),
        written: Cell::new(0),
        kept: Cell::new(Some((frame.anchor(1)?, frame.hold(capacity)?))),
    };
    // SAFETY: the stream is open, and `out` is valid for writing.
    let make = |raw| unsafe { sys::cw_writer_create(writer.raw.out(), raw, capacity) };
    frame.check_or_raise(stream.raw.with(make))?;
    frame.return_handle(writer)
}

fn write(frame: &Frame) -> Result<c_int> {
    let writer = frame.handle::<Writer>(1)?;
    let (data, mut count) = (joined_arguments(frame, 2)?, 0);
    let (start, length) = (data.as_ptr().cast(), data.len());
    // SAFETY: the bytes are ours, or an argument's, so they outlive the wait.
    let write = |raw| unsafe { sys::cw_writer_write(raw, start, length, &mut count) };
    let outcome = frame.wait(|| writer.with(write));
    writer.written.set(count);
    outcome?;
    frame.push_results(true)
}

fn flush(frame: &Frame) -> Result<c_int> {
    let writer = frame.handle::<Writer>(1)?;
    // SAFETY: the writer is open.
    frame.wait(|| writer.with(|raw| unsafe { sys::cw_writer_flush(raw) }))?;
    frame.push_results(true)
}
