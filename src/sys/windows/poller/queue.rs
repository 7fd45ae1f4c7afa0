//! The two ways in which events reach a poller: the completion port, and a queue that any thread may
//! post to.

use super::{IRREGULAR, Poller, READ, WRITE};
use crate::Result;
use crate::sys::handle::{BorrowedSource, OwnedHandle, RawSource};
use std::collections::BTreeMap;
use std::ptr::null;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use windows_sys::Win32::System::Threading::{CreateEventW, ResetEvent, SetEvent};

/// Names one registration, by its source and a serial number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u64);

impl Key {
    /// No source has the number 0.
    pub(super) const WAKER: Key = Key(0);

    pub(super) fn new(source: RawSource, serial: u32) -> Key {
        Key(u64::from(serial) << 32 | source.0 as u64)
    }

    pub(super) fn source(self) -> RawSource {
        RawSource(self.0 as u32 as usize)
    }

    pub(super) fn token(self) -> mio::Token {
        mio::Token(self.0 as usize)
    }
}

pub(super) struct Event {
    pub(super) key: Key,
    pub(super) ready: u32,
}

/// mio's completion port, which hears of sockets.
pub(super) struct Port(mio::Poll, mio::Events);

impl Port {
    /// What [`Queue::interrupt`] posts.
    const INTERRUPTION: mio::Token = mio::Token(0);

    pub(super) fn new() -> Result<Port> {
        Ok(Port(
            mio::Poll::new()?,
            mio::Events::with_capacity(Poller::BATCH),
        ))
    }

    pub(super) fn registry(&self) -> Result<mio::Registry> {
        Ok(self.0.registry().try_clone()?)
    }

    /// With `block`, it waits for an event or an interruption.
    pub(super) fn wait(&mut self, block: bool) -> Result<impl Iterator<Item = Event>> {
        self.0
            .poll(&mut self.1, (!block).then_some(Duration::ZERO))?;
        let events = self.1.iter().filter(|it| it.token() != Port::INTERRUPTION);
        Ok(events.map(|event| {
            let bits = |condition: bool, bits: u32| if condition { bits } else { 0 };
            let ready = bits(event.is_readable(), READ)
                | bits(event.is_writable(), WRITE)
                | bits(event.is_read_closed(), READ | IRREGULAR)
                | bits(event.is_write_closed(), READ | WRITE | IRREGULAR);
            let key = Key(event.token().0 as u64);
            Event { key, ready }
        }))
    }
}

pub(super) struct Queue {
    posted: Mutex<Posted>,
    waker: mio::Waker,
}

#[derive(Default)]
struct Posted {
    /// One entry for each registration, however long the loop stays away.
    ready: BTreeMap<Key, u32>,
    /// An event object that is signalled while there are entries, once a host has asked for it.
    signal: Option<OwnedHandle>,
}

impl Posted {
    fn update_signal(&self) {
        if let Some(signal) = &self.signal {
            // SAFETY: neither call takes a pointer, or can fail on an open event.
            unsafe {
                match self.ready.is_empty() {
                    true => ResetEvent(signal.borrowed().raw()),
                    false => SetEvent(signal.borrowed().raw()),
                }
            };
        }
    }
}

/// Nothing that is done under the poller's locks can panic and leave their data half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    pub(super) fn new(registry: &mio::Registry) -> Result<Queue> {
        Ok(Queue {
            posted: Mutex::default(),
            waker: mio::Waker::new(registry, Port::INTERRUPTION)?,
        })
    }

    pub(super) fn post(&self, key: Key, ready: u32) {
        let mut posted = lock(&self.posted);
        let is_first = posted.ready.is_empty();
        *posted.ready.entry(key).or_default() |= ready;
        if is_first {
            posted.update_signal();
            drop(posted);
            self.interrupt();
        }
    }

    /// Ends the present or the next wait on the port.
    pub(super) fn interrupt(&self) {
        // It fails only while the kernel has no memory for a packet, and the wake-up must not be lost.
        while self.waker.wake().is_err() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub(super) fn take(&self) -> Vec<Event> {
        let mut posted = lock(&self.posted);
        let ready = std::mem::take(&mut posted.ready);
        if !ready.is_empty() {
            posted.update_signal();
        }
        Vec::from_iter(ready.into_iter().map(|(key, ready)| Event { key, ready }))
    }

    /// An event object that is signalled while the queue has events. It lives as long as the queue.
    pub(super) fn signal(&self) -> Result<RawSource> {
        let mut posted = lock(&self.posted);
        let signal = match posted.signal.take() {
            Some(signal) => signal,
            // SAFETY: both pointers may be null, and the new handle is ours alone.
            None => unsafe {
                let is_set = !posted.ready.is_empty();
                OwnedHandle::from_call(CreateEventW(null(), 1, is_set.into(), null()))?
            },
        };
        Ok(BorrowedSource::from(posted.signal.insert(signal).borrowed()).raw())
    }
}
