//! `cw_tls_connect` and `cw_tls_accept`: one wait, at whose end the plain stream changes owner.

use super::core::{Polling, check, cw_stream, cw_stream_release, cw_stream_retain};
use super::core::{cw_wait_with, cw_waiter, status};
use super::{text, transport};
use crate::Config;
use crate::code::{self, Result};
use crate::session::{HANDSHAKE, Session};
use std::ffi::{CString, c_char, c_int, c_void};
use std::task::{Poll, ready};

/// The arguments of one call. A protothread makes it anew at each step.
struct Call<'a> {
    secured: *mut *mut cw_stream,
    plain: *mut cw_stream,
    start: &'a dyn Fn() -> Result<Session>,
}

/// The wait's state. It has retained `plain`, so another task may close that meanwhile.
struct Handshake {
    plain: *mut cw_stream,
    /// Taken when the handshake is over.
    session: Option<Session>,
}

impl Drop for Handshake {
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { cw_stream_release(self.plain) };
    }
}

unsafe extern "C" fn begin(call: *mut c_void) -> *mut c_void {
    // SAFETY: `run` passes a `Call`, with the module's contract.
    let call = unsafe { &*call.cast::<Call<'_>>() };
    let state = (call.start)().and_then(|session| {
        // SAFETY: as above.
        check(unsafe { cw_stream_retain(call.plain) }).map(|()| Handshake {
            plain: call.plain,
            session: Some(session),
        })
    });
    Box::into_raw(Box::new(state)).cast()
}

unsafe extern "C" fn poll(state: *mut c_void, call: *mut c_void, waiter: *mut cw_waiter) -> c_int {
    // SAFETY: `begin` made the state, and `run` passes a `Call`. The state keeps the stream valid, and
    // on success the caller gives it up.
    let poll = || unsafe {
        let state = (*state.cast::<Result<Handshake>>())
            .as_mut()
            .map_err(|code| *code)?;
        let session = state.session.as_mut().ok_or(code::STATE)?;
        ready!(session.poll_handshake(&Polling::new(state.plain, waiter)))?;
        let secured = transport::create(state.session.take().ok_or(code::STATE)?, state.plain)?;
        (*call.cast::<Call<'_>>()).secured.write(secured);
        Poll::Ready(Ok(()))
    };
    status(poll())
}

unsafe extern "C" fn release(state: *mut c_void) {
    // SAFETY: `begin` boxed it, and this is its last use.
    drop(unsafe { Box::from_raw(state.cast::<Result<Handshake>>()) });
}

unsafe fn run(mut call: Call<'_>) -> c_int {
    let (Ok(name), false) = (CString::new(HANDSHAKE), call.secured.is_null()) else {
        return code::INVAL;
    };
    // SAFETY: the three functions take this argument, and keep no pointer to it.
    unsafe { cw_wait_with(name.as_ptr(), begin, poll, release, (&raw mut call).cast()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tls_connect(
    secured: *mut *mut cw_stream,
    plain: *mut cw_stream,
    host: *const c_char,
    config: *const Config,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        let host = || {
            text(host)
                .and_then(|it| it.to_str().ok())
                .ok_or(code::INVAL)
        };
        let start = &|| Session::client(host()?, config.as_ref());
        run(Call {
            secured,
            plain,
            start,
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tls_accept(
    secured: *mut *mut cw_stream,
    plain: *mut cw_stream,
    config: *const Config,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe {
        let start = &|| Session::server(config.as_ref().ok_or(code::INVAL)?);
        run(Call {
            secured,
            plain,
            start,
        })
    }
}
