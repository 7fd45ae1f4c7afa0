//! Naming addresses of code, without debug information.

use super::os::symbols;
use std::ffi::{CStr, c_void};
use std::mem;

/// An address of code, in the terms that `addr2line` takes.
#[derive(Default)]
pub(crate) struct Location {
    /// Empty for code that is in no file.
    pub(crate) module: String,
    pub(crate) offset: usize,
    /// Empty if the file is stripped and the function is not exported.
    pub(crate) symbol: String,
    /// Where the file's first byte is mapped, or 0.
    pub(super) base: usize,
    #[cfg(target_os = "linux")]
    pub(super) is_in_program: bool,
}

impl Location {
    /// Whether it is one of the C library's inner functions, whose names stay mangled.
    pub(crate) fn is_internal(&self) -> bool {
        self.symbol.starts_with('_') && self.symbol.contains("7coweave")
    }
}

/// The location of each of the sorted `addresses`, which are in code that stays loaded meanwhile.
pub(crate) fn locate_all(addresses: &[usize]) -> Vec<Location> {
    let mut locations: Vec<_> = addresses.iter().map(|&address| locate(address)).collect();
    for one_file in locations.chunk_by_mut(|one, next| one.base == next.base) {
        symbols::name_from_file(one_file);
    }
    // A dump from C promises to fit a small stack, and demangling recurses. `c++filt` does it later.
    let is_c_library = cfg!(all(feature = "capi", panic = "abort"));
    for location in locations.iter_mut().filter(|_| !is_c_library) {
        if let Ok(name) = rustc_demangle::try_demangle(&location.symbol) {
            location.symbol = format!("{name:#}");
        }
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
