//! Writing the library's own reports to standard error.

use std::io::Write;

/// What cannot be written has nowhere else to go.
pub(crate) fn write(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
