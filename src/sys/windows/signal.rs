//! The console's control events, as signals.
//!
//! | event | signal |
//! |---|---|
//! | Ctrl-C | `SIGINT` |
//! | Ctrl-Break | `SIGBREAK` |
//! | the console is closing, or the system is shutting down | `SIGTERM` |
//!
//! Windows calls the handler on a new thread, so it may take locks. The C library's `raise` goes another
//! way, through `signal`, and that is caught too.

use super::check;
use super::handle::{BorrowedSource, OwnedHandle};
use super::pipe::{SharedReadiness, new_event};
use super::poller::READ;
use crate::locked::Locked;
use crate::{Error, Result};
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

/// Its number on Unix. The C library has none, and it can only be sent to a child.
pub(super) const SIGKILL: c_int = 9;
pub(super) const SIGBREAK: c_int = 21;
const COUNT: usize = SIGBREAK as usize + 1;

static ARRIVALS: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
/// What each signal's action should be: ours while it is caught, and afterwards the one from before.
static ACTIONS: Locked<[libc::sighandler_t; COUNT]> = Locked::new([libc::SIG_DFL; COUNT]);
/// That of each open source.
static SOURCES: Locked<Vec<SharedReadiness>> = Locked::new(Vec::new());

fn arrive(number: c_int) {
    ARRIVALS[number as usize].fetch_add(1, SeqCst);
    SOURCES.with(|all| all.iter().for_each(|it| it.set(READ)));
}

unsafe extern "system" fn on_console_event(event: u32) -> BOOL {
    let number = match event {
        CTRL_C_EVENT => libc::SIGINT,
        CTRL_BREAK_EVENT => SIGBREAK,
        CTRL_CLOSE_EVENT | CTRL_SHUTDOWN_EVENT => libc::SIGTERM,
        _ => return 0,
    };
    if !ACTIONS.with(|actions| Action(actions[number as usize]).is_ours()) {
        return 0;
    }
    arrive(number);
    if number == libc::SIGTERM {
        // Windows ends the process when this returns, and otherwise gives it some seconds to finish.
        loop {
            std::thread::park();
        }
    }
    1
}

extern "C" fn on_raise(number: c_int) {
    // The C library has just put the default action back. Meanwhile another thread may have stopped
    // catching the signal, and taken that action for the host's.
    ACTIONS.with(|actions| swap_action(number, actions[number as usize]));
    arrive(number);
}

/// A static, because a function may have several addresses.
static ON_RAISE: extern "C" fn(c_int) = on_raise;

fn swap_action(number: c_int, action: libc::sighandler_t) -> Action {
    // SAFETY: the signal is one that the C library knows, and the action is ours or one that it gave.
    Action(unsafe { libc::signal(number, action) })
}

/// Shows that the console's handler is installed. That is never undone, since removing a handler waits for
/// any call of it to return. It declines the events whose signals are not caught.
pub(crate) struct HandlerNotifier(());

impl HandlerNotifier {
    pub(crate) fn new() -> Result<HandlerNotifier> {
        static INSTALLED: OnceLock<Result<()>> = OnceLock::new();
        let installed = INSTALLED.get_or_init(|| {
            // The C library adds a console handler at the first call for one of its two signals. Windows
            // asks the newest handler first, and that has to be ours.
            let present = swap_action(SIGBREAK, libc::SIG_IGN);
            swap_action(SIGBREAK, present.0);
            super::module::keep_loaded(on_console_event as *const _);
            // SAFETY: the handler may run on any thread at any time, and its code stays loaded.
            check(unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) })
        });
        installed.map(HandlerNotifier)
    }

    /// A source that becomes readable whenever a signal arrives.
    pub(crate) fn open_source(&self) -> Result<(Wakeups, OwnedHandle)> {
        let event = new_event()?;
        let readiness = SharedReadiness::new(BorrowedSource::from(event.borrowed()).raw(), 0);
        SOURCES.with(|all| all.push(readiness.clone()));
        Ok((Wakeups(readiness), event))
    }
}

/// Makes one source readable at each arrival. [End](Self::end) it before that source is closed.
pub(crate) struct Wakeups(SharedReadiness);

impl Wakeups {
    /// Call it before looking for arrivals. The source is then not readable until the next one.
    pub(crate) fn acknowledge(&self) {
        self.0.clear(READ);
    }

    pub(crate) fn end(&self) {
        SOURCES.with(|all| all.retain(|other| *other != self.0));
        self.0.close();
    }
}

pub(crate) fn may_be_caught(number: c_int) -> bool {
    matches!(number, libc::SIGINT | libc::SIGTERM | SIGBREAK)
}

/// How often a signal that [`may_be_caught`] has arrived. The count wraps around.
pub(crate) fn arrivals(number: c_int) -> usize {
    ARRIVALS[number as usize].load(SeqCst)
}

/// What the C library did with a signal before [`install_handler`].
#[derive(Clone, Copy)]
pub(crate) struct Action(libc::sighandler_t);

impl Action {
    pub(crate) fn is_ours(&self) -> bool {
        self.0 == ON_RAISE as usize
    }
}

/// Starts catching a signal that [`may_be_caught`], and returns the action that this replaces.
pub(crate) fn install_handler(number: c_int) -> Result<Action> {
    ACTIONS.with(|actions| {
        let before = swap_action(number, ON_RAISE as usize);
        if before.0 == libc::SIG_ERR as libc::sighandler_t {
            return Err(Error::INVAL);
        }
        actions[number as usize] = ON_RAISE as usize;
        Ok(before)
    })
}

/// Undoes [`install_handler`]. An action that the host has set in the meantime stays.
pub(crate) fn restore(number: c_int, before: &Action) {
    ACTIONS.with(|actions| {
        actions[number as usize] = before.0;
        let present = swap_action(number, before.0);
        if !present.is_ours() {
            swap_action(number, present.0);
        }
    });
}
