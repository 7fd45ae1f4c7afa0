//! The console as a stream of UTF-8, whatever its code page.
//!
//! The console echoes and edits a line only during a blocking read, so a thread makes that read. A
//! process has one console, and the text goes to one buffer for whichever stream asks next. A cancelled
//! read therefore loses nothing.

use super::handle::BorrowedHandle;
use super::pipe::SharedReadiness;
use super::poller::READ;
use super::{check, thread};
use crate::locked::Locked;
use crate::{Error, Result};
use std::collections::VecDeque;
use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};
use windows_sys::Win32::Foundation::{ERROR_OPERATION_ABORTED, GetLastError, SetLastError};
use windows_sys::Win32::Storage::FileSystem::FILE_TYPE_CHAR;
use windows_sys::Win32::System::Console::{
    GetConsoleMode, GetNumberOfConsoleInputEvents, ReadConsoleW, WriteConsoleW,
};

/// The most characters that one call reads or writes.
const PIECE: usize = 4096;
/// Ctrl-Z, which at the start of a line is the end of the input.
const END_OF_INPUT: u16 = 0x1a;

pub(super) fn is_console(handle: BorrowedHandle<'_>) -> bool {
    // SAFETY: the call only stores the mode.
    handle.file_type() == FILE_TYPE_CHAR && unsafe { GetConsoleMode(handle.raw(), &mut 0) } != 0
}

pub(super) fn is_input(handle: BorrowedHandle<'_>) -> bool {
    // SAFETY: the call only stores the count.
    unsafe { GetNumberOfConsoleInputEvents(handle.raw(), &mut 0) != 0 }
}

/// Writes some of `data`, and may block. Bytes that are not UTF-8 show as the replacement character.
pub(super) fn write(screen: BorrowedHandle<'_>, data: &[u8]) -> Result<usize> {
    /// The start of a character whose other bytes are still to come.
    static INCOMPLETE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    let mut incomplete = INCOMPLETE.lock().unwrap_or_else(PoisonError::into_inner);
    let taken = &data[..data.len().min(PIECE)];
    let mut bytes = [&mem::take(&mut *incomplete), taken].concat();
    let tail = bytes
        .utf8_chunks()
        .last()
        .map_or(&[][..], |it| it.invalid());
    if str::from_utf8(tail).is_err_and(|it| it.error_len().is_none()) {
        *incomplete = bytes.split_off(bytes.len() - tail.len());
    }
    let text: Vec<u16> = String::from_utf8_lossy(&bytes).encode_utf16().collect();
    let mut rest = &text[..];
    while !rest.is_empty() {
        let (length, mut count) = (rest.len() as u32, 0);
        // SAFETY: the range is `rest`'s.
        check(unsafe {
            WriteConsoleW(screen.raw(), rest.as_ptr(), length, &mut count, ptr::null())
        })?;
        rest = (rest.get(count as usize..).filter(|_| count > 0)).ok_or(Error::EIO)?;
    }
    Ok(taken.len())
}

struct Keyboard {
    unread: VecDeque<u8>,
    /// The end of the input, or a failure, which comes after `unread`.
    end: Option<Result<()>>,
    /// The first half of a surrogate pair, whose second half the next read brings.
    half: Option<u16>,
    /// Whether a thread is reading.
    is_reading: bool,
    /// The streams to tell when that read ends.
    waiting: Vec<SharedReadiness>,
}

static KEYBOARD: Locked<Keyboard> = Locked::new(Keyboard {
    unread: VecDeque::new(),
    end: None,
    half: None,
    is_reading: false,
    waiting: Vec::new(),
});

/// Takes what has been typed. If nothing has, it fails with `EAGAIN`, and sets `readiness` later.
pub(super) fn receive(
    input: BorrowedHandle<'_>,
    readiness: &SharedReadiness,
    space: &mut [u8],
) -> Result<usize> {
    let mut copy = None;
    let received = KEYBOARD.with(|keyboard| {
        if !keyboard.unread.is_empty() {
            return Ok(keyboard.unread.read(space)?);
        } else if let Some(end) = keyboard.end.take() {
            return end.map(|()| 0);
        }
        if !keyboard.is_reading {
            copy = Some(input.try_clone()?);
            keyboard.is_reading = true;
        }
        readiness.clear(READ);
        if !keyboard.waiting.contains(readiness) {
            keyboard.waiting.push(readiness.clone());
        }
        Err(Error::EAGAIN)
    });
    // Starting a thread takes the loader's lock, whose holder may be waiting for the keyboard's.
    if let Some(copy) = copy {
        let read = move || finish(read_units(copy.borrowed()));
        thread::spawn("coweave-console".into(), Box::new(read)).inspect_err(|_| finish(None))?;
    }
    received
}

/// Called when a stream closes. A read that is under way goes on, and its line is kept for a later
/// stream. If it were cancelled, the console would still take that line, and discard it.
pub(super) fn leave(readiness: &SharedReadiness) {
    KEYBOARD.with(|keyboard| keyboard.waiting.retain(|other| other != readiness));
}

/// Blocks for a line. `None` means that Ctrl-C has cut the read short.
fn read_units(input: BorrowedHandle<'_>) -> Option<Result<Vec<u16>>> {
    let (mut units, mut count) = (vec![0u16; PIECE], 0);
    // SAFETY: the range is `units`'s.
    unsafe {
        SetLastError(0);
        let start = units.as_mut_ptr().cast();
        let read = ReadConsoleW(input.raw(), start, PIECE as u32, &mut count, ptr::null());
        let is_aborted = count == 0 && GetLastError() == ERROR_OPERATION_ABORTED;
        units.truncate(count as usize);
        (!is_aborted).then(|| check(read).map(|()| units))
    }
}

fn finish(read: Option<Result<Vec<u16>>>) {
    KEYBOARD.with(|keyboard| {
        match read {
            Some(Ok(units)) if matches!(units[..], [] | [END_OF_INPUT, ..]) => {
                keyboard.end = Some(Ok(()));
            }
            Some(Ok(mut units)) => {
                units.splice(..0, keyboard.half.take());
                keyboard.half = units.pop_if(|last| (0xd800..0xdc00).contains(last));
                (keyboard.unread).extend(String::from_utf16_lossy(&units).as_bytes());
            }
            Some(Err(error)) => keyboard.end = Some(Err(error)),
            None => {} // Whoever still waits starts another.
        }
        keyboard.is_reading = false;
        keyboard.waiting.drain(..).for_each(|it| it.set(READ));
    });
}
