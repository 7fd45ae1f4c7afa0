//! Every system call. Each family of systems has a folder, and offers the crate the same items.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::*;
