//! What the bridge needs of Windows.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::os::windows::io::{
    AsRawHandle, AsRawSocket, BorrowedHandle, BorrowedSocket, FromRawHandle, FromRawSocket,
    OwnedHandle, OwnedSocket,
};
use std::path::Path;
use std::time::Instant;
use std::{mem, ptr};
use windows_sys::Win32::Foundation::{FILETIME, GetHandleInformation, HANDLE};
use windows_sys::Win32::Networking::WinSock::{SO_TYPE, SOL_SOCKET, getsockopt};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESET, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualAlloc, VirtualQuery,
    VirtualUnlock,
};
use windows_sys::Win32::System::SystemInformation::{
    ComputerNamePhysicalDnsHostname, GetComputerNameExW,
};
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

/// The C library's signals, and the number that the core takes for `SIGKILL`.
pub(crate) const SIGNALS: &[(&str, c_int)] = &[
    ("SIGABRT", libc::SIGABRT),
    ("SIGBREAK", 21),
    ("SIGFPE", libc::SIGFPE),
    ("SIGILL", libc::SIGILL),
    ("SIGINT", libc::SIGINT),
    ("SIGKILL", 9),
    ("SIGSEGV", libc::SIGSEGV),
    ("SIGTERM", libc::SIGTERM),
];

/// The thread's CPU time in nanoseconds. Unlike the wall clock, it stands still while the
/// process is descheduled.
///
/// Windows charges a thread for 16 ms at a time, which would put a short run over its budget. So this
/// follows that count no faster than the wall clock moves.
pub(crate) fn cpu_time() -> i64 {
    thread_local! {
        static LAST: Cell<Option<(i64, Instant)>> = const { Cell::new(None) };
    }
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call only stores the four times.
    unsafe {
        GetThreadTimes(
            GetCurrentThread(),
            &mut start,
            &mut end,
            &mut kernel,
            &mut user,
        )
    };
    let ticks =
        |time: FILETIME| i64::from(time.dwHighDateTime) << 32 | i64::from(time.dwLowDateTime);
    let (charged, now) = ((ticks(kernel) + ticks(user)) * 100, Instant::now());
    let time = LAST.get().map_or(charged, |(time, then)| {
        charged.min(time + (now - then).as_nanos() as i64)
    });
    LAST.set(Some((time, now)));
    time
}

pub(crate) fn host_name() -> Option<Vec<u8>> {
    let mut name = [0u16; 256];
    let (kind, mut length) = (ComputerNamePhysicalDnsHostname, name.len() as u32);
    // SAFETY: the buffer has that much room.
    let is_known = unsafe { GetComputerNameExW(kind, name.as_mut_ptr(), &mut length) } != 0;
    is_known.then(|| String::from_utf16_lossy(&name[..length as usize]).into_bytes())
}

/// What a descriptor's number stands for. The two are copied and closed by different calls.
enum Object {
    Socket(OwnedSocket),
    Handle(OwnedHandle),
}

/// As in the core, 0 to 2 are the standard streams, and any other number is a handle or a socket.
fn handle_of(fd: c_int) -> HANDLE {
    match [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].get(fd as usize) {
        // SAFETY: the call takes no pointer.
        Some(&name) => unsafe { GetStdHandle(name) },
        None => ptr::without_provenance_mut(fd as usize),
    }
}

fn is_socket(handle: HANDLE) -> bool {
    let (mut kind, mut size) = (0 as c_int, size_of::<c_int>() as c_int);
    // SAFETY: the call writes no more than `size` bytes, and refuses a number that is no socket.
    unsafe {
        getsockopt(
            handle.addr(),
            SOL_SOCKET,
            SO_TYPE,
            (&raw mut kind).cast(),
            &mut size,
        ) == 0
    }
}

impl Object {
    /// Fails with an `errno`.
    fn copy_of(fd: c_int) -> Result<Object, c_int> {
        let handle = handle_of(fd);
        // SAFETY: any number is either refused by the first call, or is open and only copied. Windows
        // would ignore the low bits of one that is no handle's.
        let copy = unsafe {
            if !handle.addr().is_multiple_of(4) || GetHandleInformation(handle, &mut 0) == 0 {
                return Err(libc::EBADF);
            } else if is_socket(handle) {
                let socket = BorrowedSocket::borrow_raw(handle.addr() as _);
                socket.try_clone_to_owned().map(Object::Socket)
            } else {
                let handle = BorrowedHandle::borrow_raw(handle);
                handle.try_clone_to_owned().map(Object::Handle)
            }
        };
        copy.or(Err(libc::EMFILE))
    }

    /// Windows keeps handles within 32 bits.
    fn number(&self) -> c_int {
        match self {
            Object::Socket(socket) => socket.as_raw_socket() as c_int,
            Object::Handle(handle) => handle.as_raw_handle().addr() as c_int,
        }
    }
}

/// Passes a copy of `fd` to `adopt`, which owns it if it returns 0. Returns that status, or `-errno`.
pub(crate) fn adopt_copy(fd: c_int, adopt: impl FnOnce(c_int) -> c_int) -> c_int {
    let copy = match Object::copy_of(fd) {
        Ok(copy) => copy,
        Err(errno) => return -errno,
    };
    let status = adopt(copy.number());
    if status == 0 {
        mem::forget(copy);
    }
    status
}

/// A descriptor that is closed on request, or when this is dropped.
pub(crate) struct OwnedDescriptor(RefCell<Option<Object>>);

impl OwnedDescriptor {
    /// # Safety
    /// `fd` is open, and nothing else owns it.
    pub unsafe fn new(fd: c_int) -> OwnedDescriptor {
        let handle = handle_of(fd);
        // SAFETY: the caller's promise.
        let object = unsafe {
            match is_socket(handle) {
                true => Object::Socket(OwnedSocket::from_raw_socket(handle.addr() as _)),
                false => Object::Handle(OwnedHandle::from_raw_handle(handle)),
            }
        };
        OwnedDescriptor(Some(object).into())
    }

    /// `None` once it is closed.
    pub fn number(&self) -> Option<c_int> {
        self.0.borrow().as_ref().map(Object::number)
    }

    pub fn close(&self) {
        self.0.take();
    }
}

/// Text that is not UTF-8 names nothing, and so gives the empty path.
pub(crate) fn path(text: &CStr) -> &Path {
    text.to_str().unwrap_or_default().as_ref()
}

/// Gives the whole pages in a range of addresses back to the system. A stack's guard pages, and those
/// that it has not reached, stay as they are.
///
/// # Safety
/// The range is private memory whose contents no one needs.
pub(crate) unsafe fn discard_pages(range: std::ops::Range<usize>) {
    const PAGE: usize = 4096;
    let (mut at, end) = (range.start.next_multiple_of(PAGE), range.end / PAGE * PAGE);
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the caller's promise. A failure leaves the pages as they are.
    unsafe {
        while at < end && VirtualQuery(at as _, &mut region, size_of_val(&region)) != 0 {
            let length = region.RegionSize.min(end - at);
            if (region.State, region.Protect) == (MEM_COMMIT, PAGE_READWRITE) {
                VirtualAlloc(at as _, length, MEM_RESET, PAGE_READWRITE);
                VirtualUnlock(at as _, length); // This takes them out of the working set.
            }
            at += length;
        }
    }
}
