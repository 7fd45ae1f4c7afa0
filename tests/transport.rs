//! Streams over a transport that is written in safe Rust.
#![cfg(feature = "runtime")]
#![forbid(unsafe_code)]

use coweave::lowlevel::{self, Context};
use coweave::{Error, Result, Sides, Stream, Transport};
use std::cell::RefCell;
use std::io::{BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Poll, ready};

/// Keeps what is written until a flush, and says goodbye at the end. It panics on reading a `!`.
struct Buffered {
    inner: Stream,
    output: Vec<u8>,
    has_said_goodbye: bool,
}

fn buffered(inner: Stream) -> Stream {
    Stream::from_transport(Buffered {
        inner,
        output: Vec::new(),
        has_said_goodbye: false,
    })
}

impl Transport for Buffered {
    fn poll_read(&mut self, context: &Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize>> {
        let count = ready!(self.inner.poll_read(context, buffer))?;
        assert!(!buffer[..count].contains(&b'!'));
        Poll::Ready(Ok(count))
    }

    fn poll_write(&mut self, _: &Context<'_>, data: &[u8]) -> Poll<Result<usize>> {
        self.output.extend(data);
        Poll::Ready(Ok(data.len()))
    }

    fn poll_flush(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        while !self.output.is_empty() {
            let count = ready!(self.inner.poll_write(context, &self.output))?;
            self.output.drain(..count);
        }
        self.inner.poll_flush(context)
    }

    fn poll_shutdown(&mut self, context: &Context<'_>) -> Poll<Result<()>> {
        if !std::mem::replace(&mut self.has_said_goodbye, true) {
            self.output.extend(b"goodbye\n");
        }
        ready!(self.poll_flush(context))?;
        self.inner.poll_shutdown(context)
    }

    fn inner(&self) -> Option<&Stream> {
        Some(&self.inner)
    }
}

#[test]
fn futures_read_write_and_shut_a_transport() -> Result<()> {
    let (near, far) = coweave::stream_pair_in_memory(3)?;
    let (near, far) = (buffered(near), buffered(far));
    let send = async {
        near.write_async(b"hello\n").await?;
        near.shutdown_async(Sides::WRITE).await
    };
    let receive = async {
        let mut lines = Vec::new();
        while let Some(line) = far.read_line_async(80).await? {
            lines.push(line);
        }
        Ok(lines)
    };
    let both = futures::future::try_join(send, receive);
    let ((), lines) = coweave::run(|| coweave::future::block_on(both)?)?;
    assert_eq!(lines, [&b"hello"[..], b"goodbye"]);
    Ok(())
}

#[test]
fn flush_sends_what_a_dropped_write_left_in_the_transport() -> Result<()> {
    let (near, far) = coweave::stream_pair_in_memory(3)?;
    let near = buffered(near);
    coweave::run(|| {
        coweave::future::block_on(async {
            let write = std::pin::pin!(near.write_async(b"hello\n"));
            assert!(futures::poll!(write).is_pending());
        })?;
        coweave::group(|group| {
            group.spawn(|| Ok((&near).flush()?))?;
            assert_eq!(buffered(far).lines().next().unwrap()?, "hello");
            Ok(())
        })
    })
}

#[test]
fn a_panic_in_a_transport_reaches_the_caller_and_leaves_the_stream_usable() -> Result<()> {
    let (near, far) = coweave::stream_pair()?;
    let far = buffered(far);
    coweave::run(|| {
        near.write(b"!")?;
        assert!(catch_unwind(AssertUnwindSafe(|| far.read_line(80))).is_err());
        near.write(b"calm\n")?;
        assert_eq!(far.read_line(80)?.unwrap(), b"calm");
        Ok(())
    })
}

#[test]
fn dropping_a_stream_wakes_a_wait_that_has_polled_it() -> Result<()> {
    let (near, _far) = coweave::stream_pair()?;
    let slot = RefCell::new(Some(near));
    let waited = coweave::run(|| {
        coweave::group(|group| {
            group.spawn(|| {
                slot.take();
                Ok(())
            })?;
            lowlevel::wait("a byte", |context| match &*slot.borrow() {
                Some(stream) => stream.poll_read(context, &mut [0]),
                None => Poll::Ready(Err(Error::CLOSED)),
            })
        })
    });
    assert_eq!(waited, Err(Error::CLOSED));
    Ok(())
}

#[test]
fn what_a_poll_gave_to_a_file_is_written_in_its_place_even_without_a_flush() -> Result<()> {
    let path = format!("{}/polled", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, "one\ntwo\nthree\n")?;
    coweave::run(|| {
        let file = coweave::file_open(&path, libc::O_RDWR, 0)?;
        let put = |data| lowlevel::wait("put", |context| file.poll_write(context, data));
        file.read_line(80)?;
        assert_eq!(put(b"TWO"), Ok(3));
        assert_eq!(file.read_line(80)?.unwrap(), b"");
        assert_eq!(put(b"THREE"), Ok(5));
        file.close()
    })?;
    assert_eq!(std::fs::read_to_string(&path)?, "one\nTWO\nTHREE\n");
    Ok(())
}
