//! What the Rust tests spell differently on Unix and on Windows.
#![allow(dead_code, reason = "each test program uses a part")]

use coweave::{Command, Stdio, Stream};
use std::fs::File;
use std::io;
use std::net::{TcpListener, TcpStream};
#[cfg(unix)]
use std::os::fd::{AsFd, BorrowedFd};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsSocket, BorrowedSocket};

/// Two ends of a connection.
pub fn socket_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let near = TcpStream::connect(listener.local_addr()?)?;
    Ok((near, listener.accept()?.0))
}

#[cfg(unix)]
pub fn borrow_socket(socket: &TcpStream) -> BorrowedFd<'_> {
    socket.as_fd()
}

#[cfg(windows)]
pub fn borrow_socket(socket: &TcpStream) -> BorrowedSocket<'_> {
    socket.as_socket()
}

/// A second descriptor or handle for a stream's file.
pub fn duplicate(file: &Stream) -> io::Result<File> {
    #[cfg(unix)]
    let copy = file.as_fd().try_clone_to_owned();
    #[cfg(windows)]
    let copy = file.as_handle().try_clone_to_owned();
    copy.map(File::from)
}

pub fn adopt_file(file: File) -> coweave::Result<Stream> {
    #[cfg(unix)]
    let adopted = Stream::adopt(file.into());
    #[cfg(windows)]
    let adopted = Stream::adopt_handle(file.into());
    Ok(adopted?)
}

pub fn redirect_to(file: &File) -> Stdio<'_> {
    #[cfg(unix)]
    return Stdio::Fd(file.as_fd());
    #[cfg(windows)]
    return Stdio::Handle(file.as_handle());
}

/// A program that exists, and ends at once.
pub fn do_nothing<'a>() -> Command<'a> {
    match cfg!(windows) {
        true => Command::new("cmd").args(["/d", "/c", "exit"]),
        false => Command::new("true"),
    }
}

/// A program that runs until its input ends.
pub fn wait_for_input<'a>() -> Command<'a> {
    match cfg!(windows) {
        true => Command::new("cmd")
            .args(["/d", "/c", "pause"])
            .stdout(Stdio::Null),
        false => Command::new("cat"),
    }
}

/// On Unix, one that has ended counts until it is reaped.
#[cfg(unix)]
pub fn is_running(process: u32) -> bool {
    // SAFETY: the signal 0 is not sent.
    unsafe { libc::kill(process.cast_signed(), 0) == 0 }
}

#[cfg(windows)]
pub fn is_running(process: u32) -> bool {
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
    const SYNCHRONIZE: u32 = 0x10_0000;
    unsafe extern "system" {
        safe fn OpenProcess(access: u32, inherit: i32, id: u32) -> HandleOrNull;
        fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
    }
    // SAFETY: the handle is open.
    OwnedHandle::try_from(OpenProcess(SYNCHRONIZE, 0, process))
        .is_ok_and(|it| unsafe { WaitForSingleObject(it.as_raw_handle(), 0) } != 0)
}
