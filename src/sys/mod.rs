//! Every system call. Each family of systems has a folder, and offers the crate the same items.

#[cfg(feature = "runtime")]
pub(crate) mod path_info;
#[cfg(feature = "runtime")]
pub(crate) mod socket;
#[cfg(feature = "runtime")]
mod symbol;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use family::*;
#[cfg(unix)]
use unix as family;
#[cfg(windows)]
use windows as family;

/// The error for the code in an `io::Error`, which on Unix is an `errno`.
#[cfg(unix)]
#[inline]
pub(crate) fn from_os_code(code: i32) -> crate::Error {
    crate::Error::from_errno(code)
}

/// Undoes [`from_os_code`].
#[cfg(unix)]
#[inline]
pub(crate) fn to_os_code(error: crate::Error) -> Option<i32> {
    error.errno()
}

/// A thread-local `Cell` of a `u64` or a pointer, which must start as zero. It keeps its value through the
/// destructors of other thread-locals. With MinGW, Rust's own are all destroyed. macOS still resets it before
/// the destructors of a program's `pthread` keys.
#[cfg(feature = "runtime")]
macro_rules! lasting_local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $zero:expr) => {
        #[cfg(not(all(windows, target_env = "gnu")))]
        thread_local! {
            $(#[$doc])*
            static $name: std::cell::Cell<$type> = const { std::cell::Cell::new($zero) };
        }
        #[cfg(all(windows, target_env = "gnu"))]
        $(#[$doc])*
        static $name: $crate::sys::slot::typed::Local<$type> = $crate::sys::slot::typed::Local::new();
    };
}
#[cfg(feature = "runtime")]
pub(crate) use lasting_local;
