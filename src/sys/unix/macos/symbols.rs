//! Which file an address of code is in, and the names of functions that the file does not export.

use crate::sys::location::Location;
use std::ffi::CStr;

/// Sets the module of a location whose offset is still its address, and makes that relative to it.
pub(crate) fn find_module(location: &mut Location, info: &libc::Dl_info) {
    if !info.dli_fname.is_null() {
        // SAFETY: the name is a string of the loader's.
        let name = unsafe { CStr::from_ptr(info.dli_fname) };
        location.module = name.to_string_lossy().into();
        location.offset -= location.base;
    }
}

/// Nothing to do: the loader knows those names too.
pub(crate) fn name_from_file(_: &mut [Location]) -> Option<()> {
    Some(())
}
