//! The module `coweave.tls`: configurations, handshakes, and what a handshake has settled.

use super::stream::Stream;
use crate::call::Wait;
use crate::frame::{At, Frame, Function, Nil};
use crate::handle::{Handle, Handles};
use crate::state::{Part, Result};
use crate::sys::{self, Owned, tls};
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null;
use std::rc::Rc;

const FUNCTIONS: &[Function] = &[
    Function::new("accept", accept),
    Function::new("config", config),
    Function::new("connect", connect),
    Function::new("info", info),
];

/// About what a session's buffers take.
const SESSION_MEMORY: usize = 64 * 1024;

const OPTIONS: &[&str] = &[
    "certificate",
    "client_certificates",
    "insecure_no_verify",
    "key",
    "other_identities",
    "pem_text",
    "protocols",
    "roots",
];

const CLIENT_CERTIFICATES: &[(&str, u64)] = &[
    ("optional", tls::ASK_CLIENT),
    ("required", tls::REQUIRE_CLIENT),
];

pub(crate) static OPEN_TLS: Function = Function::new("require", |frame| {
    let module = frame.push_table()?;
    frame.set_functions(module, FUNCTIONS)?;
    for code in tls::CODES {
        // SAFETY: it returns null, or a static NUL-terminated string.
        let name = unsafe { copy_text(sys::cw_error_name(-code)) };
        if let Some(name) = name.as_ref().and_then(|it| it.strip_prefix(b"TLS_")) {
            frame.set(module, name, i64::from(code))?;
        }
    }
    Ok(1)
});

/// # Safety
/// `text` is null, or ends in a NUL.
unsafe fn copy_text(text: *const c_char) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes().to_vec())
}

struct Config(Owned<tls::Config>);

impl Handle for Config {
    const NAME: &'static str = "TLS configuration";
    const METHODS: &'static [Function] = &[];
    /// Enough for a system's list of roots.
    const CORE_MEMORY: usize = 256 * 1024;

    fn close(&self) {
        self.0.close();
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

/// A chain of certificates, and its key if that is not with them.
type Identity = (CString, Option<CString>);

/// The fields `certificate` and `key` of a table.
fn identity(frame: &Frame, table: c_int) -> Result<Option<Identity>> {
    let certificate = frame.field(table, "certificate", Frame::c_string)?;
    match (certificate, frame.field(table, "key", Frame::c_string)?) {
        (None, Some(_)) => Err(frame.bad_argument(table, "'key' needs 'certificate'")),
        (certificate, key) => Ok(certificate.map(|certificate| (certificate, key))),
    }
}

fn other_identity(frame: &Frame, table: c_int) -> Result<Identity> {
    frame.options(table, &["certificate", "key"])?;
    identity(frame, table)?.ok_or_else(|| frame.bad_argument(table, "'certificate' is missing"))
}

fn flags(frame: &Frame) -> Result<u64> {
    let switch = |name, flag| {
        let is_on = frame.field(1, name, Frame::boolean);
        is_on.map(|is_on| if is_on == Some(true) { flag } else { 0 })
    };
    let clients = frame.field(1, "client_certificates", |frame, value| {
        frame.choice(value, CLIENT_CERTIFICATES)
    })?;
    Ok(switch("pem_text", tls::PEM_TEXT)?
        | switch("insecure_no_verify", tls::INSECURE_NO_VERIFY)?
        | clients.unwrap_or(0))
}

fn config(frame: &Frame) -> Result<c_int> {
    frame.optional(1, |frame, table| frame.options(table, OPTIONS))?;
    let roots = frame.field(1, "roots", Frame::c_string)?;
    let first = identity(frame, 1)?;
    let others = frame.field(1, "other_identities", |frame, list| {
        frame.list(list, |item| other_identity(frame, item))
    })?;
    let protocols = frame.field(1, "protocols", |frame, list| {
        frame.list(list, |item| frame.c_string(item))
    })?;

    let pointer = |text: Option<&CString>| text.map_or(null(), |text| text.as_ptr());
    let raw = |identity: Option<&Identity>| tls::Identity {
        certificate: pointer(identity.map(|it| &it.0)),
        key: pointer(identity.and_then(|it| it.1.as_ref())),
    };
    let raw_first = raw(first.as_ref());
    let raw_others: Vec<_> = (others.iter().flatten().map(Some).chain([None]).map(raw)).collect();
    let raw_protocols: Vec<_> = (protocols
        .iter()
        .flatten()
        .map(Some)
        .chain([None])
        .map(pointer))
    .collect();
    let options = tls::Options {
        size: size_of::<tls::Options>(),
        flags: flags(frame)?,
        roots: pointer(roots.as_ref()),
        certificate: raw_first.certificate,
        key: raw_first.key,
        other_identities: raw_others.as_ptr(),
        protocols: raw_protocols.as_ptr(),
    };

    let names_any = roots.is_some() || first.is_some() || raw_others.len() > 1;
    if names_any && options.flags & tls::PEM_TEXT == 0 {
        frame.require(Part::Files)?;
    }

    let (functions, mut message) = (tls::functions(), [0; 1024]);
    // SAFETY: `config_destroy` frees any configuration.
    let config = Config(unsafe { Owned::new(functions.config_destroy) });
    // SAFETY: the strings and arrays outlive the call, and each array has its last entry.
    let status = unsafe {
        (functions.config_create)(
            config.0.out(),
            &options,
            message.as_mut_ptr(),
            message.len(),
        )
    };
    if status < 0 {
        // SAFETY: the message ends in a NUL.
        let message = unsafe { copy_text(message.as_ptr()) };
        return frame.push_results((Nil, message.as_deref(), -i64::from(status)));
    }
    frame.return_handle(config)
}

/// Moves the stream of the first argument to a new handle, which no script can reach until
/// `call(secured, plain)` has replaced it there. Closing the state closes it, which ends the wait.
fn handshake(
    frame: &Frame,
    call: impl FnOnce(*mut *mut sys::cw_stream, *mut sys::cw_stream) -> c_int,
) -> Result<c_int> {
    let (plain, secured) = (frame.handle::<Stream>(1)?, Rc::new(Stream::new()));
    secured.hold(frame, SESSION_MEMORY)?;
    let index = frame.push_handle::<Stream>(Rc::clone(&secured))?;
    let outcome = frame.wait(|| {
        // SAFETY: the place is valid and empty, and both handles free a stream in the same way.
        unsafe { secured.raw.out().write(plain.raw.take()) };
        secured.memory.borrow_mut().extend(plain.memory.take());
        secured.child.set(plain.child.take());
        secured.raw.with(|raw| call(secured.raw.out(), raw))
    });
    outcome.inspect_err(|_| secured.close())?;
    frame.push_results(At(index))
}

fn connect(frame: &Frame) -> Result<c_int> {
    let host = frame.c_string(2)?;
    let config = frame.optional(3, |frame, index| frame.handle::<Config>(index))?;
    handshake(frame, |secured, plain| {
        // SAFETY: the handles are open, and the place and the host outlive the wait. A handshake that
        // has begun does not need its configuration.
        let call =
            |config| unsafe { (tls::functions().client)(secured, plain, host.as_ptr(), config) };
        match &config {
            Some(config) => config.0.with(|raw| call(raw.cast_const())),
            None => call(null()),
        }
    })
    .map_err(|error| error.about(host.to_string_lossy()))
}

fn accept(frame: &Frame) -> Result<c_int> {
    let config = frame.handle::<Config>(2)?;
    handshake(frame, |secured, plain| {
        // SAFETY: as in `connect`.
        config
            .0
            .with(|raw| unsafe { (tls::functions().server)(secured, plain, raw) })
    })
}

fn info(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    let mut info = tls::Info {
        size: size_of::<tls::Info>(),
        ..Default::default()
    };
    // SAFETY: the stream is open.
    let get = |raw: *mut _| unsafe { (tls::functions().info_get)(raw, &mut info) };
    match stream.raw.with(get) {
        sys::CW_ESTATE => return frame.push_results(Nil),
        status => frame.check(status)?,
    };
    // SAFETY: the stream is still open. All is copied before any push, whose finalizers may close it.
    let fields = unsafe {
        let (certificate, size) = (info.peer_certificate, info.peer_certificate_size);
        [
            ("version", copy_text(info.version)),
            ("protocol", copy_text(info.protocol)),
            ("server_name", copy_text(info.server_name)),
            (
                "peer_certificate",
                (size > 0).then(|| std::slice::from_raw_parts(certificate, size).to_vec()),
            ),
        ]
    };
    let table = frame.push_table()?;
    for (name, value) in fields {
        frame.set(table, name, value.as_deref())?;
    }
    Ok(1)
}
