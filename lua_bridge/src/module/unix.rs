//! Streams within one machine: Unix sockets, pipes, and pairs in memory.

use super::stream::Stream;
use super::tcp::{self, Listener};
use crate::call::{Wait, with_descriptor_count, with_descriptors};
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::{CString, c_int};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("pipe", pipe),
    Function::new("stream_pair", socket_pair),
    Function::new("stream_pair_in_memory", pair_in_memory),
    Function::new("unix_connect", connect),
    Function::new("unix_listen", listen),
];

/// Each stream counts `memory` bytes for its buffer.
fn pair(
    frame: &Frame,
    memory: usize,
    open: impl Fn(*mut *mut sys::cw_stream, *mut *mut sys::cw_stream) -> c_int,
) -> Result<c_int> {
    let (first, second) = (Stream::new(), Stream::new());
    first.hold(frame, memory)?;
    second.hold(frame, memory)?;
    with_descriptor_count(frame, 2, || {
        frame.check(open(first.raw.out(), second.raw.out()))
    })?;
    Ok(frame.return_handle(first)? + frame.return_handle(second)?)
}

fn pipe(frame: &Frame) -> Result<c_int> {
    // SAFETY: both pointers are valid for writing.
    pair(frame, 0, |reader, writer| unsafe {
        sys::cw_pipe_open(reader, writer)
    })
}

fn socket_pair(frame: &Frame) -> Result<c_int> {
    // SAFETY: both pointers are valid for writing.
    pair(frame, 0, |first, second| unsafe {
        sys::cw_stream_pair(first, second)
    })
}

fn pair_in_memory(frame: &Frame) -> Result<c_int> {
    let capacity = frame.optional(1, Frame::size)?.filter(|&it| it > 0);
    let capacity = capacity.unwrap_or(64 * 1024);
    // SAFETY: both pointers are valid for writing.
    pair(frame, capacity, |first, second| unsafe {
        sys::cw_stream_pair_in_memory(first, second, capacity)
    })
}

fn path(frame: &Frame) -> Result<CString> {
    match frame.c_string(1)? {
        path if path.is_empty() => Err(frame.bad_argument(1, "the path is empty")),
        path => Ok(path),
    }
}

fn connect(frame: &Frame) -> Result<c_int> {
    let (path, stream) = (path(frame)?, Stream::new());
    // SAFETY: both pointers outlive the wait.
    let connect = || unsafe { sys::cw_unix_connect(stream.raw.out(), path.as_ptr()) };
    with_descriptors(frame, || frame.wait(connect))
        .map_err(|error| error.about(path.to_string_lossy()))?;
    frame.return_handle(stream)
}

fn listen(frame: &Frame) -> Result<c_int> {
    let (path, listener) = (path(frame)?, Listener::new());
    frame.optional(2, |frame, at| frame.options(at, &["backlog"]))?;
    let backlog = tcp::backlog(frame, 2)?;
    // SAFETY: both pointers outlive the call.
    let listen =
        || unsafe { sys::cw_unix_listen_with(listener.0.out(), path.as_ptr(), backlog, 0) };
    with_descriptors(frame, || frame.check(listen()))
        .map_err(|error| error.about(path.to_string_lossy()))?;
    frame.return_handle(listener)
}
