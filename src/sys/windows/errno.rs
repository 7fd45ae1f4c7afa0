//! The C library's error numbers, and the Win32 and Winsock codes that each stands for.
//!
//! The texts are here too, since MinGW's `strerror` knows none of the network's errors.

use crate::error::{Error, c_str};
use std::ffi::CStr;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Networking::WinSock::*;

/// Each row has a name, its text, and the system's codes for it, of which the first is the usual one.
macro_rules! errnos {
    ($($name:ident $text:literal $($code:ident)*;)*) => {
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

        pub(crate) fn errno_text(errno: i32) -> Option<&'static CStr> {
            match errno {
                $(libc::$name => Some($text),)*
                _ => None,
            }
        }

        /// Each of the system's codes, with its error.
        const CODES: &[(i32, Error)] = &[$($(($code as i32, Error::$name),)*)*];
    };
}

errnos! {
    // It comes first because every call that would block looks for it.
    EAGAIN c"Resource temporarily unavailable" WSAEWOULDBLOCK WSATRY_AGAIN;
    E2BIG c"Argument list too long";
    EACCES c"Permission denied" ERROR_ACCESS_DENIED WSAEACCES ERROR_CANT_ACCESS_FILE
        ERROR_ELEVATION_REQUIRED ERROR_DELETE_PENDING ERROR_NETWORK_ACCESS_DENIED;
    EADDRINUSE c"Address already in use" WSAEADDRINUSE ERROR_ADDRESS_ALREADY_ASSOCIATED;
    EADDRNOTAVAIL c"Cannot assign requested address" WSAEADDRNOTAVAIL;
    EAFNOSUPPORT c"Address family not supported by protocol" WSAEAFNOSUPPORT WSAEPFNOSUPPORT;
    EALREADY c"Operation already in progress" WSAEALREADY;
    EBADF c"Bad file descriptor" ERROR_INVALID_HANDLE WSAEBADF;
    EBADMSG c"Bad message";
    EBUSY c"Device or resource busy" ERROR_BUSY ERROR_SHARING_VIOLATION ERROR_LOCK_VIOLATION
        ERROR_PIPE_BUSY ERROR_USER_MAPPED_FILE;
    ECANCELED c"Operation canceled" ERROR_CANCELLED ERROR_OPERATION_ABORTED;
    ECHILD c"No child processes" ERROR_WAIT_NO_CHILDREN;
    ECONNABORTED c"Software caused connection abort" WSAECONNABORTED ERROR_CONNECTION_ABORTED;
    ECONNREFUSED c"Connection refused" WSAECONNREFUSED ERROR_CONNECTION_REFUSED
        ERROR_PORT_UNREACHABLE;
    ECONNRESET c"Connection reset by peer" WSAECONNRESET ERROR_NETNAME_DELETED;
    EDEADLK c"Resource deadlock avoided" ERROR_POSSIBLE_DEADLOCK;
    EDESTADDRREQ c"Destination address required" WSAEDESTADDRREQ;
    EDOM c"Numerical argument out of domain";
    EEXIST c"File exists" ERROR_ALREADY_EXISTS ERROR_FILE_EXISTS;
    EFAULT c"Bad address" WSAEFAULT ERROR_NOACCESS;
    EFBIG c"File too large" ERROR_FILE_TOO_LARGE;
    EHOSTUNREACH c"No route to host" WSAEHOSTUNREACH WSAEHOSTDOWN ERROR_HOST_UNREACHABLE;
    EILSEQ c"Invalid or incomplete multibyte or wide character" ERROR_NO_UNICODE_TRANSLATION;
    EINPROGRESS c"Operation now in progress" WSAEINPROGRESS;
    EINTR c"Interrupted system call" WSAEINTR;
    EINVAL c"Invalid argument" ERROR_INVALID_PARAMETER WSAEINVAL ERROR_NEGATIVE_SEEK
        ERROR_INVALID_DATA ERROR_INVALID_FLAGS ERROR_NOT_A_REPARSE_POINT;
    EIO c"Input/output error" ERROR_IO_DEVICE;
    EISCONN c"Transport endpoint is already connected" WSAEISCONN;
    EISDIR c"Is a directory" ERROR_DIRECTORY_NOT_SUPPORTED;
    ELOOP c"Too many levels of symbolic links" ERROR_CANT_RESOLVE_FILENAME;
    EMFILE c"Too many open files" ERROR_TOO_MANY_OPEN_FILES WSAEMFILE;
    EMLINK c"Too many links" ERROR_TOO_MANY_LINKS;
    EMSGSIZE c"Message too long" WSAEMSGSIZE;
    ENAMETOOLONG c"File name too long" ERROR_FILENAME_EXCED_RANGE ERROR_BUFFER_OVERFLOW;
    ENETDOWN c"Network is down" WSAENETDOWN;
    ENETRESET c"Network dropped connection on reset" WSAENETRESET;
    ENETUNREACH c"Network is unreachable" WSAENETUNREACH ERROR_NETWORK_UNREACHABLE;
    ENFILE c"Too many open files in system";
    ENOBUFS c"No buffer space available" WSAENOBUFS;
    ENODEV c"No such device" ERROR_DEV_NOT_EXIST ERROR_BAD_UNIT;
    ENOENT c"No such file or directory" ERROR_FILE_NOT_FOUND ERROR_PATH_NOT_FOUND ERROR_INVALID_NAME
        ERROR_INVALID_DRIVE ERROR_BAD_PATHNAME ERROR_BAD_NETPATH ERROR_BAD_NET_NAME
        ERROR_MOD_NOT_FOUND;
    ENOEXEC c"Exec format error" ERROR_BAD_EXE_FORMAT ERROR_BAD_FORMAT
        ERROR_EXE_MACHINE_TYPE_MISMATCH;
    ENOLCK c"No locks available";
    ENOMEM c"Cannot allocate memory" ERROR_NOT_ENOUGH_MEMORY ERROR_OUTOFMEMORY
        ERROR_COMMITMENT_LIMIT ERROR_NO_SYSTEM_RESOURCES ERROR_NOT_ENOUGH_QUOTA;
    ENOPROTOOPT c"Protocol not available" WSAENOPROTOOPT;
    ENOSPC c"No space left on device" ERROR_DISK_FULL ERROR_HANDLE_DISK_FULL
        ERROR_DISK_QUOTA_EXCEEDED;
    ENOSYS c"Function not implemented" ERROR_CALL_NOT_IMPLEMENTED;
    ENOTCONN c"Transport endpoint is not connected" WSAENOTCONN;
    ENOTDIR c"Not a directory" ERROR_DIRECTORY;
    ENOTEMPTY c"Directory not empty" ERROR_DIR_NOT_EMPTY;
    ENOTSOCK c"Socket operation on non-socket" WSAENOTSOCK;
    ENOTTY c"Inappropriate ioctl for device";
    ENXIO c"No such device or address";
    EOPNOTSUPP c"Operation not supported" ERROR_NOT_SUPPORTED WSAEOPNOTSUPP ERROR_INVALID_FUNCTION;
    EOVERFLOW c"Value too large for defined data type" ERROR_ARITHMETIC_OVERFLOW;
    EPERM c"Operation not permitted" ERROR_PRIVILEGE_NOT_HELD;
    EPIPE c"Broken pipe" ERROR_BROKEN_PIPE ERROR_NO_DATA ERROR_PIPE_NOT_CONNECTED WSAESHUTDOWN;
    EPROTO c"Protocol error";
    EPROTONOSUPPORT c"Protocol not supported" WSAEPROTONOSUPPORT WSAESOCKTNOSUPPORT;
    EPROTOTYPE c"Protocol wrong type for socket" WSAEPROTOTYPE;
    ERANGE c"Numerical result out of range";
    EROFS c"Read-only file system" ERROR_WRITE_PROTECT;
    ESPIPE c"Illegal seek" ERROR_SEEK_ON_DEVICE;
    ESRCH c"No such process";
    ETIMEDOUT c"Connection timed out" WSAETIMEDOUT ERROR_TIMEOUT ERROR_SEM_TIMEOUT;
    ETXTBSY c"Text file busy";
    EXDEV c"Invalid cross-device link" ERROR_NOT_SAME_DEVICE;
}

/// What stands for a failure that came with no number, or with one that the table lacks.
pub(crate) const UNKNOWN_ERRNO: i32 = libc::EIO;

/// The error for a code of `GetLastError` or `WSAGetLastError`.
pub(crate) fn from_os_code(code: i32) -> Error {
    let row = CODES.iter().find(|row| row.0 == code);
    row.map_or(Error::from_errno(UNKNOWN_ERRNO), |row| row.1)
}

/// A code that [`from_os_code`] turns into `error`, if there is one.
pub(crate) fn to_os_code(error: Error) -> Option<i32> {
    CODES.iter().find(|row| row.1 == error).map(|row| row.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io;

    #[test]
    fn every_errno_comes_back_from_an_io_error() {
        for errno in 1..200 {
            let error = Error::from_errno(errno);
            assert_eq!(Error::from(io::Error::from(error)), error);
        }
    }

    #[test]
    fn no_code_stands_for_two_errors() {
        for &(code, error) in CODES {
            assert_eq!(from_os_code(code), error);
        }
    }

    #[test]
    fn an_io_error_has_the_kind_that_it_would_on_unix() {
        use io::ErrorKind::*;
        for (error, kind) in [
            (Error::ENOENT, NotFound),
            (Error::EAGAIN, WouldBlock),
            (Error::EPIPE, BrokenPipe),
            (Error::ECONNREFUSED, ConnectionRefused),
            (Error::ENOMEM, OutOfMemory),
        ] {
            assert_eq!(io::Error::from(error).kind(), kind);
        }
    }
}
