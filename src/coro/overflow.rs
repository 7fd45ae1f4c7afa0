//! Naming the coroutine whose stack overflowed.

use super::raw::Coro;
use super::thread::Thread;
use crate::Result;
use crate::stack::{GUARD_BYTES, Origin};
use crate::sys::fault;
use std::io::Write;

/// Installs a handler that turns a fault in a stack's guard into a message on standard error, with
/// the coroutine's or task's name and stack size. The process then dies of SIGSEGV, as it would have.
/// Any other fault goes to the handler that was there before.
///
/// It serves the calling thread at once, every loop from its next round, and each thread that makes its
/// first coroutine later. A thread that already has coroutines, and no loop, must call it too.
pub fn install_overflow_handler() -> Result<()> {
    fault::install(report)?;
    Thread::get()?.install_signal_stack()
}

/// Runs in a signal handler, so it takes no lock and allocates nothing.
fn report(address: usize) -> bool {
    let Some(thread) = Thread::in_signal_handler() else {
        return false;
    };
    // SAFETY: the current coroutine and its resumers are running, so they are alive.
    let mut running =
        std::iter::successors(unsafe { thread.current.get().as_ref() }, |coro| unsafe {
            coro.parent.get().as_ref()
        });
    let is_in_guard = |coro: &&Coro| {
        let below = coro.stack.base.addr().wrapping_sub(address);
        !matches!(coro.stack.origin, Origin::Caller) && (1..=GUARD_BYTES).contains(&below)
    };
    let Some(coro) = running.find(is_in_guard) else {
        return false;
    };

    let mut line = [0; 256];
    let mut rest = &mut line[..];
    let task = thread
        .loop_hooks
        .get()
        .and_then(|hooks| (hooks.task_on)(coro));
    let name = coro.name().to_str().unwrap_or_default();
    let _ = match task {
        Some((id, name)) => write!(rest, "coweave: stack overflow in task {id} {name:?}"),
        None => write!(rest, "coweave: stack overflow in coroutine {name:?}"),
    };
    let _ = writeln!(rest, ", whose stack has {} KiB", coro.stack.size() / 1024);
    let unused = rest.len();
    fault::print(&line[..line.len() - unused]);
    true
}
