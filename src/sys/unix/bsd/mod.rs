//! What macOS and FreeBSD share: kqueue, and the sockets and processes of BSD. Each system's own folder
//! re-exports these modules. They are linked in CI, and have never been run.

#[cfg(feature = "runtime")]
pub(crate) mod alarm;
#[cfg(feature = "runtime")]
pub(crate) mod descriptor;
pub(crate) mod fault;
pub(crate) mod memory;
#[cfg(feature = "runtime")]
pub(crate) mod page_cache;
#[cfg(feature = "runtime")]
pub(crate) mod poller;
#[cfg(feature = "runtime")]
pub(crate) mod process;
#[cfg(feature = "runtime")]
pub(crate) mod queue;
#[cfg(feature = "runtime")]
pub(crate) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(crate) mod splice;
