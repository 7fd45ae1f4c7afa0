//! The servers of `ours.c` on Tokio's single-threaded runtime, with tokio-rustls for TLS.
//!
//! usage: tokio_network PORT reply|echo [CERTIFICATE KEY]
use rustls::pki_types::{pem::PemObject, CertificateDer, PrivateKeyDer};
use std::error::Error;
use std::io::Result;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;

const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";

async fn reply(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let mut buffer = [0; 4096];
    loop {
        let count = stream.read(&mut buffer).await?;
        if count == 0 {
            return Ok(());
        }
        if buffer[..count].ends_with(b"\r\n\r\n") {
            stream.write_all(REPLY).await?;
            stream.flush().await?;
        }
    }
}

async fn echo(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let mut buffer = vec![0; 128 << 10];
    loop {
        match stream.read(&mut buffer).await? {
            0 => return Ok(()),
            count => stream.write_all(&buffer[..count]).await?,
        }
    }
}

fn acceptor(certificate: &str, key: &str) -> std::result::Result<TlsAcceptor, Box<dyn Error>> {
    let chain =
        CertificateDer::pem_file_iter(certificate)?.collect::<std::result::Result<_, _>>()?;
    #[allow(deprecated, reason = "it must be the provider that coweave-tls uses")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    Ok(Arc::new(config).into())
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let (port, is_echo, tls) = match &arguments[1..] {
        [port, work] => (port, work == "echo", None),
        [port, _, certificate, key] => (port, false, Some(acceptor(certificate, key)?)),
        _ => return Err("usage: tokio_network PORT reply|echo [CERTIFICATE KEY]".into()),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    runtime.block_on(async {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.set_nodelay(true)?; // Connections inherit it.
        socket.bind(([127, 0, 0, 1], port.parse()?).into())?;
        let listener = socket.listen(1024)?;
        loop {
            let (stream, _) = listener.accept().await?;
            match tls.clone() {
                Some(tls) => tokio::spawn(async move { reply(tls.accept(stream).await?).await }),
                None if is_echo => tokio::spawn(echo(stream)),
                None => tokio::spawn(reply(stream)),
            };
        }
    })
}
