//! Runs code that was written for blocking calls in coweave's tasks, concurrently and unchanged.
//!
//! The crate defines the C library's blocking functions under their own names. Inside
//! [`cooperate`] they become waits, and everywhere else they pass straight through.
//!
//! ```
//! use std::io::{Read, Write};
//!
//! let (mut reader, mut writer) = std::io::pipe()?;
//! let mut text = String::new();
//! coweave::run(|| {
//!     coweave::group(|group| {
//!         // SAFETY: reading a pipe holds no lock and borrows no thread-local.
//!         group.spawn(|| unsafe {
//!             coweave_cooperate::cooperate(|| reader.read_to_string(&mut text))??;
//!             Ok(())
//!         })?;
//!         group.spawn(move || Ok(writer.write_all(b"from the same thread")?))
//!     })
//! })?;
//! assert_eq!(text, "from the same thread");
//! # Ok::<(), coweave::Error>(())
//! ```
//!
//! The crate also holds the function of `<coweave/cooperate.h>`.

// How a replaced call runs:
//
//   calls/*     the definition that the program's call reaches, made by `replace!`
//   mark        is the caller inside? If not, `next` has the C library's function
//   call        the state of one call inside: errno, fairness, cancellation
//   wait        tries without blocking, and parks the task between tries
//
// The core is reached only through its C ABI (`abi`), so that a process has one runtime.

#[macro_use]
mod next;

mod abi;
mod call;
mod calls;
mod descriptor;
mod held_locks;
mod mark;
mod offload;
mod thread;
mod transfer;
mod wait;

use std::ffi::{c_int, c_void};

#[cfg(feature = "core")]
pub use coweave;

/// Runs `body` in the calling stackful task, with the C library's blocking calls turned into waits.
///
/// A cancelled call fails with `ECANCELED`. Code that expects no failure may panic at that, as
/// [`std::thread::sleep`] does. A panic passes through, and leaves the task as it was before.
///
/// # Errors
/// `body` does not run after `Error::NOTASK`, when the caller is no stackful task, or after
/// `Error::NOTREPLACED`, when the program's calls do not reach this crate. `Error::SCOPE` means that
/// `body` left a scope open.
///
/// # Safety
/// Other tasks run on this thread in the middle of any blocking call, which the code in `body` was
/// not written to expect. Nothing that it calls may rely, across such a call, on having the thread to
/// itself:
///
/// - It must not keep a pointer or reference into a thread-local, or into static storage such as
///   `strtok`'s, that another task of this thread may change or free.
/// - It must not hold a lock that tells holders apart by their thread, such as
///   [`std::io::Stdout`]'s, unless that is a pthread lock. Another task would be let in.
///
/// Waiting while a [`std::sync::Mutex`] is held is sound, but hangs the thread if another of its tasks
/// wants the mutex.
#[cfg(feature = "core")]
pub unsafe fn cooperate<T>(body: impl FnOnce() -> T) -> coweave::Result<T> {
    mark::run_inside(body)
        .map_err(|code| coweave::Error::from_code(code).expect("a failure is negative"))
}

/// See `<coweave/cooperate.h>`. A C++ exception may pass through.
///
/// # Safety
/// `function` may be called with `arg`, and meets the conditions of `cooperate`.
#[doc(hidden)]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn cw_cooperate(
    function: Option<unsafe extern "C-unwind" fn(*mut c_void) -> c_int>,
    arg: *mut c_void,
) -> c_int {
    let Some(function) = function else {
        return abi::CW_EINVAL;
    };
    // SAFETY: by the contract.
    mark::run_inside(|| unsafe { function(arg) }).unwrap_or_else(|code| code)
}
