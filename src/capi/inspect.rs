//! Dumps, metrics, the stall hook and the trace.

use super::{boundary, only_flag, required};
use crate::inspect::{self, Format};
use crate::{Error, Result, clock};
use std::ffi::{CString, c_char, c_int, c_void};
use std::time::Duration;

/// A dump is one line of JSON, rather than text.
pub const CW_JSON: u32 = 1;

fn format(flags: u32) -> Result<Format> {
    only_flag(flags, CW_JSON).map(|json| if json { Format::Json } else { Format::Text })
}

/// Gives C a copy of what `make` returns, from `malloc`.
unsafe fn give_text(out: *mut *mut c_char, make: impl FnOnce() -> Result<String>) -> Result<()> {
    let (out, text) = (required(out)?, make()?);
    // SAFETY: the copy has room for `text` and a NUL, which is in place already; the module's contract.
    unsafe {
        let copy = required(libc::calloc(text.len() + 1, 1)).map_err(|_| Error::NO_MEMORY)?;
        copy.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        out.write(copy.cast());
    }
    Ok(())
}

/// Describes this thread's groups and tasks: what each waits for and since when, its deadline, its
/// locks, and where it is. Equal tasks are folded into one entry. `flags` is 0 or `CW_JSON`. The caller
/// gives `*text` to `free`.
///
/// It does not wait, so it serves in a hook or in a host too, but not in a signal handler. It needs 16
/// KiB of stack. Returns `CW_ENOTASK` if the thread has no loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_dump(text: *mut *mut c_char, flags: u32) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { give_text(text, || inspect::dump(format(flags)?)) })
}

/// Has this thread's loop, present or future, write a dump to standard error whenever the signal
/// `number` arrives. It does so between two rounds, so not while a task holds it. `flags` is as for
/// `cw_dump`. With 0 for `number`, the signal's old action comes back.
#[unsafe(no_mangle)]
pub extern "C" fn cw_dump_signal_set(number: c_int, flags: u32) -> c_int {
    boundary(|| match (number, format(flags)?) {
        (0, _) => {
            inspect::clear_dump_signal();
            Ok(())
        }
        (_, format) => inspect::set_dump_signal(number, format),
    })
}

/// Returns where the task with this number is in a script, a frame to each line, or NULL if it is in
/// none. The text must last until the next call. The hook may not call the library.
pub type cw_traceback_hook =
    Option<unsafe extern "C" fn(context: *mut c_void, task: u64) -> *const c_char>;

/// For an interpreter: has this thread's dumps ask `hook` about each task, for as long as the thread
/// lives. Adding the same hook and context again does nothing. The Lua bridge adds its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_traceback_hook_add(
    hook: cw_traceback_hook,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the caller vouches for the hook and its context.
    let add = |hook| unsafe { inspect::add_traceback_hook(hook, context) };
    boundary(|| hook.map(add).ok_or(Error::INVAL))
}

/// The state of one thread's loop.
#[repr(C)]
pub struct cw_metrics {
    /// `sizeof(cw_metrics)`, set by the caller, which lets the struct grow.
    pub size: usize,
    /// Tasks that have been spawned and have not ended.
    pub tasks: usize,
    /// Tasks in the ready queue.
    pub ready: usize,
    /// Waits to send on a channel.
    pub waiting_to_send: usize,
    /// Waits to receive from a channel, or in a select.
    pub waiting_to_recv: usize,
    /// Waits for a mutex, a pool's resource, a semaphore or a place in a group.
    pub waiting_to_acquire: usize,
    /// Waits that a descriptor or another thread may end.
    pub waiting_outside: usize,
    /// Sleeps and deadlines that are set.
    pub timers: usize,
    /// Blocking calls of the whole process that have no worker thread yet.
    pub offload_queue: usize,
    /// The longest round of the last second or two: how long an event may have gone unnoticed.
    pub lag: i64,
    /// The longest round since the loop began.
    pub lag_max: i64,
    /// The time that the loop has spent awake.
    pub busy: i64,
    /// Stacks that this thread's tasks and coroutines have from its pool.
    pub stacks: usize,
    /// Their size in bytes, most of which is only address space.
    pub stack_reserved: usize,
    /// The bytes of the pool that are in memory, those of free stacks included.
    pub stack_resident: usize,
    /// Calls that could not be made waits, and blocked the thread, since the loop began. It is set only
    /// if `size` is.
    pub blocking_calls: u64,
}

/// Measures this thread's loop, in a time that grows with the number of tasks. Fields that are newer
/// than the library become 0. Returns `CW_ENOTASK` if the thread has no loop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_metrics_get(metrics: *mut cw_metrics) -> c_int {
    // SAFETY: the module's contract; no more is written than the size says there is.
    boundary(|| unsafe {
        // Programs that were built before the last field pass this size, or mean it by 0.
        const FIRST_SIZE: usize = std::mem::offset_of!(cw_metrics, blocking_calls);
        let size = match required(metrics)?.cast::<usize>().read() {
            0 | FIRST_SIZE => FIRST_SIZE,
            _ => super::options::size_of_growable(metrics)?,
        };
        let now = inspect::metrics()?;
        metrics.cast::<u8>().write_bytes(0, size);
        let all = cw_metrics {
            size,
            tasks: now.tasks,
            ready: now.ready,
            waiting_to_send: now.waiting_to_send,
            waiting_to_recv: now.waiting_to_recv,
            waiting_to_acquire: now.waiting_to_acquire,
            waiting_outside: now.waiting_outside,
            timers: now.timers,
            offload_queue: now.offload_queue,
            lag: clock::nanoseconds(now.lag),
            lag_max: clock::nanoseconds(now.lag_max),
            busy: clock::nanoseconds(now.busy),
            stacks: now.stacks,
            stack_reserved: now.stack_reserved,
            stack_resident: now.stack_resident,
            blocking_calls: now.blocking_calls,
        };
        let length = size.min(size_of::<cw_metrics>());
        metrics
            .cast::<u8>()
            .copy_from((&raw const all).cast(), length);
        Ok(())
    })
}

/// For a library that turns blocking calls into waits: adds one to this thread's `blocking_calls`.
/// Returns `CW_ENOTASK` if the thread has no loop.
#[unsafe(no_mangle)]
pub extern "C" fn cw_metrics_count_blocking() -> c_int {
    boundary(|| {
        let scheduler = crate::runtime::Scheduler::current()?;
        scheduler
            .statistics
            .blocking_calls
            .update(|count| count + 1);
        Ok(())
    })
}

/// Receives the number and name (or "") of a task that held the loop for `duration`. It runs outside
/// any task, and `name` is valid during the call.
pub type cw_stall_hook = Option<
    unsafe extern "C" fn(context: *mut c_void, task: u64, name: *const c_char, duration: i64),
>;

/// Has `hook` called after each turn of a task of this thread that lasted longer than `limit`. While
/// one is set, the loop reads the clock twice a turn. NULL, which is the default, sets none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stall_hook_set(
    limit: i64,
    hook: cw_stall_hook,
    context: *mut c_void,
) -> c_int {
    boundary(|| {
        let limit = Duration::from_nanos(limit.try_into().map_err(|_| Error::INVAL)?);
        match hook {
            None => inspect::clear_stall_hook(),
            Some(hook) => inspect::set_stall_hook(limit, move |stall| {
                let name = CString::new(stall.name).unwrap_or_default();
                let duration = clock::nanoseconds(stall.duration);
                // SAFETY: the caller vouched for the hook and its context.
                unsafe { hook(context, stall.task, name.as_ptr(), duration) }
            }),
        }
        Ok(())
    })
}

/// Starts a trace of this thread's tasks, in place of any earlier one. It keeps the latest `capacity`
/// turns, at 80 bytes each, and outlasts a loop. While it runs, the loop reads the clock twice a turn.
#[unsafe(no_mangle)]
pub extern "C" fn cw_trace_start(capacity: usize) -> c_int {
    boundary(|| inspect::trace_start(capacity))
}

/// Stores the trace so far, as JSON for Perfetto, which the caller gives to `free`. The trace goes on.
/// Returns `CW_ESTATE` if none is running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_trace_export(json: *mut *mut c_char) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { give_text(json, inspect::trace_export) })
}

/// Ends this thread's trace, if there is one, and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn cw_trace_stop() -> c_int {
    inspect::trace_stop();
    0
}
