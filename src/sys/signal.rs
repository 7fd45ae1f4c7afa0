//! Catching signals, whichever thread they are delivered to.
//!
//! A `signalfd` would need the signal blocked in every thread, the host's too, and children would
//! inherit that mask. So a handler counts each signal, and writes to a notifier that no loop ever
//! reads: every write is a new edge for each loop that polls it. Only the counts say what has arrived,
//! so a forked child, which shares the notifier, can do no more than wake its parent needlessly.

use super::handle::OwnedHandle;
use super::os::signal::{Notifier, errno_location};
use super::{check, fork};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, ptr, thread};

pub(crate) use super::os::signal::last;

/// A handler that returns from a fault only meets it again.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
const LAST_SIGNAL: usize = 64;

static ARRIVALS: [AtomicUsize; LAST_SIGNAL + 1] = [const { AtomicUsize::new(0) }; LAST_SIGNAL + 1];
/// The table's notifier, where the handler can reach it without a lock.
static NOTIFIER: AtomicPtr<Notifier> = AtomicPtr::new(ptr::null_mut());
/// The notifier is freed only after it has left `NOTIFIER`, and this has then been zero.
static RUNNING_HANDLERS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn handler(number: c_int) {
    RUNNING_HANDLERS.fetch_add(1, SeqCst);
    if let Some(arrivals) = ARRIVALS.get(number as usize) {
        arrivals.fetch_add(1, SeqCst);
    }
    // SAFETY: the notifier stays alive while a handler is running, and `errno` is this thread's.
    unsafe {
        if let Some(notifier) = NOTIFIER.load(SeqCst).as_ref() {
            let errno = *errno_location();
            notifier.notify();
            *errno_location() = errno;
        }
    }
    RUNNING_HANDLERS.fetch_sub(1, SeqCst);
}

/// A static, because a function may have several addresses.
static HANDLER: extern "C" fn(c_int) = handler;

/// For a forked child, which has none of the threads that were in the handler.
pub(super) fn forget_running_handlers() {
    RUNNING_HANDLERS.store(0, SeqCst);
}

/// Makes [`handler`] the signal's action, and returns the one that it replaces.
fn install(number: c_int) -> Result<libc::sigaction> {
    // SAFETY: a zeroed action is valid, and the handler makes only calls that are safe in one.
    unsafe {
        let [mut action, mut before] = mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = HANDLER as usize;
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
        // No handler of the host's may interrupt this one, and jump out of it.
        libc::sigfillset(&mut action.sa_mask);
        check(libc::sigaction(number, &action, &mut before)).map_err(|_| Error::INVAL)?;
        Ok(before)
    }
}

/// Undoes [`install`]. An action that the host has set in the meantime stays.
fn restore(number: c_int, before: &libc::sigaction) {
    // SAFETY: a zeroed action is valid, and `before` is what the system gave.
    unsafe {
        let mut present = mem::zeroed::<libc::sigaction>();
        libc::sigaction(number, ptr::null(), &mut present);
        if present.sa_sigaction == HANDLER as usize {
            libc::sigaction(number, before, ptr::null_mut());
        }
    }
}

struct Caught {
    subscriptions: usize,
    /// The latest action that was not ours.
    before: libc::sigaction,
}

/// The signals that the process is catching.
struct Table {
    caught: BTreeMap<c_int, Caught>,
    notifier: Option<Arc<Notifier>>,
}

impl Table {
    fn with<R>(use_: impl FnOnce(&mut Table) -> R) -> R {
        static TABLE: Mutex<Table> = Mutex::new(Table {
            caught: BTreeMap::new(),
            notifier: None,
        });
        fork::watch();
        use_(&mut TABLE.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn add(&mut self, number: c_int) -> Result<()> {
        if self.notifier.is_none() {
            let notifier = self.notifier.insert(Arc::new(Notifier::new()?));
            NOTIFIER.store(Arc::as_ptr(notifier).cast_mut(), SeqCst);
        }
        // Every time, since another library may have taken the signal over.
        let before = install(number).inspect_err(|_| self.free_if_unused())?;
        let caught = self.caught.entry(number).or_insert(Caught {
            subscriptions: 0,
            before,
        });
        caught.subscriptions += 1;
        if before.sa_sigaction != HANDLER as usize {
            caught.before = before;
        }
        Ok(())
    }

    fn remove(&mut self, number: c_int) {
        if let Some(caught) = self.caught.get_mut(&number) {
            caught.subscriptions -= 1;
            if caught.subscriptions == 0 {
                restore(number, &caught.before);
                self.caught.remove(&number);
                self.free_if_unused();
            }
        }
    }

    fn free_if_unused(&mut self) {
        if self.caught.is_empty() {
            NOTIFIER.store(ptr::null_mut(), SeqCst);
            // A handler on another thread must not write to a number that has been reused.
            while RUNNING_HANDLERS.load(SeqCst) != 0 {
                thread::yield_now();
            }
            (self.notifier, self.caught) = (None, BTreeMap::new());
        }
    }
}

/// Keeps one signal caught, and counts the arrivals that its owner has taken. Dropping the last one
/// for a signal brings the old action back.
pub(crate) struct Subscription {
    number: c_int,
    taken: usize,
}

impl Subscription {
    pub(crate) fn new(number: c_int) -> Result<Subscription> {
        if !(1..=LAST_SIGNAL as c_int).contains(&number) || FAULTS.contains(&number) {
            return Err(Error::INVAL);
        }
        let taken = ARRIVALS[number as usize].load(SeqCst);
        Table::with(|table| table.add(number))?;
        Ok(Subscription { number, taken })
    }

    pub(crate) fn number(&self) -> c_int {
        self.number
    }

    /// A source that gets an edge for reading whenever any caught signal arrives.
    pub(crate) fn open_source(&self) -> Result<OwnedHandle> {
        let opened =
            Table::with(|table| table.notifier.as_ref().ok_or(Error::STATE)?.open_source());
        opened.map(OwnedHandle::from)
    }

    fn arrivals(&self) -> usize {
        ARRIVALS[self.number as usize].load(SeqCst)
    }

    /// Takes one arrival, and returns whether there was one.
    pub(crate) fn take(&mut self) -> bool {
        let has_arrived = self.arrivals() != self.taken;
        self.taken = self.taken.wrapping_add(usize::from(has_arrived));
        has_arrived
    }

    /// Takes every arrival, and returns whether there were any.
    pub(crate) fn take_all(&mut self) -> bool {
        let arrivals = self.arrivals();
        mem::replace(&mut self.taken, arrivals) != arrivals
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        Table::with(|table| table.remove(self.number));
    }
}

/// Runs `start` with signals blocked. A thread that it starts inherits that.
pub(super) fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: a zeroed set is valid, and every pointer is to a local or may be null.
    unsafe {
        let [mut all, mut before] = mem::zeroed::<[libc::sigset_t; 2]>();
        libc::sigfillset(&mut all);
        // A fault must still reach the host's handler.
        for fault in FAULTS {
            libc::sigdelset(&mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let started = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        started
    }
}
