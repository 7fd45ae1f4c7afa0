//! `cooperate` from Rust, with the standard library's blocking calls.

use coweave::Error;
use coweave_cooperate::cooperate;
use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

fn inside<T>(body: impl FnOnce() -> T) -> coweave::Result<T> {
    // SAFETY: no body in this file holds a lock or borrows a thread-local.
    unsafe { cooperate(body) }
}

/// Whether a sleep lets another task run.
fn is_inside() -> bool {
    let has_run = Cell::new(false);
    let answer = coweave::group(|group| {
        group.spawn(|| {
            has_run.set(true);
            Ok(())
        })?;
        std::thread::sleep(Duration::from_micros(100));
        Ok(has_run.get())
    });
    answer.unwrap()
}

#[test]
fn a_client_and_its_server_share_one_thread() -> coweave::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (address, sent) = (listener.local_addr()?, vec![7; 8 << 20]);
    let mut received = Vec::new();
    coweave::run(|| {
        coweave::group(|group| {
            group.spawn(|| {
                inside(|| listener.accept()?.0.read_to_end(&mut received))??;
                Ok(())
            })?;
            group.spawn(|| Ok(inside(|| TcpStream::connect(address)?.write_all(&sent))??))
        })
    })?;
    assert!(received == sent);
    Ok(())
}

#[test]
fn a_deadline_fails_a_read_with_ecanceled() -> coweave::Result<()> {
    let (mut reader, _writer) = std::io::pipe()?;
    let mut errno = None;
    let result = coweave::run(|| {
        coweave::timeout(Duration::from_millis(2), || {
            errno = inside(|| reader.read(&mut [0]))?
                .unwrap_err()
                .raw_os_error();
            Err::<(), _>(Error::CANCELED)
        })
    });
    assert_eq!(
        (result, errno),
        (Err(Error::TIMEDOUT), Some(libc::ECANCELED))
    );
    Ok(())
}

#[test]
fn a_panic_leaves_the_task_outside() -> coweave::Result<()> {
    coweave::run(|| {
        assert!(inside(is_inside)?);
        let panics = || inside(|| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(panics).is_err());
        assert!(!is_inside());
        Ok(())
    })
}

#[test]
fn it_needs_a_task() {
    assert_eq!(inside(|| ()), Err(Error::NOTASK));
}
