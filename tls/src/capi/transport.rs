//! A session as a `cw_transport`, and `cw_tls_info_get`.

use super::core::{Polling, check, cw_stream, cw_stream_create, cw_transport, cw_waiter, status};
use super::growable;
use crate::Info;
use crate::code::{self, Result};
use crate::session::Session;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::{ptr, slice};

/// The transport's state. The core calls one function of the transport at a time, and keeps `plain` open
/// until after `close`.
struct Layer {
    session: Session,
    plain: *mut cw_stream,
    /// The address of the secured stream.
    key: usize,
}

/// An [`Info`], with its texts as C has them.
struct Settled {
    version: Option<CString>,
    protocol: Option<CString>,
    server_name: Option<CString>,
    peer_certificate: Option<Vec<u8>>,
}

impl From<Info> for Settled {
    fn from(info: Info) -> Settled {
        Settled {
            version: CString::new(info.version).ok(),
            protocol: info.protocol.and_then(|it| CString::new(it).ok()),
            server_name: info.server_name.and_then(|it| CString::new(it).ok()),
            peer_certificate: info.peer_certificate,
        }
    }
}

thread_local! {
    /// By the address of each secured stream that this thread has open.
    static SETTLED: RefCell<BTreeMap<usize, Settled>> = const { RefCell::new(BTreeMap::new()) };
}

/// Makes the secured stream, which on success owns `plain`.
///
/// # Safety
/// `plain` is a handle that the caller gives up on success.
pub(super) unsafe fn create(session: Session, plain: *mut cw_stream) -> Result<*mut cw_stream> {
    let (info, mut secured, size) = (session.info(), ptr::null_mut(), size_of::<cw_transport>());
    let layer = Box::into_raw(Box::new(Layer {
        session,
        plain,
        key: 0,
    }));
    let table = cw_transport {
        size,
        read,
        write,
        flush,
        shutdown,
        close,
    };
    // SAFETY: by the contract. The table's functions take this state, and none is called on failure.
    unsafe {
        check(cw_stream_create(&mut secured, &table, layer.cast(), plain))
            .inspect_err(|_| drop(Box::from_raw(layer)))?;
        (*layer).key = secured.addr();
    }
    // At the very end of a thread there is nowhere to keep it, and the stream works all the same.
    let _ = SETTLED.try_with(|all| all.borrow_mut().insert(secured.addr(), info.into()));
    Ok(secured)
}

/// # Safety
/// The caller is a function of the transport, with the arguments that the core gave it.
unsafe fn parts<'a>(state: *mut c_void, waiter: *mut cw_waiter) -> (&'a mut Session, Polling) {
    // SAFETY: see `Layer`.
    unsafe {
        let layer = &mut *state.cast::<Layer>();
        (&mut layer.session, Polling::new(layer.plain, waiter))
    }
}

unsafe extern "C" fn read(
    state: *mut c_void,
    waiter: *mut cw_waiter,
    buffer: *mut u8,
    capacity: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the core is the caller, and vouches for the range.
    unsafe {
        let (session, plain) = parts(state, waiter);
        let polled = session.poll_read(&plain, slice::from_raw_parts_mut(buffer, capacity));
        status(polled.map_ok(|read| count.write(read)))
    }
}

unsafe extern "C" fn write(
    state: *mut c_void,
    waiter: *mut cw_waiter,
    data: *const u8,
    length: usize,
    count: *mut usize,
) -> c_int {
    // SAFETY: the core is the caller, and vouches for the range.
    unsafe {
        let (session, plain) = parts(state, waiter);
        let polled = session.poll_write(&plain, slice::from_raw_parts(data, length));
        status(polled.map_ok(|taken| count.write(taken)))
    }
}

unsafe extern "C" fn flush(state: *mut c_void, waiter: *mut cw_waiter) -> c_int {
    // SAFETY: the core is the caller.
    let (session, plain) = unsafe { parts(state, waiter) };
    status(session.poll_flush(&plain))
}

unsafe extern "C" fn shutdown(state: *mut c_void, waiter: *mut cw_waiter) -> c_int {
    // SAFETY: the core is the caller.
    let (session, plain) = unsafe { parts(state, waiter) };
    status(session.poll_shutdown(&plain))
}

unsafe extern "C" fn close(state: *mut c_void, waiter: *mut cw_waiter) -> c_int {
    // SAFETY: the core is the caller, and this is its last call.
    let layer = unsafe {
        let (session, plain) = parts(state, waiter);
        session.close(&plain);
        Box::from_raw(state.cast::<Layer>())
    };
    let _ = SETTLED.try_with(|all| all.borrow_mut().remove(&layer.key));
    0
}

#[repr(C)]
pub struct cw_tls_info {
    size: usize,
    version: *const c_char,
    protocol: *const c_char,
    server_name: *const c_char,
    peer_certificate: *const u8,
    peer_certificate_size: usize,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tls_info_get(
    stream: *const cw_stream,
    info: *mut cw_tls_info,
) -> c_int {
    // SAFETY: the module's contract.
    let (Ok(&cw_tls_info { size, .. }), false) = (unsafe { growable(info) }, stream.is_null())
    else {
        return code::INVAL;
    };
    let text = |it: &Option<CString>| it.as_ref().map_or(ptr::null(), |it| it.as_ptr());
    let found = SETTLED.try_with(|all| {
        all.borrow().get(&stream.addr()).map(|it| cw_tls_info {
            size,
            version: text(&it.version),
            protocol: text(&it.protocol),
            server_name: text(&it.server_name),
            peer_certificate: it
                .peer_certificate
                .as_ref()
                .map_or(ptr::null(), Vec::as_ptr),
            peer_certificate_size: it.peer_certificate.as_ref().map_or(0, Vec::len),
        })
    });
    let Ok(Some(found)) = found else {
        return code::STATE;
    };
    // SAFETY: the module's contract.
    unsafe { info.write(found) };
    0
}
