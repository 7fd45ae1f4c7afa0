//! The names of functions, as a task's frames show them.

/// Demangles a Rust name. Returns whether `symbol` is one of the C library's inner functions, or of
/// `<coweave.hpp>`.
#[inline(always)]
pub(super) fn tidy(symbol: &mut String) -> bool {
    // A dump from C promises to fit a small stack, and demangling recurses.
    let is_c_library = cfg!(all(feature = "capi", panic = "abort"));
    if !is_c_library && let Ok(name) = rustc_demangle::try_demangle(symbol) {
        *symbol = format!("{name:#}");
    }
    is_internal(symbol)
}

fn is_internal(symbol: &str) -> bool {
    let Some(mangled) = symbol.strip_prefix('_') else {
        return false;
    };
    // After the marks of a nested, local or const function comes its namespace.
    let scope = mangled.trim_start_matches(['Z', 'N', 'K']);
    scope.starts_with("2cw15with_exceptions")
        || scope.starts_with("2cw18without_exceptions")
        || mangled.contains("7coweave")
}
