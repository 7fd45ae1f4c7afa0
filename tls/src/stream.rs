//! The Rust interface: a session as a coweave [`Transport`].

use crate::session::{HANDSHAKE, Plain, Session};
use crate::{Config, Info, code};
use coweave::lowlevel::{self, Context};
use coweave::{Error, Result, Stream, Transport};
use std::ops::Deref;
use std::task::Poll;

fn error(code: code::Code) -> Error {
    Error::from_code(code).unwrap_or(Error::TLS_PROTOCOL)
}

impl Plain for (&Stream, &Context<'_>) {
    fn read(&self, buffer: &mut [u8]) -> Poll<code::Result<usize>> {
        self.0.poll_read(self.1, buffer).map_err(Error::code)
    }

    fn write(&self, data: &[u8]) -> Poll<code::Result<usize>> {
        self.0.poll_write(self.1, data).map_err(Error::code)
    }

    fn flush(&self) -> Poll<code::Result<()>> {
        self.0.poll_flush(self.1).map_err(Error::code)
    }

    fn shutdown(&self) -> Poll<code::Result<()>> {
        self.0.poll_shutdown(self.1).map_err(Error::code)
    }
}

struct Layer {
    session: Session,
    plain: Stream,
}

impl Layer {
    fn new(session: code::Result<Session>, plain: Stream) -> Result<Layer> {
        let session = session.map_err(error)?;
        Ok(Layer { session, plain })
    }

    fn poll_handshake(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.session.poll_handshake(&(&self.plain, context))).map_err(error)
    }

    fn handshake(mut self) -> Result<TlsStream> {
        lowlevel::wait(HANDSHAKE, |context| self.poll_handshake(context))?;
        Ok(self.into_stream())
    }

    async fn handshake_async(mut self) -> Result<TlsStream> {
        lowlevel::wait_async(HANDSHAKE, |context| self.poll_handshake(context)).await?;
        Ok(self.into_stream())
    }

    fn into_stream(self) -> TlsStream {
        TlsStream {
            info: self.session.info(),
            stream: Stream::from_transport(self),
        }
    }
}

impl Transport for Layer {
    fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
        (self.session.poll_read(&(&self.plain, context), buffer)).map_err(error)
    }

    fn poll_write(&mut self, context: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        (self.session.poll_write(&(&self.plain, context), data)).map_err(error)
    }

    fn poll_flush(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.session.poll_flush(&(&self.plain, context))).map_err(error)
    }

    fn poll_shutdown(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        (self.session.poll_shutdown(&(&self.plain, context))).map_err(error)
    }

    fn close(&mut self, context: &Context<'_>) -> Result<()> {
        self.session.close(&(&self.plain, context));
        Ok(())
    }

    fn inner(&self) -> Option<&Stream> {
        Some(&self.plain)
    }
}

/// A secured [`Stream`], and what its handshake has settled.
#[derive(Debug)]
pub struct TlsStream {
    stream: Stream,
    info: Info,
}

impl TlsStream {
    /// What the handshake has settled.
    pub fn info(&self) -> &Info {
        &self.info
    }
}

impl Deref for TlsStream {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

impl From<TlsStream> for Stream {
    fn from(secured: TlsStream) -> Stream {
        secured.stream
    }
}

/// Makes a client's handshake on `plain`, and verifies that the server is `host`: a name or an IP
/// address. With no `config` it trusts the system's roots, or those of `SSL_CERT_FILE`.
///
/// Bytes that `plain` has read ahead are taken as TLS, never as secured data, so a connection may be
/// upgraded after an exchange in the clear. On failure `plain` is closed.
pub fn connect(plain: Stream, host: &str, config: Option<&Config>) -> Result<TlsStream> {
    Layer::new(Session::client(host, config), plain)?.handshake()
}

/// Like [`connect`], for a server. Fails with [`Error::TLS_CONFIG`] if `config` has no
/// [identity](crate::Options::identity).
pub fn accept(plain: Stream, config: &Config) -> Result<TlsStream> {
    Layer::new(Session::server(config), plain)?.handshake()
}

/// The `async` form of [`connect`].
pub async fn connect_async(
    plain: Stream,
    host: &str,
    config: Option<&Config>,
) -> Result<TlsStream> {
    (Layer::new(Session::client(host, config), plain)?.handshake_async()).await
}

/// The `async` form of [`accept`].
pub async fn accept_async(plain: Stream, config: &Config) -> Result<TlsStream> {
    (Layer::new(Session::server(config), plain)?.handshake_async()).await
}
