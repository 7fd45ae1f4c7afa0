//! The core's error codes that this library returns, and which of rustls's errors each stands for.

use rustls::{AlertDescription as Alert, CertificateError as Certificate, Error};

/// A negative code of coweave's.
pub(crate) type Code = i32;
pub(crate) type Result<T, E = Code> = std::result::Result<T, E>;

pub(crate) const INVAL: Code = -4099;
pub(crate) const STATE: Code = -4100;
pub(crate) const EXPIRED: Code = -4300;
pub(crate) const NOT_YET_VALID: Code = -4301;
pub(crate) const WRONG_NAME: Code = -4302;
pub(crate) const UNTRUSTED: Code = -4303;
pub(crate) const CERTIFICATE: Code = -4304;
pub(crate) const NO_CERTIFICATE: Code = -4305;
pub(crate) const REFUSED: Code = -4306;
pub(crate) const INCOMPATIBLE: Code = -4307;
pub(crate) const PROTOCOL: Code = -4308;
pub(crate) const TRUNCATED: Code = -4309;
pub(crate) const CONFIG: Code = -4310;
pub(crate) const NO_ROOTS: Code = -4311;

pub(crate) fn of(error: &Error) -> Code {
    match error {
        Error::InvalidCertificate(problem) => match problem {
            Certificate::Expired | Certificate::ExpiredContext { .. } => EXPIRED,
            Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => NOT_YET_VALID,
            Certificate::NotValidForName | Certificate::NotValidForNameContext { .. } => WRONG_NAME,
            Certificate::UnknownIssuer => UNTRUSTED,
            _ if crate::verify::is_authority_used_as_leaf(error) => UNTRUSTED,
            _ => CERTIFICATE,
        },
        Error::NoCertificatesPresented => NO_CERTIFICATE,
        Error::PeerIncompatible(_) | Error::NoApplicationProtocol => INCOMPATIBLE,
        Error::AlertReceived(alert) => match alert {
            Alert::ProtocolVersion
            | Alert::InsufficientSecurity
            | Alert::HandshakeFailure
            | Alert::NoApplicationProtocol => INCOMPATIBLE,
            Alert::BadCertificate
            | Alert::UnsupportedCertificate
            | Alert::CertificateRevoked
            | Alert::CertificateExpired
            | Alert::CertificateUnknown
            | Alert::CertificateRequired
            | Alert::UnknownCA
            | Alert::UnrecognisedName
            | Alert::AccessDenied => REFUSED,
            _ => PROTOCOL,
        },
        _ => PROTOCOL,
    }
}

#[cfg(all(test, feature = "core"))]
#[test]
fn the_codes_are_the_cores() {
    use coweave::Error as Core;
    let pairs = [
        (INVAL, Core::INVAL),
        (STATE, Core::STATE),
        (EXPIRED, Core::TLS_EXPIRED),
        (NOT_YET_VALID, Core::TLS_NOTYETVALID),
        (WRONG_NAME, Core::TLS_WRONGNAME),
        (UNTRUSTED, Core::TLS_UNTRUSTED),
        (CERTIFICATE, Core::TLS_CERTIFICATE),
        (NO_CERTIFICATE, Core::TLS_NOCERTIFICATE),
        (REFUSED, Core::TLS_REFUSED),
        (INCOMPATIBLE, Core::TLS_INCOMPATIBLE),
        (PROTOCOL, Core::TLS_PROTOCOL),
        (TRUNCATED, Core::TLS_TRUNCATED),
        (CONFIG, Core::TLS_CONFIG),
        (NO_ROOTS, Core::TLS_NOROOTS),
    ];
    pairs
        .iter()
        .for_each(|(own, core)| assert_eq!(*own, core.code()));
}
