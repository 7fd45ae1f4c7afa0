//! The loop's event source: it sleeps until a socket or pipe is ready, a deadline comes or another
//! thread wakes it.
//!
//! A source is watched in one of two ways:
//!
//! - An *owner*, such as a stream, keeps the source open and says when it closes. It is registered
//!   once, edge-triggered.
//! - A *borrower* waits on a source that someone else may close unseen between waits, after which
//!   the number may be reused. So each such wait makes one system call, for a one-shot registration.
//!   Ending the wait need make none: at worst one event comes that no one wants.
//!
//! The kernel keeps one registration for a source, so its borrowers share an owner's if it has one.

use crate::clock::FOREVER;
use crate::inbox::Inbox;
use crate::sys::handle::RawSource;
use crate::sys::poller::{self, Poller, Trigger, URGENT, Waker};
use crate::sys::{alarm::Alarm, fork};
use crate::{Error, Result};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use crate::sys::poller::{IRREGULAR, READ, WRITE};

const ALARM: usize = usize::MAX;
const UNPARKER: usize = usize::MAX - 1;

/// Any other token is a source's index in this many bits, below as much of its slot's epoch as fits.
const INDEX_BITS: u32 = if usize::BITS == 64 { 32 } else { 22 };
const INDEX_MASK: usize = (1 << INDEX_BITS) - 1;
const EPOCH_MASK: u32 = (usize::MAX >> INDEX_BITS) as u32;

fn token(source: RawSource, epoch: u32) -> Result<usize> {
    match source.index()? {
        index if index < UNPARKER & INDEX_MASK => Ok((epoch as usize) << INDEX_BITS | index),
        _ => Err(Error::EBADF),
    }
}

/// An owner of a source.
pub(crate) trait Watcher {
    /// What the reactor keeps for the borrowers of each source.
    type Borrowers: Borrowers;

    /// Called when `events` have become ready.
    fn notify(&self, events: u32);
}

/// All the waits that are borrowing one source.
pub(crate) trait Borrowers: Default {
    /// Called when `events` are ready.
    fn notify(&self, events: u32);
    /// Called when the source is gone. Later waits on its number get a new object.
    fn fail(&self, error: Error);
}

/// Lets any thread wake the loop and hand it a key.
pub(crate) struct Unparker {
    /// First, so that it is dropped before the waker is closed.
    pub(crate) inbox: Inbox,
    waker: Waker,
    generation: u32,
}

impl Unparker {
    /// Whether it is this process's. A forked child shares the waker with its parent.
    pub(crate) fn is_own(&self) -> bool {
        self.generation == fork::generation()
    }

    pub(crate) fn post(&self, key: u64) {
        if self.is_own() {
            self.inbox.post(key, || self.waker.wake());
        }
    }
}

/// The kernel's objects. A forked child shares them with the parent, and so must make its own.
struct Kernel {
    poller: Poller,
    alarm: Alarm,
    alarm_deadline: i64,
    unparker: Option<Arc<Unparker>>,
    generation: u32,
}

impl Kernel {
    fn new() -> Result<Kernel> {
        let (poller, alarm) = (Poller::new()?, Alarm::new()?);
        poller.register(alarm.source(), ALARM, Trigger::Edge, false)?;
        Ok(Kernel {
            poller,
            alarm,
            alarm_deadline: FOREVER,
            unparker: None,
            generation: fork::generation(),
        })
    }

    fn is_own(&self) -> bool {
        self.generation == fork::generation()
    }
}

/// Who is watching one source.
struct Slot<W: Watcher> {
    /// Counts registrations, to tell the latest one's events from those of a source that had this
    /// number before and is still open under another.
    epoch: u32,
    /// Whether the kernel had the source when it was last asked.
    is_registered: bool,
    /// The directions that borrowers have asked for and not yet been told of.
    wanted: u32,
    /// One, or a few for a source that several objects share.
    owners: Vec<Rc<W>>,
    borrowers: Option<Rc<W::Borrowers>>,
}

impl<W: Watcher> Slot<W> {
    fn new() -> Self {
        Slot {
            epoch: 0,
            is_registered: false,
            wanted: 0,
            owners: Vec::new(),
            borrowers: None,
        }
    }

    /// Forgets what borrowers wanted if they have all left.
    fn has_waiting_borrowers(&mut self) -> bool {
        if (self.borrowers.as_ref()).is_none_or(|it| Rc::strong_count(it) == 1) {
            self.wanted = 0;
        }
        self.wanted != 0
    }

    /// The registration that serves the present watchers, and a borrower that wants `more`.
    fn trigger(&self, more: u32) -> Trigger {
        match self.owners.is_empty() {
            true => Trigger::Once(self.wanted | more),
            false => Trigger::Edge,
        }
    }

    /// Registers the source. If the kernel shows that it has been closed since borrowers began to
    /// wait, they fail: they must not be told of whatever has its number now.
    fn register(&mut self, poller: &Poller, source: RawSource, trigger: Trigger) -> Result<()> {
        let epoch = self.epoch.wrapping_add(1);
        let token = token(source, epoch)?;
        let was_there = poller.register(source, token, trigger, self.is_registered);
        let is_gone = matches!(was_there, Ok(false) | Err(Error::EBADF | Error::EPERM));
        if is_gone && self.is_registered && self.has_waiting_borrowers() {
            self.fail_borrowers(Error::EBADF);
        }
        was_there.map(|_| (self.epoch, self.is_registered) = (epoch, true))
    }

    /// Registers the source for those who already watch it. If that fails, they are told.
    fn renew(&mut self, poller: &Poller, source: RawSource) {
        if let Err(error) = self.register(poller, source, self.trigger(0)) {
            // An owner's next call finds the error for itself.
            (self.owners.iter()).for_each(|owner| owner.notify(READ | WRITE | IRREGULAR));
            self.fail_borrowers(error);
        }
    }

    fn fail_borrowers(&mut self, error: Error) {
        self.wanted = 0;
        self.borrowers.take().inspect(|all| all.fail(error));
    }

    #[inline(never)]
    fn notify_borrowers(&mut self, poller: &Poller, source: RawSource, mut events: u32) {
        if events & URGENT != 0 {
            events = poller::probe(source, READ | WRITE).unwrap_or(events);
        }
        self.borrowers.as_ref().inspect(|all| all.notify(events));
        self.wanted &= !events;
        // The event has used up a one-shot registration, for both directions.
        if self.owners.is_empty() && self.has_waiting_borrowers() {
            self.renew(poller, source);
        }
    }
}

pub(crate) struct Reactor<W: Watcher> {
    kernel: Kernel,
    /// Indexed by the source's number.
    slots: Vec<Slot<W>>,
}

impl<W: Watcher> Reactor<W> {
    pub(crate) fn new() -> Result<Self> {
        fork::watch();
        Ok(Reactor {
            kernel: Kernel::new()?,
            slots: Vec::new(),
        })
    }

    #[inline(always)]
    fn kernel(&mut self) -> Result<&mut Kernel> {
        if !self.kernel.is_own() {
            self.renew_after_fork()?;
        }
        Ok(&mut self.kernel)
    }

    #[cold]
    fn renew_after_fork(&mut self) -> Result<()> {
        self.kernel = Kernel::new()?;
        for (index, slot) in self.slots.iter_mut().enumerate() {
            slot.is_registered = false;
            if slot.has_waiting_borrowers() || !slot.owners.is_empty() {
                slot.renew(&self.kernel.poller, RawSource::from_index(index));
            }
        }
        Ok(())
    }

    /// A source that is readable whenever [`poll`](Self::poll) has something to report.
    pub(crate) fn source(&mut self) -> Result<RawSource> {
        self.kernel()?.poller.source()
    }

    /// Registers a source as `trigger` says, and returns its slot.
    fn register(
        &mut self,
        source: RawSource,
        trigger: impl FnOnce(&mut Slot<W>) -> Trigger,
    ) -> Result<&mut Slot<W>> {
        let index = source.index()?;
        self.kernel()?;
        let poller = &self.kernel.poller;
        if let Some(slot) = self.slots.get_mut(index) {
            let trigger = trigger(slot);
            slot.register(poller, source, trigger)?;
        } else {
            // The kernel refuses a number that is not open, before it can size the table.
            let mut slot = Slot::new();
            let trigger = trigger(&mut slot);
            slot.register(poller, source, trigger)?;
            let room = self.slots.try_reserve(index + 1 - self.slots.len());
            room.inspect_err(|_| poller.deregister(source))?;
            self.slots.resize_with(index, Slot::new);
            self.slots.push(slot);
        }
        Ok(&mut self.slots[index])
    }

    /// Starts telling `owner` of the source's changes, and of its present state.
    pub(crate) fn add(&mut self, source: RawSource, owner: &Rc<W>) -> Result<()> {
        let slot = self.register(source, |_| Trigger::Edge)?;
        slot.owners.push(Rc::clone(owner));
        Ok(())
    }

    /// Has an owner's source reported again once it is ready in `direction`.
    pub(crate) fn rearm(&self, source: RawSource, direction: u32) -> Result<()> {
        self.kernel.poller.rearm(source, direction)
    }

    /// Undoes an [`add`](Self::add).
    ///
    /// If the source `is_closing`, that is left to end its registration, which saves a system call.
    /// Should a copy keep it open after all, its events find no watcher or a later epoch.
    pub(crate) fn remove(&mut self, source: RawSource, owner: &W, is_closing: bool) {
        let Some(slot) = source.index().ok().and_then(|at| self.slots.get_mut(at)) else {
            return;
        };
        slot.owners.retain(|other| !std::ptr::eq(&**other, owner));
        if slot.owners.is_empty() && slot.has_waiting_borrowers() && self.kernel.is_own() {
            slot.renew(&self.kernel.poller, source);
        } else if slot.owners.is_empty() && is_closing && poller::TRACKS_SOURCES {
            slot.is_registered = false;
        }
        self.deregister_if_unwatched(source);
    }

    /// Has the source's borrowers told once when it is ready in each of `directions`, even if it is
    /// already. The caller is one of them for as long as it keeps the result.
    pub(crate) fn add_borrower(
        &mut self,
        source: RawSource,
        directions: u32,
    ) -> Result<Rc<W::Borrowers>> {
        let slot = self.register(source, |slot| {
            slot.has_waiting_borrowers();
            slot.trigger(directions)
        })?;
        slot.wanted |= directions;
        Ok(Rc::clone(slot.borrowers.get_or_insert_default()))
    }

    /// Takes the source out of the kernel's queue, unless someone still watches it.
    pub(crate) fn deregister_if_unwatched(&mut self, source: RawSource) {
        if let Some(slot) = source.index().ok().and_then(|at| self.slots.get_mut(at))
            && slot.is_registered
            && slot.owners.is_empty()
            && !slot.has_waiting_borrowers()
            && self.kernel.is_own()
        {
            self.kernel.poller.deregister(source);
            slot.is_registered = false;
        }
    }

    /// Forgets the borrowers of a source that is about to be closed, and returns them.
    pub(crate) fn take_borrowers(&mut self, source: RawSource) -> Option<Rc<W::Borrowers>> {
        let slot = self.slots.get_mut(source.index().ok()?)?;
        slot.wanted = 0;
        slot.borrowers.take()
    }

    pub(crate) fn unparker(&mut self) -> Result<Arc<Unparker>> {
        let kernel = self.kernel()?;
        let unparker = match &mut kernel.unparker {
            Some(unparker) => unparker,
            none => none.insert(Arc::new(Unparker {
                waker: kernel.poller.waker(UNPARKER)?,
                inbox: Inbox::default(),
                generation: kernel.generation,
            })),
        };
        Ok(Arc::clone(unparker))
    }

    /// Makes sure of an event by `deadline`. Most deadlines are cancelled, so an alarm that is
    /// already set for earlier is left alone: a needless wake-up is cheaper than moving it each time.
    pub(crate) fn wake_by(&mut self, deadline: i64) -> Result<()> {
        let kernel = self.kernel()?;
        if deadline < kernel.alarm_deadline {
            kernel.alarm.set(deadline)?;
            kernel.poller.rearm(kernel.alarm.source(), READ)?;
            kernel.alarm_deadline = deadline;
        }
        Ok(())
    }

    /// Notifies the watchers of all that is ready, and passes each key from another thread to
    /// `woken`. With `block`, it first waits for an event or a signal.
    pub(crate) fn poll(&mut self, mut block: bool, mut woken: impl FnMut(u64)) -> Result<()> {
        self.kernel()?;
        // The kernel's queue is first in, first out, so this many batches reach every source that is
        // ready now, however fast new events come.
        for _ in 0..=(self.slots.len() + 2) / Poller::BATCH {
            self.kernel.poller.wait(block)?;
            if self.dispatch(&mut woken) < Poller::BATCH {
                break;
            }
            block = false;
        }
        Ok(())
    }

    /// Handles a batch of events, and returns how many there were.
    fn dispatch(&mut self, mut woken: impl FnMut(u64)) -> usize {
        let (kernel, mut count) = (&mut self.kernel, 0);
        for (token, mut events) in kernel.poller.events() {
            count += 1;
            match (token, &kernel.unparker) {
                (ALARM, _) => kernel.alarm_deadline = FOREVER,
                (UNPARKER, Some(unparker)) => {
                    let mut keys = Vec::new();
                    unparker.inbox.take(&mut keys);
                    keys.into_iter().for_each(&mut woken);
                }
                _ => {
                    let (index, epoch) = (token & INDEX_MASK, (token >> INDEX_BITS) as u32);
                    let slot = self.slots.get_mut(index);
                    if let Some(slot) = slot.filter(|it| it.epoch & EPOCH_MASK == epoch) {
                        let source = RawSource::from_index(index);
                        if slot.epoch != epoch {
                            // Tokens have begun to repeat, so the event may be an earlier source's.
                            let ready = poller::probe(source, READ | WRITE).unwrap_or(events);
                            events &= ready | IRREGULAR | URGENT;
                        }
                        slot.owners.iter().for_each(|owner| owner.notify(events));
                        if slot.wanted != 0 {
                            slot.notify_borrowers(&kernel.poller, source, events);
                        }
                    }
                }
            }
        }
        count
    }
}
