//! The failure of a write reaches someone, even if the call that met it could not return it.
#![cfg(feature = "runtime")]

use coweave::{Error, Result, Stream};
use std::io::Write;
use std::pin::pin;

/// A file that refuses writes, on which a future has begun one and been dropped.
fn file_with_an_abandoned_write() -> Result<Stream> {
    coweave::set_offload_limit(1)?;
    let file = coweave::file_open("Cargo.toml", libc::O_RDONLY, 0)?;
    coweave::future::block_on(async {
        let mut write = pin!(file.write_async(b"refused"));
        assert!(futures::poll!(&mut write).is_pending());
        coweave::future::offload_detached(|| ()).await // The one worker has done the write.
    })??;
    Ok(file)
}

fn errno(result: Result<()>) -> Option<i32> {
    result.err().and_then(Error::errno)
}

#[test]
fn an_abandoned_write_that_fails_is_reported_once_by_the_next_sync_or_close() -> Result<()> {
    coweave::run(|| {
        let file = file_with_an_abandoned_write()?;
        assert_eq!(errno(file.sync()), Some(libc::EBADF));
        file.close()?;
        let closed = file_with_an_abandoned_write()?.close();
        assert_eq!(errno(closed), Some(libc::EBADF));
        Ok(())
    })
}

#[test]
fn dropping_the_file_hands_that_failure_to_the_hook() -> Result<()> {
    let (sender, reports) = std::sync::mpsc::channel();
    coweave::set_error_hook(move |error, _| sender.send(error.errno()).unwrap());
    coweave::run(|| file_with_an_abandoned_write().map(drop))?;
    assert_eq!(Vec::from_iter(reports.try_iter()), [Some(libc::EBADF)]);
    Ok(())
}

#[test]
fn the_failure_of_a_partial_std_write_is_returned_by_flush() -> Result<()> {
    coweave::run(|| {
        let (mut near, far) = coweave::stream_pair_in_memory(4)?;
        coweave::spawn(move || far.close())?;
        assert_eq!(Write::write(&mut near, b"too much")?, 4);
        let flushed = near.flush().map_err(Error::from);
        assert_eq!(errno(flushed), Some(libc::EPIPE));
        near.close()
    })
}
