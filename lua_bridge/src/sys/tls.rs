//! `<coweave/tls.h>`. The bridge does not link that library: whoever opens the module `coweave.tls`
//! hands over its functions.

use super::core::cw_stream;
use std::ffi::{c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

pub(crate) const PEM_TEXT: u64 = 1;
pub(crate) const INSECURE_NO_VERIFY: u64 = 2;
pub(crate) const ASK_CLIENT: u64 = 4;
pub(crate) const REQUIRE_CLIENT: u64 = 8;

/// The codes that are set aside for TLS, without their sign.
pub(crate) const CODES: RangeInclusive<c_int> = 4300..=4399;

/// `cw_tls_config`.
pub(crate) type Config = c_void;

/// `cw_tls_identity`.
#[repr(C)]
pub(crate) struct Identity {
    pub certificate: *const c_char,
    pub key: *const c_char,
}

/// `cw_tls_options`.
#[repr(C)]
pub(crate) struct Options {
    pub size: usize,
    pub flags: u64,
    pub roots: *const c_char,
    pub certificate: *const c_char,
    pub key: *const c_char,
    pub other_identities: *const Identity,
    pub protocols: *const *const c_char,
}

/// `cw_tls_info`.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Info {
    pub size: usize,
    pub version: *const c_char,
    pub protocol: *const c_char,
    pub server_name: *const c_char,
    pub peer_certificate: *const u8,
    pub peer_certificate_size: usize,
}

/// `cw__tls_functions`, of `<coweave/lua_tls.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Functions {
    pub config_create:
        unsafe extern "C" fn(*mut *mut Config, *const Options, *mut c_char, usize) -> c_int,
    pub config_destroy: unsafe extern "C" fn(*mut Config) -> c_int,
    pub client: unsafe extern "C" fn(
        *mut *mut cw_stream,
        *mut cw_stream,
        *const c_char,
        *const Config,
    ) -> c_int,
    pub server: unsafe extern "C" fn(*mut *mut cw_stream, *mut cw_stream, *const Config) -> c_int,
    pub info_get: unsafe extern "C" fn(*const cw_stream, *mut Info) -> c_int,
}

/// The first that were handed over serve every state, so a handle always meets the copy that made it.
static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

/// # Safety
/// They are libcoweave-tls's, and stay loaded for as long as the bridge does.
pub(crate) unsafe fn install(functions: Functions) {
    FUNCTIONS.get_or_init(|| functions);
}

pub(crate) fn functions() -> &'static Functions {
    FUNCTIONS
        .get()
        .expect("they are installed before the module is opened")
}

/// Installs the functions of the crate `coweave-tls`.
#[cfg(feature = "tls")]
pub(crate) fn install_linked() {
    use coweave_tls as _;
    unsafe extern "C" {
        fn cw_tls_config_create(
            config: *mut *mut Config,
            options: *const Options,
            message: *mut c_char,
            capacity: usize,
        ) -> c_int;
        fn cw_tls_config_destroy(config: *mut Config) -> c_int;
        fn cw_tls_connect(
            secured: *mut *mut cw_stream,
            plain: *mut cw_stream,
            host: *const c_char,
            config: *const Config,
        ) -> c_int;
        fn cw_tls_accept(
            secured: *mut *mut cw_stream,
            plain: *mut cw_stream,
            config: *const Config,
        ) -> c_int;
        fn cw_tls_info_get(stream: *const cw_stream, info: *mut Info) -> c_int;
    }
    // SAFETY: they are that library's, and are linked into the same program as the bridge.
    unsafe {
        install(Functions {
            config_create: cw_tls_config_create,
            config_destroy: cw_tls_config_destroy,
            client: cw_tls_connect,
            server: cw_tls_accept,
            info_get: cw_tls_info_get,
        })
    }
}
