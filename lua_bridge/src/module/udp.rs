//! `cw.udp_bind`, `cw.udp_connect` and `cw.udp_adopt`, and the methods of a UDP socket.

use super::descriptor::{self, Descriptor};
use super::simple_handle::{Action, CoreObject, SimpleHandle};
use super::{address, socket_option};
use crate::call::{Wait, with_descriptors};
use crate::frame::{Frame, Function};
use crate::handle::Handles;
use crate::state::{Error, Result};
use crate::sys;
use std::ffi::{CStr, c_char, c_int};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("udp_adopt", |frame| {
        descriptor::adopt(frame, Udp::new(), |new| &new.0, sys::cw_udp_adopt)
    }),
    Function::new("udp_bind", bind),
    Function::new("udp_connect", connect),
];

/// Any datagram fits.
const MAX_DATAGRAM: usize = 65_536;

type Udp = SimpleHandle<sys::cw_udp>;

impl CoreObject for sys::cw_udp {
    const NAME: &'static str = "UDP socket";
    const HOLDS_DESCRIPTOR: bool = true;
    const METHODS: &'static [Function] = &[
        Function::new("fd", descriptor::fd::<Udp>),
        Function::new("get_option", socket_option::get::<Udp>),
        Function::new("local_address", local_address),
        Function::new("recv", recv),
        Function::new("send", send),
        Function::new("set_option", socket_option::set::<Udp>),
        Function::new("shutdown", shutdown),
    ];
    const FREE: Action<Self> = sys::cw_udp_close;
}

impl Descriptor for Udp {
    fn fd(&self) -> c_int {
        // SAFETY: the socket is open.
        self.0.with(|raw| unsafe { sys::cw_udp_fd(raw) })
    }
}

fn bind(frame: &Frame) -> Result<c_int> {
    let host = frame.optional(1, Frame::c_string)?;
    let port = frame.optional(2, address::port)?.unwrap_or(0);
    open(frame, sys::cw_udp_bind, host.as_deref(), port)
}

fn connect(frame: &Frame) -> Result<c_int> {
    open(
        frame,
        sys::cw_udp_connect,
        Some(&frame.c_string(1)?),
        address::port(frame, 2)?,
    )
}

fn open(
    frame: &Frame,
    open: unsafe extern "C" fn(*mut *mut sys::cw_udp, *const c_char, u16) -> c_int,
    host: Option<&CStr>,
    port: u16,
) -> Result<c_int> {
    let udp = Udp::new();
    // SAFETY: both pointers outlive the call.
    let open = || unsafe {
        open(
            udp.0.out(),
            host.map_or(std::ptr::null(), CStr::as_ptr),
            port,
        )
    };
    with_descriptors(frame, || frame.wait_if_in_task(open))
        .map_err(|error| error.about(address::label(host, port)))?;
    frame.return_handle(udp)
}

fn destination(frame: &Frame) -> Result<sys::cw_address> {
    let host = frame.c_string(3)?;
    address::numeric(&host, address::port(frame, 4)?)
        .ok_or_else(|| frame.bad_argument(3, address::NOT_NUMERIC))
}

fn send(frame: &Frame) -> Result<c_int> {
    let udp = frame.handle::<Udp>(1)?;
    let data = frame.bytes(2)?;
    let to = (!frame.is_nil(3) || !frame.is_nil(4))
        .then(|| destination(frame))
        .transpose()?;
    let to = to.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the socket is open; the bytes are an argument's, and the address is a local.
    let send = |raw| unsafe { sys::cw_udp_send(raw, data.as_ptr().cast(), data.len(), to) };
    frame.wait(|| udp.0.with(send))?;
    frame.push_results(true)
}

fn recv(frame: &Frame) -> Result<c_int> {
    let udp = frame.handle::<Udp>(1)?;
    let (mut data, mut length, mut sender) = (Vec::<u8>::new(), 0, address::EMPTY);
    frame.charge(MAX_DATAGRAM)?;
    data.try_reserve_exact(MAX_DATAGRAM)
        .map_err(|_| Error::NoMemory)?;
    // SAFETY: the socket is open, the buffer has the room, and all outlive the wait.
    let recv = |raw| unsafe {
        sys::cw_udp_recv(
            raw,
            data.as_mut_ptr().cast(),
            MAX_DATAGRAM,
            &mut length,
            &mut sender,
        )
    };
    frame.wait(|| udp.0.with(recv))?;
    // SAFETY: the core wrote `length` bytes, within the capacity.
    unsafe { data.set_len(length) };
    frame.push_results((&data[..], &sender))
}

fn local_address(frame: &Frame) -> Result<c_int> {
    let udp = frame.handle::<Udp>(1)?;
    address::push_results(frame, |out| {
        udp.0
            // SAFETY: the socket is open.
            .with(|raw| unsafe { sys::cw_udp_local_address(raw, out) })
    })
}

fn shutdown(frame: &Frame) -> Result<c_int> {
    let udp = frame.handle::<Udp>(1)?;
    let sides = descriptor::sides_or_both(frame, 2)?;
    frame.check(
        udp.0
            // SAFETY: the socket is open.
            .with(|raw| unsafe { sys::cw_udp_shutdown(raw, sides) }),
    )?;
    frame.push_results(true)
}
