//! What only macOS has. It is compiled in CI, and has never been run.

#[cfg(feature = "runtime")]
pub(crate) mod alarm;
#[cfg(feature = "runtime")]
pub(super) mod descriptor;
pub(super) mod fault;
#[cfg(feature = "capi")]
pub(super) mod library;
pub(super) mod limits;
pub(super) mod memory;
#[cfg(feature = "runtime")]
pub(super) mod page_cache;
#[cfg(feature = "runtime")]
pub(super) mod poller;
#[cfg(feature = "runtime")]
pub(super) mod process;
#[cfg(feature = "runtime")]
mod queue;
#[cfg(feature = "runtime")]
pub(super) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod sigpipe;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(super) mod splice;
#[cfg(feature = "runtime")]
pub(super) mod symbols;
pub(crate) mod weak;

/// Later ones exist, but not on every version of the system.
pub(super) fn is_errno(errno: i32) -> bool {
    (1..=libc::EQFULL).contains(&errno)
}
