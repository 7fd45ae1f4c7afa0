//! TLS as a [coweave](https://docs.rs/coweave) stream, on rustls.
//!
//! [`connect`] and [`accept`] make the handshake on any stream, and return one that is secured. Every
//! stream call then works on it, in every kind of task.
//!
//! ```no_run
//! let status_line = coweave::run(|| {
//!     let plain = coweave::tcp_connect("example.org", 443)?;
//!     let secured = coweave_tls::connect(plain, "example.org", None)?;
//!     secured.write(b"HEAD / HTTP/1.1\r\nHost: example.org\r\n\r\n")?;
//!     secured.read_line(1024)
//! })?;
//! # Ok::<(), coweave::Error>(())
//! ```
//!
//! It uses coweave's public interface alone. `session` knows nothing of the loop, and is driven from
//! Rust by `stream` and from C by `capi`.

#![cfg_attr(not(all(feature = "core", feature = "capi")), allow(dead_code))]

#[cfg(feature = "capi")]
mod capi;
mod code;
mod config;
mod pem;
mod session;
#[cfg(feature = "core")]
mod stream;
mod verify;

pub use config::{ClientCertificates, Config, ConfigError, Options};
pub use pem::Pem;
pub use session::Info;
#[cfg(feature = "core")]
pub use stream::{TlsStream, accept, accept_async, connect, connect_async};
