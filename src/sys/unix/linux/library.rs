//! Telling whether the process holds an earlier copy of the library.
//!
//! A program that links the static library exports none of its symbols, so a plug-in cannot find
//! them. Each copy therefore carries an ELF note, which the loader's tables always show.

use std::ffi::{c_int, c_void};
use std::slice;

#[repr(C, align(4))]
struct Note([u8; 20]);

/// Name size 8, no descriptor, type 1, and the name.
#[used]
#[unsafe(link_section = ".note.coweave")]
static NOTE: Note = Note(*b"\x08\0\0\0\0\0\0\0\x01\0\0\0coweave\0");

/// Whether this copy is in the first file, in load order, that holds one.
pub(crate) fn is_first_copy() -> bool {
    let mut first = true;
    // SAFETY: the callback takes its last argument as the type that is passed.
    unsafe { libc::dl_iterate_phdr(Some(find_note), (&raw mut first).cast()) };
    first
}

unsafe extern "C" fn find_note(
    object: *mut libc::dl_phdr_info,
    _: usize,
    first: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a mapped object, whose note segments are readable.
    unsafe {
        let object = &*object;
        let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        for segment in segments
            .iter()
            .filter(|segment| segment.p_type == libc::PT_NOTE)
        {
            let start = object.dlpi_addr.wrapping_add(segment.p_vaddr) as *const u8;
            let notes = slice::from_raw_parts(start, segment.p_memsz as usize);
            if notes.windows(NOTE.0.len()).any(|note| note == NOTE.0) {
                // Not only the first note: both members of the static library bring one.
                let is_ours = notes.as_ptr_range().contains(&NOTE.0.as_ptr());
                first.cast::<bool>().write(is_ours);
                return 1;
            }
        }
    }
    0
}
