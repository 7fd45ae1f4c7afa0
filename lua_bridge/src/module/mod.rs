//! Layer 6: what `require "coweave"` returns, with one file for each kind of thing.
//!
//! To add a function, write a `fn(&Frame) -> Result<c_int>`, put it in its file's `FUNCTIONS`, and
//! list that in `table::FILES`, with its part. Check arguments with `Frame`'s methods, wait with `Wait::wait`, and end
//! with `Frame::push_results`. To add a type of object, implement `Handle`; `stream` is the pattern. Then
//! run `make lua-bindings` if you call more of the core, and annotate it in `types/coweave.lua`.
//!
//! A host limits its scripts, so: name the function in the table of parts in `docs/lua-limits.md`, which a
//! test holds the module to; call `Frame::require` in a method that reaches further than its handle; call
//! `Frame::charge` or `Frame::hold` before an allocation whose size a script chooses; and open
//! descriptors through `with_descriptors`, for a handle with `HOLDS_DESCRIPTOR`.

mod address;
mod channel;
mod cleanup;
mod connection_pool;
mod cooperate;
mod descriptor;
mod event;
mod file;
mod framing;
mod future;
mod gather;
mod group;
mod group_state;
mod inspect;
mod lock;
mod mutex;
mod outcome;
mod passing;
mod path;
mod process;
mod resource_pool;
mod run;
mod rwlock;
mod scope;
mod scripts;
mod select;
mod semaphore;
mod shared_channel;
mod signals;
mod simple_handle;
mod socket_option;
mod stream;
mod stream_methods;
mod table;
mod task;
mod tcp;
mod ticker;
mod time;
mod tls;
mod udp;
mod unix;
mod writer;

pub(crate) use shared_channel::SharedChannel;
pub(crate) use table::{OPEN, preload};
pub(crate) use tls::OPEN_TLS;
