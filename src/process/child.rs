//! A running child: waiting for it, and making sure that it is reaped.
//!
//! SIGCHLD is left to the host, and only this child's id is ever waited for.

use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{Endpoint, Turn};
use crate::owner::Owner;
use crate::reactor::READ;
use crate::runtime::{Permits, Progress, Reason, Ticket, wait};
use crate::sys::{self, process::Child};
use crate::{Error, Result};
use std::cell::Cell;
use std::fmt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;

/// How often a child is polled, where the system does not announce its end.
const POLL_INTERVAL: i64 = 5 * MILLISECOND;
/// How long closing blocks for a child that it has killed.
const KILL_TIMEOUT: i64 = 250 * MILLISECOND;

pub(crate) struct RawProcess {
    pub(crate) owner: Owner,
    pub(crate) child: Child,
    /// Once this is false, the id may be another process's.
    holds_id: Cell<bool>,
    status: Cell<Option<ExitStatus>>,
    /// Readable once the child has ended.
    exit: Option<Endpoint>,
    turn: Permits,
}

impl RawProcess {
    pub(super) fn new(child: Child) -> Rc<RawProcess> {
        Rc::new(RawProcess {
            owner: Owner::current(),
            exit: child.open_exit_source().map(Endpoint::new),
            child,
            holds_id: Cell::new(true),
            status: Cell::new(None),
            turn: Permits::new(1),
        })
    }

    /// Notes the status if the child has ended.
    fn refresh(&self, reap: bool) {
        if !self.holds_id.get() {
            return;
        }
        match self.child.try_wait(reap) {
            Ok(None) => {}
            Ok(Some(status)) => {
                self.status.set(Some(status));
                self.holds_id.set(!reap);
            }
            // The host has reaped it, or this is a forked copy of its parent.
            Err(_) => self.holds_id.set(false),
        }
    }

    /// `EAGAIN` while the child runs.
    fn outcome(&self) -> Result<ExitStatus> {
        // A group's leader stays unreaped until the close, which keeps the group's id ours.
        self.refresh(!self.child.own_group);
        match self.status.get() {
            Some(status) => Ok(status),
            None if self.holds_id.get() => Err(Error::EAGAIN),
            None => Err(Error::ECHILD),
        }
    }

    pub(crate) fn wait(self: &Rc<Self>) -> Result<ExitStatus> {
        let state = || (Ticket::default(), Turn::default(), Rc::clone(self));
        wait(Reason::Process, state, |(ticket, turn, this), cx| {
            let turn_taken = ticket.claim(&this.turn, cx);
            turn_taken.and_then(|()| match &this.exit {
                Some(exit) if this.child.is_own() => exit.attempt(READ, turn, cx, |source| {
                    if this.holds_id.get() {
                        this.child.finish_exit(source);
                    }
                    this.outcome()
                }),
                _ => match this.outcome() {
                    Err(Error::EAGAIN) => cx.park_until(clock::after(POLL_INTERVAL)),
                    done => Progress::Done(done),
                },
            })
        })
    }

    /// Makes a call that signals the child, unless the id may be another process's by now.
    fn if_unreaped(&self, signal: impl FnOnce() -> Result<()>) -> Result<()> {
        self.refresh(false);
        if self.holds_id.get() {
            signal()?;
        }
        Ok(())
    }

    pub(crate) fn kill(&self, signal: i32) -> Result<()> {
        if !Child::is_signal(signal) {
            return Err(Error::INVAL);
        }
        self.if_unreaped(|| self.child.signal(signal))
    }

    /// Kills and reaps the child now, although waits may still hold this. It is no wait, so that a
    /// cancelled task, a protothread and a destructor can all count on it.
    pub(crate) fn close(&self) {
        self.turn.close();
        self.exit.iter().for_each(Endpoint::close);
        let is_dying = self.if_unreaped(|| self.child.kill()).is_ok();
        let deadline = clock::real() + if is_dying { KILL_TIMEOUT } else { 0 };
        let mut pause = Duration::from_micros(50);
        self.refresh(true);
        while self.holds_id.get() && clock::real() < deadline {
            sys::sleep::block_thread(pause);
            pause += pause / 4;
            self.refresh(true);
        }
        if self.holds_id.replace(false) {
            // It is stuck in the kernel, or has become another user's. With no thread to be had, a
            // zombie does less harm than a loop that stands still.
            let _ = self.child.reap_later();
        }
    }

    /// Lets the child run on, and has it reaped when it ends. If this fails, nothing has changed.
    pub(crate) fn detach(&self) -> Result<()> {
        self.refresh(true);
        if self.holds_id.get() {
            self.child.reap_later()?;
            self.holds_id.set(false);
        }
        self.close();
        Ok(())
    }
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
        self.raw.child.id()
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

    /// Lets the child outlive this handle, and this process. A thread reaps it when it ends, so it
    /// leaves no zombie. Take its pipes first, or they are closed.
    ///
    /// It fails only if no thread can be started. The child is then killed, as by a drop.
    ///
    /// ```
    /// coweave::Command::new("true").own_group().spawn()?.detach()?;
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn detach(self) -> Result<()> {
        self.raw.detach()
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
