//! Settings, and the configuration that is built from them once and shared by many connections.

use crate::Pem;
use crate::code::{self, Code};
use crate::verify::{ByServerName, ServerVerifier, Trust};
use once_cell::race::OnceBox;
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::CertificateDer;
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, Error, RootCertStore, ServerConfig};
use std::fmt;
use std::sync::Arc;

/// Whether a server asks its clients for a certificate, which it verifies against the
/// [roots](Options::roots).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClientCertificates {
    /// It does not ask.
    #[default]
    NotAsked,
    /// A client may show none.
    Optional,
    /// A client that shows none is refused.
    Required,
}

/// The settings of a [`Config`]. By default it is a client's, which trusts the system's roots.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    roots: Option<Pem>,
    identities: Vec<(Pem, Pem)>,
    protocols: Vec<Vec<u8>>,
    client_certificates: ClientCertificates,
    is_unverified: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Options {
        Options::default()
    }

    /// Trusts these certificates alone, in place of the system's.
    pub fn roots(self, roots: Pem) -> Options {
        let roots = Some(roots);
        Options { roots, ..self }
    }

    /// Adds a chain of certificates, its own first, and that one's key. Both may be the same file.
    ///
    /// A server shows the first that is valid for the name that the client asks for (SNI), or else the
    /// first of all. A client shows the first, if it is asked.
    pub fn identity(mut self, certificates: Pem, key: Pem) -> Options {
        self.identities.push((certificates, key));
        self
    }

    /// Adds an application protocol to offer or accept (ALPN). Earlier ones are preferred.
    pub fn protocol(mut self, name: impl Into<Vec<u8>>) -> Options {
        self.protocols.push(name.into());
        self
    }

    /// For a server. Anything but the default needs [`roots`](Self::roots).
    pub fn client_certificates(self, client_certificates: ClientCertificates) -> Options {
        Options {
            client_certificates,
            ..self
        }
    }

    /// Has a client accept any certificate, so that anyone on the path can pose as the server.
    pub fn insecure_no_verify(self) -> Options {
        Options {
            is_unverified: true,
            ..self
        }
    }

    /// Reads the files, which blocks the thread, and checks that the parts fit together.
    pub fn build(self) -> Result<Config, ConfigError> {
        if (self.protocols.iter()).any(|name| !(1..=255).contains(&name.len())) {
            return Err(ConfigError::new(
                "a protocol's name must have 1 to 255 bytes",
            ));
        }
        // rustls prefers aws-lc for its post-quantum key exchange. ring builds in seconds, and for more
        // platforms.
        #[allow(deprecated)]
        let provider = Arc::new(ring::default_provider());
        let roots = self.roots.as_ref().map(Roots::read).transpose()?;
        let identities = self.identities.iter();
        let identities = identities.map(|(chain, key)| read_identity(chain, key, &provider));
        let identities = identities.collect::<Result<Vec<_>, _>>()?;
        let server = self.server(&provider, roots.as_ref(), &identities)?;
        Ok(Config(Arc::new(Parts {
            client: OnceBox::new(),
            server: (!identities.is_empty()).then(|| Arc::new(server)),
            identity: identities.into_iter().next(),
            protocols: self.protocols,
            is_unverified: self.is_unverified,
            roots,
            provider,
        })))
    }

    fn server(
        &self,
        provider: &Arc<CryptoProvider>,
        roots: Option<&Roots>,
        identities: &[Arc<CertifiedKey>],
    ) -> Result<ServerConfig, ConfigError> {
        let verifier = match (self.client_certificates, roots) {
            (ClientCertificates::NotAsked, _) => WebPkiClientVerifier::no_client_auth(),
            (_, None) => {
                return Err(ConfigError::new(
                    "client certificates need roots to be verified against",
                ));
            }
            (wanted, Some(roots)) => {
                let (store, provider) = (Arc::clone(&roots.store), Arc::clone(provider));
                let builder = WebPkiClientVerifier::builder_with_provider(store, provider);
                match wanted {
                    ClientCertificates::Optional => builder.allow_unauthenticated().build(),
                    _ => builder.build(),
                }
                .map_err(ConfigError::new)?
            }
        };
        let mut server = ServerConfig::builder_with_provider(Arc::clone(provider))
            .with_safe_default_protocol_versions()
            .map_err(ConfigError::new)?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(Arc::new(ByServerName(identities.to_vec())));
        server.alpn_protocols.clone_from(&self.protocols);
        Ok(server)
    }
}

fn read_identity(
    chain: &Pem,
    key: &Pem,
    provider: &CryptoProvider,
) -> Result<Arc<CertifiedKey>, ConfigError> {
    let certificates = chain.certificates()?;
    let signer = (provider.key_provider.load_private_key(key.key()?)).map_err(|_| {
        key.error("the key is damaged, or is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")
    })?;
    let identity = CertifiedKey::new(certificates, signer);
    match identity.keys_match() {
        Ok(()) => Ok(Arc::new(identity)),
        Err(Error::InconsistentKeys(_)) => Err(chain.error(format_args!(
            "its first certificate is not that of the key in {key:?}"
        ))),
        Err(error) => Err(chain.error(format_args!(
            "its first certificate is damaged, or is not of X.509 version 3: {error}"
        ))),
    }
}

#[derive(Clone)]
struct Roots {
    store: Arc<RootCertStore>,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    /// Passes over certificates that cannot be used, as a system's bundle may have some.
    fn of(certificates: Vec<CertificateDer<'static>>) -> Option<Roots> {
        let mut store = RootCertStore::empty();
        let (usable, _) = store.add_parsable_certificates(certificates.iter().cloned());
        (usable > 0).then(|| Roots {
            store: Arc::new(store),
            certificates,
        })
    }

    fn read(pem: &Pem) -> Result<Roots, ConfigError> {
        Roots::of(pem.certificates()?).ok_or_else(|| pem.error("each certificate in it is damaged"))
    }

    /// The system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. They are read once.
    fn system() -> Result<&'static Roots, Code> {
        static SYSTEM: OnceBox<Roots> = OnceBox::new();
        let read = || Roots::of(rustls_native_certs::load_native_certs().certs);
        SYSTEM.get_or_try_init(|| read().map(Box::new).ok_or(code::NO_ROOTS))
    }
}

/// A `OnceBox` takes no lock, which a forked child could find held by a thread that is gone.
struct Parts {
    /// Made on first use, so that a server never reads the system's roots.
    client: OnceBox<Arc<ClientConfig>>,
    server: Option<Arc<ServerConfig>>,
    identity: Option<Arc<CertifiedKey>>,
    protocols: Vec<Vec<u8>>,
    is_unverified: bool,
    roots: Option<Roots>,
    provider: Arc<CryptoProvider>,
}

/// What connections are made with. Clones are the same configuration, and any thread may use one.
#[derive(Clone)]
pub struct Config(Arc<Parts>);

impl Config {
    /// That of the default [`Options`].
    pub(crate) fn default_client() -> Result<&'static Config, Code> {
        static DEFAULT: OnceBox<Config> = OnceBox::new();
        DEFAULT.get_or_try_init(|| Options::new().build().map(Box::new).or(Err(code::CONFIG)))
    }

    pub(crate) fn server(&self) -> Result<Arc<ServerConfig>, Code> {
        self.0.server.clone().ok_or(code::CONFIG)
    }

    pub(crate) fn client(&self) -> Result<Arc<ClientConfig>, Code> {
        let make = || self.0.client().map(|client| Box::new(Arc::new(client)));
        self.0.client.get_or_try_init(make).cloned()
    }
}

impl Parts {
    fn trust(&self) -> Result<Trust, Code> {
        let roots = match &self.roots {
            Some(roots) => roots.clone(),
            None => Roots::system()?.clone(),
        };
        let provider = Arc::clone(&self.provider);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.store, provider).build();
        Ok(Trust {
            verifier: verifier.or(Err(code::NO_ROOTS))?,
            roots: roots.certificates,
        })
    }

    fn client(&self) -> Result<ClientConfig, Code> {
        let verifier = ServerVerifier {
            trust: (!self.is_unverified).then(|| self.trust()).transpose()?,
            algorithms: self.provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::clone(&self.provider))
            .with_safe_default_protocol_versions()
            .or(Err(code::CONFIG))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut client = match self.identity.clone() {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
            None => builder.with_no_client_auth(),
        };
        client.alpn_protocols.clone_from(&self.protocols);
        Ok(client)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").finish_non_exhaustive()
    }
}

/// Why a [`Config`] could not be built. Its text names the file and the cause.
#[derive(Clone, Debug)]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(message: impl fmt::Display) -> ConfigError {
        ConfigError(message.to_string())
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConfigError {}
