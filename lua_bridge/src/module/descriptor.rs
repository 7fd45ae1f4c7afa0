//! File descriptors: waiting for or adopting another library's, and lending those of our handles.

use crate::call::{Wait, with_descriptors};
use crate::frame::{At, Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Part, Result};
use crate::sys::{self, Owned};
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("fd_wait", fd_wait),
    Function::new("fd_wait_many", fd_wait_many),
];

const BOTH: u32 = (sys::CW_READ | sys::CW_WRITE) as u32;

const SIDES: &[(&str, u32)] = &[
    ("r", sys::CW_READ as u32),
    ("w", sys::CW_WRITE as u32),
    ("rw", BOTH),
];

pub(super) trait Descriptor: Handle {
    /// The descriptor or a status. A finalizer may close it, so run no Lua before it is used.
    fn fd(&self) -> c_int;
}

/// The method `fd`.
pub(super) fn fd<T: Descriptor>(frame: &Frame) -> Result<c_int> {
    frame.push_results(i64::from(frame.check(frame.handle::<T>(1)?.fd())?))
}

/// A descriptor's number. Any may be the host's, so this is where that part is required.
pub(super) fn number(frame: &Frame, index: c_int) -> Result<c_int> {
    frame.require(Part::Descriptors)?;
    Ok(frame.integer(index, 0..=c_int::MAX.into())? as c_int)
}

fn sides(frame: &Frame, index: c_int) -> Result<u32> {
    frame.choice(index, SIDES)
}

pub(super) fn sides_or_both(frame: &Frame, index: c_int) -> Result<u32> {
    Ok(frame.optional(index, sides)?.unwrap_or(BOTH))
}

pub(super) fn sides_name(sides: u32) -> Option<&'static str> {
    SIDES
        .iter()
        .find(|&&(_, bits)| bits == sides)
        .map(|&(name, _)| name)
}

/// A table with `fd` and `events`.
pub(super) fn entry(frame: &Frame, table: c_int) -> Result<sys::cw_fd_entry> {
    frame.options(table, &["events", "fd"])?;
    let fd = number(frame, frame.get(table, "fd")?).map_err(|error| error.at("field 'fd'"))?;
    Ok(sys::cw_fd_entry {
        fd,
        events: sides(frame, frame.get(table, "events")?)
            .map_err(|error| error.at("field 'events'"))?,
        ready: 0,
    })
}

fn fd_wait(frame: &Frame) -> Result<c_int> {
    let (fd, events, mut ready) = (number(frame, 1)?, sides(frame, 2)?, 0);
    frame
        // SAFETY: `ready` outlives the wait.
        .wait(|| unsafe { sys::cw_fd_wait(fd, events, &mut ready) })
        .map_err(|error| error.about(format_args!("descriptor {fd}")))?;
    frame.push_results(sides_name(ready))
}

fn fd_wait_many(frame: &Frame) -> Result<c_int> {
    let mut entries = frame.list(1, |table| entry(frame, table))?;
    // SAFETY: the entries outlive the wait.
    frame.wait(|| unsafe { sys::cw_fd_wait_many(entries.as_mut_ptr(), entries.len()) })?;
    let list = frame.push_table()?;
    for (position, entry) in (1i64..).zip(&entries) {
        match sides_name(entry.ready) {
            Some(ready) => frame.set(list, position, ready),
            None => frame.set(list, position, false),
        }?;
    }
    frame.push_results(At(list))
}

/// The handle gets a copy, so that a script can never close what another part of the program owns.
pub(super) fn adopt<T: Handle, Raw>(
    frame: &Frame,
    new: T,
    raw: fn(&T) -> &Owned<Raw>,
    adopt: unsafe extern "C" fn(*mut *mut Raw, c_int) -> c_int,
) -> Result<c_int> {
    let fd = number(frame, 1)?;
    with_descriptors(frame, || {
        // SAFETY: `out` is valid for writing, and the copy is open.
        let status = sys::os::adopt_copy(fd, |copy| unsafe { adopt(raw(&new).out(), copy) });
        if status == sys::CW_EINVAL {
            return Err(frame.bad_argument(1, "the descriptor is of another kind"));
        }
        frame.check(status)
    })
    .map_err(|error| error.about(format_args!("descriptor {fd}")))?;
    frame.return_handle(new)
}
