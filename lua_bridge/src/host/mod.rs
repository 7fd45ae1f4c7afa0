//! Layer 7: the safe API for a Rust host.

mod error;
mod lua;
mod objects;
mod owner;
#[cfg(feature = "tls")]
mod tls;
mod value;

pub use error::{Error, Raised, Result};
pub use lua::Lua;
pub use value::{Function, Opaque, Table, Value};
