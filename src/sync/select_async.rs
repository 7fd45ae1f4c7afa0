//! The `async` form of a select. Dropping or leaking it neither loses nor doubles an item.
//!
//! A channel serves a waiting case at once, before the future is polled again. If no poll follows, the
//! wait's state settles that as it is dropped.

use super::raw_select::{self, CaseState, Cases, Outcome, Source, Winner};
use super::select::Case;
use crate::runtime::{Reason, awaited, wait};
use crate::{Result, Select};
use std::cell::{Cell, RefCell};
use std::mem::take;
use std::rc::Rc;

/// The wait's state.
struct Waiting {
    states: Vec<CaseState>,
    has_winner: Cell<bool>,
    /// Where to note a send that was served, but never found to have won.
    sent: Rc<Cell<Option<usize>>>,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if self.has_winner.get() {
            return;
        }
        for (index, CaseState(source)) in self.states.iter_mut().enumerate() {
            match source {
                Source::Send(pending, _) if pending.outcome() == Some(Ok(())) => {
                    self.sent.set(Some(index));
                }
                // One that has been served is in no queue, and so may move.
                Source::Recv(pending, channel) if pending.outcome() == Some(Ok(())) => {
                    channel.take_back(take(pending));
                }
                _ => {}
            }
        }
    }
}

/// The cases' items and closures. It outlasts the wait's state.
struct Typed<'a, R> {
    cases: RefCell<Vec<Box<dyn Case<R> + 'a>>>,
    sent: Rc<Cell<Option<usize>>>,
}

impl<R> Drop for Typed<'_, R> {
    fn drop(&mut self) {
        if let Some(index) = self.sent.get() {
            self.cases.get_mut()[index].note_sent();
        }
    }
}

impl<R> Typed<'_, R> {
    /// Begins the wait, which takes `states`, or goes on with it.
    fn wait(&self, states: &mut Vec<CaseState>, in_order: bool) -> Result<Winner> {
        let cases = Cases {
            item: &|index| self.cases.borrow_mut()[index].item(),
            poll: &|index, context| self.cases.borrow_mut()[index].poll(context),
            in_order,
        };
        let state = || Waiting {
            states: take(states),
            has_winner: Cell::new(false),
            sent: Rc::clone(&self.sent),
        };
        wait(Reason::Select, state, |waiting, cx| {
            // SAFETY: each item has its channel's type, and a wait with no stack keeps no pointer to one.
            let progress = unsafe { raw_select::step(&waiting.states, &cases, cx) };
            progress.map(|winner| {
                waiting.has_winner.set(true);
                winner
            })
        })
    }
}

impl<R> Select<'_, R> {
    /// The `async` form of [`wait`](Self::wait).
    ///
    /// If it is dropped, it has received nothing. A send's item is then back in its `Option`, unless a
    /// receiver has taken it already.
    pub async fn wait_async(mut self) -> Result<R> {
        let typed = Typed {
            cases: RefCell::new(take(&mut self.cases)),
            sent: Rc::default(),
        };
        let waited = awaited(|| typed.wait(&mut self.states, self.in_order)).await;
        // A poll outside any task fails, although a receiver may have taken an item by then.
        let (index, outcome) = match typed.sent.take() {
            Some(index) => (index, Ok(Outcome::Done)),
            None => waited?,
        };
        let winner = typed.cases.borrow_mut().swap_remove(index);
        winner.win(outcome)
    }
}
