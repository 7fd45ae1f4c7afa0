//! TCP connections, and listeners of any kind.

use super::descriptor::{self, Descriptor};
use super::stream::Stream;
use super::{address, socket_option};
use crate::call::{Wait, with_descriptors};
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Error, Part, Result};
use crate::sys::os::{EMFILE, ENFILE, ENOBUFS, ENOMEM};
use crate::sys::{self, Owned};
use std::ffi::{CStr, CString, c_int};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("connect", connect),
    Function::new("listen", listen),
    Function::new("listener_adopt", |frame| {
        descriptor::adopt(frame, Listener::new(), |new| &new.0, sys::cw_listener_adopt)
    }),
];

/// How often an accept that lacks a descriptor looks for garbage again, in nanoseconds.
const COLLECTION_INTERVAL: i64 = 100_000_000;

pub(super) struct Listener(pub Owned<sys::cw_listener>);

impl Handle for Listener {
    const NAME: &'static str = "listener";
    const HOLDS_DESCRIPTOR: bool = true;
    const METHODS: &'static [Function] = &[
        Function::new("accept", accept),
        Function::new("fd", descriptor::fd::<Listener>),
        Function::new("get_option", socket_option::get::<Listener>),
        Function::new("local_address", local_address),
        Function::new("port", port),
        Function::new("set_option", socket_option::set::<Listener>),
        Function::new("set_unlink_on_close", set_unlink_on_close),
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

impl Descriptor for Listener {
    fn fd(&self) -> c_int {
        // SAFETY: the listener is open.
        self.0.with(|raw| unsafe { sys::cw_listener_fd(raw) })
    }
}

/// The local address that `connect`'s options ask for. A port alone goes with any address of the
/// family that `host` is written in, which for a name is IPv4.
fn source(frame: &Frame, host: &CStr) -> Result<Option<(CString, u16)>> {
    frame.optional(3, |frame, at| {
        frame.options(at, &["source_host", "source_port"])
    })?;
    let source_host = frame.field(3, "source_host", |frame, at| frame.c_string(at))?;
    let port = frame.field(3, "source_port", |frame, at| address::port(frame, at))?;
    let any = if host.to_bytes().contains(&b':') {
        c"::"
    } else {
        c"0.0.0.0"
    };
    let source_host = source_host.or_else(|| port.map(|_| any.into()));
    Ok(source_host.map(|source_host| (source_host, port.unwrap_or(0))))
}

fn connect(frame: &Frame) -> Result<c_int> {
    let (host, port) = (frame.c_string(1)?, address::port(frame, 2)?);
    let source = source(frame, &host)?;
    let not_numeric = || {
        frame
            .bad_argument(3, address::NOT_NUMERIC)
            .at("field 'source_host'")
    };
    let raw_source = (source.as_ref())
        .map(|(host, port)| address::numeric(host, *port).ok_or_else(not_numeric))
        .transpose()?;
    let stream = Stream::new();
    // SAFETY: the pointers outlive the wait.
    let connect = || unsafe {
        match &raw_source {
            Some(from) => sys::cw_tcp_connect_from(stream.raw.out(), host.as_ptr(), port, from),
            None => sys::cw_tcp_connect(stream.raw.out(), host.as_ptr(), port),
        }
    };
    with_descriptors(frame, || frame.wait(connect)).map_err(|error| {
        let peer = address::label(Some(&host), port);
        error.about(match &source {
            Some((host, port)) => format!("{peer} from {}", address::label(Some(host), *port)),
            None => peer,
        })
    })?;
    frame.return_handle(stream)
}

/// The field `backlog` of the options at `table`, or 0 for the system's longest.
pub(super) fn backlog(frame: &Frame, table: c_int) -> Result<usize> {
    let count = |frame: &Frame, at| frame.integer(at, 1..=c_int::MAX.into());
    Ok(frame.field(table, "backlog", count)?.unwrap_or(0) as usize)
}

fn listen(frame: &Frame) -> Result<c_int> {
    let host = frame.optional(1, Frame::c_string)?;
    let port = frame.optional(2, address::port)?.unwrap_or(0);
    frame.optional(3, |frame, at| frame.options(at, &["backlog", "reuse_port"]))?;
    let backlog = backlog(frame, 3)?;
    let flags = match frame.field(3, "reuse_port", |frame, at| frame.boolean(at))? {
        Some(true) => sys::CW_LISTEN_REUSE_PORT as u32,
        _ => 0,
    };
    let listener = Listener::new();
    let name = host.as_deref().map_or(std::ptr::null(), CStr::as_ptr);
    // SAFETY: both pointers outlive the call.
    let open = || unsafe { sys::cw_tcp_listen_with(listener.0.out(), name, port, backlog, flags) };
    with_descriptors(frame, || frame.wait_if_in_task(open))
        .map_err(|error| error.about(address::label(host.as_deref(), port)))?;
    frame.return_handle(listener)
}

fn accept(frame: &Frame) -> Result<c_int> {
    let listener = frame.handle::<Listener>(1)?;
    let stream = Stream::new();
    // SAFETY: the listener is open, and `stream` outlives the wait.
    let once = |raw| unsafe { sys::cw_listener_accept_no_retry(raw, stream.raw.out()) };
    // SAFETY: likewise.
    let retrying = |raw| unsafe { sys::cw_listener_accept(raw, stream.raw.out()) };
    let accepted = loop {
        match with_descriptors(frame, || frame.wait(|| listener.0.with(once))) {
            Err(Error::Failed(code, _)) if [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(&-code) => {}
            outcome => break outcome,
        }
        // Past the host's quota it fails, and the connection stays in the queue.
        let _charge = frame.hold_descriptors(1)?;
        // The core reports the shortage and keeps trying. Handles may become garbage meanwhile.
        match frame.as_task(|_| Ok(within(COLLECTION_INTERVAL, || listener.0.with(retrying))))? {
            sys::CW_ETIMEDOUT => {}
            status => break frame.after_wait(status),
        }
    };
    accepted?;
    frame.return_handle(stream)
}

/// Returns the status of `wait`, or `CW_ETIMEDOUT` if `timeout` cut it short.
fn within(timeout: i64, wait: impl FnOnce() -> c_int) -> c_int {
    let mut scope = std::ptr::null_mut();
    // SAFETY: `scope` is valid for writing.
    let entered = unsafe { sys::cw_scope_enter(&mut scope, timeout, 0) };
    if entered != 0 {
        return entered;
    }
    let status = wait();
    // SAFETY: entered above, on this stack.
    match unsafe { sys::cw_scope_exit(scope) } {
        sys::CW_ETIMEDOUT if status == sys::CW_ECANCELED => sys::CW_ETIMEDOUT,
        _ => status,
    }
}

fn local_address(frame: &Frame) -> Result<c_int> {
    let listener = frame.handle::<Listener>(1)?;
    // SAFETY: the listener is open.
    let get = |raw, out| unsafe { sys::cw_listener_local_address(raw, out) };
    address::push_results(frame, |out| listener.0.with(|raw| get(raw, out)))
}

fn port(frame: &Frame) -> Result<c_int> {
    // SAFETY: the listener is open.
    let port = frame
        .handle::<Listener>(1)?
        .0
        .with(|raw| unsafe { sys::cw_listener_port(raw) });
    frame.push_results(i64::from(frame.check(port)?))
}

fn set_unlink_on_close(frame: &Frame) -> Result<c_int> {
    let (listener, unlink) = (frame.handle::<Listener>(1)?, frame.boolean(2)?);
    frame.require(Part::UnixSockets)?;
    // SAFETY: the listener is open.
    let set = |raw| unsafe { sys::cw_listener_unlink_on_close_set(raw, unlink.into()) };
    frame.check(listener.0.with(set))?;
    frame.push_results(true)
}

fn shutdown(frame: &Frame) -> Result<c_int> {
    // SAFETY: the listener is open.
    let shutdown = |raw| unsafe { sys::cw_listener_shutdown(raw) };
    frame.check(frame.handle::<Listener>(1)?.0.with(shutdown))?;
    frame.push_results(true)
}
