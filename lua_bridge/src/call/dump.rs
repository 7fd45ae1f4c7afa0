//! The tracebacks of Lua tasks, for the core's dump.
//!
//! A dump may be taken between any two turns, so nothing here runs Lua or can raise an error.

use super::record::Call;
use crate::sys;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

const MAX_LEVELS: c_int = 32;

/// Has this thread's dumps show its Lua tasks.
#[cold]
pub(super) fn add_hook() {
    // SAFETY: the hook needs no context, and the library is never unloaded.
    unsafe { sys::cw_traceback_hook_add(Some(traceback_of), null_mut()) };
}

extern "C" fn traceback_of(_: *mut c_void, task: u64) -> *const c_char {
    thread_local! {
        static TEXT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    let Some(call) = Call::of(task) else {
        return null();
    };
    let mut text = Vec::new();
    for lua in call.threads() {
        let mut line = [0; 256];
        // SAFETY: a call keeps its threads alive, and the shim ends the line with a NUL.
        let mut describe = |level| unsafe {
            let has_level = sys::cwl_describe_level(lua, level, line.as_mut_ptr(), line.len());
            has_level.then(|| CStr::from_ptr(line.as_ptr()).to_owned())
        };
        for line in (0..MAX_LEVELS).map_while(&mut describe) {
            // A chunk's or a field's name is the script's to choose, and must stay on its line.
            let bytes = line.as_bytes().iter();
            text.extend(bytes.map(|&byte| if byte == b'\n' { b' ' } else { byte }));
            text.push(b'\n');
        }
        if describe(MAX_LEVELS).is_some() {
            text.extend(b"...\n");
        }
    }
    text.push(0);
    let start = text.as_ptr().cast();
    TEXT.try_with(|kept| kept.replace(text))
        .map_or(null(), |_| start)
}
