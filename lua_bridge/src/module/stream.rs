//! Streams of bytes: sockets, pipes and files. `stream_methods` lists what scripts can call.

use super::{address, descriptor};
use crate::call::Wait;
use crate::frame::{At, Frame, Function, Nil};
use crate::handle::Handles;
use crate::state::{Charge, Error, Result};
use crate::sys::{self, Owned};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::rc::Rc;

/// The most that one `read` returns, and the default limit of a line.
pub(super) const CHUNK: usize = 64 * 1024;

pub(super) const USUAL_READ_AHEAD: usize = 4096;

const ORIGINS: &[(&str, c_int)] = &[
    ("set", sys::os::SEEK_SET),
    ("cur", sys::os::SEEK_CUR),
    ("end", sys::os::SEEK_END),
];

/// The largest offset that every Lua can write exactly.
pub(super) const MAX_OFFSET: i64 = 1 << 53;

pub(super) struct Stream {
    pub raw: Owned<sys::cw_stream>,
    pub written: Cell<u64>,
    /// The process at the other end of a pipe, which this keeps from being killed by the collector.
    pub child: Cell<Option<Rc<Owned<sys::cw_process>>>>,
    /// The most that the core has been asked to read ahead.
    read_ahead: Cell<usize>,
    /// For that, and for whatever else it holds beyond `CORE_MEMORY`, until it is closed.
    pub memory: RefCell<Vec<Charge>>,
}

impl Stream {
    /// A stream that is closed until something is stored through `raw.out()`.
    pub fn new() -> Stream {
        Stream {
            // SAFETY: `cw_stream_close` frees any stream.
            raw: unsafe { Owned::new(sys::cw_stream_close) },
            written: Cell::new(0),
            child: Cell::new(None),
            read_ahead: Cell::new(USUAL_READ_AHEAD),
            memory: RefCell::default(),
        }
    }

    /// Counts `bytes` of native memory until the stream is closed.
    pub fn hold(&self, frame: &Frame, bytes: usize) -> Result<()> {
        let charge = frame.hold(bytes)?;
        self.memory.borrow_mut().push(charge);
        Ok(())
    }
}

/// Lets `fill` write up to `capacity` bytes and their count. Its status comes back with them.
pub(super) fn receive(
    frame: &Frame,
    stream: &Stream,
    capacity: usize,
    fill: impl FnOnce(*mut sys::cw_stream, *mut u8, &mut usize) -> c_int,
) -> Result<(c_int, Vec<u8>)> {
    // The core may read as much ahead, and keeps that if the call fails.
    let ahead = stream.read_ahead.get();
    if capacity > ahead {
        let more = (capacity - ahead).max(ahead / 4);
        stream.hold(frame, more)?;
        stream.read_ahead.set(ahead + more);
    }
    receive_directly(frame, stream, capacity, fill)
}

/// Likewise, for a `fill` that reads nothing ahead.
#[inline]
pub(super) fn receive_directly(
    frame: &Frame,
    stream: &Stream,
    capacity: usize,
    fill: impl FnOnce(*mut sys::cw_stream, *mut u8, &mut usize) -> c_int,
) -> Result<(c_int, Vec<u8>)> {
    frame.charge(capacity)?;
    let (mut bytes, mut count) = (frame.state().spare_buffer.take(), 0);
    if bytes.capacity() != capacity {
        bytes = Vec::new();
    }
    bytes.clear();
    bytes
        .try_reserve_exact(capacity)
        .map_err(|_| Error::NoMemory)?;
    let status = frame.wait(|| {
        stream
            .raw
            .with(|raw| fill(raw, bytes.as_mut_ptr(), &mut count))
    })?;
    // SAFETY: the core wrote `count` bytes, within the capacity.
    unsafe { bytes.set_len(count) };
    Ok((status, bytes))
}

pub(super) fn read(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let most = frame.optional(2, Frame::size)?.unwrap_or(CHUNK).min(CHUNK);
    if most == 0 {
        return frame.push_results("");
    }
    // SAFETY: the buffer has room for `most` bytes.
    let (_, bytes) = receive_directly(frame, &stream, most, |raw, buffer, count| unsafe {
        sys::cw_read(raw, buffer.cast(), most, count)
    })?;
    let results = frame.push_results((!bytes.is_empty()).then_some(&bytes[..]));
    frame.state().spare_buffer.set(bytes);
    results
}

pub(super) fn read_line(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    next_line(frame, &stream, frame.optional(2, Frame::size)?)
}

pub(super) fn lines(frame: &Frame) -> Result<c_int> {
    /// A `for` loop would take a failure for the end, so this raises it, as `io.lines` does.
    static NEXT: Function = Function::new("lines", |frame| {
        let stream = frame.handle::<Stream>(1)?;
        let limit = frame.optional(frame.push_captured()?, Frame::size)?;
        next_line(frame, &stream, limit).map_err(|error| frame.raise_failure(error))
    });
    frame.handle::<Stream>(1)?;
    let limit = frame.optional(2, Frame::size)?.map_or(0, |_| 2);
    frame.push_results((At(frame.push_closure(&NEXT, limit)?), At(1)))
}

fn next_line(frame: &Frame, stream: &Stream, limit: Option<usize>) -> Result<c_int> {
    let limit = limit.unwrap_or(CHUNK);
    // SAFETY: the buffer has room for `most` bytes and a NUL.
    receive_up_to(frame, stream, limit, |raw, buffer, most, length| unsafe {
        sys::cw_read_line(raw, buffer.cast(), most + 1, length)
    })
}

/// Returns the line or the like that `fill` reads, or nil at the end. `fill` gets a buffer, and the most
/// bytes to accept, after which the buffer has room for one more.
pub(super) fn receive_up_to(
    frame: &Frame,
    stream: &Stream,
    limit: usize,
    fill: impl Fn(*mut sys::cw_stream, *mut u8, usize, &mut usize) -> c_int,
) -> Result<c_int> {
    // What is too long stays unread, so the buffer can start small whatever the limit is.
    let mut most = limit.min(1000);
    loop {
        let line = receive(frame, stream, most + 1, |raw, buffer, length| {
            fill(raw, buffer, most, length)
        });
        match line {
            Ok((sys::CW_END, _)) => return frame.push_results(Nil),
            Ok((_, line)) => return frame.push_results(&line[..]),
            Err(Error::Failed(sys::CW_ETOOLONG, _)) if most < limit => {
                most = limit.min(most.saturating_mul(4));
            }
            Err(error) => return Err(error),
        }
    }
}

/// The strings and numbers that are the arguments from `first` on, joined together.
pub(super) fn joined_arguments<'f>(frame: &'f Frame, first: c_int) -> Result<Cow<'f, [u8]>> {
    let piece = |index| match frame.type_of(index) {
        sys::LUA_TNUMBER => frame.describe(index).map(Cow::from),
        _ => frame.bytes(index).map(Cow::from),
    };
    let mut data = piece(first)?;
    for index in frame.arguments_from(first + 1) {
        let more = piece(index)?;
        let (mut all, start) = match data {
            Cow::Borrowed(first) => (Vec::new(), first),
            Cow::Owned(all) => (all, &[][..]),
        };
        frame.charge(start.len() + more.len())?;
        all.try_reserve(start.len() + more.len())
            .map_err(|_| Error::NoMemory)?;
        all.extend_from_slice(start);
        all.extend_from_slice(&more);
        data = all.into();
    }
    Ok(data)
}

/// Lets `write` send the arguments from `first` on, and returns its count.
pub(super) fn send(
    frame: &Frame,
    stream: &Stream,
    first: c_int,
    write: impl FnOnce(*mut sys::cw_stream, &[u8], &mut usize) -> c_int,
) -> Result<usize> {
    let (data, mut count) = (joined_arguments(frame, first)?, 0);
    let outcome = frame.wait(|| stream.raw.with(|raw| write(raw, &data, &mut count)));
    stream.written.set(count as u64);
    outcome.map(|_| count)
}

pub(super) fn write(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    // SAFETY: the range is `data`'s.
    send(frame, &stream, 2, |raw, data, count| unsafe {
        sys::cw_write(raw, data.as_ptr().cast(), data.len(), count)
    })?;
    frame.push_results(true)
}

pub(super) fn write_some(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    // SAFETY: the range is `data`'s.
    let count = send(frame, &stream, 2, |raw, data, count| unsafe {
        sys::cw_write_some(raw, data.as_ptr().cast(), data.len(), count)
    })?;
    frame.push_results(count as i64)
}

pub(super) fn copy(
    frame: &Frame,
    copy: unsafe extern "C" fn(*mut sys::cw_stream, *mut sys::cw_stream, u64, *mut u64) -> c_int,
) -> Result<c_int> {
    let (from, to) = (frame.handle::<Stream>(1)?, frame.handle::<Stream>(2)?);
    let limit = frame.optional(3, |frame, index| frame.integer(index, 0..=MAX_OFFSET))?;
    let (limit, mut count) = (limit.map_or(u64::MAX, |limit| limit as u64), 0);
    frame.charge(CHUNK)?; // For the core's buffer.
    let copy = |from| {
        to.raw
            // SAFETY: both streams are open, and `count` outlives the wait.
            .with(|to| unsafe { copy(from, to, limit, &mut count) })
    };
    let outcome = frame.wait(|| from.raw.with(copy));
    to.written.set(count);
    outcome?;
    frame.push_results(count as i64)
}

/// Cancellation is raised, so `write` cannot return how far it got.
pub(super) fn written(frame: &Frame) -> Result<c_int> {
    frame.push_results(frame.handle::<Stream>(1)?.written.get() as i64)
}

pub(super) fn shutdown(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let sides = descriptor::sides_or_both(frame, 2)?;
    // SAFETY: the stream is open.
    let shutdown = |raw| unsafe { sys::cw_stream_shutdown(raw, sides) };
    frame.check(stream.raw.with(shutdown))?;
    frame.push_results(true)
}

pub(super) fn return_address(
    frame: &Frame,
    get: unsafe extern "C" fn(*const sys::cw_stream, *mut sys::cw_address) -> c_int,
) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    // SAFETY: the stream is open.
    address::push_results(frame, |out| stream.raw.with(|raw| unsafe { get(raw, out) }))
}

pub(super) fn seek(frame: &Frame) -> Result<c_int> {
    let file = frame.handle::<Stream>(1)?;
    let whence = frame.optional(2, |frame, index| frame.choice(index, ORIGINS))?;
    let offset = frame.optional(3, |frame, index| {
        frame.integer(index, -MAX_OFFSET..=MAX_OFFSET)
    })?;
    let (whence, offset, mut position) =
        (whence.unwrap_or(sys::os::SEEK_CUR), offset.unwrap_or(0), 0);
    // SAFETY: the stream is open, and `position` outlives the wait.
    let seek = |raw| unsafe { sys::cw_file_seek(raw, offset, whence, &mut position) };
    match frame.as_task(|_| Ok(file.raw.with(seek)))? {
        sys::CW_EINVAL => return Err(frame.bad_argument(3, "the position would be out of range")),
        status => frame.after_wait(status)?,
    };
    frame.push_results(position as i64)
}

pub(super) fn size(frame: &Frame) -> Result<c_int> {
    let (file, mut size) = (frame.handle::<Stream>(1)?, 0);
    frame.wait(|| {
        file.raw
            // SAFETY: the stream is open, and `size` outlives the wait.
            .with(|raw| unsafe { sys::cw_file_size(raw, &mut size) })
    })?;
    frame.push_results(size as i64)
}

pub(super) fn sync(frame: &Frame) -> Result<c_int> {
    let file = frame.handle::<Stream>(1)?;
    // SAFETY: the stream is open.
    frame.wait(|| file.raw.with(|raw| unsafe { sys::cw_file_sync(raw) }))?;
    frame.push_results(true)
}
