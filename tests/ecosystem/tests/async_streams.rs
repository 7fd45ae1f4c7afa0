//! `AsyncStream` under the I/O traits of `futures-io` and tokio, and under hyper.

use anyhow::Result;
use coweave::future::{self, AsyncStream, block_on};
use coweave::{Error, Stream};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, poll, try_join};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response, client, server};
use hyper_util::rt::TokioIo;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(1);

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `test` as a task with no stack. Nothing may reach the error hook.
fn run_async(test: impl Future<Output = Result<()>>) {
    let (sender, reports) = std::sync::mpsc::channel();
    coweave::set_error_hook(move |_, text| sender.send(text.to_owned()).unwrap());
    coweave::try_run(|| coweave::try_group(|group| group.spawn_future(test))).unwrap();
    assert_eq!(reports.try_recv().ok(), None);
}

async fn tcp_pair() -> coweave::Result<(Stream, Stream)> {
    let listener = future::tcp_listen("127.0.0.1", 0).await?;
    try_join!(
        future::tcp_connect("127.0.0.1", listener.port()),
        listener.accept_async()
    )
}

async fn tls_pair() -> Result<(Stream, Stream)> {
    use coweave_tls::{Options, Pem, accept_async, connect_async};
    let folder = std::env::var("CERTIFICATES").expect("run `make test-ecosystem`");
    let file = |name| Pem::file(format!("{folder}/{name}"));
    let server = Options::new()
        .identity(file("server.pem"), file("server.key"))
        .build()?;
    let client = Options::new().roots(file("root.pem")).build()?;
    let (near, far) = tcp_pair().await?;
    let (near, far) = try_join!(
        connect_async(near, "localhost", Some(&client)),
        accept_async(far, &server)
    )?;
    Ok((near.into(), far.into()))
}

fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

/// The tests that both crates' traits must pass.
macro_rules! trait_tests {
    ($name:ident, $io:path, $end:ident) => {
        mod $name {
            use super::*;
            use $io::{AsyncReadExt, AsyncWriteExt};

            /// How many allocations 300 exchanges make, in which reads and writes both have to wait.
            async fn allocations((near, far): (Stream, Stream), size: usize) -> Result<usize> {
                let (mut near, mut far) = (AsyncStream::new(near), AsyncStream::new(far));
                let (mut mine, mut theirs, mut before) = (vec![1; size], vec![0; size], 0);
                for round in 0..310 {
                    if round == 10 {
                        before = ALLOCATIONS.get();
                    }
                    let ask = async {
                        near.write_all(&mine).await?;
                        near.flush().await?;
                        near.read_exact(&mut mine).await
                    };
                    let answer = async {
                        far.read_exact(&mut theirs).await?;
                        far.write_all(&theirs).await
                    };
                    try_join!(answer, ask)?;
                }
                Ok(ALLOCATIONS.get() - before)
            }

            #[test]
            fn calls_allocate_nothing() {
                run_async(async {
                    assert_eq!(allocations(tcp_pair().await?, 16).await?, 0);
                    assert_eq!(allocations(coweave::stream_pair()?, 300_000).await?, 0);
                    let in_memory = || coweave::stream_pair_in_memory(8);
                    assert_eq!(allocations(in_memory()?, 100).await?, 0);
                    let (pair, mut unordered) = (in_memory()?, FuturesUnordered::new());
                    unordered.push(allocations(pair, 100));
                    assert_eq!(unordered.next().await.unwrap()?, 0);
                    let member =
                        future::try_group(async |_| allocations(tcp_pair().await?, 16).await);
                    assert_eq!(member.await?, 0);
                    Ok(())
                });
            }

            #[test]
            fn both_directions_of_one_stream_wait_side_by_side() {
                run_async(async {
                    let in_memory = coweave::stream_pair_in_memory(1000)?;
                    for (near, far) in [tcp_pair().await?, tls_pair().await?, in_memory] {
                        let (data, mut echoed) = (pattern(3_000_000), vec![0; 3_000_000]);
                        let (mut reader, mut writer) = split(AsyncStream::new(near));
                        let send = async {
                            writer.write_all(&data).await?;
                            writer.$end().await
                        };
                        let echo = async {
                            let (mut from, mut to) =
                                (AsyncStream::new(&far), AsyncStream::new(&far));
                            copy(&mut from, &mut to).await?;
                            to.$end().await
                        };
                        try_join!(send, echo, reader.read_exact(&mut echoed))?;
                        assert!(echoed == data && reader.read(&mut [0]).await? == 0);
                    }
                    Ok(())
                });
            }

            #[test]
            fn a_timeout_is_a_timeout_and_the_stream_goes_on() {
                run_async(async {
                    let (near, far) = tcp_pair().await?;
                    let (mut near, mut buffer) = (AsyncStream::new(near), [0; 4]);
                    let silence = future::try_timeout(MOMENT, near.read(&mut buffer)).await;
                    assert_eq!(silence.unwrap_err().kind(), ErrorKind::TimedOut);
                    // A read that was abandoned before its scope was cancelled leaves no mark.
                    future::scope(async |scope| {
                        assert!(poll!(Box::pin(near.read(&mut buffer))).is_pending());
                        scope.cancel();
                        Ok(())
                    })
                    .await?;
                    far.write_async(b"next\nline\n").await?;
                    assert_eq!(near.read(&mut []).await?, 0);
                    near.read_exact(&mut buffer).await?;
                    assert_eq!(&buffer, b"next");
                    assert_eq!(near.into_inner().read_line_async(9).await?.unwrap(), b"");
                    Ok(())
                });
            }

            #[test]
            fn a_file_is_written_and_read_even_after_an_abandoned_read() {
                let path = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), stringify!($name));
                std::fs::write(&path, "").unwrap();
                run_async(async {
                    const READ_AND_WRITE: i32 = 2;
                    let mut file =
                        AsyncStream::new(future::file_open(&path, READ_AND_WRITE, 0).await?);
                    let (data, mut read) = (pattern(500_000), vec![0; 500_000]);
                    let _ = poll!(Box::pin(file.read(&mut [0; 4])));
                    file.write_all(&data).await?;
                    file.flush().await?;
                    file.get_ref().seek_async(io::SeekFrom::Start(0)).await?;
                    file.read_exact(&mut read).await?;
                    assert!(read == data && std::fs::read(&path)? == data);
                    Ok(())
                });
            }

            #[test]
            fn an_abandoned_read_does_not_keep_a_file_from_its_own_calls() {
                run_async(async {
                    // A file of /proc is never read from the cache.
                    let file = future::file_open("/proc/self/status", 0, 0).await?;
                    let (mut file, mut read) = (AsyncStream::new(file), [0; 5]);
                    // The seek comes before the worker has finished, or long after.
                    for delay in [Duration::ZERO, 20 * MOMENT] {
                        file.get_ref().seek_async(io::SeekFrom::Start(0)).await?;
                        assert!(poll!(Box::pin(file.read(&mut read))).is_pending());
                        if !delay.is_zero() {
                            future::sleep(delay).await?;
                        }
                        file.get_ref().seek_async(io::SeekFrom::Start(1)).await?;
                        file.read_exact(&mut read[..4]).await?;
                        assert_eq!(read[..4], *b"ame:");
                    }
                    Ok(())
                });
            }

            #[test]
            fn an_abandoned_read_holds_neither_a_simulations_clock_nor_the_position() {
                let (silent, _peer) = coweave::stream_pair().unwrap();
                let simulated = coweave::Simulation::new().try_run(|| -> Result<()> {
                    let file = coweave::file_open("/proc/self/status", 0, 0)?;
                    let (mut file, mut read) = (AsyncStream::new(file), [0; 5]);
                    assert!(
                        block_on(async { poll!(Box::pin(file.read(&mut read))) })?.is_pending()
                    );
                    let hour = Duration::from_secs(3600);
                    assert_eq!(
                        coweave::timeout(hour, || silent.read_line(9)),
                        Err(Error::TIMEDOUT)
                    );
                    let mut lent =
                        std::fs::File::from(file.get_ref().as_fd().try_clone_to_owned()?);
                    assert_eq!(io::Seek::stream_position(&mut lent)?, 0);
                    Ok(())
                });
                simulated.unwrap();
            }

            #[test]
            fn a_file_that_is_always_polled_late_is_read_to_its_end() {
                run_async(async {
                    let file = future::file_open("/proc/self/status", 0, 0).await?;
                    let (mut file, mut text) = (AsyncStream::new(file), Vec::new());
                    let mut read = Box::pin(file.read_to_end(&mut text));
                    for attempt in 0.. {
                        if poll!(&mut read)?.is_ready() {
                            break;
                        }
                        assert!(attempt < 1000);
                        future::sleep(20 * MOMENT).await?;
                    }
                    assert!(text.starts_with(b"Name:") && text.ends_with(b"\n"));
                    Ok(())
                });
            }

            #[test]
            fn an_abandoned_call_passes_its_turn_on() {
                run_async(async {
                    let (near, far) = coweave::stream_pair()?;
                    let (mut adapter, mut byte) = (AsyncStream::new(&near), [0]);
                    let mut first = Box::pin(near.read_line_async(9));
                    assert!(poll!(&mut first).is_pending());
                    assert!(poll!(Box::pin(adapter.read(&mut byte))).is_pending());
                    drop(first);
                    far.write_async(b"line\n!").await?;
                    assert_eq!(near.read_line_async(9).await?.unwrap(), b"line");
                    adapter.read_exact(&mut byte).await?;
                    assert_eq!(byte, *b"!");
                    Ok(())
                });
            }

            #[test]
            fn a_stream_serves_in_a_later_loop_and_fails_outside_any() {
                let (near, far) = coweave::stream_pair().unwrap();
                let (mut near, mut buffer) = (AsyncStream::new(near), [0; 1]);
                for _ in 0..2 {
                    run_async(async {
                        let write = async { Ok(far.write_async(b"x").await?) };
                        try_join!(near.read_exact(&mut buffer), write)?;
                        assert!(poll!(Box::pin(near.read(&mut buffer))).is_pending());
                        Ok(())
                    });
                }
                let outside = futures::FutureExt::now_or_never(near.read(&mut buffer));
                assert_eq!(Error::from(outside.unwrap().unwrap_err()), Error::NOTASK);
            }

            use super::$end::{copy, split};
        }
    };
}

/// The two crates' ways to split a stream and to copy, under the name of their last write method.
mod close {
    pub use futures::io::copy;
    use futures::io::{AsyncRead, AsyncReadExt, AsyncWrite};

    pub fn split(stream: impl AsyncRead + AsyncWrite) -> (impl AsyncRead, impl AsyncWrite) {
        stream.split()
    }
}

mod shutdown {
    pub use tokio::io::{copy, split};
}

use futures::io as futures_io;
use tokio::io as tokio_io;
trait_tests!(of_futures, futures_io, close);
trait_tests!(of_tokio, tokio_io, shutdown);

/// Echoes each request's body, or for `/never` does not answer.
async fn serve(stream: Stream) -> Result<()> {
    let echo = service_fn(async |request: Request<Incoming>| {
        if request.uri() == "/never" {
            std::future::pending::<()>().await;
        }
        anyhow::Ok(Response::new(Full::new(
            request.collect().await?.to_bytes(),
        )))
    });
    let io = TokioIo::new(AsyncStream::new(stream));
    Ok(server::conn::http1::Builder::new()
        .serve_connection(io, echo)
        .await?)
}

/// Posts bodies of several sizes on one connection, and checks that they come back.
async fn post(stream: Stream, path: &str) -> Result<()> {
    let io = TokioIo::new(AsyncStream::new(stream));
    let (mut sender, connection) = client::conn::http1::handshake(io).await?;
    future::try_group(async move |group| {
        group.spawn(async { Ok(connection.await?) }).await?;
        for size in [0, 10, 200_000] {
            let body = Bytes::from(pattern(size));
            sender.ready().await?;
            let response = sender.send_request(Request::post(path).body(Full::new(body.clone()))?);
            assert!(response.await?.collect().await?.to_bytes() == body);
        }
        Ok(())
    })
    .await
}

#[test]
fn hypers_server_and_client_talk_on_many_connections_and_over_tls() {
    let served = Cell::new(0);
    run_async(future::try_group(async |group| {
        for index in 0..50 {
            let (near, far) = match index {
                0 => tls_pair().await?,
                _ => tcp_pair().await?,
            };
            group
                .spawn(async { serve(far).await.map(|()| served.set(served.get() + 1)) })
                .await?;
            group.spawn(post(near, "/")).await?;
        }
        Ok(())
    }));
    assert_eq!(served.get(), 50);
}

#[test]
fn a_cancellation_that_comes_up_through_hyper_is_a_timeout() {
    let (near, far) = coweave::stream_pair().unwrap();
    let server = || block_on(serve(far))?;
    let both = || {
        coweave::try_group(|group| {
            group.spawn(server)?;
            group.spawn_future(post(near, "/never"))
        })
    };
    let error = coweave::try_run(|| coweave::try_timeout(MOMENT * 20, both)).unwrap_err();
    assert_eq!(Error::find(&*error), Some(Error::TIMEDOUT), "{error:?}");
}
