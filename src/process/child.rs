//! A running child: waiting for it, and making sure that it is reaped.
//!
//! SIGCHLD is left to the host, and only this child's id is ever waited for.

use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{Endpoint, Turn};
use crate::owner::Owner;
use crate::reactor::READ;
use crate::runtime::{Permits, Progress, Reason, Ticket, wait};
use crate::sys::{self, process};
use crate::{Error, Result};
use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, thread};

/// How often a child is asked after, where the system has no descriptor for its end.
const POLL_INTERVAL: i64 = 5 * MILLISECOND;
/// How long closing blocks for a child that it has killed.
const PATIENCE: i64 = 250 * MILLISECOND;

pub(crate) struct RawProcess {
    pub(crate) owner: Owner,
    pub(crate) pid: libc::pid_t,
    own_group: bool,
    /// Once this is false, the id may be another process's.
    holds_pid: Cell<bool>,
    status: Cell<Option<ExitStatus>>,
    exit: Option<Endpoint>,
    turn: Permits,
}

impl RawProcess {
    pub(super) fn new(pid: libc::pid_t, own_group: bool) -> Rc<RawProcess> {
        Rc::new(RawProcess {
            owner: Owner::current(),
            pid,
            own_group,
            holds_pid: Cell::new(true),
            status: Cell::new(None),
            exit: process::exit_descriptor(pid).map(Endpoint::new),
            turn: Permits::new(1),
        })
    }

    /// Notes the status if the child has ended.
    fn look(&self, reap: bool) {
        if !self.holds_pid.get() {
            return;
        }
        let keep = if reap { 0 } else { libc::WNOWAIT };
        match process::status(self.pid, libc::WNOHANG | keep) {
            Ok(None) => {}
            Ok(Some(status)) => {
                self.status.set(Some(ExitStatus::from_raw(status)));
                self.holds_pid.set(!reap);
            }
            // The host has reaped it, or this is a forked copy of its parent.
            Err(_) => self.holds_pid.set(false),
        }
    }

    /// `EAGAIN` while the child runs.
    fn outcome(&self) -> Result<ExitStatus> {
        // A group's leader stays unreaped until the close, which keeps the group's id ours.
        self.look(!self.own_group);
        let errno = if self.holds_pid.get() {
            libc::EAGAIN
        } else {
            libc::ECHILD
        };
        self.status.get().ok_or(Error::from_errno(errno))
    }

    pub(crate) fn wait(self: &Rc<Self>) -> Result<ExitStatus> {
        wait(
            Reason::Process,
            || (Ticket::default(), Turn::default(), Rc::clone(self)),
            |(ticket, turn, child), cx| {
                ticket.claim(&child.turn, cx).and_then(|()| {
                    if let Some(exit) = &child.exit {
                        return exit.attempt(READ, turn, cx, |fd| {
                            if child.holds_pid.get() {
                                process::finish_exit(fd.raw().into(), child.pid);
                            }
                            child.outcome()
                        });
                    }
                    match child.outcome() {
                        Err(error) if error.errno() == Some(libc::EAGAIN) => {
                            cx.park_until(clock::after(POLL_INTERVAL))
                        }
                        done => Progress::Done(done),
                    }
                })
            },
        )
    }

    pub(crate) fn kill(&self, signal: i32) -> Result<()> {
        if !(0..=sys::signal::last()).contains(&signal) {
            return Err(Error::INVAL);
        }
        self.look(false);
        if self.holds_pid.get() {
            let target = if self.own_group { -self.pid } else { self.pid };
            // SAFETY: the call takes no pointer.
            sys::check(unsafe { libc::kill(target, signal) })?;
        }
        Ok(())
    }

    /// Kills and reaps the child now, although waits may still hold this. It is no wait, so that a
    /// cancelled task, a protothread and a destructor can all count on it.
    pub(crate) fn close(&self) {
        self.turn.close();
        self.exit.iter().for_each(Endpoint::close);
        let is_dying = self.kill(libc::SIGKILL).is_ok();
        let deadline = clock::real() + if is_dying { PATIENCE } else { 0 };
        let mut pause = Duration::from_micros(50);
        self.look(true);
        while self.holds_pid.get() && clock::real() < deadline {
            thread::sleep(pause);
            pause += pause / 4;
            self.look(true);
        }
        if self.holds_pid.replace(false) {
            reap_later(self.pid);
        }
    }
}

/// For a child that is stuck in the kernel, or that has become another user's.
fn reap_later(pid: libc::pid_t) {
    let interrupted = Err(Error::from_errno(libc::EINTR));
    let reap = move || while process::status(pid, 0) == interrupted {};
    // With no thread to be had, a zombie does less harm than a loop that stands still.
    let _ = sys::signal::start_deaf_thread("coweave-reaper".into(), Box::new(reap));
}

impl Drop for RawProcess {
    fn drop(&mut self) {
        self.close();
    }
}

/// A child process. Dropping it kills the child if that still runs, and reaps it, so a cancelled
/// task leaves nothing behind.
pub struct Process {
    pub(crate) raw: Rc<RawProcess>,
    /// The pipe to its standard input, if it was given one. Drop it to show the child the end.
    pub stdin: Option<Stream>,
    /// The pipe from its standard output, if it was given one.
    pub stdout: Option<Stream>,
    /// The pipe from its standard error, if it was given one.
    pub stderr: Option<Stream>,
}

impl Process {
    /// The child's process id.
    pub fn id(&self) -> u32 {
        self.raw.pid as u32
    }

    /// Waits for the child to end. Every wait gets the same status, and a cancelled one leaves the
    /// child running.
    pub fn wait(&self) -> Result<ExitStatus> {
        self.raw.wait()
    }

    /// Sends `signal` to the child, or to its group if it has its own. If it has ended, that is no
    /// error.
    pub fn kill(&self, signal: i32) -> Result<()> {
        self.raw.kill(signal)
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
