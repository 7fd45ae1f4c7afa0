//! The loop's event queue, and asking what is ready right now.
//!
//! Windows has no one call that watches everything, so there are three kinds of source:
//!
//! | source | who notices that it is ready | file |
//! |---|---|---|
//! | a socket | mio, through a completion port | `socket` |
//! | a process, event or timer | the system's thread pool | `waitable` |
//! | a pipe or console of ours | the code that does its I/O | `readiness` |
//!
//! The last two post to the poller's `queue`. The first two report once, if the source is ready or
//! when it becomes so, and must then be armed again. That is done whenever a call would block, which
//! makes them edge-triggered. Since arming looks at the present state, it loses nothing if the caller
//! only guessed that the source was drained.

mod forwarder;
mod probe;
mod queue;
mod readiness;
mod socket;
mod waitable;

use super::handle::RawSource;
use crate::{Error, Result};
use forwarder::Forwarder;
use queue::{Event, Key, Port, Queue};
use readiness::{State, Subscription};
use socket::SocketWatch;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use waitable::WaitableWatch;
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, FILE_TYPE_UNKNOWN, GetFileType};

pub(crate) use probe::{Probe, probe};
pub(crate) use readiness::Readiness;

/// A read would not block.
pub(crate) const READ: u32 = 1;
/// A write would not block.
pub(crate) const WRITE: u32 = 2;
/// A hang-up or an error: from now on a short read does not prove a socket empty.
pub(crate) const IRREGULAR: u32 = 4;
/// Urgent data, which is never reported here.
pub(crate) const URGENT: u32 = 8;

/// Whether the kernel itself notices that a source has been drained, or closed.
pub(crate) const TRACKS_SOURCES: bool = false;

/// When a registered source is reported.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trigger {
    /// When it is ready in either direction, and again after each [`Poller::rearm`].
    Edge,
    /// Once, as soon as any of these directions is ready.
    Once(u32),
}

/// What a source's number stands for.
enum Kind {
    Socket,
    Waitable,
    /// It has a [`Readiness`].
    Announced(Arc<State>),
    /// It is always ready.
    File,
}

impl Kind {
    fn of(source: RawSource) -> Result<Kind> {
        source.index()?;
        if let Some(state) = readiness::find(source) {
            return Ok(Kind::Announced(state));
        } else if source.is_socket() {
            return Ok(Kind::Socket);
        }
        source.check_open()?;
        // SAFETY: the call takes no pointer.
        match unsafe { GetFileType(source.handle()) } {
            FILE_TYPE_DISK => Ok(Kind::File),
            FILE_TYPE_UNKNOWN => Ok(Kind::Waitable),
            // Nothing tells of data in a pipe or console, short of reading it.
            _ => Err(Error::EOPNOTSUPP),
        }
    }
}

enum Watch {
    Socket(SocketWatch),
    Waitable(WaitableWatch),
    Announced(Subscription),
}

struct Registration {
    watch: Watch,
    /// Tells its events from those of the source's earlier registrations.
    key: Key,
    token: usize,
    trigger: Trigger,
    /// The directions that have been asked for and not yet reported.
    armed: u32,
}

impl Registration {
    fn arm(&mut self, registry: &mio::Registry, directions: u32) -> Result<()> {
        let added = directions & !self.armed;
        match &mut self.watch {
            _ if added == 0 => {}
            Watch::Socket(watch) => watch.arm(registry, self.key, self.armed | added)?,
            Watch::Waitable(watch) if added & READ != 0 => watch.arm(),
            Watch::Waitable(_) => {}
            Watch::Announced(subscription) => subscription.report(added),
        }
        self.armed |= added;
        Ok(())
    }
}

/// Who waits on the completion port.
enum Driver {
    Loop(Port),
    Thread(Forwarder),
}

pub(crate) struct Poller {
    /// First, so that the port is still there to take what their cancellation posts.
    registrations: RefCell<HashMap<RawSource, Registration>>,
    registry: mio::Registry,
    driver: Driver,
    queue: Arc<Queue>,
    last_serial: Cell<u32>,
    waker_token: Cell<usize>,
    batch: Vec<(usize, u32)>,
}

impl Poller {
    /// The most events of sockets that one [`wait`](Self::wait) fetches.
    pub(crate) const BATCH: usize = 1024;

    pub(crate) fn new() -> Result<Poller> {
        let port = Port::new()?;
        let registry = port.registry()?;
        Ok(Poller {
            registrations: RefCell::default(),
            queue: Arc::new(Queue::new(&registry)?),
            registry,
            driver: Driver::Loop(port),
            last_serial: Cell::new(0),
            waker_token: Cell::new(0),
            batch: Vec::new(),
        })
    }

    /// An event object that is signalled while the poller has events.
    pub(crate) fn source(&mut self) -> Result<RawSource> {
        let signal = self.queue.signal()?;
        if let Driver::Loop(_) = self.driver {
            let (forwarder, start) = Forwarder::spawn(&self.queue)?;
            if let Driver::Loop(port) =
                std::mem::replace(&mut self.driver, Driver::Thread(forwarder))
            {
                start(port);
            }
        }
        Ok(signal)
    }

    /// Makes the waker, whose wake-ups are events with `token`.
    pub(crate) fn waker(&self, token: usize) -> Result<Waker> {
        self.waker_token.set(token);
        Ok(Waker(Arc::clone(&self.queue)))
    }

    /// Registers a source, or replaces its registration, and has its present state reported.
    ///
    /// Returns `is_registered`: nothing tells when a number has come to stand for something else. A
    /// regular file fails with `EPERM`, and a pipe or console that is not ours with `EOPNOTSUPP`.
    pub(crate) fn register(
        &self,
        source: RawSource,
        token: usize,
        trigger: Trigger,
        is_registered: bool,
    ) -> Result<bool> {
        self.last_serial.set(self.last_serial.get().wrapping_add(1));
        let key = Key::new(source, self.last_serial.get());
        let watch = match Kind::of(source)? {
            Kind::Socket => Watch::Socket(SocketWatch::new(source)),
            Kind::Waitable => Watch::Waitable(WaitableWatch::new(source, &self.queue, key)?),
            Kind::Announced(state) => Watch::Announced(state.subscribe(&self.queue, key)),
            Kind::File => return Err(Error::EPERM),
        };
        let mut registration = Registration {
            watch,
            key,
            token,
            trigger,
            armed: 0,
        };
        let directions = match trigger {
            Trigger::Edge => READ | WRITE,
            Trigger::Once(directions) => directions,
        };
        registration.arm(&self.registry, directions)?;
        self.registrations.borrow_mut().insert(source, registration);
        Ok(is_registered)
    }

    /// Notes that an edge-triggered source would block in `direction`.
    pub(crate) fn rearm(&self, source: RawSource, direction: u32) -> Result<()> {
        let mut registrations = self.registrations.borrow_mut();
        let registration = registrations.get_mut(&source).ok_or(Error::EBADF)?;
        registration.arm(&self.registry, direction)
    }

    pub(crate) fn deregister(&self, source: RawSource) {
        self.registrations.borrow_mut().remove(&source);
    }

    /// Fetches a batch of [`events`](Self::events). With `block`, it first waits for something to
    /// happen, which may turn out to concern no one.
    pub(crate) fn wait(&mut self, block: bool) -> Result<()> {
        self.batch.clear();
        let mut events = Vec::new();
        match &mut self.driver {
            Driver::Loop(port) => events.extend(port.wait(block)?),
            Driver::Thread(forwarder) => forwarder.wait(block)?,
        }
        events.append(&mut self.queue.take());
        events.into_iter().for_each(|event| self.accept(event));
        Ok(())
    }

    /// Adds an event to the batch, if anyone still wants it.
    fn accept(&mut self, Event { key, ready }: Event) {
        if key == Key::WAKER {
            return self.batch.push((self.waker_token.get(), ready));
        }
        let registrations = self.registrations.get_mut();
        let Some(found) = registrations
            .get_mut(&key.source())
            .filter(|it| it.key == key)
        else {
            return;
        };
        let is_edge = found.trigger == Trigger::Edge;
        if ready & found.armed != 0 || is_edge && matches!(found.watch, Watch::Announced(_)) {
            found.armed &= !ready;
            self.batch.push((found.token, ready));
            if !is_edge {
                registrations.remove(&key.source());
            }
        }
    }

    /// The tokens of the last batch, and their readiness.
    pub(crate) fn events(&self) -> impl Iterator<Item = (usize, u32)> {
        self.batch.iter().copied()
    }
}

/// Lets any thread end a poller's wait.
pub(crate) struct Waker(Arc<Queue>);

impl Waker {
    pub(crate) fn wake(&self) {
        self.0.post(Key::WAKER, READ);
    }
}
