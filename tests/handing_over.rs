//! Descriptors, listeners' paths and children that pass from one owner to another, on Unix.
#![cfg(all(unix, feature = "runtime"))]
#![forbid(unsafe_code)]

use coweave::{Command, PathKind, Result, Stdio, Stream, future};
use std::os::fd::AsFd;
use std::path::PathBuf;

fn scratch_path(name: &str) -> PathBuf {
    std::env::temp_dir().join(format!("coweave-{name}-{}", std::process::id()))
}

#[test]
fn a_future_sends_a_descriptor_and_receives_it() -> Result<()> {
    let ((near, far), (reader, writer)) = (coweave::stream_pair()?, coweave::pipe()?);
    coweave::run(|| {
        future::block_on(async {
            near.write_fds_async(b"!", &[writer.as_fd()]).await?;
            drop(writer);
            let mut byte = [0];
            let (count, mut fds) = far.read_fds_async(&mut byte, 4).await?;
            assert_eq!((count, byte, fds.len()), (1, *b"!", 1));
            Stream::adopt(fds.remove(0))?.write_async(b"hi").await?;
            assert_eq!(reader.peek_bytes_async(9, 9).await?, b"hi");
            Ok(())
        })?
    })
}

#[test]
fn a_listener_removes_its_path_unless_it_is_told_to_leave_it() -> Result<()> {
    let path = scratch_path("successor");
    for (is_shared, unlink) in [(false, true), (false, false), (true, true), (true, false)] {
        let listener = coweave::unix_listen(&path)?;
        if is_shared {
            listener.share()?.set_unlink_on_close(unlink)?;
        } else {
            listener.set_unlink_on_close(unlink)?;
            drop(listener);
        }
        assert_eq!(std::fs::remove_file(&path).is_err(), unlink);
    }
    Ok(())
}

#[test]
fn a_link_is_described_apart_from_its_target() -> Result<()> {
    let path = scratch_path("link");
    std::os::unix::fs::symlink("/", &path)?;
    coweave::run(|| {
        assert_eq!(coweave::path_stat(&path)?.kind, PathKind::Directory);
        assert_eq!(coweave::path_lstat(&path)?.kind, PathKind::Link);
        let in_a_future = future::block_on(future::path_lstat(&path))??;
        assert_eq!(in_a_future.kind, PathKind::Link);
        coweave::path_remove(&path)
    })
}

#[test]
fn a_detached_child_outlives_its_handle() -> Result<()> {
    let command = Command::new("cat").stdin(Stdio::Pipe).stdout(Stdio::Pipe);
    let mut child = command.spawn()?;
    let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    child.detach()?;
    coweave::run(|| {
        input.write(b"still here\n")?;
        assert_eq!(output.read_line(80)?.unwrap(), b"still here");
        Ok(())
    })
}
