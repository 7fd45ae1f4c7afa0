//! Streams of bytes.

use super::{address, descriptor, file, socket_option};
use crate::error::{Error, Result};
use crate::frame::{At, Frame, Function, Nil};
use crate::handle::{Handle, Owned};
use crate::reclaim::with_descriptors;
use crate::sys;
use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("connect", connect)];

/// The most that one `read` returns, and the default limit of a line.
const CHUNK: usize = 64 * 1024;

pub(crate) struct Stream {
    pub raw: Owned<sys::cw_stream>,
    written: Cell<usize>,
    /// The process at the other end of a pipe, which this keeps from being killed by the collector.
    pub child: Cell<Option<Rc<Owned<sys::cw_process>>>>,
}

impl Handle for Stream {
    const NAME: &'static str = "stream";
    const METHODS: &'static [Function] = &[
        Function::new("fd", descriptor::fd::<Stream>),
        Function::new("get_option", socket_option::get::<Stream>),
        Function::new("lines", lines),
        Function::new("local_address", address::of_stream),
        Function::new("peer_address", address::of_peer),
        Function::new("read", read),
        Function::new("read_line", read_line),
        Function::new("seek", file::seek),
        Function::new("set_option", socket_option::set::<Stream>),
        Function::new("shutdown", shutdown),
        Function::new("size", file::size),
        Function::new("sync", file::sync),
        Function::new("write", write),
        Function::new("written", written),
    ];

    fn close(&self) {
        self.raw.close();
    }

    fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }
}

impl Stream {
    /// A stream that is closed until something is stored through `raw.out()`.
    pub fn new() -> Stream {
        Stream {
            // SAFETY: `cw_stream_close` frees any stream.
            raw: unsafe { Owned::new(sys::cw_stream_close) },
            written: Cell::new(0),
            child: Cell::new(None),
        }
    }
}

pub(super) fn port(frame: &Frame, index: c_int) -> Result<u16> {
    Ok(frame.integer(index, 0..=u16::MAX.into())? as u16)
}

pub(super) fn address(host: Option<&CStr>, port: u16) -> String {
    match host.unwrap_or(c"localhost").to_string_lossy() {
        host if host.contains(':') => format!("[{host}]:{port}"),
        host => format!("{host}:{port}"),
    }
}

fn connect(frame: &Frame) -> Result<c_int> {
    let (host, port) = (frame.c_string(1)?, port(frame, 2)?);
    let stream = Stream::new();
    // SAFETY: both pointers outlive the wait.
    let connect = || unsafe { sys::cw_tcp_connect(stream.raw.out(), host.as_ptr(), port) };
    with_descriptors(frame, || frame.wait(connect))
        .map_err(|error| error.about(address(Some(&host), port)))?;
    frame.reply_handle(stream)
}

/// Lets `fill` write up to `capacity` bytes and their count. Its status comes back with them.
fn receive(
    frame: &Frame,
    stream: &Stream,
    capacity: usize,
    fill: impl FnOnce(*mut sys::cw_stream, *mut u8, &mut usize) -> c_int,
) -> Result<(c_int, Vec<u8>)> {
    let (mut bytes, mut count) = (Vec::new(), 0);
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

fn read(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let most = frame.optional(2, Frame::size)?.unwrap_or(CHUNK).min(CHUNK);
    if most == 0 {
        return frame.reply("");
    }
    // SAFETY: the buffer has room for `most` bytes.
    let (_, bytes) = receive(frame, &stream, most, |raw, buffer, count| unsafe {
        sys::cw_read(raw, buffer.cast(), most, count)
    })?;
    frame.reply((!bytes.is_empty()).then_some(&bytes[..]))
}

fn read_line(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    next_line(frame, &stream, frame.optional(2, Frame::size)?)
}

fn lines(frame: &Frame) -> Result<c_int> {
    /// A `for` loop would take a failure for the end, so this raises it, as `io.lines` does.
    static NEXT: Function = Function::new("lines", |frame| {
        let stream = frame.handle::<Stream>(1)?;
        let limit = frame.optional(frame.push_captured()?, Frame::size)?;
        next_line(frame, &stream, limit).map_err(|error| frame.raise_failure(error))
    });
    frame.handle::<Stream>(1)?;
    let limit = frame.optional(2, Frame::size)?.map_or(0, |_| 2);
    frame.reply((At(frame.push_closure(&NEXT, limit)?), At(1)))
}

fn next_line(frame: &Frame, stream: &Stream, limit: Option<usize>) -> Result<c_int> {
    let limit = limit.unwrap_or(CHUNK);
    // A line that is too long stays unread, so the buffer can start small whatever the limit is.
    let mut most = limit.min(1000);
    loop {
        // SAFETY: the buffer has room for `most` bytes and a NUL.
        let line = receive(frame, stream, most + 1, |raw, buffer, length| unsafe {
            sys::cw_read_line(raw, buffer.cast(), most + 1, length)
        });
        match line {
            Ok((sys::CW_END, _)) => return frame.reply(Nil),
            Ok((_, line)) => return frame.reply(&line[..]),
            Err(Error::Failed(sys::CW_ETOOLONG, _)) if most < limit => {
                most = limit.min(most.saturating_mul(4));
            }
            Err(error) => return Err(error),
        }
    }
}

fn write(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let piece = |index| match frame.kind(index) {
        sys::LUA_TNUMBER => frame.describe(index).map(Cow::from),
        _ => frame.bytes(index).map(Cow::from),
    };
    let mut data = piece(2)?;
    for index in frame.arguments_from(3) {
        let more = piece(index)?;
        let (mut all, start) = match data {
            Cow::Borrowed(first) => (Vec::new(), first),
            Cow::Owned(all) => (all, &[][..]),
        };
        all.try_reserve(start.len() + more.len())
            .map_err(|_| Error::NoMemory)?;
        all.extend_from_slice(start);
        all.extend_from_slice(&more);
        data = all.into();
    }
    let mut count = 0;
    let outcome = frame.wait(|| {
        // SAFETY: the bytes are ours, or an argument's, so they outlive the wait.
        stream
            .raw
            .with(|raw| unsafe { sys::cw_write(raw, data.as_ptr().cast(), data.len(), &mut count) })
    });
    stream.written.set(count);
    outcome?;
    frame.reply(true)
}

/// Cancellation is raised, so `write` cannot return how far it got.
fn written(frame: &Frame) -> Result<c_int> {
    frame.reply(frame.handle::<Stream>(1)?.written.get() as i64)
}

fn shutdown(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let sides = descriptor::sides_or_both(frame, 2)?;
    // SAFETY: the stream is open.
    let shutdown = |raw| unsafe { sys::cw_stream_shutdown(raw, sides) };
    frame.check(stream.raw.with(shutdown))?;
    frame.reply(true)
}
