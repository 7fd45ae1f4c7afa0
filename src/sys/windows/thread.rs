//! Starting the library's own threads: workers, a pool's loops, and the reaper of a stuck child.

use super::module::{Module, keep_loaded};
use crate::Result;
use std::thread::{Builder, JoinHandle};

/// What `std::thread` documents as its default.
const RUST_STACK_SIZE: usize = 2 << 20;

/// Starts a thread whose stack is a Rust thread's, or the program's default if that is larger. The
/// library then stays loaded, since the thread may outlast the call that needed it.
pub(crate) fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> Result<JoinHandle<()>> {
    keep_loaded(spawn as *const _);
    let builder = Builder::new().name(name);
    let builder = match program_stack_size() {
        Some(size) if size > RUST_STACK_SIZE => builder.stack_size(size),
        _ => builder,
    };
    Ok(builder.spawn(body)?)
}

/// What the linker's `/STACK` or `--stack` asked for.
fn program_stack_size() -> Option<usize> {
    // SAFETY: the program stays loaded.
    let headers = unsafe { Module::program()?.headers().read_unaligned() };
    Some(headers.OptionalHeader.SizeOfStackReserve as usize)
}
