//! Keeps [`tracing`](::tracing)'s spans with the task that entered them. It needs the feature `tracing`.
//!
//! A subscriber keeps the entered spans in a thread-local. So a task that waits inside a span would
//! lend it to every task that runs meanwhile. After [`install`], a task's spans are exited whenever it
//! gives way, and entered again when it goes on, as those of an instrumented future are.
//!
//! A new task starts in no span but those around its loop. To carry one over, pass it in:
//!
//! ```
//! coweave::tracing::install()?;
//! coweave::run(|| {
//!     let _request = tracing::info_span!("request", user = "ada").entered();
//!     let span = tracing::Span::current();
//!     coweave::group(|group| group.spawn(|| span.in_scope(coweave::pause)))
//! })?;
//! # Ok::<(), coweave::Error>(())
//! ```

use crate::Result;
use crate::inspect::{Switch, SwitchKind, add_switch_hook};
use ::tracing::{Id, Span};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

#[derive(Default)]
struct Spans {
    /// The span that the loop itself is in, during a turn.
    around_loop: Option<Id>,
    /// The spans of each task that is not running, innermost first.
    of_task: HashMap<u64, Vec<Span>>,
}

thread_local!(static SPANS: RefCell<Spans> = RefCell::default());

/// Takes effect on every loop that starts from now on, in any thread. A second call does nothing.
///
/// Fails with [`Error::STATE`](crate::Error::STATE) if this thread's loop has started.
pub fn install() -> Result<()> {
    static IS_INSTALLED: Mutex<bool> = Mutex::new(false);
    let mut is_installed = IS_INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
    if !*is_installed {
        add_switch_hook(|switch| _ = SPANS.try_with(|spans| spans.borrow_mut().follow(switch)))?;
        *is_installed = true;
    }
    Ok(())
}

impl Spans {
    fn follow(&mut self, switch: Switch<'_>) {
        if switch.kind == SwitchKind::Enter {
            self.around_loop = Span::current().id();
            let own = self.of_task.remove(&switch.task).unwrap_or_default();
            for span in own.iter().rev() {
                span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
            }
            return;
        }
        let own: Vec<Span> = std::iter::repeat_with(Span::current)
            .take_while(|span| span.id().is_some() && span.id() != self.around_loop)
            .inspect(|span| _ = span.with_subscriber(|(id, subscriber)| subscriber.exit(id)))
            .collect();
        if switch.kind == SwitchKind::Leave && !own.is_empty() {
            self.of_task.insert(switch.task, own);
        }
    }
}
