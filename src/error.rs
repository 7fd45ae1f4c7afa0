//! The one table of errors. The C constants, `cw_strerror` and Lua's names all come from it.

use std::error::Error as StdError;
use std::ffi::CStr;
use std::num::NonZeroI32;
use std::{fmt, io};

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A negative code: `-errno` for a system error, and below -4095 for the library's own.
///
/// ```
/// use coweave::Error;
///
/// assert_eq!(Error::CLOSED.name(), Some("ECLOSED"));
/// assert_eq!(Error::from_code(-libc::EPIPE).unwrap().errno(), Some(libc::EPIPE));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Error(NonZeroI32);

const MAX_ERRNO: i32 = 4095;

pub(crate) const fn c_str(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("not a C string"),
    }
}

/// What follows `CW_` in the name of an error's C constant.
macro_rules! c_name {
    ($name:ident) => {
        concat!("E", stringify!($name))
    };
    ($name:ident $c_name:ident) => {
        stringify!($c_name)
    };
}

macro_rules! errors {
    ($($name:ident $(as $c_name:ident)? = $code:literal, $text:literal;)*) => {
        impl Error {
            $(
                #[doc = concat!("`CW_", c_name!($name $($c_name)?), "`: ", $text, ".")]
                pub const $name: Error = Error(NonZeroI32::new($code).unwrap());
            )*

            /// Every error of the library's own.
            pub const ALL: &[Error] = &[$(Error::$name),*];

            fn own_entry(self) -> Option<(&'static CStr, &'static CStr)> {
                match self.code() {
                    $($code => Some(const {(
                        c_str(concat!(c_name!($name $($c_name)?), "\0")),
                        c_str(concat!($text, "\0")),
                    )}),)*
                    _ => None,
                }
            }
        }
    };
}

errors! {
    CANCELED = -4096, "cancelled";
    TIMEDOUT = -4097, "the deadline has passed";
    CLOSED = -4098, "the handle is closed";
    INVAL = -4099, "an argument is missing or out of range";
    STATE = -4100, "the object is not in a state that allows this call";
    THREAD = -4101, "the handle belongs to another thread";
    NOTASK = -4102, "not in a task that can wait here";
    SCOPE = -4103, "a scope or group is still open, or was left out of order";
    DEADLOCK = -4104, "deadlock: nothing can wake the waiting tasks";
    LUA = -4105, "Lua raised an error";
    TOOLONG = -4106, "the data is longer than the limit";
    MAPLIMIT = -4107, "no mapping is left for a guarded stack: raise vm.max_map_count, or use Linux 6.13 or later";
    PANIC = -4108, "a Rust task panicked";
    RESOLVE = -4109, "the host name could not be resolved";
    WOULDBLOCK = -4110, "the call would have to wait";
    PROTOTHREAD = -4111, "the protothread has no valid resume point";
    EXCEPTION = -4112, "a C++ task threw an exception";
    NOTREPLACED = -4113, "the C library's calls are not replaced: link libcoweave-cooperate into the program itself, before libc and with its symbols exported, or name it in LD_PRELOAD";
    FAILED = -4114, "a Rust task returned an error";

    // <coweave/pt/error.h> defines these, for programs that link nothing.
    PT_UNSAVABLE as PT_EUNSAVABLE = -4200, "the protothread is not at a checkpoint";
    PT_CAPACITY as PT_ECAPACITY = -4201, "the buffer is too small for the saved state";
    PT_TRUNCATED as PT_ETRUNCATED = -4202, "the saved state is truncated";
    PT_CORRUPT as PT_ECORRUPT = -4203, "the saved state is corrupt";
    PT_FOREIGN as PT_EFOREIGN = -4204, "the data is not a saved protothread";
    PT_FORMAT as PT_EFORMAT = -4205, "the saved state is in a newer format";
    PT_TYPE as PT_ETYPE = -4206, "the saved state is of another type";
    PT_VERSION as PT_EVERSION = -4207, "the saved state is of a newer version of its type";
    PT_CHECKPOINT as PT_ECHECKPOINT = -4208, "the saved state is at an unknown checkpoint";
    PT_FIELD as PT_EFIELD = -4209, "the saved fields do not match those of the type";

    // libcoweave-tls returns these.
    TLS_EXPIRED as TLS_EEXPIRED = -4300, "the peer's certificate has expired";
    TLS_NOTYETVALID as TLS_ENOTYETVALID = -4301, "the peer's certificate is not yet valid";
    TLS_WRONGNAME as TLS_EWRONGNAME = -4302, "the peer's certificate is for the wrong name";
    TLS_UNTRUSTED as TLS_EUNTRUSTED = -4303, "the peer's certificate is not from a trusted issuer";
    TLS_CERTIFICATE as TLS_ECERTIFICATE = -4304, "the peer's certificate is malformed, forged or not meant for this use";
    TLS_NOCERTIFICATE as TLS_ENOCERTIFICATE = -4305, "the peer showed no certificate";
    TLS_REFUSED as TLS_EREFUSED = -4306, "the peer refused our certificate, our lack of one, or the name that we asked for";
    TLS_INCOMPATIBLE as TLS_EINCOMPATIBLE = -4307, "the peer has no TLS version, cipher or application protocol in common with us";
    TLS_PROTOCOL as TLS_EPROTOCOL = -4308, "the peer does not speak TLS, or what it sent was altered";
    TLS_TRUNCATED as TLS_ETRUNCATED = -4309, "the TLS stream was truncated: the connection ended with no close_notify";
    TLS_CONFIG as TLS_ECONFIG = -4310, "a TLS certificate, key or setting is missing or cannot be used";
    TLS_NOROOTS as TLS_ENOROOTS = -4311, "no root certificate was found: install the system's, or correct SSL_CERT_FILE";
}

impl Error {
    /// Not an error: it carries `CW_PENDING` out of a stackless task's wait, as `?` would an error.
    #[cfg(feature = "runtime")]
    pub(crate) const PENDING: Error = Error(NonZeroI32::new(32752).unwrap());
    /// `-ENOMEM`: something that the call needs does not fit in memory.
    pub const NO_MEMORY: Error = Error::ENOMEM;

    /// The error with this code, or `None` for zero and positive codes, which mean success.
    #[inline]
    pub const fn from_code(code: i32) -> Option<Error> {
        match NonZeroI32::new(code) {
            Some(nonzero) if code < 0 => Some(Error(nonzero)),
            _ => None,
        }
    }

    pub(crate) const fn from_errno(errno: i32) -> Error {
        match NonZeroI32::new(errno.wrapping_neg()) {
            Some(code) if errno > 0 => Error(code),
            _ => Error(NonZeroI32::new(-crate::sys::UNKNOWN_ERRNO).unwrap()),
        }
    }

    /// Whether the process or the system is out of descriptors or memory, which may pass.
    #[cfg(feature = "runtime")]
    pub(crate) fn is_shortage(self) -> bool {
        matches!(
            self,
            Error::EMFILE | Error::ENFILE | Error::ENOBUFS | Error::ENOMEM
        )
    }

    pub(crate) fn last_os_error() -> Error {
        io::Error::last_os_error().into()
    }

    /// The code that the C ABI returns.
    #[inline]
    pub const fn code(self) -> i32 {
        self.0.get()
    }

    /// The positive `errno`, if this is a system error.
    pub const fn errno(self) -> Option<i32> {
        if self.code() >= -MAX_ERRNO {
            Some(-self.code())
        } else {
            None
        }
    }

    /// A short name such as `ECANCELED` or `EPIPE`.
    pub fn name(self) -> Option<&'static str> {
        self.c_name()?.to_str().ok()
    }

    pub(crate) fn c_name(self) -> Option<&'static CStr> {
        self.own_entry()
            .map(|entry| entry.0)
            .or_else(|| crate::sys::errno_name(self.errno()?))
    }

    pub(crate) fn c_text(self) -> &'static CStr {
        let own = self.own_entry().map(|entry| entry.1);
        own.or_else(|| crate::sys::errno_text(self.errno()?))
            .unwrap_or(c"unknown error")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.c_text().to_string_lossy())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}: {self})",
            self.name().unwrap_or("Error"),
            self.code()
        )
    }
}

/// The source of [`Error::CANCELED`]. A wrapper such as `io::Error`, or `thiserror`'s `transparent`,
/// leaves the error that it holds out of the chain of sources, but not that error's own source.
#[derive(Debug)]
pub(crate) struct Cancellation;

impl fmt::Display for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scope around the wait was cancelled, or ran out of time")
    }
}

impl StdError for Cancellation {}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        (*self == Error::CANCELED).then_some(&Cancellation)
    }
}

/// `error` and its sources, with what any `io::Error` among them holds.
pub(crate) fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner),
            None => error.source(),
        }
    })
}

impl Error {
    /// The first of our errors, or system error, in `error` and its sources. It sees through context
    /// and `io::Error`.
    ///
    /// ```
    /// use coweave::Error;
    ///
    /// let wrapped = std::io::Error::other(std::io::Error::from(Error::CANCELED));
    /// assert_eq!(Error::find(&wrapped), Some(Error::CANCELED));
    /// assert_eq!(Error::find(&std::fmt::Error), None);
    /// ```
    pub fn find(error: &(dyn StdError + 'static)) -> Option<Error> {
        causes(error).find_map(|cause| {
            let errno = cause.downcast_ref().and_then(io::Error::raw_os_error);
            (cause.downcast_ref().copied())
                .or(errno.map(crate::sys::from_os_code))
                .or(cause.is::<Cancellation>().then_some(Error::CANCELED))
        })
    }

    /// The kind of `io::Error` that this converts to. A cancellation is not `Interrupted`, which
    /// callers retry for ever.
    pub(crate) fn io_kind(self) -> io::ErrorKind {
        if let Some(code) = crate::sys::to_os_code(self) {
            return io::Error::from_raw_os_error(code).kind();
        }
        match self {
            Error::TIMEDOUT => io::ErrorKind::TimedOut,
            Error::INVAL | Error::TLS_CONFIG => io::ErrorKind::InvalidInput,
            Error::WOULDBLOCK => io::ErrorKind::WouldBlock,
            Error::CLOSED => io::ErrorKind::BrokenPipe,
            Error::DEADLOCK => io::ErrorKind::Deadlock,
            Error::MAPLIMIT => io::ErrorKind::OutOfMemory,
            Error::TLS_TRUNCATED => io::ErrorKind::UnexpectedEof,
            Error::TOOLONG
            | Error::TLS_EXPIRED
            | Error::TLS_NOTYETVALID
            | Error::TLS_WRONGNAME
            | Error::TLS_UNTRUSTED
            | Error::TLS_CERTIFICATE
            | Error::TLS_NOCERTIFICATE
            | Error::TLS_REFUSED
            | Error::TLS_INCOMPATIBLE
            | Error::TLS_PROTOCOL => io::ErrorKind::InvalidData,
            _ => io::ErrorKind::Other,
        }
    }
}

impl From<io::Error> for Error {
    /// Undoes the opposite conversion. An error with no code of any kind becomes `EIO`, and loses its
    /// text: to keep that, fail with the `io::Error` itself, as `try_run` and `try_group` allow.
    fn from(error: io::Error) -> Error {
        if let Some(own) = error.get_ref().and_then(|inner| Error::find(inner)) {
            return own;
        }
        match (error.raw_os_error(), error.kind()) {
            (Some(code), _) => crate::sys::from_os_code(code),
            (None, io::ErrorKind::InvalidInput) => Error::INVAL,
            (None, io::ErrorKind::OutOfMemory) => Error::NO_MEMORY,
            (None, io::ErrorKind::BrokenPipe) => Error::EPIPE,
            (None, _) => Error::EIO,
        }
    }
}

impl From<Error> for io::Error {
    /// The result has the nearest `ErrorKind`, and converts back. A cancellation's kind is `Other`,
    /// since callers retry `Interrupted` for ever.
    fn from(error: Error) -> io::Error {
        match crate::sys::to_os_code(error) {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(error.io_kind(), error),
        }
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Error {
        Error::NO_MEMORY
    }
}
