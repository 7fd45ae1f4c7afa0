//! Child processes.

mod child;
mod command;

pub(crate) mod public {
    pub use super::child::Process;
    pub use super::command::{Command, Stdio};
}

#[cfg(feature = "capi")]
pub(crate) use child::RawProcess;
