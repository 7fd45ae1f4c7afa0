//! Which certificate a server shows, and whether a client believes it.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use std::sync::Arc;

/// A server's certificates. A client gets the first that is valid for the name it asks for, or else the
/// first of all.
#[derive(Debug)]
pub(crate) struct ByServerName(pub(crate) Vec<Arc<CertifiedKey>>);

impl ResolvesServerCert for ByServerName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let name = hello.server_name().and_then(|name| name.try_into().ok());
        let named = name.filter(|_| self.0.len() > 1).and_then(|name| {
            let is_its = |it: &&Arc<CertifiedKey>| check_name(&it.cert[0], &name).is_ok();
            self.0.iter().find(is_its)
        });
        named.or(self.0.first()).cloned()
    }
}

fn check_name(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}

/// Whether a peer has shown an authority's certificate as its own. It is checked after the dates are.
pub(crate) fn is_authority_used_as_leaf(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else {
        return false;
    };
    other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
}

/// What a client trusts.
#[derive(Debug)]
pub(crate) struct Trust {
    pub(crate) verifier: Arc<WebPkiServerVerifier>,
    pub(crate) roots: Vec<CertificateDer<'static>>,
}

/// The usual verification, and one more case: a server may show a trusted root itself. That is how
/// people use the self-signed certificate that `openssl req -x509` makes, which is marked as an authority's.
#[derive(Debug)]
pub(crate) struct ServerVerifier {
    /// `None` accepts any certificate. The server must still have its key.
    pub(crate) trust: Option<Trust>,
    pub(crate) algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(Trust { verifier, roots }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        match verifier.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            Err(error) if is_authority_used_as_leaf(&error) && roots.contains(leaf) => {
                check_name(leaf, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
