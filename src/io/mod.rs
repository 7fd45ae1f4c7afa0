//! Descriptors and byte streams.

#[cfg(unix)]
mod adopt;
mod backend;
mod detach;
mod disk;
mod endpoint;
mod fd_wait;
mod file;
mod line_buffer;
mod memory;
mod pipe;
mod raw_stream;
mod reading;
mod sharing;
mod stream;
mod writing;

pub(crate) mod public {
    #[cfg(unix)]
    pub use super::adopt::AdoptError;
    pub use super::detach::{DetachError, DetachedStream};
    pub use super::fd_wait::Sides;
    #[cfg(unix)]
    pub use super::fd_wait::{fd_wait, fd_wait_many};
    pub use super::memory::stream_pair_in_memory;
    pub use super::pipe::pipe;
    pub use super::stream::{Stream, WriteError};
}

#[cfg(unix)]
pub(crate) use adopt::adopt_with;
pub(crate) use backend::{Backend, Backend as Transport};
pub(crate) use endpoint::{Endpoint, Turn};
pub(crate) use fd_wait::FdWait;
pub(crate) use raw_stream::RawStream;
pub(crate) use sharing::{before_inheriting, for_child};

#[cfg(feature = "capi")]
pub(crate) use fd_wait::{raw_fd_wait, raw_fd_wait_many};
