//! Byte streams, and waiting on other people's descriptors.
//!
//! | files | job |
//! |---|---|
//! | `stream`, `transport`, `adopt`, `detach` | the Rust interface |
//! | `raw_stream`, `backend`, `endpoint` | the stream that Rust and C share, and whose turn it is |
//! | `readiness` | whether a call would wait, for select |
//! | `reading`, `writing`, `read_buffer`, `polling` | its waits, and their poll forms |
//! | `framing`, `delimiter`, `writer` | reads that take all or nothing, and the buffered writer |
//! | `copy`, `staging`, `file_splice` | copying from one stream to another |
//! | `pipe`, `file`, `file_polling`, `disk`, `custom` | what each backend needs beyond a socket's calls |
//! | `file_cache`, `file_offsets` | a file's reads that need no worker, and its calls at an offset |
//! | `sharing` | handing a stream's source to a child or to the user |
//! | `passing` | descriptors that go with the bytes of a Unix socket |
//! | `memory` | the stream in memory, which is a transport like any user's |
//! | `fd_wait` | waiting on a descriptor that someone else owns |

#[cfg_attr(windows, path = "adopt_windows.rs")]
mod adopt;
mod backend;
mod copy;
mod custom;
mod delimiter;
mod detach;
mod disk;
mod endpoint;
mod fd_wait;
mod file;
mod file_cache;
mod file_offsets;
mod file_polling;
mod file_splice;
mod framing;
mod memory;
mod message_turns;
#[cfg(unix)]
mod passing;
mod pipe;
mod polling;
mod raw_stream;
mod read_buffer;
mod readiness;
mod reading;
mod sharing;
mod staging;
mod stream;
mod transport;
mod writer;
mod writing;

pub(crate) mod public {
    pub use super::adopt::AdoptError;
    pub use super::copy::CopyError;
    pub use super::detach::{DetachError, DetachedStream};
    pub use super::fd_wait::{fd_wait, fd_wait_many};
    pub use super::memory::stream_pair_in_memory;
    pub use super::pipe::pipe;
    pub use super::stream::{Stream, WriteError};
    pub use super::transport::Transport;
    pub use super::writer::Writer;
}

pub(crate) use adopt::adopt_with;
pub(crate) use backend::Backend;
pub(crate) use endpoint::{Endpoint, Turn};
#[cfg(any(feature = "futures-io", feature = "tokio"))]
pub(crate) use file_polling::UnwantedTurn;
pub(crate) use message_turns::{MessageTurns, MessageWait};
pub(crate) use raw_stream::RawStream;
#[cfg(windows)]
pub(crate) use sharing::after_child_started;
pub(crate) use sharing::{before_inheriting, for_child};

#[cfg(feature = "capi")]
pub(crate) use {fd_wait::raw_fd_wait, fd_wait::raw_fd_wait_many, raw_stream::first_failure};
#[cfg(feature = "capi")]
pub(crate) use {framing::Frame, framing::Framed, writer::RawWriter};
