//! What only FreeBSD has, beside what it shares with macOS. Its loader and its SIGPIPE work as Linux's do.

#[cfg(feature = "capi")]
#[path = "../linux/library.rs"]
pub(super) mod library;
pub(super) mod limits;
#[cfg(feature = "runtime")]
pub(super) mod readiness;
#[cfg(feature = "runtime")]
#[path = "../linux/sigpipe.rs"]
pub(crate) mod sigpipe;
#[cfg(feature = "runtime")]
pub(super) mod socket_kind;
#[cfg(feature = "runtime")]
#[path = "../linux/symbols.rs"]
pub(super) mod symbols;

#[cfg(feature = "runtime")]
pub(crate) use super::bsd::{
    alarm, descriptor, page_cache, poller, process, signal, socket, splice,
};
pub(super) use super::bsd::{fault, memory};
