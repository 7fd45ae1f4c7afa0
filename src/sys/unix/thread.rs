//! Starting the library's own threads: workers, a pool's loops, and the reaper of a stuck child.

use super::signal::with_signals_blocked;
use crate::Result;
use std::thread::{Builder, JoinHandle};
use std::{env, mem};

/// Starts a thread that blocks signals, so that the host's signals go to the host's threads. Its
/// stack is at least as large as that of a pthread or a Rust thread with default settings.
pub(crate) fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> Result<JoinHandle<()>> {
    let stack_size = pthread_stack_size().max(rust_stack_size());
    let builder = Builder::new().name(name).stack_size(stack_size);
    Ok(with_signals_blocked(|| builder.spawn(body))?)
}

/// With glibc this follows `ulimit -s` and `pthread_setattr_default_np`.
fn pthread_stack_size() -> usize {
    let mut size = 0;
    // SAFETY: the attributes are read only once they are initialised, and destroyed after that.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_attr_init(&mut attributes) == 0 {
            libc::pthread_attr_getstacksize(&attributes, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    size
}

/// The default that `std::thread` documents.
fn rust_stack_size() -> usize {
    let chosen = env::var("RUST_MIN_STACK").ok();
    chosen.and_then(|size| size.parse().ok()).unwrap_or(2 << 20)
}
