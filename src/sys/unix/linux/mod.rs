//! What only Linux has.

#[cfg(feature = "runtime")]
pub(crate) mod alarm;
#[cfg(feature = "runtime")]
pub(super) mod descriptor;
#[cfg(feature = "runtime")]
pub(super) mod epoll;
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
pub(super) mod signal;
#[cfg(feature = "runtime")]
pub(crate) mod sigpipe;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
pub(super) mod splice;
#[cfg(feature = "runtime")]
pub(super) mod symbols;

pub(super) fn is_errno(errno: i32) -> bool {
    const GAPS: [i32; 2] = [41, 58];
    (1..=libc::EHWPOISON).contains(&errno) && !GAPS.contains(&errno)
}
