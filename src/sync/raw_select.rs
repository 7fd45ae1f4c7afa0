//! The untyped select, which C and Rust share: waiting for the first of several cases.
//!
//! The task queues at all of them. A channel serves only a task that is still waiting, so the first to
//! wake it wins and the rest pass it over. Descriptors and futures give up nothing by waking it.

use super::raw_channel::{PendingItem, RawChannel};
use super::raw_future::{FutureWait, RawFuture, Value};
use crate::lowlevel::{Context, Registrations};
use crate::runtime::{Cx, FdWait, Progress, Reason, wait};
use crate::sys::handle::RawSource;
use crate::{Error, Result, Sides};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

/// One case's part of the wait's state.
pub(crate) struct CaseState(pub(super) Source);

pub(super) enum Source {
    Idle,
    Send(PendingItem, Rc<RawChannel>),
    Recv(PendingItem, Rc<RawChannel>),
    Fd(FdWait),
    Future(FutureWait),
    Custom(Box<Polled>),
}

/// A poll that is given its case's item.
type OwnPoll = dyn Fn(&Context<'_>, *mut u8) -> Poll<Result<()>>;

/// The state of a case that is a low-level wait.
#[derive(Default)]
pub(super) struct Polled {
    registrations: Registrations,
    /// Without one, the caller's [`Cases`] has the poll.
    poll: Option<Box<OwnPoll>>,
    /// See [`CaseState::prefer_if`].
    is_preferred: bool,
}

/// Makes a poll of a call that fails with `WOULDBLOCK` rather than wait.
pub(crate) fn pending_if_blocked<T>(result: Result<T>) -> Poll<Result<T>> {
    match result {
        Err(Error::WOULDBLOCK) => Poll::Pending,
        result => Poll::Ready(result),
    }
}

/// What the winning case gives.
pub(crate) enum Outcome {
    /// Its item was sent or received, or its poll was ready.
    Done,
    Ready(Sides),
    Value(Value),
}

/// The winning case's index and outcome.
pub(crate) type Winner = (usize, Result<Outcome>);

impl CaseState {
    /// A case that never wins.
    pub(crate) fn idle() -> CaseState {
        CaseState(Source::Idle)
    }

    pub(crate) fn send(channel: &Rc<RawChannel>) -> CaseState {
        CaseState(Source::Send(PendingItem::default(), Rc::clone(channel)))
    }

    pub(crate) fn recv(channel: &Rc<RawChannel>) -> CaseState {
        CaseState(Source::Recv(PendingItem::default(), Rc::clone(channel)))
    }

    pub(crate) fn fd(source: RawSource, sides: Sides) -> CaseState {
        CaseState(Source::Fd(FdWait::new(source, sides)))
    }

    pub(crate) fn future(future: &Arc<RawFuture>) -> CaseState {
        CaseState(Source::Future(FutureWait::new(future)))
    }

    /// A case that is a low-level wait.
    pub(crate) fn custom() -> CaseState {
        CaseState(Source::Custom(Box::default()))
    }

    /// Like [`custom`](Self::custom), with a poll that lasts as long as the wait, a protothread's too.
    pub(crate) fn polling(
        poll: impl Fn(&Context<'_>, *mut u8) -> Poll<Result<()>> + 'static,
    ) -> CaseState {
        let mut state = CaseState::custom();
        if let Source::Custom(polled) = &mut state.0 {
            polled.poll = Some(Box::new(poll));
        }
        state
    }

    /// Has a poll go first whenever the task has been woken: for one on whose strength another thread
    /// may have acted.
    pub(crate) fn prefer_if(&mut self, is_preferred: bool) {
        if let Source::Custom(polled) = &mut self.0 {
            polled.is_preferred = is_preferred;
        }
    }

    fn polled(&self) -> Option<&Polled> {
        match &self.0 {
            Source::Custom(polled) => Some(polled),
            _ => None,
        }
    }

    /// The outcome, if a channel has served this case.
    ///
    /// # Safety
    /// As for [`select`].
    unsafe fn collect(&self, item: *mut u8) -> Option<Result<Outcome>> {
        let outcome = match &self.0 {
            Source::Send(pending, _) => pending.outcome(),
            // SAFETY: by the contract.
            Source::Recv(pending, channel) => unsafe { channel.collect(pending, item) },
            _ => None,
        };
        Some(outcome?.map(|()| Outcome::Done))
    }

    /// Does what a built-in case asks, if that takes no waiting.
    ///
    /// # Safety
    /// As for [`select`].
    unsafe fn attempt(&self, item: *mut u8, is_first: bool) -> Option<Result<Outcome>> {
        let moved = |result: Result<()>| {
            (result != Err(Error::WOULDBLOCK)).then(|| result.map(|()| Outcome::Done))
        };
        match &self.0 {
            Source::Idle | Source::Custom(_) => None,
            // SAFETY: by the contract.
            Source::Send(_, channel) => moved(unsafe { channel.try_send(item) }),
            // SAFETY: by the contract.
            Source::Recv(_, channel) => moved(unsafe { channel.try_recv(item) }),
            Source::Fd(wait) => {
                let ready = wait.ready(is_first);
                (ready != Ok(0)).then(|| ready.map(|events| Outcome::Ready(Sides(events))))
            }
            Source::Future(wait) => Some(wait.future.poll(!item.is_null())?.map(Outcome::Value)),
        }
    }

    /// Has the task woken by this case. Returns false if it is worth another attempt already.
    ///
    /// # Safety
    /// As for [`select`].
    unsafe fn join<'s>(&'s self, item: *mut u8, cx: Cx<'s>) -> Result<bool> {
        match &self.0 {
            Source::Idle => {}
            // SAFETY: by the contract.
            Source::Send(pending, channel) => unsafe { channel.queue_send(pending, item, cx) }?,
            // SAFETY: by the contract.
            Source::Recv(pending, channel) => unsafe { channel.queue_recv(pending, item, cx) }?,
            Source::Fd(wait) => wait.join(cx)?,
            Source::Future(wait) => return wait.join(cx),
            Source::Custom(polled) => return polled.registrations.prepare_to_park(cx),
        }
        Ok(true)
    }
}

/// Where to start looking, so that a case which is always ready cannot starve the others. A counter
/// would fall into step with a program that takes turns at two selects.
fn shuffled_start(count: usize) -> usize {
    thread_local!(static STATE: Cell<u64> = const { Cell::new(0) });
    STATE.set(
        STATE
            .get()
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407),
    );
    ((u128::from(STATE.get()) * count as u128) >> 64) as usize
}

/// The caller's side of a select, by the index of the case.
pub(crate) struct Cases<'a> {
    /// Where a case's item is. A future's case claims the value unless this is null.
    pub(crate) item: &'a dyn Fn(usize) -> *mut u8,
    /// Polls a case that is a low-level wait.
    pub(crate) poll: &'a dyn Fn(usize, &Context<'_>) -> Poll<Result<()>>,
    pub(crate) in_order: bool,
}

impl Cases<'_> {
    fn poll<'s>(&self, index: usize, state: &'s Polled, cx: Option<Cx<'s>>) -> Option<Winner> {
        let polled = state.registrations.poll(cx, |context| match &state.poll {
            Some(poll) => poll(context, (self.item)(index)),
            None => (self.poll)(index, context),
        });
        match polled {
            Poll::Ready(result) => Some((index, result.map(|()| Outcome::Done))),
            Poll::Pending => None,
        }
    }

    /// Lets one case take effect, if any can without waiting.
    ///
    /// # Safety
    /// As for [`select`].
    unsafe fn attempt<'s>(&self, states: &'s [CaseState], cx: Option<Cx<'s>>) -> Option<Winner> {
        let is_first = cx.is_none_or(Cx::is_first);
        let start = match self.in_order {
            true => 0,
            false => shuffled_start(states.len()),
        };
        let order = || (start..states.len()).chain(0..start);
        let built_in = |index: usize| {
            // SAFETY: by the contract.
            let outcome = unsafe { states[index].attempt((self.item)(index), is_first) }?;
            Some((index, outcome))
        };
        let mut has_polled = false;
        let winner = order().find_map(|index| match states[index].polled() {
            Some(state) => {
                has_polled = true;
                self.poll(index, state, cx)
            }
            None => built_in(index),
        });
        // A poll is the user's code, and may have made an earlier case ready. To queue at a channel
        // that is ready would lose its wake-up.
        winner.or_else(|| has_polled.then(|| order().find_map(built_in))?)
    }

    /// The case that has woken the task, if that has handed it something.
    ///
    /// # Safety
    /// As for [`select`].
    unsafe fn served<'s>(&self, states: &'s [CaseState], cx: Cx<'s>) -> Option<Winner> {
        let handed = (states.iter().enumerate()).find_map(|(index, state)| match state.polled() {
            Some(state) => {
                (state.registrations.has_wake()).then(|| self.poll(index, state, Some(cx)))?
            }
            // SAFETY: by the contract.
            None => Some((index, unsafe { state.collect((self.item)(index)) }?)),
        });
        handed.or_else(|| {
            (states.iter().enumerate()).find_map(|(index, state)| {
                let state = (state.polled()).filter(|it| it.is_preferred && !cx.is_first())?;
                self.poll(index, state, Some(cx))
            })
        })
    }
}

/// Waits for one case, or without `may_wait` fails with `WOULDBLOCK`.
///
/// # Safety
/// The item of a channel's case holds, or has room for, one of its items, until this returns.
pub(crate) unsafe fn select(
    states: Vec<CaseState>,
    cases: &Cases<'_>,
    may_wait: bool,
) -> Result<Winner> {
    if !may_wait {
        // SAFETY: by the contract.
        return unsafe { cases.attempt(&states, None) }.ok_or(Error::WOULDBLOCK);
    }
    let count = states.len();
    wait(
        Reason::Select,
        || states,
        // SAFETY: by the contract, and the caller's frame outlives a stackful wait.
        |states, cx| unsafe {
            if states.len() != count {
                return Progress::Done(Err(Error::STATE)); // A protothread changed its cases.
            }
            step(states, cases, cx)
        },
    )
}

/// One step of the wait.
///
/// # Safety
/// As for [`select`]. If the task has a stack, the items stay in place for the whole wait.
pub(super) unsafe fn step<'s>(
    states: &'s [CaseState],
    cases: &Cases<'_>,
    cx: Cx<'s>,
) -> Progress<Winner> {
    // SAFETY: by the contract.
    unsafe {
        if let Some(winner) = (cases.served(states, cx)).or_else(|| cases.attempt(states, Some(cx)))
        {
            return Progress::Done(Ok(winner));
        }
        let mut progress = Progress::Park;
        for (index, state) in states.iter().enumerate() {
            match state.join((cases.item)(index), cx) {
                Ok(true) => {}
                // A poll that always asks for another must not outlast a cancellation.
                Ok(false) if state.polled().is_some() && cx.is_cancelled() => {
                    return cx.cut_short();
                }
                Ok(false) => progress = Progress::Again,
                // It wins with what its own wait would have failed with.
                Err(error) if state.polled().is_some() => {
                    return Progress::Done(Ok((index, Err(error))));
                }
                Err(error) => return Progress::Done(Err(error)),
            }
        }
        progress
    }
}
