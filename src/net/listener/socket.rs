//! The part of a listener that any thread may use: its socket, and whether it has been shut down.

use super::balance::Balance;
use crate::clock::{self, MILLISECOND};
use crate::locked::Locked;
use crate::number_map::NumberMap;
use crate::runtime::{Cx, RemoteWait, RemoteWaker};
use crate::sys::handle::{OwnedSource, RawSource};
use crate::sys::socket::{self, unix::SocketFile};
use crate::{Error, Result, report_error};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering::Relaxed};
use std::{cell::OnceCell, mem};

/// The least time between two reports that a listener lacks descriptors or memory.
const REPORT_INTERVAL: i64 = 10_000 * MILLISECOND;

pub(crate) struct ListeningSocket {
    state: Locked<State>,
    pub(crate) port: u16,
    pub(super) is_tcp: bool,
    /// Set under the lock, so that a wait which registers there cannot miss it.
    is_shut: AtomicBool,
    /// How many connections have been accepted since a shared listener's queue was last found empty.
    pub(super) streak: AtomicU32,
    pub(super) balance: Locked<Balance>,
    next_report: AtomicI64,
}

struct State {
    /// `None` once the listener is closed. The socket closes when its acceptors have let go too.
    socket: Option<Arc<OwnedSource>>,
    file: Option<SocketFile>,
    /// What a shutdown wakes, by the address of its [`ShutdownWait`].
    wakers: NumberMap<RemoteWaker>,
}

impl ListeningSocket {
    /// `socket` is non-blocking, and listens.
    pub(super) fn new(socket: &Arc<OwnedSource>, port: u16, file: Option<SocketFile>) -> Arc<Self> {
        Arc::new(ListeningSocket {
            state: Locked::new(State {
                socket: Some(Arc::clone(socket)),
                file,
                wakers: NumberMap::default(),
            }),
            port,
            is_tcp: socket::is_tcp(socket.borrowed().socket()),
            is_shut: AtomicBool::new(false),
            streak: AtomicU32::new(0),
            balance: Locked::default(),
            next_report: AtomicI64::new(i64::MIN),
        })
    }

    /// A reference that keeps the socket open.
    pub(super) fn acquire(&self) -> Result<Arc<OwnedSource>> {
        let socket = self.state.with(|state| state.socket.clone());
        socket.ok_or(Error::CLOSED)
    }

    /// Drops a reference under the lock, so that ThreadSanitizer sees every thread's use of the socket
    /// come before its closing.
    pub(super) fn release(&self, socket: Option<Arc<OwnedSource>>) {
        self.state.with(|_| drop(socket));
    }

    pub(super) fn is_shut(&self) -> bool {
        self.is_shut.load(Relaxed)
    }

    /// Makes future accepts fail, and wakes every [`ShutdownWait`].
    pub(crate) fn shutdown(&self) {
        let wakers = self.state.with(|state| {
            self.is_shut.store(true, Relaxed);
            mem::take(&mut state.wakers)
        });
        wakers.values().for_each(RemoteWaker::wake);
    }

    /// Shuts it down, and removes its file if it has one.
    pub(crate) fn close(&self) {
        self.shutdown();
        let (socket, file) = self.state.with(|it| (it.socket.take(), it.file.take()));
        #[allow(clippy::drop_non_drop, reason = "on Windows no listener has a file")]
        drop(file);
        self.release(socket);
    }

    /// Says whether closing removes the socket's file, if it has one.
    pub(crate) fn set_unlink_on_close(&self, unlink: bool) -> Result<()> {
        let mut adopted = None;
        if unlink && self.state.with(|state| state.file.is_none()) {
            let socket = self.acquire()?;
            let found = SocketFile::of(socket.borrowed().socket());
            self.release(Some(socket));
            adopted = found?;
        }
        self.state.with(|state| {
            state.file = state.file.take().or_else(|| adopted.take());
            state
                .file
                .iter_mut()
                .for_each(|file| file.set_kept(!unlink));
        });
        // If it is still here, another thread has found the file first.
        adopted.iter_mut().for_each(|file| file.set_kept(true));
        Ok(())
    }

    /// The socket's number, which is valid until the listener is closed.
    pub(crate) fn raw(&self) -> Result<RawSource> {
        let raw = self
            .state
            .with(|state| state.socket.as_ref().map(|it| it.borrowed().raw()));
        raw.ok_or(Error::CLOSED)
    }

    /// Tells the error hook why no connection can be accepted, unless it has been told lately.
    pub(super) fn report_shortage(&self, error: Error) {
        let now = clock::real();
        let if_due = |due| (due <= now).then_some(now + REPORT_INTERVAL);
        if self
            .next_report
            .fetch_update(Relaxed, Relaxed, if_due)
            .is_ok()
        {
            let place = match self.port {
                0 => "a Unix socket".to_owned(),
                port => format!("port {port}"),
            };
            report_error(
                error,
                &format!("cannot accept on {place}, and will retry: {error}"),
            );
        }
    }
}

/// The part of a wait's state that another thread's shutdown wakes.
#[derive(Default)]
pub(super) struct ShutdownWait {
    pub(super) remote: RemoteWait,
    registered_with: OnceCell<Arc<ListeningSocket>>,
}

impl ShutdownWait {
    fn key(&self) -> u64 {
        ptr::from_ref(self).addr() as u64
    }

    /// Fails with `CLOSED` if the shutdown has come already.
    pub(super) fn register<'s>(&'s self, socket: &Arc<ListeningSocket>, cx: Cx<'s>) -> Result<()> {
        let waker = self.remote.register(cx)?.clone();
        let socket = self.registered_with.get_or_init(|| Arc::clone(socket));
        socket.state.with(|state| {
            if socket.is_shut() {
                return Err(Error::CLOSED);
            }
            state.wakers.insert(self.key(), waker);
            Ok(())
        })
    }
}

impl Drop for ShutdownWait {
    fn drop(&mut self) {
        if let Some(socket) = self.registered_with.get() {
            socket.state.with(|state| state.wakers.remove(self.key()));
        }
    }
}
