//! Opening files.

use crate::clock::{self, MILLISECOND};
use crate::io::public::Stream;
use crate::io::{Backend, RawStream};
use crate::offload::Call;
use crate::reactor::READ;
use crate::runtime::{Progress, Reason, wait};
use crate::sys::descriptor::Kind;
use crate::sys::file::{NativePath, OpenOptions};
use crate::{Error, Result};
use std::path::Path;

/// Nothing announces that another process has given up its lease on a file, so opening is tried this
/// often. A blocking open could not be cancelled, and would keep a worker for up to 45 seconds.
const LEASE_RETRY_INTERVAL: i64 = 10 * MILLISECOND;

/// Opens a file as a stream. Whatever may block for the disk is done on worker threads. `flags` and `mode` are those of
/// `open(2)`. To use a [`std::fs::File`] instead, [adopt](Stream::adopt) it.
///
/// A cancelled read ends at once, and what it would have got goes to the next. A call that changes
/// something is withdrawn if no worker has begun it, and is otherwise finished and reported.
///
/// ```
/// coweave::run(|| {
///     let file = coweave::file_open("Cargo.toml", libc::O_RDONLY, 0)?;
///     assert_eq!(file.read_line(80)?.unwrap(), b"[package]");
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub fn file_open(path: impl AsRef<Path>, flags: i32, mode: u32) -> Result<Stream> {
    open(path.as_ref(), OpenOptions { flags, mode })
}

fn open(path: &Path, options: OpenOptions) -> Result<Stream> {
    NativePath::check_length(path)?;
    let prepare = || {
        let path = NativePath::new(path);
        move || options.open(&path?)
    };
    let opened = wait(Reason::File, Call::default, |call, cx| {
        if cx.is_first()
            && let Some(opened) = NativePath::new(path)
                .ok()
                .and_then(|it| options.open_cached(&it))
        {
            return Progress::Done(opened);
        }
        let progress = if options.has_effect() {
            call.step_to_end(cx, prepare)
        } else {
            call.step(cx, prepare)
        };
        match progress {
            Progress::Done(Err(Error::EAGAIN)) if !options.is_nonblocking() => {
                cx.park_until(clock::after(LEASE_RETRY_INTERVAL))
            }
            other => other,
        }
    })?;
    let backend = Backend::for_opened(&opened)?;
    let stream = RawStream::new(opened.handle, backend);
    if opened.kind == Kind::Fifo && options.is_read_only() {
        // Until its first writer comes, a read would report the end.
        stream.endpoint.registration.not_ready(READ);
    }
    Ok(Stream(stream))
}
