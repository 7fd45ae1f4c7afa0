//! Catching signals, whichever thread they are delivered to.
//!
//! A `signalfd` would need the signal blocked in every thread, the host's too, and children would
//! inherit that mask. So a handler counts each signal, and rings a bell that no loop ever
//! reads: every ring is a new edge for each loop that watches it. The counts are the truth, so a
//! forked child, which shares the bell, can only wake its parent in vain.

use super::check;
use super::os::signal::{Bell, errno_location};
use crate::{Error, Result};
use std::ffi::c_int;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, ptr, thread};

pub(crate) use super::os::signal::last;

/// A handler that returns from a fault only meets it again.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
const LAST_SIGNAL: usize = 64;

static ARRIVALS: [AtomicUsize; LAST_SIGNAL + 1] = [const { AtomicUsize::new(0) }; LAST_SIGNAL + 1];
/// The table's bell, where the handler can reach it without a lock.
static BELL: AtomicPtr<Bell> = AtomicPtr::new(ptr::null_mut());
static RUNNING_HANDLERS: AtomicUsize = AtomicUsize::new(0);

struct Caught {
    number: c_int,
    users: usize,
    before: libc::sigaction,
}

struct Table {
    caught: Vec<Caught>,
    bell: Option<Arc<Bell>>,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: Mutex<Table> = Mutex::new(Table {
        caught: Vec::new(),
        bell: None,
    });
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn handler(number: c_int) {
    RUNNING_HANDLERS.fetch_add(1, SeqCst);
    if let Some(arrivals) = ARRIVALS.get(number as usize) {
        arrivals.fetch_add(1, SeqCst);
    }
    // SAFETY: the bell stays alive while a handler is running, and `errno` is this thread's.
    unsafe {
        if let Some(bell) = BELL.load(SeqCst).as_ref() {
            let errno = *errno_location();
            bell.ring();
            *errno_location() = errno;
        }
    }
    RUNNING_HANDLERS.fetch_sub(1, SeqCst);
}

/// A static, because a function may have several addresses.
static HANDLER: extern "C" fn(c_int) = handler;

impl Table {
    fn add(&mut self, number: c_int) -> Result<()> {
        if let Some(caught) = self.caught.iter_mut().find(|it| it.number == number) {
            caught.users += 1;
            return Ok(());
        }
        if self.bell.is_none() {
            let bell = self.bell.insert(Arc::new(Bell::new()?));
            BELL.store(Arc::as_ptr(bell).cast_mut(), SeqCst);
        }
        // SAFETY: a zeroed action is valid, and the handler makes only calls that are safe in one.
        let before = unsafe {
            let [mut action, mut before] = mem::zeroed::<[libc::sigaction; 2]>();
            action.sa_sigaction = HANDLER as usize;
            action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
            // No handler of the host's may interrupt this one, and jump out of it.
            libc::sigfillset(&mut action.sa_mask);
            check(libc::sigaction(number, &action, &mut before)).map_err(|_| Error::INVAL)?;
            before
        };
        self.caught.push(Caught {
            number,
            users: 1,
            before,
        });
        Ok(())
    }

    fn remove(&mut self, number: c_int) {
        self.caught.retain_mut(|caught| {
            caught.users -= usize::from(caught.number == number);
            if caught.users == 0 {
                caught.restore();
            }
            caught.users > 0
        });
    }

    fn close_bell_if_unused(&mut self) {
        if self.caught.is_empty() {
            BELL.store(ptr::null_mut(), SeqCst);
            // A handler on another thread must not write to a number that has been reused.
            while RUNNING_HANDLERS.load(SeqCst) != 0 {
                thread::yield_now();
            }
            self.bell = None;
        }
    }
}

impl Caught {
    /// An action that the host has set in the meantime stays.
    fn restore(&self) {
        // SAFETY: a zeroed action is valid, and `before` is what the system gave.
        unsafe {
            let mut present = mem::zeroed::<libc::sigaction>();
            libc::sigaction(self.number, ptr::null(), &mut present);
            if present.sa_sigaction == HANDLER as usize {
                libc::sigaction(self.number, &self.before, ptr::null_mut());
            }
        }
    }
}

/// Keeps one signal caught. The last one to be dropped brings the signal's old action back.
pub(crate) struct Catch {
    number: c_int,
    taken: usize,
}

impl Catch {
    pub(crate) fn new(number: c_int) -> Result<Catch> {
        if !(1..=LAST_SIGNAL as c_int).contains(&number) || FAULTS.contains(&number) {
            return Err(Error::INVAL);
        }
        let taken = ARRIVALS[number as usize].load(SeqCst);
        let mut table = table();
        table
            .add(number)
            .inspect_err(|_| table.close_bell_if_unused())?;
        Ok(Catch { number, taken })
    }

    pub(crate) fn number(&self) -> c_int {
        self.number
    }

    /// A descriptor that gets an edge for reading whenever any caught signal arrives.
    pub(crate) fn bell(&self) -> Result<OwnedFd> {
        table().bell.as_ref().ok_or(Error::STATE)?.listen()
    }

    /// Takes one arrival, if there is one.
    pub(crate) fn take(&mut self) -> bool {
        let has_arrived = ARRIVALS[self.number as usize].load(SeqCst) != self.taken;
        self.taken = self.taken.wrapping_add(usize::from(has_arrived));
        has_arrived
    }
}

impl Drop for Catch {
    fn drop(&mut self) {
        let mut table = table();
        table.remove(self.number);
        table.close_bell_if_unused();
    }
}

pub(crate) use super::thread::spawn as start_deaf_thread;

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
