//! Questions and requests to the dynamic loader.

pub(crate) use super::os::library::is_first_copy;
use std::ffi::c_void;

/// Keeps `dlclose` from unmapping the file that holds this code.
pub(crate) fn keep_loaded(code: *const c_void) {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: a zeroed record is valid, the name in it is the loader's, and nothing new is loaded.
    unsafe {
        let mut file = std::mem::zeroed::<libc::Dl_info>();
        if libc::dladdr(code, &mut file) != 0 && libc::dlopen(file.dli_fname, flags).is_null() {
            libc::dlerror(); // It is the program itself. Leave no error for the host to find.
        }
    }
}
