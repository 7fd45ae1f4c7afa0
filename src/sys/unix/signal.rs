//! The signal handler, which works whichever thread a signal is delivered to.
//!
//! A `signalfd` would need the signal blocked in every thread, the host's too, and children would
//! inherit that mask. So a handler counts each signal, and writes to a notifier that no loop ever
//! reads: every write is a new edge for each loop that polls it. Only the counts say what has arrived,
//! so a forked child, which shares the notifier, can do no more than wake its parent needlessly.

use super::check;
use super::handle::OwnedHandle;
use super::os::signal::{Notifier, errno_location};
use crate::{Error, Result};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr, thread};

pub(crate) use super::os::signal::last;

/// A handler that returns from a fault only meets it again.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
const LAST_SIGNAL: usize = if cfg!(target_os = "freebsd") { 126 } else { 64 };

static ARRIVALS: [AtomicUsize; LAST_SIGNAL + 1] = [const { AtomicUsize::new(0) }; LAST_SIGNAL + 1];
/// That of the [`HandlerNotifier`], where the handler can reach it without a lock.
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

/// What the handler writes to, for as long as this lives. Call [`watch`](super::fork::watch) before
/// making one, or dropping it in a forked child may wait for a handler that is gone.
pub(crate) struct HandlerNotifier(Arc<Notifier>);

impl HandlerNotifier {
    pub(crate) fn new() -> Result<HandlerNotifier> {
        let notifier = Arc::new(Notifier::new()?);
        NOTIFIER.store(Arc::as_ptr(&notifier).cast_mut(), SeqCst);
        Ok(HandlerNotifier(notifier))
    }

    /// A source that gets an edge for reading whenever the handler runs.
    pub(crate) fn open_source(&self) -> Result<(Wakeups, OwnedHandle)> {
        Ok((Wakeups, self.0.open_source()?.into()))
    }
}

/// What a source needs to go on getting edges, which on Unix is nothing.
pub(crate) struct Wakeups;

impl Wakeups {
    #[inline]
    pub(crate) fn acknowledge(&self) {}

    #[inline]
    pub(crate) fn end(&self) {}
}

impl Drop for HandlerNotifier {
    fn drop(&mut self) {
        NOTIFIER.store(ptr::null_mut(), SeqCst);
        // A handler on another thread must not write to a number that has been reused.
        while RUNNING_HANDLERS.load(SeqCst) != 0 {
            thread::yield_now();
        }
    }
}

/// False of a fault, and of a number that is no signal's. The system may still refuse others.
pub(crate) fn may_be_caught(number: c_int) -> bool {
    (1..=LAST_SIGNAL as c_int).contains(&number) && !FAULTS.contains(&number)
}

/// How often the handler has run for a signal that [`may_be_caught`]. The count wraps around.
pub(crate) fn arrivals(number: c_int) -> usize {
    ARRIVALS[number as usize].load(SeqCst)
}

/// What a signal did before [`install_handler`].
#[derive(Clone, Copy)]
pub(crate) struct Action(libc::sigaction);

impl Action {
    pub(crate) fn is_ours(&self) -> bool {
        self.0.sa_sigaction == HANDLER as usize
    }
}

/// Makes the handler the signal's action, and returns the one that it replaces.
pub(crate) fn install_handler(number: c_int) -> Result<Action> {
    // SAFETY: a zeroed action is valid, and the handler makes only calls that are safe in one.
    unsafe {
        let [mut action, mut before] = mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = HANDLER as usize;
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
        // No handler of the host's may interrupt this one, and jump out of it.
        libc::sigfillset(&mut action.sa_mask);
        check(libc::sigaction(number, &action, &mut before)).map_err(|_| Error::INVAL)?;
        Ok(Action(before))
    }
}

/// Undoes [`install_handler`]. An action that the host has set in the meantime stays.
pub(crate) fn restore(number: c_int, before: &Action) {
    // SAFETY: a zeroed action is valid, and `before` is what the system gave.
    unsafe {
        let mut present = Action(mem::zeroed());
        libc::sigaction(number, ptr::null(), &mut present.0);
        if present.is_ours() {
            libc::sigaction(number, &before.0, ptr::null_mut());
        }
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
