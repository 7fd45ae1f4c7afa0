//! Accepting connections.

use super::stream::{self, Stream};
use super::{address, descriptor, socket_option};
use crate::error::Result;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Owned};
use crate::reclaim::with_descriptors;
use crate::sys;
use std::ffi::{CStr, c_int};

pub(super) const FUNCTIONS: &[Function] = &[Function::new("listen", listen)];

pub(crate) struct Listener(pub Owned<sys::cw_listener>);

impl Handle for Listener {
    const NAME: &'static str = "listener";
    const METHODS: &'static [Function] = &[
        Function::new("accept", accept),
        Function::new("fd", descriptor::fd::<Listener>),
        Function::new("get_option", socket_option::get::<Listener>),
        Function::new("local_address", address::of_listener),
        Function::new("port", port),
        Function::new("set_option", socket_option::set::<Listener>),
        Function::new("shutdown", shutdown),
    ];

    fn close(&self) {
        self.0.close();
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl Listener {
    /// A listener that is closed until something is stored through `out`.
    pub fn new() -> Listener {
        // SAFETY: `cw_listener_close` frees any listener.
        Listener(unsafe { Owned::new(sys::cw_listener_close) })
    }
}

fn listen(frame: &Frame) -> Result<c_int> {
    let host = frame.optional(1, Frame::c_string)?;
    let port = frame.optional(2, stream::port)?.unwrap_or(0);
    let listener = Listener::new();
    let name = host.as_deref().map_or(std::ptr::null(), CStr::as_ptr);
    // SAFETY: both pointers outlive the call.
    let open = || unsafe { sys::cw_tcp_listen(listener.0.out(), name, port) };
    with_descriptors(frame, || frame.wait_if_in_task(open))
        .map_err(|error| error.about(stream::address(host.as_deref(), port)))?;
    frame.reply_handle(listener)
}

fn accept(frame: &Frame) -> Result<c_int> {
    let listener = frame.handle::<Listener>(1)?;
    let stream = Stream::new();
    // SAFETY: the listener is open, and `stream` outlives the wait.
    let accept = |raw| unsafe { sys::cw_listener_accept(raw, stream.raw.out()) };
    frame.wait(|| listener.0.with(accept))?;
    frame.reply_handle(stream)
}

fn port(frame: &Frame) -> Result<c_int> {
    // SAFETY: the listener is open.
    let port = frame
        .handle::<Listener>(1)?
        .0
        .with(|raw| unsafe { sys::cw_listener_port(raw) });
    frame.reply(i64::from(frame.check(port)?))
}

fn shutdown(frame: &Frame) -> Result<c_int> {
    // SAFETY: the listener is open.
    let shutdown = |raw| unsafe { sys::cw_listener_shutdown(raw) };
    frame.check(frame.handle::<Listener>(1)?.0.with(shutdown))?;
    frame.reply(true)
}
