//! The functions that take a path and open nothing.

use crate::call::Wait;
use crate::frame::{At, Frame, Function};
use crate::state::Result;
use crate::sys;
use std::ffi::{CStr, c_char, c_int};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("list_directory", list_directory),
    Function::new("lstat", |frame| stat(frame, sys::cw_path_lstat)),
    Function::new("create_directory", create_directory),
    Function::new("remove", remove),
    Function::new("rename", rename),
    Function::new("stat", |frame| stat(frame, sys::cw_path_stat)),
];

/// Makes a wait, whose failure names `path`.
fn wait_on(frame: &Frame, path: &CStr, wait: impl FnOnce(*const c_char) -> c_int) -> Result<()> {
    let waited = frame.wait(|| wait(path.as_ptr())).map(drop);
    waited.map_err(|error| error.about(path.to_string_lossy()))
}

fn kind_name(kind: u32) -> &'static str {
    match kind as c_int {
        sys::CW_PATH_FILE => "file",
        sys::CW_PATH_DIRECTORY => "directory",
        sys::CW_PATH_LINK => "link",
        _ => "other",
    }
}

fn stat(
    frame: &Frame,
    stat: unsafe extern "C" fn(*const c_char, *mut sys::cw_path_info) -> c_int,
) -> Result<c_int> {
    let mut info = sys::cw_path_info {
        kind: 0,
        permissions: 0,
        size: 0,
        modified: 0,
    };
    // SAFETY: both pointers outlive the wait.
    wait_on(frame, &frame.c_string(1)?, |path| unsafe {
        stat(path, &mut info)
    })?;
    let table = frame.push_table()?;
    frame.set(table, "kind", kind_name(info.kind))?;
    frame.set(table, "size", info.size as i64)?;
    // In two parts, so that a whole second stays whole.
    let (seconds, nanoseconds) = (info.modified / 1_000_000_000, info.modified % 1_000_000_000);
    frame.set(table, "modified", seconds as f64 + nanoseconds as f64 / 1e9)?;
    frame.set(table, "permissions", i64::from(info.permissions))?;
    Ok(1)
}

/// What `cw_directory_list` has stored, which is freed on drop.
struct Listing(*mut sys::cw_directory_entry, usize);

impl Drop for Listing {
    fn drop(&mut self) {
        // SAFETY: it is null, or the block that the core has given us.
        unsafe { sys::os::free(self.0.cast()) };
    }
}

fn list_directory(frame: &Frame) -> Result<c_int> {
    let mut listing = Listing(std::ptr::null_mut(), 0);
    // SAFETY: all three pointers outlive the wait.
    wait_on(frame, &frame.c_string(1)?, |path| unsafe {
        sys::cw_directory_list(path, &mut listing.0, &mut listing.1)
    })?;
    // SAFETY: after a success there are that many entries, whose names end in a NUL.
    let entries = unsafe { std::slice::from_raw_parts(listing.0, listing.1) };
    frame.charge(size_of_val(entries))?;
    let table = frame.push_table()?;
    for (entry, position) in entries.iter().zip(1i64..) {
        frame.balanced(|| {
            let item = frame.push_table()?;
            // SAFETY: as above.
            let name = unsafe { CStr::from_ptr(entry.name) };
            frame.set(item, "name", name.to_bytes())?;
            frame.set(item, "kind", kind_name(entry.kind))?;
            frame.set(table, position, At(item))
        })?;
    }
    Ok(1)
}

fn create_directory(frame: &Frame) -> Result<c_int> {
    let path = frame.c_string(1)?;
    let permissions = frame.optional(2, |frame, index| frame.integer(index, 0..=0o7777))?;
    let mode = permissions.unwrap_or(0o777) as u32;
    // SAFETY: the path outlives the wait.
    wait_on(frame, &path, |path| unsafe {
        sys::cw_directory_create(path, mode)
    })?;
    frame.push_results(true)
}

fn remove(frame: &Frame) -> Result<c_int> {
    // SAFETY: the path outlives the wait.
    wait_on(frame, &frame.c_string(1)?, |path| unsafe {
        sys::cw_path_remove(path)
    })?;
    frame.push_results(true)
}

fn rename(frame: &Frame) -> Result<c_int> {
    let (from, to) = (frame.c_string(1)?, frame.c_string(2)?);
    // SAFETY: both paths outlive the wait.
    let renamed = frame.wait(|| unsafe { sys::cw_path_rename(from.as_ptr(), to.as_ptr()) });
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    renamed.map_err(|error| error.about(format_args!("{from} to {to}")))?;
    frame.push_results(true)
}
