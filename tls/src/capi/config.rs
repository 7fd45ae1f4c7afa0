//! `cw_tls_config`, which is a boxed [`Config`].

use super::{growable, text};
use crate::code::{self, Result};
use crate::{ClientCertificates, Config, Options, Pem};
use std::ffi::{CStr, c_char, c_int};
#[cfg(unix)]
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

const CW_TLS_PEM_TEXT: u64 = 1;
const CW_TLS_INSECURE_NO_VERIFY: u64 = 2;
const CW_TLS_ASK_CLIENT: u64 = 4;
const CW_TLS_REQUIRE_CLIENT: u64 = 8;
const ALL_FLAGS: u64 =
    CW_TLS_PEM_TEXT | CW_TLS_INSECURE_NO_VERIFY | CW_TLS_ASK_CLIENT | CW_TLS_REQUIRE_CLIENT;

#[repr(C)]
pub struct cw_tls_identity {
    certificate: *const c_char,
    key: *const c_char,
}

#[repr(C)]
pub struct cw_tls_options {
    size: usize,
    flags: u64,
    roots: *const c_char,
    certificate: *const c_char,
    key: *const c_char,
    other_identities: *const cw_tls_identity,
    protocols: *const *const c_char,
}

/// The entries of an array that may be null, for as long as `read` gives one.
unsafe fn entries<T, U>(
    first: *const T,
    read: impl Fn(&T) -> Option<U>,
) -> impl Iterator<Item = U> {
    // SAFETY: the array ends in an entry that stops this.
    (0..).map_while(move |index| read(unsafe { first.as_ref().map(|_| &*first.add(index)) }?))
}

unsafe fn convert(given: &cw_tls_options) -> Result<Options> {
    let has = |flag| given.flags & flag != 0;
    if has(!ALL_FLAGS) || given.certificate.is_null() && !given.key.is_null() {
        return Err(code::INVAL);
    }
    let pem = |source: &CStr| match has(CW_TLS_PEM_TEXT) {
        true => Pem::text(source.to_bytes()),
        #[cfg(unix)]
        false => Pem::file(OsStr::from_bytes(source.to_bytes())),
        #[cfg(windows)]
        false => Pem::file(&*source.to_string_lossy()),
    };
    let mut options = Options::new().client_certificates(match () {
        () if has(CW_TLS_REQUIRE_CLIENT) => ClientCertificates::Required,
        () if has(CW_TLS_ASK_CLIENT) => ClientCertificates::Optional,
        () => ClientCertificates::NotAsked,
    });
    if has(CW_TLS_INSECURE_NO_VERIFY) {
        options = options.insecure_no_verify();
    }
    // SAFETY: the module's contract.
    unsafe {
        let identity = |certificate, key| {
            let certificate = text(certificate)?;
            Some((pem(certificate), pem(text(key).unwrap_or(certificate))))
        };
        let others = entries(given.other_identities, |it| {
            identity(it.certificate, it.key)
        });
        for (certificate, key) in (identity(given.certificate, given.key).into_iter()).chain(others)
        {
            options = options.identity(certificate, key);
        }
        for name in entries(given.protocols, |&name| text(name)) {
            options = options.protocol(name.to_bytes());
        }
        Ok((text(given.roots).map(pem).into_iter()).fold(options, Options::roots))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tls_config_create(
    config: *mut *mut Config,
    options: *const cw_tls_options,
    message: *mut c_char,
    capacity: usize,
) -> c_int {
    let fail = |code, why: &str| {
        if !message.is_null() && capacity > 0 {
            let why = &why[..why.floor_char_boundary(capacity - 1)];
            // SAFETY: the module's contract, and the text and its NUL fit.
            unsafe {
                message.copy_from_nonoverlapping(why.as_ptr().cast(), why.len());
                message.add(why.len()).write(0);
            }
        }
        code
    };
    let options = match options.is_null() {
        true => Ok(Options::new()),
        // SAFETY: the module's contract.
        false => unsafe { growable(options).and_then(|given| convert(given)) },
    };
    let (Ok(options), false) = (options, config.is_null()) else {
        return fail(
            code::INVAL,
            "an argument is missing, or the options' size or flags are wrong",
        );
    };
    match options.build() {
        Ok(built) => {
            // SAFETY: the module's contract.
            unsafe { config.write(Box::into_raw(Box::new(built))) };
            fail(0, "")
        }
        Err(error) => fail(code::CONFIG, &error.to_string()),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_tls_config_destroy(config: *mut Config) -> c_int {
    if config.is_null() {
        return code::INVAL;
    }
    // SAFETY: the module's contract; the caller gives the handle up.
    drop(unsafe { Box::from_raw(config) });
    0
}
