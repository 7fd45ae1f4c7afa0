//! Telling whether the process holds an earlier copy of the library.
//!
//! A program that links the static library exports none of its symbols, so a plug-in cannot find
//! them. Each copy therefore carries a section of its own, which its file's headers always show.

use super::module::Module;
pub(crate) use super::module::keep_loaded;
use std::mem::offset_of;
use std::ptr;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Diagnostics::Debug::{IMAGE_NT_HEADERS64, IMAGE_SECTION_HEADER};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

#[used]
#[unsafe(link_section = ".coweave")]
static MARK: u8 = 1;

/// Whether this copy is in the first file, in load order, that holds one.
pub(crate) fn is_first_copy() -> bool {
    let own = Module::containing((&raw const MARK).cast());
    let mut modules = (all_modules().into_iter()).filter_map(|it| Module::containing(it));
    (modules.find(has_mark).zip(own)).is_none_or(|(first, own)| first.base() == own.base())
}

fn all_modules() -> Vec<HMODULE> {
    let mut modules = vec![ptr::null_mut(); 256];
    loop {
        let (room, mut needed) = (size_of_val(&*modules) as u32, 0);
        // SAFETY: the buffer has that many bytes.
        unsafe {
            K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &mut needed)
        };
        modules.resize(needed as usize / size_of::<HMODULE>(), ptr::null_mut());
        if needed <= room {
            return modules;
        }
    }
}

fn has_mark(module: &Module) -> bool {
    let headers = module.headers();
    // SAFETY: the module is loaded, and its file header says where its table of sections is.
    unsafe {
        let file = headers.read_unaligned().FileHeader;
        let table = headers
            .byte_add(offset_of!(IMAGE_NT_HEADERS64, OptionalHeader))
            .byte_add(file.SizeOfOptionalHeader.into())
            .cast::<IMAGE_SECTION_HEADER>();
        (0..file.NumberOfSections.into())
            .any(|it| table.add(it).read_unaligned().Name == *b".coweave")
    }
}
