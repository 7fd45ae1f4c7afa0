//! The Rust interface to the sockets and handles of Windows.
#![cfg(all(windows, feature = "runtime"))]

use coweave::{Error, Listener, Loop, Result, Sides, SocketOption, Stream, Udp};
use std::io::Write;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::windows::io::{AsHandle, AsRawSocket, AsSocket, RawHandle};
use std::time::Duration;

#[test]
fn the_standard_librarys_sockets_are_adopted_and_lent_back() -> Result<()> {
    let listener = Listener::adopt(TcpListener::bind("127.0.0.1:0")?.into())?;
    let client = TcpStream::connect(listener.local_address()?)?;
    let raw = client.as_raw_socket();
    let client = Stream::adopt(client.into())?;
    assert_eq!(client.as_socket().as_raw_socket(), raw);
    SocketOption::NoDelay.set(&client, 1)?;
    assert_eq!(SocketOption::NoDelay.get(&client)?, 1);
    coweave::run(|| {
        client.write(b"hello\n")?;
        assert_eq!(listener.accept()?.read_line(80)?.unwrap(), b"hello");
        Ok(())
    })
}

#[test]
fn a_socket_of_the_wrong_kind_comes_back_open() -> Result<()> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    let address = socket.local_addr()?;
    let refusal = Stream::adopt(socket.into()).unwrap_err();
    assert_eq!(refusal.error, Error::INVAL);
    assert_eq!(Udp::adopt(refusal.fd)?.local_address()?, address);
    Ok(())
}

#[test]
fn a_pipe_is_adopted_as_a_handle() -> Result<()> {
    let (reader, mut writer) = std::io::pipe()?;
    let reader = Stream::adopt_handle(reader.into())?;
    writer.write_all(b"hello\n")?;
    assert_eq!(coweave::run(|| reader.read_line(80))?.unwrap(), b"hello");
    Ok(())
}

#[test]
fn two_copies_of_a_pipes_end_write_at_once() -> Result<()> {
    const SIZE: usize = 1 << 20;
    let (reader, writer) = coweave::pipe()?;
    let copy = || {
        Ok::<_, Error>(Stream::adopt_handle(
            writer.as_handle().try_clone_to_owned()?,
        )?)
    };
    let (first, second) = (copy()?, copy()?);
    coweave::run(|| {
        coweave::group(|group| {
            group.spawn(|| Ok(first.write(&vec![1; SIZE])?))?;
            group.spawn(|| Ok(second.write(&vec![0; SIZE])?))?;
            let bytes = reader.read_exactly(2 * SIZE)?.unwrap();
            assert_eq!(bytes.iter().filter(|&&it| it == 1).count(), SIZE);
            Ok(())
        })
    })
}

#[test]
fn sockets_are_waited_for_alone_or_together() -> Result<()> {
    let (near, far) = coweave::stream_pair()?;
    coweave::run(|| {
        let wanted = [
            (near.as_socket(), Sides::READ),
            (far.as_socket(), Sides::WRITE),
        ];
        assert_eq!(coweave::fd_wait_many(&wanted)?, [None, Some(Sides::WRITE)]);
        far.write(b"x")?;
        assert_eq!(coweave::fd_wait(&near, Sides::READ)?, Sides::READ);
        Ok(())
    })
}

#[test]
fn a_host_waits_for_the_loops_event() -> Result<()> {
    unsafe extern "system" {
        fn WaitForSingleObject(object: RawHandle, milliseconds: u32) -> u32;
    }
    Loop::with(|tasks| {
        coweave::spawn(|| coweave::sleep(Duration::from_millis(1)))?;
        while tasks.step()? {
            // SAFETY: the loop keeps its event open.
            assert_eq!(unsafe { WaitForSingleObject(tasks.fd()?, 100_000) }, 0);
        }
        Ok(())
    })
}
