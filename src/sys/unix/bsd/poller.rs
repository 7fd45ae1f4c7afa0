//! The event queue, on kqueue. Its methods promise what those of `linux/epoll.rs` do.
//!
//! mio is not used, since it has no one-shot registration, does not tell whether the queue had a source, and
//! fails if either direction is refused.
//!
//! Some sources give no events, or not all of them: on macOS, named pipes and devices such as `/dev/tty`.
//! While any of those is registered, a timer has them probed.

use super::queue;
use crate::sys::descriptor::{self, Kind};
use crate::sys::handle::RawSource;
use crate::sys::poller::{IRREGULAR, Probe, READ, Trigger, WRITE};
use crate::sys::unix::os::readiness::has_missed_events;
use crate::sys::unix::status;
use crate::{Error, Result};
use libc::{EV_ADD, EV_DELETE, EV_RECEIPT, EVFILT_READ, EVFILT_TIMER, EVFILT_USER, EVFILT_WRITE};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::ptr;

pub(crate) use crate::sys::unix::os::readiness::poll_now;

const FILTERS: [(u32, i16); 2] = [(READ, EVFILT_READ), (WRITE, EVFILT_WRITE)];
const PROBE_INTERVAL_MS: u8 = 20;

pub(crate) struct Poller {
    queue: OwnedFd,
    fetched: Box<[libc::kevent]>,
    /// The last batch, as tokens and their readiness.
    events: Vec<(usize, u32)>,
    /// The sources that the timer probes. It runs while there are any.
    probed: RefCell<BTreeMap<RawFd, (usize, Trigger)>>,
}

fn directions(trigger: Trigger) -> u32 {
    match trigger {
        Trigger::Edge => READ | WRITE,
        Trigger::Once(directions) => directions,
    }
}

impl Poller {
    pub(crate) const BATCH: usize = 1024;

    pub(crate) fn new() -> Result<Poller> {
        Ok(Poller {
            queue: queue::new()?,
            fetched: vec![queue::event(0, 0, 0); Poller::BATCH].into(),
            events: Vec::new(),
            probed: RefCell::default(),
        })
    }

    pub(crate) fn source(&self) -> Result<RawSource> {
        Ok(self.queue.as_raw_fd().into())
    }

    /// Nothing to do: an edge trigger stays armed.
    pub(crate) fn rearm(&self, _: RawSource, _: u32) -> Result<()> {
        Ok(())
    }

    pub(crate) fn waker(&self, token: usize) -> Result<Waker> {
        let mut event = queue::event(EVFILT_USER, 0, EV_ADD | libc::EV_CLEAR);
        event.udata = ptr::without_provenance_mut(token);
        queue::change(&self.queue, event)?;
        let queue = queue::duplicate(&self.queue)?;
        Ok(Waker { queue, token })
    }

    pub(crate) fn register(
        &self,
        source: RawSource,
        token: usize,
        trigger: Trigger,
        _: bool,
    ) -> Result<bool> {
        let fd = RawFd::from(source);
        let was_probed = self.probed.borrow().contains_key(&fd);
        self.stop_probing(fd);
        let status = status::of_source(source)?;
        if matches!(descriptor::kind_of(&status), Kind::File | Kind::Directory) {
            return Err(Error::EPERM); // kqueue would wait for a file to grow.
        }
        let (was_there, refusals) = self.replace_filters(fd, token, trigger)?;
        let wanted = directions(trigger).count_ones() as usize;
        let mut is_watched = true;
        let mut refused = 0;
        for refusal in refusals.into_iter().flatten() {
            match refusal {
                // A pipe whose other end has been closed. It is ready, which only a probe will tell.
                Error::EPIPE => is_watched = false,
                // It has no such direction, as a kqueue has none for writing, or no events at all.
                Error::EINVAL | Error::ENODEV | Error::ENXIO | Error::EOPNOTSUPP | Error::EPERM => {
                }
                other if other.errno() == Some(libc::ENOTSUP) => {}
                other => {
                    self.deregister(source);
                    return Err(other);
                }
            }
            refused += 1;
        }
        // A one-shot registration has a waiter for each of its directions.
        let strands_a_waiter = refused > 0 && matches!(trigger, Trigger::Once(_));
        if !is_watched || refused == wanted || strands_a_waiter || has_missed_events(&status) {
            self.start_probing(fd, token, trigger)
                .inspect_err(|_| self.deregister(source))?;
        }
        // The queue cannot tell of a source that it will not take, or whose only direction so far it refused.
        Ok(was_there || refused == wanted || (was_probed && refused > 0))
    }

    /// Returns whether the source had a filter, and the failure of each that it was to get. An existing
    /// filter would keep its mode, so both are deleted first, in the same call.
    fn replace_filters(
        &self,
        fd: RawFd,
        token: usize,
        trigger: Trigger,
    ) -> Result<(bool, [Option<Error>; 2])> {
        // Unlike `EV_ONESHOT`, this mode leaves the filter in place, for the next call to find.
        let mode = match trigger {
            Trigger::Edge => libc::EV_CLEAR,
            Trigger::Once(_) => libc::EV_DISPATCH,
        };
        let change = |filter, flags| {
            let mut event = queue::event(filter, fd as usize, flags | EV_RECEIPT);
            event.udata = ptr::without_provenance_mut(token);
            event
        };
        let mut changes = [EVFILT_READ, EVFILT_WRITE, 0, 0].map(|it| change(it, EV_DELETE));
        let mut count = FILTERS.len();
        for (_, filter) in FILTERS.iter().filter(|it| directions(trigger) & it.0 != 0) {
            changes[count] = change(*filter, EV_ADD | mode);
            count += 1;
        }
        // Each change gets a receipt, in order, whose `data` is its error number. No event is fetched.
        let mut receipts = [queue::event(0, 0, 0); 4];
        let (changes, room) = (&changes[..count], &mut receipts[..count]);
        queue::call(self.queue.as_fd(), changes, room, false)?;
        let [old_read, old_write, first, second] =
            receipts.map(|it| (it.data != 0).then(|| Error::from_errno(it.data as i32)));
        Ok((old_read.is_none() || old_write.is_none(), [first, second]))
    }

    pub(crate) fn deregister(&self, source: RawSource) {
        self.stop_probing(source.into());
        // It fails only for a source that was closed behind our back, and so is gone anyway.
        let _ = self.replace_filters(source.into(), 0, Trigger::Once(0));
    }

    fn start_probing(&self, fd: RawFd, token: usize, trigger: Trigger) -> Result<()> {
        let mut probed = self.probed.borrow_mut();
        if probed.is_empty() {
            let mut timer = queue::event(EVFILT_TIMER, 0, EV_ADD);
            timer.data = PROBE_INTERVAL_MS.into();
            queue::change(&self.queue, timer)?;
        }
        probed.insert(fd, (token, trigger));
        Ok(())
    }

    fn stop_probing(&self, fd: RawFd) {
        let mut probed = self.probed.borrow_mut();
        if probed.remove(&fd).is_some() && probed.is_empty() {
            // Deleting a timer that exists does not fail.
            let _ = queue::change(&self.queue, queue::event(EVFILT_TIMER, 0, EV_DELETE));
        }
    }

    /// Adds an event for each probed source that is ready.
    fn probe_all(&mut self) {
        for (fd, (token, trigger)) in self.probed.get_mut().clone() {
            let mut probe = [Probe::new(fd.into(), directions(trigger))];
            match Probe::ask(&mut probe).and_then(|()| probe[0].answer()) {
                // Closing a source ends its registration.
                Err(Error::EBADF) => self.stop_probing(fd),
                // After any other failure, it is asked again at the next tick.
                Ok(0) | Err(_) => {}
                Ok(ready) => {
                    self.events.push((token, ready | IRREGULAR));
                    if let Trigger::Once(_) = trigger {
                        self.stop_probing(fd);
                    }
                }
            }
        }
    }

    pub(crate) fn wait(&mut self, block: bool) -> Result<()> {
        self.events.clear();
        let count = match queue::call(self.queue.as_fd(), &[], &mut self.fetched, block) {
            Err(Error::EINTR) => 0,
            other => other?,
        };
        for index in 0..count {
            let event = self.fetched[index];
            match event.filter {
                EVFILT_TIMER => self.probe_all(),
                _ => self.events.push((event.udata.addr(), readiness(&event))),
            }
        }
        Ok(())
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = (usize, u32)> {
        self.events.iter().copied()
    }
}

/// An end or an error comes with each direction's own event. FreeBSD's kqueue says nothing of urgent data,
/// at whose mark a read stops, so no short read is trusted.
fn readiness(event: &libc::kevent) -> u32 {
    match event.filter {
        EVFILT_WRITE => WRITE,
        _ => READ | IRREGULAR,
    }
}

/// Lets any thread end a poller's wait, and may outlive the poller.
pub(crate) struct Waker {
    queue: OwnedFd,
    token: usize,
}

impl Waker {
    /// Triggering an event that exists does not fail.
    pub(crate) fn wake(&self) {
        let mut event = queue::event(EVFILT_USER, 0, 0);
        event.fflags = libc::NOTE_TRIGGER;
        event.udata = ptr::without_provenance_mut(self.token);
        let _ = queue::change(&self.queue, event);
    }
}
