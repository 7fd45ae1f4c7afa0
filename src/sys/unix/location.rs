//! Naming addresses of code, without debug information.

use super::os::symbols;
use crate::arch::weak_function;
use crate::sys::symbol::tidy;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem;
use std::ptr::null_mut;

/// An address of code, in the terms that `addr2line` takes.
#[derive(Default)]
pub(crate) struct Location {
    /// Empty for code that is in no file.
    pub(crate) module: String,
    pub(crate) offset: usize,
    /// Empty if the file is stripped and the function is not exported.
    pub(crate) symbol: String,
    /// Whether it is one of the C library's inner functions, or of `<coweave.hpp>`. Such names stay
    /// mangled.
    pub(crate) is_internal: bool,
    /// Where the file's first byte is mapped, or 0.
    pub(super) base: usize,
    #[cfg(not(target_os = "macos"))]
    pub(super) is_in_program: bool,
}

/// The readable form of a C++ function's `name`, if the program has a C++ runtime that knows it. That
/// takes stack in proportion to the name's length.
pub(crate) fn demangle_cxx(name: String) -> String {
    type Demangle =
        unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;
    let (Some(demangle), Ok(mangled)) = (
        weak_function!(__cxa_demangle: Demangle),
        CString::new(&*name),
    ) else {
        return name;
    };
    // SAFETY: given a string and no buffer, it returns null or a string from `malloc`.
    unsafe {
        let text = demangle(mangled.as_ptr(), null_mut(), null_mut(), &mut 0);
        if text.is_null() {
            return name;
        }
        let readable = CStr::from_ptr(text).to_string_lossy().into();
        libc::free(text.cast());
        readable
    }
}

/// The location of each of the sorted `addresses`, which are in code that stays loaded meanwhile.
pub(crate) fn locate_all(addresses: &[usize]) -> Vec<Location> {
    let mut locations: Vec<_> = addresses.iter().map(|&address| locate(address)).collect();
    for one_file in locations.chunk_by_mut(|one, next| one.base == next.base) {
        symbols::name_from_file(one_file);
    }
    for location in &mut locations {
        location.is_internal = tidy(&mut location.symbol);
    }
    locations
}

fn locate(address: usize) -> Location {
    let mut location = Location {
        offset: address,
        ..Location::default()
    };
    // SAFETY: a zeroed `Dl_info` is valid, and a name in it is a string of the loader's.
    let info = unsafe {
        let mut info = mem::zeroed::<libc::Dl_info>();
        libc::dladdr(address as *const c_void, &mut info);
        if !info.dli_sname.is_null() {
            location.symbol = CStr::from_ptr(info.dli_sname).to_string_lossy().into();
        }
        info
    };
    location.base = info.dli_fbase.addr();
    symbols::find_module(&mut location, &info);
    location
}
