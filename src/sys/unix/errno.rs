//! The system's error numbers, as constants of [`Error`] and as names.

use crate::error::{Error, c_str};
use std::ffi::CStr;

macro_rules! errno_names {
    ($($name:ident)*) => {
        #[allow(dead_code, reason = "there is one for every name")]
        impl Error {
            $(pub(crate) const $name: Error = Error::from_errno(libc::$name);)*
        }

        /// A name such as `EPIPE`.
        pub(crate) fn errno_name(errno: i32) -> Option<&'static CStr> {
            match errno {
                $(libc::$name => Some(const { c_str(concat!(stringify!($name), "\0")) }),)*
                _ => None,
            }
        }
    };
}

errno_names! {
    E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY
    ECANCELED ECHILD ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST
    EFAULT EFBIG EHOSTDOWN EHOSTUNREACH EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP
    EMFILE EMLINK EMSGSIZE ENAMETOOLONG ENETDOWN ENETRESET ENETUNREACH ENFILE ENOBUFS ENODEV ENOENT
    ENOEXEC ENOLCK ENOMEM ENOPROTOOPT ENOSPC ENOSYS ENOTCONN ENOTDIR ENOTEMPTY ENOTSOCK ENOTTY
    ENXIO EOPNOTSUPP EOVERFLOW EPERM EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EROFS
    ESHUTDOWN ESPIPE ESRCH ESTALE ETIMEDOUT ETXTBSY EXDEV
}

/// What stands for a failure that came with no number.
pub(crate) const UNKNOWN_ERRNO: i32 = libc::EIO;
