//! Naming addresses of code, without debug information.

use super::module::Module;
use super::unwind::function_at;
use crate::sys::symbol::tidy;
use object::read::pe::PeFile64;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use std::fs::File;

/// An address of code, in the terms that a debugger or `llvm-symbolizer --relative-address` takes.
#[derive(Default)]
pub(crate) struct Location {
    /// Empty for code that is in no file.
    pub(crate) module: String,
    pub(crate) offset: usize,
    /// Empty if the file has no symbol table, as with MSVC, and the function is not exported.
    pub(crate) symbol: String,
    /// Whether it is one of the C library's inner functions, or of `<coweave.hpp>`.
    pub(crate) is_internal: bool,
}

/// A DLL cannot find the program's C++ runtime, so the name stays as it is.
pub(crate) fn demangle_cxx(name: String) -> String {
    name
}

/// The location of each of the sorted `addresses`, which are in code that stays loaded meanwhile.
pub(crate) fn locate_all(addresses: &[usize]) -> Vec<Location> {
    let module_of = |address: usize| Module::containing(address as *const _);
    let base_of = |address: usize| module_of(address).map(|it| it.base());
    let mut locations = Vec::with_capacity(addresses.len());
    for one_file in addresses.chunk_by(|&one, &next| base_of(one) == base_of(next)) {
        let (module, first) = (module_of(one_file[0]), locations.len());
        let (base, path) = module
            .as_ref()
            .map(|it| (it.base(), it.path()))
            .unwrap_or_default();
        locations.extend(one_file.iter().map(|address| Location {
            module: path.to_string_lossy().into(),
            offset: address - base,
            ..Location::default()
        }));
        if let Some((module, file)) = module.zip(File::open(path).ok()) {
            name_from_file(&module, file, &mut locations[first..]);
        }
    }
    for location in &mut locations {
        location.is_internal = tidy(&mut location.symbol);
    }
    locations
}

/// Names the `locations` in a module from its file's exports and symbol table. Gives up if a newer
/// file has replaced the one that was loaded.
fn name_from_file(module: &Module, file: File, locations: &mut [Location]) -> Option<()> {
    let file = &ReadCache::new(file);
    let image = PeFile64::parse(file).ok()?;
    // SAFETY: the module is loaded.
    let loaded = unsafe { module.headers().read_unaligned() };
    let stamp = image.nt_headers().file_header.time_date_stamp;
    if stamp.get(object::LittleEndian) != loaded.FileHeader.TimeDateStamp {
        return None;
    }
    // A symbol has no size, so it names the locations in the function that starts there.
    let start_of = |it: &Location| Some(function_at(module.base() + it.offset)? - module.base());
    let mut starts: Vec<_> = (locations.iter().map(start_of).zip(0..)).collect();
    starts.sort_unstable();
    let mut name = |address: u64, name: &[u8]| {
        let start = Some(address.wrapping_sub(image.relative_address_base()) as usize);
        let from = &starts[starts.partition_point(|it| it.0 < start)..];
        for &(_, index) in from.iter().take_while(|it| it.0 == start) {
            let location: &mut Location = &mut locations[index];
            location.symbol = String::from_utf8_lossy(name).into();
        }
    };
    for symbol in image.symbols().filter(|it| it.kind() == SymbolKind::Text) {
        name(symbol.address(), symbol.name_bytes().ok()?);
    }
    let exports = image.export_table().ok()??;
    for export in exports.exports().ok()? {
        if let (object::read::pe::ExportTarget::Address(offset), Some(text)) =
            (export.target, export.name)
        {
            name(image.relative_address_base() + u64::from(offset), text);
        }
    }
    Some(())
}
