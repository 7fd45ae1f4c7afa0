//! The files that the process has loaded: the program and its DLLs.

use std::ffi::c_void;
use std::ptr;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
#[cfg(feature = "runtime")]
use windows_sys::Win32::{
    Foundation::{FreeLibrary, HMODULE},
    System::Diagnostics::Debug::IMAGE_NT_HEADERS64,
    System::LibraryLoader::GetModuleFileNameW,
    System::SystemServices::IMAGE_DOS_HEADER,
};

/// Keeps `FreeLibrary` from unmapping the file that holds this code.
pub(crate) fn keep_loaded(code: *const c_void) {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the address is only looked up.
    unsafe { GetModuleHandleExW(flags, code.cast(), &mut ptr::null_mut()) };
}

/// A file that stays loaded for as long as this lives.
#[cfg(feature = "runtime")]
pub(super) struct Module(HMODULE);

#[cfg(feature = "runtime")]
impl Module {
    pub(super) fn program() -> Option<Module> {
        Module::find(0, ptr::null())
    }

    pub(super) fn containing(address: *const c_void) -> Option<Module> {
        Module::find(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, address).filter(|_| !address.is_null())
    }

    fn find(flags: u32, address: *const c_void) -> Option<Module> {
        let mut module = ptr::null_mut();
        // SAFETY: the address is null, or the flags say that it is only to be looked up.
        (unsafe { GetModuleHandleExW(flags, address.cast(), &mut module) } != 0)
            .then(|| Module(module))
    }

    /// Where its first byte is mapped.
    pub(super) fn base(&self) -> usize {
        self.0.addr()
    }

    /// Its headers. The table of its sections follows them.
    pub(super) fn headers(&self) -> *const IMAGE_NT_HEADERS64 {
        // SAFETY: the loader has checked the headers, and maps them at the start, for reading.
        let offset = unsafe { (*self.0.cast::<IMAGE_DOS_HEADER>()).e_lfanew };
        self.0.wrapping_byte_add(offset as usize).cast()
    }

    pub(super) fn path(&self) -> std::path::PathBuf {
        use std::os::windows::ffi::OsStringExt;
        const LONGEST_PATH: u32 = 32_768;
        let mut path = vec![0; LONGEST_PATH as usize];
        // SAFETY: the buffer has that length.
        let length = unsafe { GetModuleFileNameW(self.0, path.as_mut_ptr(), LONGEST_PATH) };
        std::ffi::OsString::from_wide(&path[..length as usize]).into()
    }
}

#[cfg(feature = "runtime")]
impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: it gives up the count that `find` added.
        unsafe { FreeLibrary(self.0) };
    }
}
