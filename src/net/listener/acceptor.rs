//! One thread's queue of tasks that accept from a listening socket, and the wait that they make.

use super::balance::{Balance, Load};
use super::socket::{ListeningSocket, ShutdownWait};
use crate::clock::{self, MILLISECOND};
use crate::io::{Backend, Endpoint, MessageTurns, MessageWait, RawStream};
use crate::net::weak_map::WeakMap;
use crate::reactor::{READ, Watcher};
use crate::runtime::{Cx, Progress, Reason, RemoteWaker, wait};
use crate::sys::handle::{BorrowedSource, OwnedSocket, OwnedSource};
use crate::sys::{poller, socket};
use crate::{Error, Result};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Nothing announces that a descriptor has become free, so a full table is polled this often.
const RETRY_INTERVAL: i64 = 20 * MILLISECOND;

/// What an accept does when the process has no descriptor or memory for the connection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnShortage {
    /// Tell the error hook, and try again later.
    Retry,
    Fail,
}

pub(crate) struct Acceptor {
    pub(crate) endpoint: Endpoint,
    pub(crate) socket: Arc<ListeningSocket>,
    turns: MessageTurns,
    /// Whether other threads may have acceptors for the socket.
    pub(super) is_shared: bool,
    /// Set while it leaves a waiting connection to another thread. See [`balance`](super::balance).
    deferred_until: Cell<Option<i64>>,
}

thread_local! {
    /// This thread's acceptors for shared listeners, by the address of their socket.
    static SHARED: WeakMap<Acceptor> = const { WeakMap::new() };
}

fn key_of(socket: &Arc<ListeningSocket>) -> [u8; size_of::<usize>()] {
    Arc::as_ptr(socket).addr().to_ne_bytes()
}

/// Accepts the first connection that is still alive. After a run of dead ones it returns `None`, so
/// that other tasks can run.
pub(super) fn accept_live(listener: BorrowedSource<'_>) -> Result<Option<OwnedSocket>> {
    const LONGEST_RUN: usize = 128;
    (0..LONGEST_RUN)
        .find_map(|_| socket::accept(listener.socket()).transpose())
        .transpose()
}

impl Acceptor {
    /// The acceptor of a plain listener. `source` is what `socket` was made of.
    pub(super) fn new(socket: Arc<ListeningSocket>, source: &Arc<OwnedSource>) -> Rc<Acceptor> {
        Rc::new(Acceptor {
            endpoint: Endpoint::sharing(source),
            socket,
            turns: MessageTurns::new(READ),
            is_shared: false,
            deferred_until: Cell::new(None),
        })
    }

    /// This thread's acceptor for a shared listener.
    pub(crate) fn for_shared(socket: &Arc<ListeningSocket>) -> Result<Rc<Acceptor>> {
        SHARED.with(|shared| {
            if let Some(acceptor) = shared.get(&key_of(socket)) {
                return Ok(acceptor);
            }
            let acceptor = Acceptor {
                endpoint: Endpoint::sharing(&socket.acquire()?),
                socket: Arc::clone(socket),
                turns: MessageTurns::new(READ),
                is_shared: true,
                deferred_until: Cell::new(None),
            };
            Ok(shared.insert(&key_of(socket), acceptor))
        })
    }

    /// Ends this acceptor's waits, and returns the socket for every thread to accept from.
    pub(crate) fn share(&self) -> Arc<ListeningSocket> {
        self.detach();
        Arc::clone(&self.socket)
    }

    fn detach(&self) {
        let source = self.endpoint.share().ok();
        self.endpoint.close();
        self.socket.release(source);
    }

    pub(crate) fn shutdown(&self) {
        self.socket.shutdown();
        self.endpoint.shut(READ);
    }

    /// Closes the socket now, although waits may still hold the acceptor.
    pub(crate) fn close(&self) {
        self.socket.close();
        self.detach();
    }

    pub(crate) fn accept(self: &Rc<Self>, on_shortage: OnShortage) -> Result<Rc<RawStream>> {
        let state = || {
            (
                MessageWait::default(),
                ShutdownWait::default(),
                Rc::clone(self),
            )
        };
        wait(Reason::Accept, state, |(place, shutdown, this), cx| {
            if this.is_shared {
                this.step_shared(place, shutdown, on_shortage, cx)
            } else {
                this.step(place, on_shortage, cx)
            }
        })
    }

    pub(super) fn step<'s>(
        &'s self,
        place: &'s MessageWait,
        on_shortage: OnShortage,
        cx: Cx<'s>,
    ) -> Progress<Rc<RawStream>> {
        self.stop_deferring(); // A select may get its turn from an accept that was deferring.
        let accepted = self.turns.step(&self.endpoint, place, cx, accept_live);
        self.conclude(accepted, on_shortage, cx)
    }

    fn stop_deferring(&self) {
        if self.deferred_until.take().is_some() {
            self.endpoint.registration.notify(READ); // No new event announces that connection.
        }
    }

    /// Makes a stream of what has been accepted, or has a failure that may pass tried again.
    fn conclude(
        &self,
        accepted: Progress<Option<OwnedSocket>>,
        on_shortage: OnShortage,
        cx: Cx<'_>,
    ) -> Progress<Rc<RawStream>> {
        match accepted {
            Progress::Done(Ok(Some(socket))) => Progress::Done(Ok(self.stream(socket))),
            Progress::Done(Ok(None)) => cx.park_until(clock::now()),
            Progress::Done(Err(error))
                if error.is_shortage() && on_shortage == OnShortage::Retry =>
            {
                self.socket.report_shortage(error);
                cx.park_until(clock::after(RETRY_INTERVAL))
            }
            Progress::Done(Err(error)) => Progress::Done(Err(error)),
            _ => Progress::Park,
        }
    }

    /// What [`step`](Self::step) needs besides when other threads accept too: leaving them a part
    /// of each burst, and noticing their shutdown.
    fn step_shared<'s>(
        &'s self,
        place: &'s MessageWait,
        shutdown: &'s ShutdownWait,
        on_shortage: OnShortage,
        cx: Cx<'s>,
    ) -> Progress<Rc<RawStream>> {
        let streak = &self.socket.streak;
        // The loop serves what it has after 0, 1, 2, 4, 8... connections in a row. So a short burst
        // is spread over the loops, and a queue of n costs a busy loop only log n extra rounds.
        if cx.is_first() && streak.load(Relaxed).count_ones() <= 1 {
            return Progress::Again;
        } else if !cx.is_first() && cx.is_cancelled() {
            return cx.cut_short();
        } else if self.socket.is_shut() {
            self.endpoint.shut(READ);
        }
        self.stop_deferring();
        let mut load = None;
        let accepted = self.turns.step(&self.endpoint, place, cx, |source| {
            let granted = self.admit(source)?;
            let socket = accept_live(source)?;
            granted.fetch_add(socket.is_some().into(), Relaxed);
            load = Some(granted);
            Ok(socket)
        });
        if let Progress::Done(result) = self.conclude(accepted, on_shortage, cx) {
            streak.fetch_add(1, Relaxed);
            return Progress::Done(result.inspect(|stream| stream.load.set(load)));
        }
        // Only the task whose turn it is registers for the shutdown. It passes that on to the rest.
        self.endpoint.claim(READ, &place.turn, cx).and_then(|()| {
            if let Err(error) = shutdown.register(&self.socket, cx) {
                return Progress::Done(Err(error));
            }
            let Some(deadline) = self.deferred_until.get() else {
                streak.store(0, Relaxed);
                self.socket.balance.with(Balance::note_empty);
                return Progress::Park;
            };
            if !poller::TRACKS_SOURCES {
                // Or the connection that is left waiting would be reported over and over.
                self.endpoint.registration.unregister();
            }
            Progress::Done(shutdown.remote.register(cx)).and_then(|waker| {
                let Some(others) = self.socket.balance.with(|it| it.defer(waker)) else {
                    return Progress::Again;
                };
                others.iter().for_each(RemoteWaker::wake);
                cx.park_until(deadline)
            })
        })
    }

    /// Fails with `EAGAIN` if this thread is to leave the next connection to another.
    fn admit(&self, listener: BorrowedSource<'_>) -> Result<Load> {
        self.socket
            .balance
            .with(Balance::admit)
            .or_else(|deadline| {
                let is_waiting = poller::probe(listener.raw(), READ)? != 0;
                self.deferred_until.set(is_waiting.then_some(deadline));
                Err(Error::EAGAIN)
            })
    }

    pub(super) fn stream(&self, socket: OwnedSocket) -> Rc<RawStream> {
        let backend = if self.socket.is_tcp {
            Backend::Tcp
        } else {
            Backend::Socket
        };
        RawStream::new(socket, backend)
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        self.detach();
        if self.is_shared {
            self.socket.balance.with(Balance::stop_waiting);
            SHARED.with(|shared| shared.prune(&key_of(&self.socket)));
        }
    }
}
