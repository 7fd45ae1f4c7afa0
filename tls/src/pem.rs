//! Reading certificates and keys from PEM text.

use crate::ConfigError;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::fmt;
use std::io::Read;
use std::path::PathBuf;

/// The most bytes that are read from one file. A bundle of all public roots has about 250 KB.
const LARGEST_FILE: u64 = 16 << 20;

/// Where certificates or a key are, in PEM form. Text around the blocks is passed over.
#[derive(Clone)]
pub enum Pem {
    /// A file, which is read when the [`Config`](crate::Config) is built.
    File(PathBuf),
    /// The text itself.
    Text(Vec<u8>),
}

impl Pem {
    /// The file at `path`.
    pub fn file(path: impl Into<PathBuf>) -> Pem {
        Pem::File(path.into())
    }

    /// PEM text that is already in memory.
    pub fn text(text: impl Into<Vec<u8>>) -> Pem {
        Pem::Text(text.into())
    }

    pub(crate) fn error(&self, problem: impl fmt::Display) -> ConfigError {
        ConfigError::new(format!("{self:?}: {problem}"))
    }

    /// The text, without the byte-order marks and indentation that would hide a block's first line.
    fn read(&self) -> Result<String, ConfigError> {
        let mut bytes = Vec::new();
        match self {
            Pem::Text(text) => bytes.clone_from(text),
            Pem::File(path) => {
                let file = std::fs::File::open(path);
                let read =
                    file.and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
                if read.map_err(|error| self.error(error))? as u64 > LARGEST_FILE {
                    return Err(self.error("it is larger than 16 MiB"));
                }
            }
        }
        // `cat` joins two blocks on one line if the first file had no last line ending.
        let text = String::from_utf8_lossy(&bytes).replace('\u{feff}', "");
        let text = text.replace("----------BEGIN ", "-----\n-----BEGIN ");
        let lines = text.split(['\n', '\r']).map(str::trim);
        Ok(lines.flat_map(|line| [line, "\n"]).collect())
    }

    fn missing(&self, what: &str) -> ConfigError {
        self.error(format_args!(
            "it has no {what} in PEM form (a \"-----BEGIN\" line, in UTF-8); \
             convert DER or PKCS #12 with openssl"
        ))
    }

    fn damaged(&self, error: &pem::Error) -> ConfigError {
        // The library's own text shows a line as a list of numbers.
        let cause = match error {
            pem::Error::MissingSectionEnd { .. } => "it has no \"-----END\" line",
            pem::Error::IllegalSectionStart { .. } => {
                "its \"-----BEGIN\" line does not end in five dashes"
            }
            pem::Error::Base64Decode(_) => "it is not Base64",
            other => &other.to_string(),
        };
        self.error(format_args!("a block is damaged: {cause}"))
    }

    /// All of its certificates, of which there is at least one.
    pub(crate) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
        let text = self.read()?;
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
        match all.map_err(|error| self.damaged(&error))? {
            none if none.is_empty() => Err(self.missing("certificate")),
            all => Ok(all),
        }
    }

    /// Its first private key: PKCS #8, PKCS #1 or SEC 1.
    pub(crate) fn key(&self) -> Result<PrivateKeyDer<'static>, ConfigError> {
        let text = self.read()?;
        let is_encrypted =
            text.contains("BEGIN ENCRYPTED") || text.contains("Proc-Type: 4,ENCRYPTED");
        match PrivateKeyDer::pem_slice_iter(text.as_bytes()).next() {
            Some(Ok(key)) => Ok(key),
            _ if is_encrypted => {
                Err(self.error("the key is encrypted; remove its passphrase with `openssl pkey`"))
            }
            Some(Err(error)) => Err(self.damaged(&error)),
            None => Err(self.missing("private key")),
        }
    }
}

/// It never shows the text, which may hold a key.
impl fmt::Debug for Pem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Pem::File(path) if path.to_string_lossy().contains("-----BEGIN") => {
                f.write_str("a path that is PEM text")
            }
            Pem::File(path) => path.fmt(f),
            Pem::Text(_) => f.write_str("the PEM text"),
        }
    }
}
