//! Connection pools, reader-writer locks, a group's wait and the later cases of select, from stackful
//! tasks and from futures. The order of waiters is tested from C.

use coweave::future::block_on;
use coweave::{
    ConnectionPool, Error, Event, LoopPool, Resource, ResourcePool, Result, RwLock, Select,
    Signals, Simulation, Stream, ThreadChannel, Ticker, group, pause, run, spawn, tcp_connect,
    tcp_listen, timeout,
};
use futures::{FutureExt, poll};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);

fn briefly<T>(wait: impl FnOnce() -> Result<T>) -> Option<Error> {
    timeout(Duration::from_millis(5), wait).err()
}

/// Answers each line with the same, once `answering` is set.
#[derive(Default)]
struct Server {
    answering: Event,
    connections: Cell<usize>,
}

impl Server {
    fn connect(self: &Rc<Self>) -> Result<Stream> {
        let ((near, far), server) = (coweave::stream_pair_in_memory(0)?, Rc::clone(self));
        self.connections.set(self.connections.get() + 1);
        spawn(move || {
            while let Some(line) = far.read_line(80)? {
                server.answering.wait()?;
                let _ = far.write(&[&line[..], b"\n"].concat());
            }
            Ok(())
        })?;
        Ok(near)
    }
}

async fn query(connection: &Stream, text: &str) -> Result<()> {
    connection
        .write_async(format!("{text}\n").as_bytes())
        .await?;
    assert_eq!(
        connection.read_line_async(80).await?.unwrap(),
        text.as_bytes()
    );
    Ok(())
}

#[test]
fn no_user_of_a_pool_gets_the_reply_to_anothers_query() -> Result<()> {
    for opens_async in [false, true] {
        let server = Rc::new(Server::default());
        let far = Rc::clone(&server);
        let pool = match opens_async {
            true => ConnectionPool::new_async(1, async move || {
                coweave::future::pause().await.and_then(|()| far.connect())
            }),
            false => ConnectionPool::new(1, move || pause().and_then(|()| far.connect())),
        }?;
        let stackful = |text| pool.with(|it| block_on(query(it, text))?);
        let future = |text| pool.with_async(async move |it| query(it, text).await);
        // On the real clock, the deadline could pass before the query has its connection.
        Simulation::new().run(|| {
            pool.acquire()?.release();
            assert_eq!(briefly(|| stackful("timed out")), Some(Error::TIMEDOUT));
            block_on(pool.acquire_async())??.release();
            assert!(future("dropped").now_or_never().is_none());
            let panicked = catch_unwind(AssertUnwindSafe(|| {
                pool.with(|it| -> Result<()> { panic!("{:?}", it.write(b"panicked\n")) })
            }));
            assert!(panicked.is_err());
            server.answering.set();
            stackful("mine")?;
            block_on(future("also mine"))?
        })?;
        assert_eq!(server.connections.get(), 4);
    }
    Ok(())
}

#[test]
fn a_dropped_acquire_cancels_its_opening_and_keeps_to_the_limit() -> Result<()> {
    let opening = Rc::new(Cell::new(0));
    let count = Rc::clone(&opening);
    let pool = ConnectionPool::<(), std::io::Error>::new(1, move || {
        assert_eq!(count.replace(1), 0);
        let slept = briefly(|| coweave::sleep(HOUR));
        count.set(0);
        Err(std::io::Error::other(format!(
            "{}",
            slept == Some(Error::TIMEDOUT)
        )))
    })?;
    run(|| {
        assert!(pool.acquire_async().now_or_never().is_none());
        assert_eq!(pool.acquire().unwrap_err().to_string(), "true");
        Ok(())
    })
}

#[test]
fn a_discarded_resource_leaves_its_pool() -> Result<()> {
    let pool = ResourcePool::new([1, 2])?;
    assert_eq!(Resource::discard(pool.try_acquire()?), 1);
    assert_eq!(pool.try_acquire().map(|it| *it), Ok(2));
    assert_eq!(pool.into_inner(), [2]);
    Ok(())
}

#[test]
fn a_dropped_wait_for_an_rwlock_passes_on_its_place_and_its_grant() -> Result<()> {
    let lock = RwLock::new(0);
    run(|| {
        block_on(async {
            for is_granted in [false, true] {
                let mut reading = Some(lock.read_async().await?);
                let (mut writer, mut reader) =
                    (Box::pin(lock.write_async()), Box::pin(lock.read_async()));
                assert!(poll!(&mut writer).is_pending() && poll!(&mut reader).is_pending());
                reading.take_if(|_| is_granted);
                drop(writer);
                assert_eq!(*reader.await?, 0);
            }
            *lock.write_async().await? += 1;
            Ok(())
        })?
    })?;
    assert_eq!(lock.into_inner(), 1);
    Ok(())
}

#[test]
fn a_group_can_be_waited_for_under_a_timeout() -> Result<()> {
    let (gate, pool) = (ThreadChannel::new(2)?, LoopPool::new(1)?);
    run(|| {
        group(|group| {
            group.spawn(|| gate.recv())?;
            group.spawn(|| {
                assert_eq!(block_on(group.wait_async())?, Err(Error::STATE));
                Ok(())
            })?;
            assert_eq!(briefly(|| group.wait()), Some(Error::TIMEDOUT));
            gate.send(())?;
            block_on(group.wait_async())?
        })?;
        pool.group(|group| {
            group.spawn(|| gate.recv())?;
            assert_eq!(briefly(|| group.wait()), Some(Error::TIMEDOUT));
            gate.send(())?;
            block_on(group.wait_async())?
        })
    })
}

#[cfg(unix)]
const SIGNAL: i32 = libc::SIGUSR1;
#[cfg(windows)]
const SIGNAL: i32 = libc::SIGINT;

#[test]
fn each_source_of_a_select_can_win_and_a_losing_send_keeps_its_item() -> Result<()> {
    let (ticker, signals) = (Ticker::new(HOUR)?, Signals::open(&[SIGNAL])?);
    let (incoming, outgoing) = (ThreadChannel::new(1)?, ThreadChannel::new(0)?);
    let (listener, mut item) = (tcp_listen("127.0.0.1", 0)?, Some(String::from("sent")));
    let shared = tcp_listen("127.0.0.1", 0)?.share()?;
    let (near, far) = coweave::stream_pair_in_memory(0)?;
    run(|| {
        let mut any = |time| {
            Select::new()
                .sleep(time, || Ok("slept".into()))
                .tick(&ticker, |_| Ok("ticked".into()))
                .accept(&listener, |it| it.map(|_| "accepted".into()))
                .accept_shared(&shared, |it| it.map(|_| "shared".into()))
                .readable(&near, |_| Ok(format!("{:?}", near.read_line(9)?)))
                .signal(&signals, |it| Ok((it? == SIGNAL).to_string()))
                .thread_recv(&incoming, |it| it)
                .thread_send(&outgoing, &mut item, |it| it.map(|()| "gone".into()))
                .wait()
        };
        assert_eq!(any(Duration::from_millis(1))?, "slept");
        tcp_connect("127.0.0.1", listener.port())?;
        assert_eq!(any(HOUR)?, "accepted");
        tcp_connect("127.0.0.1", shared.port())?;
        assert_eq!(any(HOUR)?, "shared");
        Select::new().writable(&far, |it| it).wait()?;
        far.write(b"a\n")?;
        assert_eq!(any(HOUR)?, "Some([97])");
        // SAFETY: the signal is caught.
        unsafe { libc::raise(SIGNAL) };
        assert_eq!(any(HOUR)?, "true");
        incoming.send(String::from("received"))?;
        assert_eq!(any(HOUR)?, "received");
        let far_end = outgoing.clone();
        let receiver = std::thread::spawn(move || far_end.recv_blocking());
        assert_eq!(any(HOUR)?, "gone");
        assert_eq!(receiver.join().unwrap()?, "sent");
        Ok(())
    })?;
    assert_eq!(item, None);
    Ok(())
}
