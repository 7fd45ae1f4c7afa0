//! A stream as a Lua object: its methods, which several files define, and how it is closed.

use super::descriptor::{self, Descriptor};
use super::stream::{self, Stream, USUAL_READ_AHEAD};
use super::{file, framing, passing, socket_option, writer};
use crate::frame::Function;
use crate::handle::Handle;
use crate::state::error;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("stream_adopt", |frame| {
    descriptor::adopt(frame, Stream::new(), |new| &new.raw, sys::cw_stream_adopt)
})];

impl Handle for Stream {
    const NAME: &'static str = "stream";
    const HOLDS_DESCRIPTOR: bool = true;
    /// Chiefly the room for bytes that are read ahead.
    const CORE_MEMORY: usize = USUAL_READ_AHEAD + 512;
    const METHODS: &'static [Function] = &[
        Function::new("copy_some_to", |frame| {
            stream::copy(frame, sys::cw_stream_copy_some)
        }),
        Function::new("copy_to", |frame| stream::copy(frame, sys::cw_stream_copy)),
        Function::new("fd", descriptor::fd::<Stream>),
        Function::new("get_option", socket_option::get::<Stream>),
        Function::new("lines", stream::lines),
        Function::new("local_address", |frame| {
            stream::return_address(frame, sys::cw_stream_local_address)
        }),
        Function::new("peek", framing::peek),
        Function::new("peer_address", |frame| {
            stream::return_address(frame, sys::cw_stream_peer_address)
        }),
        Function::new("read", stream::read),
        Function::new("read_fds", passing::read_fds),
        Function::new("read_at", file::read_at),
        Function::new("read_exact", framing::read_exact),
        Function::new("read_line", stream::read_line),
        Function::new("read_until", framing::read_until),
        Function::new("seek", stream::seek),
        Function::new("set_option", socket_option::set::<Stream>),
        Function::new("shutdown", stream::shutdown),
        Function::new("size", stream::size),
        Function::new("sync", stream::sync),
        Function::new("write", stream::write),
        Function::new("write_at", file::write_at),
        Function::new("write_fds", passing::write_fds),
        Function::new("write_some", stream::write_some),
        Function::new("writer", writer::create),
        Function::new("written", stream::written),
    ];

    fn close(&self) {
        let status = self.try_close();
        if status < 0 {
            error::report_code(
                status,
                error::explain(status, Some("closing a stream")).into(),
            );
        }
    }

    fn try_close(&self) -> c_int {
        self.memory.take();
        self.raw.try_close()
    }

    fn is_closed(&self) -> bool {
        self.raw.is_closed()
    }
}

impl Descriptor for Stream {
    fn fd(&self) -> c_int {
        // SAFETY: the stream is open.
        self.raw.with(|raw| unsafe { sys::cw_stream_fd(raw) })
    }
}
