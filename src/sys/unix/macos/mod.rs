//! What only macOS has, beside what it shares with FreeBSD.

#[cfg(feature = "capi")]
pub(super) mod library;
pub(super) mod limits;
#[cfg(feature = "runtime")]
pub(super) mod readiness;
#[cfg(feature = "runtime")]
pub(crate) mod sigpipe;
#[cfg(feature = "runtime")]
pub(super) mod socket_kind;
#[cfg(feature = "runtime")]
pub(super) mod symbols;
pub(crate) mod weak;

#[cfg(feature = "runtime")]
pub(crate) use super::bsd::{
    alarm, descriptor, page_cache, poller, process, signal, socket, splice,
};
pub(super) use super::bsd::{fault, memory};

/// Whether the calling thread is running its destructors. Before it begins them, the C library tells the
/// kernel that the thread takes no more signals.
pub(super) fn is_thread_ending() -> bool {
    // SAFETY: the thread is the caller, and signal 0 is not sent.
    unsafe { libc::pthread_kill(libc::pthread_self(), 0) == libc::ESRCH }
}
