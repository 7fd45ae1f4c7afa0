//! The `async` forms of the waits that keep all their progress in the wait's own state. Channels and
//! conditions have theirs beside the blocking ones.

use crate::runtime::awaited;
use crate::{
    Error, Event, FutureValue, Listener, Mutex, MutexGuard, Process, Resource, ResourcePool,
    Result, Sides, Signals, Stream, Udp, WriteError,
};
use std::io::{IoSlice, SeekFrom};
use std::net::SocketAddr;
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd};
#[cfg(windows)]
use std::os::windows::io::{AsSocket, BorrowedSocket};
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("The `async` form of [`coweave::", stringify!($name), "`](crate::", stringify!($name), "()).")]
        pub async fn $name($($parameter: $type),*) -> Result<$output> {
            awaited(|| crate::$name($($parameter),*)).await
        }
    )*};
}

functions! {
    sleep(duration: Duration) -> ();
    pause() -> ();
    step_wait() -> ();
    resolve(host: &str, port: u16) -> Vec<SocketAddr>;
    tcp_connect(host: &str, port: u16) -> Stream;
    tcp_connect_from(host: &str, port: u16, source: SocketAddr) -> Stream;
    tcp_listen(host: &str, port: u16) -> Listener;
    udp_bind(host: &str, port: u16) -> Udp;
    udp_connect(host: &str, port: u16) -> Udp;
}

#[cfg(unix)]
functions! {
    fd_wait_many(wanted: &[(BorrowedFd<'_>, Sides)]) -> Vec<Option<Sides>>;
}

/// The `async` form of [`coweave::fd_wait`](crate::fd_wait()).
#[cfg(unix)]
pub async fn fd_wait(fd: impl AsFd, sides: Sides) -> Result<Sides> {
    let fd = fd.as_fd();
    awaited(|| crate::fd_wait(fd, sides)).await
}

#[cfg(windows)]
functions! {
    fd_wait_many(wanted: &[(BorrowedSocket<'_>, Sides)]) -> Vec<Option<Sides>>;
}

/// The `async` form of [`coweave::fd_wait`](crate::fd_wait()).
#[cfg(windows)]
pub async fn fd_wait(socket: impl AsSocket, sides: Sides) -> Result<Sides> {
    let socket = socket.as_socket();
    awaited(|| crate::fd_wait(socket, sides)).await
}

/// The `async` form of [`coweave::unix_connect`](crate::unix_connect()).
pub async fn unix_connect(path: impl AsRef<Path>) -> Result<Stream> {
    let path = path.as_ref();
    awaited(|| crate::unix_connect(path)).await
}

/// The `async` form of [`coweave::file_open`](crate::file_open()).
pub async fn file_open(path: impl AsRef<Path>, flags: i32, mode: u32) -> Result<Stream> {
    let path = path.as_ref();
    awaited(|| crate::file_open(path, flags, mode)).await
}

/// The `async` form of [`coweave::offload_detached`](crate::offload_detached()). The borrowing
/// [`offload`](crate::offload()) has none, since a future can be leaked while the call goes on.
pub async fn offload_detached<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let mut work = Some(work);
    awaited(|| crate::offload::run_detached(&mut work)).await
}

macro_rules! methods {
    ($($name:ident = $blocking:ident($($parameter:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("The `async` form of [`", stringify!($blocking), "`](Self::", stringify!($blocking), ").")]
        pub async fn $name(&self, $($parameter: $type),*) -> Result<$output> {
            awaited(|| self.$blocking($($parameter),*)).await
        }
    )*};
}

/// Like `awaited`, for a write, whose failure has a count.
async fn written(write: impl Fn() -> Result<(), WriteError>) -> Result<(), WriteError> {
    let mut count = 0;
    let keep_count = || {
        write().map_err(|failure| {
            count = failure.count;
            Error::from(failure)
        })
    };
    awaited(keep_count)
        .await
        .map_err(|error| WriteError { error, count })
}

impl Stream {
    methods! {
        read_async = read(buffer: &mut [u8]) -> usize;
        read_line_async = read_line(limit: usize) -> Option<Vec<u8>>;
        seek_async = seek(target: SeekFrom) -> u64;
        size_async = size() -> u64;
        sync_async = sync() -> ();
    }

    /// The `async` form of [`write`](Self::write). If it is dropped, part of `data` may have gone
    /// out. Cancelling its scope instead tells how much.
    pub async fn write_async(&self, data: &[u8]) -> Result<(), WriteError> {
        written(|| self.write(data)).await
    }

    /// Like [`write_async`](Self::write_async), for several parts.
    pub async fn write_vectored_async(&self, parts: &[IoSlice<'_>]) -> Result<(), WriteError> {
        written(|| self.write_vectored(parts)).await
    }
}

impl Udp {
    methods! {
        send_async = send(data: &[u8]) -> ();
        send_to_async = send_to(data: &[u8], address: SocketAddr) -> ();
        recv_async = recv(buffer: &mut [u8]) -> (usize, SocketAddr);
    }
}

impl Listener {
    methods! { accept_async = accept() -> Stream; }
}

impl Signals {
    methods! { wait_async = wait() -> i32; }
}

impl Process {
    methods! { wait_async = wait() -> ExitStatus; }
}

impl<T> Mutex<T> {
    methods! { lock_async = lock() -> MutexGuard<'_, T>; }
}

impl<T> ResourcePool<T> {
    methods! { acquire_async = acquire() -> Resource<'_, T>; }
}

impl Event {
    methods! { wait_async = wait() -> (); }
}

impl<T> FutureValue<T> {
    methods! { wait_async = wait() -> T; }
}
