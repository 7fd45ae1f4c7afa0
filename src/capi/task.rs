//! The loop, and what a task can do by itself.

use super::{boundary, c_string, put};
use crate::runtime::{Scheduler, Task, await_at, set_awaiting, sleep_for};
use crate::{Error, clock};
use std::ffi::{c_char, c_int, c_uint, c_void};

/// What a wait returns inside `CW_PT_AWAIT` until it is over.
pub const CW_PENDING: c_int = 32752;

const _: () = assert!(CW_PENDING == Error::PENDING.code());

/// A task's body, or a protothread's step. A negative result is a failure.
pub type cw_task_fn = Option<unsafe extern "C" fn(arg: *mut c_void) -> c_int>;

/// Runs a loop on this thread, and returns `main_task`'s result. When that returns, the root group
/// is cancelled and joined.
///
/// Returns `CW_EDEADLOCK` if the tasks came to wait for nothing, and `CW_ESTATE` if the thread has a
/// loop already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_run(main_task: cw_task_fn, arg: *mut c_void) -> c_int {
    // SAFETY: the caller vouches for the function and its argument.
    boundary(|| Ok(unsafe { Scheduler::run(None, main_task.ok_or(Error::INVAL)?, arg) }))
}

/// Nanoseconds on the monotonic clock, or under `cw_simulate` on the virtual one.
#[unsafe(no_mangle)]
pub extern "C" fn cw_now() -> i64 {
    clock::now()
}

/// Waits for at least `duration` nanoseconds. Zero or less is `cw_pause`.
#[unsafe(no_mangle)]
pub extern "C" fn cw_sleep(duration: i64) -> c_int {
    boundary(|| sleep_for(duration))
}

/// Lets the other ready tasks run.
#[unsafe(no_mangle)]
pub extern "C" fn cw_pause() -> c_int {
    boundary(crate::pause)
}

/// Returns 1 if the calling task's waits are being cut short, and otherwise 0. Long computations
/// should ask.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_cancelled() -> c_int {
    crate::is_cancelled().into()
}

/// Returns 0 in a stackful task, however many coroutines deep, and otherwise `CW_ENOTASK`.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_can_wait() -> c_int {
    boundary(Task::require_stackful)
}

/// The calling task's number, which is unique in its thread. It is 0 outside a task.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_id() -> u64 {
    crate::task_id().unwrap_or(0)
}

/// For an interpreter that limits the time between waits: a number that changes with each wait of the
/// calling task, even one that ends at once. It is 0 outside a task.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_wait_stamp() -> u64 {
    Task::with_current(|task| task.scheduler().wait_stamp()).unwrap_or(0)
}

/// Names the calling task, of any kind, in reports, dumps and traces. The name is copied, and cut to 31
/// bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_name_set(name: *const c_char) -> c_int {
    boundary(|| {
        // SAFETY: the module's contract.
        let name = unsafe { c_string(name) }?;
        Task::with_current(|task| task.rename(name.to_bytes()))
    })
}

/// For a language's generators, which must not yield with a scope open: a number that is the same
/// whenever the calling task's innermost scope or group is. It is 0 outside a task.
#[unsafe(no_mangle)]
pub extern "C" fn cw_task_scope_stamp() -> u64 {
    Task::with_current(|task| task.scope_stamp() as u64).unwrap_or(0)
}

/// One call in a task's chain of awaits.
#[repr(C)]
pub struct cw_task_frame {
    /// The call that awaits this one, or NULL.
    pub caller: *const cw_task_frame,
    pub function: *const c_char,
    /// NULL for a frame that is not to be shown.
    pub file: *const c_char,
    pub line: c_uint,
}

/// For a language whose coroutines have no stack: has dumps and the gdb script show the chain from
/// `first` as the calling task's. Nothing is copied, and the task may change the frames at any time. It
/// must set NULL before it frees them. A stackless task's chain lasts until it uses `CW_PT_AWAIT`, or
/// returns from a step with no wait pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_frames_set(first: *const cw_task_frame) -> c_int {
    // SAFETY: the caller vouches for the chain, and the two structs have the same layout.
    boundary(|| Task::with_current(|task| unsafe { task.set_await_frames(first.cast()) }))
}

/// Like `cw_coro_stack_used`, for the calling task's own stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_task_stack_used(bytes: *mut usize) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| crate::task_stack_used().map(|used| unsafe { put(bytes, used) }))
}

/// Allows a stackless task one wait.
#[unsafe(no_mangle)]
pub extern "C" fn cw_pt_await_begin() {
    set_awaiting(true);
}

/// Part of `CW_PT_AWAIT`: like `cw_pt_await_begin`, and gives dumps the wait's place in the source.
/// `file` is not copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_pt_await_begin_at(file: *const c_char, line: c_uint) {
    // SAFETY: the module's contract.
    unsafe { await_at(file, line) };
}

/// Part of `CW_PT_AWAIT`: takes the allowance back, and returns `status`.
#[unsafe(no_mangle)]
pub extern "C" fn cw_pt_await_end(status: c_int) -> c_int {
    set_awaiting(false);
    status
}
