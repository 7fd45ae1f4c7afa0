//! The readiness of sources that the system cannot watch, such as pipes and consoles. The code that
//! does their I/O says when it changes, and every poller that watches the source is told.

use super::queue::{Key, Queue, lock};
use crate::sys::handle::RawSource;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Every source that has a [`Readiness`].
static SOURCES: Mutex<BTreeMap<RawSource, Arc<State>>> = Mutex::new(BTreeMap::new());

pub(super) struct State(Mutex<Watched>);

struct Watched {
    ready: u32,
    watchers: Vec<(Arc<Queue>, Key)>,
}

/// What pollers and probes take a source's readiness to be. Any thread may change it. It must be
/// dropped before the source is closed.
pub(crate) struct Readiness {
    source: RawSource,
    state: Arc<State>,
}

impl Readiness {
    pub(crate) fn new(source: RawSource, ready: u32) -> Readiness {
        let watchers = Vec::new();
        let state = Arc::new(State(Mutex::new(Watched { ready, watchers })));
        lock(&SOURCES).insert(source, Arc::clone(&state));
        Readiness { source, state }
    }

    /// Says that calls in these directions would not block. Every such call is an event.
    pub(crate) fn set(&self, events: u32) {
        let mut watched = lock(&self.state.0);
        watched.ready |= events;
        for (queue, key) in &watched.watchers {
            queue.post(*key, events);
        }
    }

    /// Says that calls in these directions would block.
    pub(crate) fn clear(&self, events: u32) {
        lock(&self.state.0).ready &= !events;
    }
}

impl Drop for Readiness {
    fn drop(&mut self) {
        let mut sources = lock(&SOURCES);
        if sources
            .get(&self.source)
            .is_some_and(|it| Arc::ptr_eq(it, &self.state))
        {
            sources.remove(&self.source);
        }
    }
}

pub(super) fn find(source: RawSource) -> Option<Arc<State>> {
    lock(&SOURCES).get(&source).cloned()
}

impl State {
    pub(super) fn ready(&self) -> u32 {
        lock(&self.0).ready
    }

    pub(super) fn subscribe(self: Arc<State>, queue: &Arc<Queue>, key: Key) -> Subscription {
        lock(&self.0).watchers.push((Arc::clone(queue), key));
        Subscription {
            state: self,
            queue: Arc::clone(queue),
            key,
        }
    }
}

/// Has a source's changes posted to one queue, until it is dropped.
pub(super) struct Subscription {
    state: Arc<State>,
    queue: Arc<Queue>,
    key: Key,
}

impl Subscription {
    /// Posts those of `directions` that are ready now.
    pub(super) fn report(&self, directions: u32) {
        let ready = self.state.ready() & directions;
        if ready != 0 {
            self.queue.post(self.key, ready);
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let watchers = &mut lock(&self.state.0).watchers;
        watchers.retain(|(queue, key)| !(Arc::ptr_eq(queue, &self.queue) && *key == self.key));
    }
}
