//! `cw_listener`.

use super::address::{cw_address, local_host, put_address};
use super::file::path;
use super::stream::{cw_stream, offer};
use super::{Handle, boundary, create, handle, only_flag, release};
use crate::net::{Acceptor, OnShortage, address};
use crate::owner::Owner;
use crate::{ListenOptions, Listener, Result};
use std::ffi::{c_char, c_int};

/// This user's other listeners may have the same port, if they all ask for that (`SO_REUSEPORT`).
pub const CW_LISTEN_REUSE_PORT: u32 = 1;

/// A socket that accepts connections.
pub struct cw_listener;

impl Handle for cw_listener {
    type Object = Acceptor;

    fn owner(listener: &Acceptor) -> Owner {
        listener.endpoint.owner
    }
}

/// Listens on `host`, at `port` or with 0 at any free one. A NULL host is 127.0.0.1; "0.0.0.0" and
/// "::" are every address. It needs no task, and waits only to resolve a name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tcp_listen(
    listener: *mut *mut cw_listener,
    host: *const c_char,
    port: u16,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { cw_tcp_listen_with(listener, host, port, 0, 0) }
}

fn options(backlog: usize, flags: u32) -> Result<ListenOptions> {
    let reuse_port = only_flag(flags, CW_LISTEN_REUSE_PORT)?;
    Ok(ListenOptions {
        backlog,
        reuse_port,
    })
}

/// Like `cw_tcp_listen`. About `backlog` connections may wait to be accepted, or with 0 as many as the
/// system allows. `flags` is 0 or `CW_LISTEN_REUSE_PORT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tcp_listen_with(
    listener: *mut *mut cw_listener,
    host: *const c_char,
    port: u16,
    backlog: usize,
    flags: u32,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(listener, || {
            Ok(options(backlog, flags)?
                .tcp_listen(local_host(host)?, port)?
                .0)
        })
    })
}

/// Listens on a Unix socket at `path`, which must not exist yet (`-EADDRINUSE`). Closing the listener
/// removes it. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_unix_listen(
    listener: *mut *mut cw_listener,
    path: *const c_char,
) -> c_int {
    // SAFETY: the module's contract.
    unsafe { cw_unix_listen_with(listener, path, 0, 0) }
}

/// Like `cw_unix_listen`, with a `backlog` as for `cw_tcp_listen_with`. `flags` must be 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_unix_listen_with(
    listener: *mut *mut cw_listener,
    path: *const c_char,
    backlog: usize,
    flags: u32,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        create(listener, || {
            Ok(options(backlog, flags)?.unix_listen(self::path(path)?)?.0)
        })
    })
}

/// Makes a listener of a stream socket that listens already: one that was inherited, or that needed an
/// option before it was bound. On success the listener owns `fd`. It needs no task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_adopt(listener: *mut *mut cw_listener, fd: c_int) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(listener, || Ok(offer(fd, Listener::adopt)?.0)) })
}

/// Stores the address that it listens at. A Unix socket gets `-EAFNOSUPPORT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_local_address(
    listener: *const cw_listener,
    address: *mut cw_address,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { put_address(address, address::local(&handle(listener)?.endpoint)) })
}

/// Returns the listener's descriptor, which stays the listener's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_fd(listener: *const cw_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(listener) }?.endpoint.raw().map(c_int::from))
}

/// Returns the port that it listens at, or 0 for a Unix socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_port(listener: *const cw_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(listener) }.map(|listener| c_int::from(listener.socket.port)))
}

/// Waits for a connection. If the process has no descriptor left, it waits for one of those too,
/// and tells the error hook so, at most every ten seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_accept(
    listener: *mut cw_listener,
    stream: *mut *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || handle(listener)?.accept(OnShortage::Retry)) })
}

/// Like `cw_listener_accept`, but when the process has no descriptor or memory left it returns
/// `-EMFILE`, `-ENFILE`, `-ENOBUFS` or `-ENOMEM`, so that the caller can free some. Connections stay
/// queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_accept_no_retry(
    listener: *mut cw_listener,
    stream: *mut *mut cw_stream,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { create(stream, || handle(listener)?.accept(OnShortage::Fail)) })
}

/// Says whether closing the listener removes the path of its Unix socket. That starts as true, and for
/// one that was adopted as false. Turn it off to leave the path to a successor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_unlink_on_close_set(
    listener: *mut cw_listener,
    unlink: c_int,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(listener)?.socket.set_unlink_on_close(unlink != 0) })
}

/// Makes present and future accepts return `CW_ECLOSED`, and frees nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_shutdown(listener: *mut cw_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { handle(listener) }.map(|listener| listener.shutdown()))
}

/// Closes and frees the listener. Tasks that wait on it get `CW_ECLOSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_listener_close(listener: *mut cw_listener) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(listener) }.map(|listener| listener.close()))
}
