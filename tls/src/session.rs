//! One TLS connection, as polls over the stream beneath it.

use crate::Config;
use crate::code::{self, Code, Result};
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Connection, ProtocolVersion, ServerConnection};
use std::io::{self, BufRead, ErrorKind, IoSlice, Read, Write};
use std::task::{Poll, ready};

/// What dumps call the wait for a handshake.
pub(crate) const HANDSHAKE: &str = "tls handshake";

/// The plain stream, during one poll. Each call is pending only if it will have the poll repeated.
pub(crate) trait Plain {
    fn read(&self, buffer: &mut [u8]) -> Poll<Result<usize>>;
    fn write(&self, data: &[u8]) -> Poll<Result<usize>>;
    fn flush(&self) -> Poll<Result<()>>;
    fn shutdown(&self) -> Poll<Result<()>>;
}

/// Lends rustls the plain stream as `std::io`, for one call, and keeps what that call came to.
struct Adapter<'a, P> {
    plain: &'a P,
    polled: Option<Poll<Result<usize>>>,
}

impl<'a, P: Plain> Adapter<'a, P> {
    fn call(
        plain: &'a P,
        call: impl FnOnce(&mut Self) -> io::Result<usize>,
    ) -> Poll<Result<usize>> {
        let mut adapter = Adapter {
            plain,
            polled: None,
        };
        match (call(&mut adapter), adapter.polled) {
            (Ok(count), _) => Poll::Ready(Ok(count)),
            (Err(_), Some(polled @ (Poll::Pending | Poll::Ready(Err(_))))) => polled,
            (Err(_), _) => Poll::Ready(Err(code::PROTOCOL)), // A message is too large for rustls.
        }
    }

    fn keep(&mut self, polled: Poll<Result<usize>>) -> io::Result<usize> {
        self.polled = Some(polled);
        match polled {
            Poll::Ready(Ok(count)) => Ok(count),
            _ => Err(ErrorKind::WouldBlock.into()),
        }
    }
}

impl<P: Plain> Read for Adapter<'_, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.keep(self.plain.read(buffer))
    }
}

impl<P: Plain> Write for Adapter<'_, P> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.keep(self.plain.write(data))
    }

    /// Several records go in one system call, and so in as few packets as may be.
    fn write_vectored(&mut self, records: &[IoSlice<'_>]) -> io::Result<usize> {
        match records {
            [record] => self.write(record),
            _ => self.write(&records.iter().map(|it| &**it).collect::<Vec<_>>().concat()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What a handshake has settled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// `"TLSv1.2"` or `"TLSv1.3"`.
    pub version: &'static str,
    /// The application protocol (ALPN), if both sides named any.
    pub protocol: Option<Vec<u8>>,
    /// On a server, the name that the client asked for (SNI).
    pub server_name: Option<String>,
    /// The peer's own certificate in DER form, if it showed one.
    pub peer_certificate: Option<Vec<u8>>,
}

pub(crate) struct Session {
    tls: Connection,
    /// What has broken the connection for good.
    failure: Option<Code>,
    /// Whether the plain stream has ended.
    is_at_end: bool,
    /// Whether bytes have been taken that no flush has finished sending.
    is_mid_write: bool,
}

impl Session {
    pub(crate) fn client(host: &str, config: Option<&Config>) -> Result<Session> {
        // As in a URL, an IPv6 address may stand in brackets.
        let bare = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let name = ServerName::try_from(bare.unwrap_or(host)).or(Err(code::INVAL))?;
        let config = match config {
            Some(config) => config,
            None => Config::default_client()?,
        };
        Session::new(ClientConnection::new(config.client()?, name.to_owned()))
    }

    pub(crate) fn server(config: &Config) -> Result<Session> {
        Session::new(ServerConnection::new(config.server()?))
    }

    fn new(tls: Result<impl Into<Connection>, rustls::Error>) -> Result<Session> {
        Ok(Session {
            tls: tls.or(Err(code::CONFIG))?.into(),
            failure: None,
            is_at_end: false,
            is_mid_write: false,
        })
    }

    pub(crate) fn info(&self) -> Info {
        let tls = &self.tls;
        let certificate = tls.peer_certificates().and_then(<[_]>::first);
        Info {
            version: match tls.protocol_version() {
                Some(ProtocolVersion::TLSv1_2) => "TLSv1.2",
                _ => "TLSv1.3",
            },
            protocol: tls.alpn_protocol().map(<[u8]>::to_vec),
            server_name: match tls {
                Connection::Server(server) => server.server_name().map(String::from),
                Connection::Client(_) => None,
            },
            peer_certificate: certificate.map(|der| der.to_vec()),
        }
    }

    /// Reads once from the plain stream, and takes in the records that are then whole.
    fn receive(&mut self, plain: &impl Plain) -> Poll<Result<()>> {
        self.failure.map_or(Ok(()), Err)?;
        if self.is_at_end {
            return Poll::Ready(Err(code::TRUNCATED));
        }
        self.is_at_end = ready!(Adapter::call(plain, |it| self.tls.read_tls(it)))? == 0;
        if let Err(error) = self.tls.process_new_packets() {
            self.failure = Some(code::of(&error));
            // The alert tells the peer why, if it can go at once. The cause here is already known.
            let _ = self.send(plain);
        }
        Poll::Ready(Ok(()))
    }

    /// Sends every record that is waiting to go.
    fn send(&mut self, plain: &impl Plain) -> Poll<Result<()>> {
        while self.tls.wants_write() {
            ready!(Adapter::call(plain, |it| self.tls.write_tls(it)))?;
        }
        plain.flush()
    }

    pub(crate) fn poll_handshake(&mut self, plain: &impl Plain) -> Poll<Result<()>> {
        loop {
            self.failure.map_or(Ok(()), Err)?;
            let sent = self.send(plain);
            // What a TLS 1.3 server sends last is session tickets. The client does not wait for them,
            // so they go with a later read or write if there is no room now.
            let may_leave_some = matches!(self.tls, Connection::Server(_))
                && self.tls.protocol_version() == Some(ProtocolVersion::TLSv1_3);
            if !self.tls.is_handshaking() && (sent == Poll::Ready(Ok(())) || may_leave_some) {
                return Poll::Ready(Ok(()));
            }
            // Reading goes on meanwhile: the peer may have to write before it reads, and one that has
            // hung up has often said why.
            let may_read = self.tls.is_handshaking() || self.tls.wants_read() && !self.is_at_end;
            match (may_read.then(|| self.receive(plain)), sent) {
                (Some(Poll::Ready(Ok(()))), _) => {}
                (_, Poll::Ready(Err(code))) | (Some(Poll::Ready(Err(code))), _) => {
                    return Poll::Ready(Err(code));
                }
                _ => return Poll::Pending,
            }
        }
    }

    /// What came before a failure is read first.
    pub(crate) fn poll_read(
        &mut self,
        plain: &impl Plain,
        buffer: &mut [u8],
    ) -> Poll<Result<usize>> {
        loop {
            // Reading succeeds with nothing only after the peer's `close_notify`.
            if let Ok(count) = self.tls.reader().read(buffer) {
                return Poll::Ready(Ok(count));
            }
            if self.tls.wants_write() {
                // The peer may be owed an answer, as to a key update. A failure is for writes to find.
                let _ = self.send(plain);
            }
            ready!(self.receive(plain))?;
        }
    }

    pub(crate) fn poll_write(&mut self, plain: &impl Plain, data: &[u8]) -> Poll<Result<usize>> {
        self.failure.map_or(Ok(()), Err)?;
        self.is_mid_write = true;
        loop {
            match self.tls.writer().write(data).or(Err(code::PROTOCOL))? {
                0 if self.tls.wants_write() => ready!(self.send(plain))?,
                0 => return Poll::Ready(Err(code::PROTOCOL)), // Its keys are used up.
                count => return Poll::Ready(Ok(count)),
            }
        }
    }

    pub(crate) fn poll_flush(&mut self, plain: &impl Plain) -> Poll<Result<()>> {
        self.send(plain).map_ok(|()| self.is_mid_write = false)
    }

    pub(crate) fn poll_shutdown(&mut self, plain: &impl Plain) -> Poll<Result<()>> {
        self.failure.map_or(Ok(()), Err)?;
        self.tls.send_close_notify(); // It does so only once.
        ready!(self.send(plain))?;
        plain.shutdown()
    }

    /// Shows the peer a proper end, if that takes no waiting. After a write that was cut short it does
    /// not, so that the peer cannot take a part for the whole.
    pub(crate) fn close(&mut self, plain: &impl Plain) {
        if self.failure.is_some() || self.is_mid_write {
            return;
        }
        self.tls.send_close_notify();
        let _ = self.send(plain); // The peer may be gone, which is no failure of a close.
        // Closing a socket with unread bytes resets the connection, and a client that only ever wrote
        // has the server's session tickets unread.
        if self.tls.reader().fill_buf().is_err() {
            let _ = self.receive(plain);
        }
    }
}
