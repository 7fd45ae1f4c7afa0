//! Telling whether the process holds an earlier copy of the library.
//!
//! A program that links the static library exports none of its symbols, so a plug-in cannot find
//! them. Each copy therefore carries a section of its own, which the loader's tables always show.

use std::ffi::{c_char, c_ulong, c_void};

#[used]
#[unsafe(link_section = "__DATA,__coweave")]
static MARK: u8 = 1;

unsafe extern "C" {
    fn _dyld_image_count() -> u32;
    fn _dyld_get_image_header(index: u32) -> *const c_void;
    fn getsectiondata(
        image: *const c_void,
        segment: *const c_char,
        section: *const c_char,
        size: *mut c_ulong,
    ) -> *const u8;
}

/// Whether this copy is the first in load order.
pub(crate) fn is_first_copy() -> bool {
    // SAFETY: a header that is not null is a mapped image's, and the names end in a NUL.
    let first = unsafe {
        (0.._dyld_image_count())
            .map(|index| _dyld_get_image_header(index))
            .filter(|image| !image.is_null())
            .map(|image| getsectiondata(image, c"__DATA".as_ptr(), c"__coweave".as_ptr(), &mut 0))
            .find(|mark| !mark.is_null())
    };
    first.is_none_or(|mark| mark == &raw const MARK)
}
