//! The options of streams, listeners and UDP sockets.

use super::descriptor::Descriptor;
use crate::frame::Frame;
use crate::handle::Handles;
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

#[derive(Clone, Copy)]
enum Unit {
    Flag,
    Seconds,
    Bytes,
}

const OPTIONS: &[(&str, (c_int, Unit))] = &[
    ("broadcast", (sys::CW_SOCKET_BROADCAST, Unit::Flag)),
    ("keep_alive", (sys::CW_SOCKET_KEEP_ALIVE, Unit::Seconds)),
    ("no_delay", (sys::CW_SOCKET_NO_DELAY, Unit::Flag)),
    ("recv_buffer", (sys::CW_SOCKET_RECV_BUFFER, Unit::Bytes)),
    (
        "reset_on_close",
        (sys::CW_SOCKET_RESET_ON_CLOSE, Unit::Flag),
    ),
    ("send_buffer", (sys::CW_SOCKET_SEND_BUFFER, Unit::Bytes)),
];

pub(super) fn set<T: Descriptor>(frame: &Frame) -> Result<c_int> {
    let socket = frame.handle::<T>(1)?;
    let (option, unit) = frame.choice(2, OPTIONS)?;
    let value = match unit {
        Unit::Flag => frame.boolean(3)?.into(),
        Unit::Seconds => frame.duration(3)?,
        Unit::Bytes => frame.integer(3, 0..=c_int::MAX.into())?,
    };
    // SAFETY: the descriptor is the handle's.
    match unsafe { sys::cw_socket_option_set(frame.check(socket.fd())?, option as u32, value) } {
        sys::CW_EINVAL => Err(frame.bad_argument(3, "out of range")),
        status => frame.check(status).and_then(|_| frame.push_results(true)),
    }
}

pub(super) fn get<T: Descriptor>(frame: &Frame) -> Result<c_int> {
    let socket = frame.handle::<T>(1)?;
    let (option, unit) = frame.choice(2, OPTIONS)?;
    let (fd, mut value) = (frame.check(socket.fd())?, 0);
    // SAFETY: the descriptor is the handle's, and `value` is valid for writing.
    frame.check(unsafe { sys::cw_socket_option_get(fd, option as u32, &mut value) })?;
    match unit {
        Unit::Flag => frame.push_results(value != 0),
        Unit::Seconds => frame.push_results(value / 1_000_000_000),
        Unit::Bytes => frame.push_results(value),
    }
}
