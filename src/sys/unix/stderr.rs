//! Writing the library's own reports to standard error.

use super::{check, sigpipe};
use crate::Error;

/// What cannot be written has nowhere else to go.
pub(crate) fn write(text: &str) {
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        // SAFETY: the range is `rest`.
        let written = sigpipe::suppressed(libc::STDERR_FILENO, || unsafe {
            check(libc::write(
                libc::STDERR_FILENO,
                rest.as_ptr().cast(),
                rest.len(),
            ))
        });
        match written {
            Ok(count @ 1..) => rest = &rest[count as usize..],
            Err(Error::EINTR) => {}
            _ => return,
        }
    }
}
