//! Which file an address of code is in, and the names of functions that the file does not export.

use crate::sys::location::Location;
#[cfg(target_pointer_width = "32")]
use object::read::elf::ElfFile32 as ElfFile;
#[cfg(target_pointer_width = "64")]
use object::read::elf::ElfFile64 as ElfFile;
use object::{NativeEndian, Object, ObjectSymbol, ReadCache, ReadRef, SymbolKind};
use std::ffi::{CStr, c_int, c_void};
use std::fs::File;

/// This much of a file's start holds its program headers and build ID, and is mapped as it is.
const HEADER_BYTES: usize = 1024;

/// Sets the module of a location whose offset is still its address, and makes that relative to it.
pub(crate) fn find_module(location: &mut Location, _: &libc::Dl_info) {
    // `dladdr` gives where a file is mapped, which for a program at a fixed address is not the bias.
    // SAFETY: the callback takes its last argument as the type that is passed.
    unsafe { libc::dl_iterate_phdr(Some(try_module), (&raw mut *location).cast()) };
}

unsafe extern "C" fn try_module(
    object: *mut libc::dl_phdr_info,
    _: usize,
    location: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a mapped object, and the last argument is `find_module`'s.
    unsafe {
        let (object, location) = (&*object, &mut *location.cast::<Location>());
        let offset = location.offset.wrapping_sub(object.dlpi_addr as usize);
        let segments = || {
            std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into())
                .iter()
                .filter(|segment| segment.p_type == libc::PT_LOAD)
        };
        let is_inside =
            segments().any(|it| offset.wrapping_sub(it.p_vaddr as usize) < it.p_memsz as usize);
        if is_inside {
            location.offset = offset;
            location.is_in_program = object.dlpi_name.is_null() || *object.dlpi_name == 0;
            // musl gives the program a name too, and has no `dladdr` in a static one.
            #[cfg(target_env = "musl")]
            {
                location.is_in_program =
                    object.dlpi_phdr.addr() == libc::getauxval(libc::AT_PHDR) as usize;
                let start = segments().find(|it| it.p_offset == 0);
                location.base =
                    start.map_or(0, |it| object.dlpi_addr.wrapping_add(it.p_vaddr) as usize);
            }
            location.module = if location.is_in_program {
                let program = std::env::current_exe().unwrap_or_default();
                program.to_string_lossy().into()
            } else {
                CStr::from_ptr(object.dlpi_name).to_string_lossy().into()
            };
        }
        is_inside.into()
    }
}

/// Names the sorted `locations` of one file from its symbol table. Gives up if the file is stripped, or
/// a newer one has replaced the one that was loaded.
pub(crate) fn name_from_file(locations: &mut [Location]) -> Option<()> {
    let first = locations.first()?;
    // SAFETY: the loader maps the first page of a file, which has its headers, for reading.
    let loaded = unsafe { (first.base as *const [u8; HEADER_BYTES]).as_ref() }?;
    let path = match first.is_in_program {
        true => "/proc/self/exe", // It leads to the running program even after an upgrade.
        false => &first.module,
    };
    let file = &ReadCache::new(File::open(path).ok()?);
    if file.read_bytes_at(0, HEADER_BYTES as u64).ok()? != loaded {
        return None;
    }
    let elf = ElfFile::<NativeEndian, _>::parse(file).ok()?;
    for symbol in elf.symbols().filter(|it| it.kind() == SymbolKind::Text) {
        let below = |limit| locations.partition_point(|it| (it.offset as u64) < limit);
        // On 32-bit ARM, the lowest bit marks a function as Thumb code.
        let start = symbol.address() & !u64::from(cfg!(target_arch = "arm"));
        let inside = below(start)..below(start.saturating_add(symbol.size()));
        for location in &mut locations[inside] {
            if let Ok(name) = symbol.name_bytes() {
                location.symbol = String::from_utf8_lossy(name).into();
            }
        }
    }
    Some(())
}
