//! The safe Rust interface to coroutines.
//!
//! Its unsafe code rests on two rules. A coroutine's types never change, so each side unpacks what the
//! other packed. And a stack whose frames were not unwound is never freed or reused.

mod coroutine;
mod detached;
mod generator;
mod outcome;
mod thread_locals;
mod value;
mod yielder;

pub use coroutine::{Coroutine, Step};
pub use detached::DetachedCoroutine;
pub use generator::Generator;
pub use yielder::Yielder;
