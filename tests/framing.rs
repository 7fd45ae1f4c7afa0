//! Framing, buffered and partial writes, copying, offsets and paths, in stackful tasks and in futures.
#![cfg(feature = "runtime")]
#![forbid(unsafe_code)]

use coweave::{
    Error, ListenOptions, PathKind, Result, Stream, Transport, Writer, future, lowlevel,
};
use futures::FutureExt;
use std::io::Write;

/// The library's stream in memory, compiled here to show that it needs only the public interface.
#[path = "../src/io/memory.rs"]
mod memory;

#[test]
fn the_stream_in_memory_works_outside_the_library_and_reports_a_broken_pipe() {
    let (near, far) = memory::stream_pair_in_memory(0).unwrap();
    drop(far);
    let refused = coweave::run(|| Ok(near.write(b"anyone?")?));
    assert_eq!(refused.unwrap_err().errno(), Some(libc::EPIPE));
}

#[test]
fn frames_are_taken_whole_or_not_at_all() -> Result<()> {
    let (near, far) = coweave::stream_pair()?;
    coweave::run(|| {
        let mut writer = Writer::new(&far, 4)?;
        write!(writer, "{}:hello, ", 5)?;
        writer.flush()?;
        drop(writer);
        assert_eq!(far.write_some(b"you")?, 3);
        drop(far);
        assert_eq!(near.read_delimited(b":", 0), Err(Error::TOOLONG));
        assert_eq!(near.read_delimited(b":", 1)?.unwrap(), b"5");
        assert_eq!(near.read_exactly(5)?.unwrap(), b"hello");
        assert_eq!(near.read_exactly(usize::MAX)?, None);
        assert_eq!(near.peek_bytes(usize::MAX, 9)?, b", you");
        Ok(())
    })
}

#[test]
fn a_dropped_frame_or_copy_loses_nothing() -> Result<()> {
    let ((input, from), (to, output)) = (coweave::stream_pair()?, coweave::stream_pair()?);
    // It is sent over and over, since some systems' sockets hold many megabytes.
    let bytes: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(1000);
    coweave::run(|| {
        future::block_on(async {
            // Fill both sockets, so that the copy stops with bytes in its hands.
            let mut sent = 0;
            while let Some(count) = input.write_some_async(&bytes[sent % 251..]).now_or_never() {
                sent += count?;
                assert!(from.copy_to_async(&to, u64::MAX).now_or_never().is_none());
                future::pause().await?;
            }
            assert!(from.read_exactly_async(sent).now_or_never().is_none());
            drop((input, to));
            let mut arrived = output.peek_bytes_async(sent, sent).await?;
            assert!(!arrived.is_empty() && arrived.len() < sent);
            arrived.extend(
                from.read_exactly_async(sent - arrived.len())
                    .await?
                    .unwrap(),
            );
            assert!(arrived.len() == sent && arrived.chunks(251).all(|it| bytes.starts_with(it)));
            Ok(())
        })?
    })
}

#[test]
fn a_future_uses_paths_and_offsets() -> Result<()> {
    let folder = std::env::temp_dir().join(format!("coweave-paths-{}", std::process::id()));
    let (old, new) = (folder.join("old"), folder.join("new"));
    coweave::run(|| {
        future::block_on(async {
            future::directory_create(&folder, 0o700).await?;
            let file = future::file_open(&old, libc::O_RDWR | libc::O_CREAT, 0o600).await?;
            file.write_at_async(b"abc", 2).await?;
            let mut read = [9; 8];
            assert_eq!(file.read_at_async(&mut read, 1).await?, 4);
            assert_eq!(read[..4], *b"\0abc");
            future::path_rename(&old, &new).await?;
            let entries = future::directory_list(&folder).await?;
            assert_eq!(entries, [("new".into(), PathKind::File)]);
            assert_eq!(future::path_stat(&new).await?.size, 5);
            file.close()?; // Wine keeps the name of an open file in its folder.
            future::path_remove(&new).await?;
            future::path_remove(&folder).await
        })?
    })
}

#[test]
fn a_future_flushes_a_frame_and_relays_it_piece_by_piece() -> Result<()> {
    let (to, output) = coweave::stream_pair()?;
    coweave::run(|| {
        let listener = future::block_on(ListenOptions::new().tcp_listen_async("127.0.0.1", 0))??;
        let input = coweave::tcp_connect("127.0.0.1", listener.port())?;
        let from = listener.accept()?;
        future::block_on(async {
            let writer = Writer::new(&input, 64)?;
            writer.write_async(b"abc\r\n").await?;
            assert!(from.peek_bytes_async(1, 1).now_or_never().is_none());
            writer.flush_async().await?;
            assert_eq!(from.copy_some_to_async(&to, 2).await?, 2);
            Ok::<(), Error>(())
        })??;
        // It returns with what has arrived, though the input is still open.
        assert_eq!(from.copy_some_to(&to, u64::MAX)?, 3);
        let frame = future::block_on(output.read_delimited_async(b"\r\n", 9))??;
        assert_eq!(frame.unwrap(), b"abc");
        Ok(())
    })
}
