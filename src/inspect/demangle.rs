//! Making the names of C++ functions readable, with the program's own C++ runtime.

use crate::sys::location::Location;
use crate::{Coroutine, Options, Step};

/// Demangling recurses and keeps its tables on the stack, and the caller's may be small.
const STACK_SIZE: usize = 1 << 20;
/// A longer name stays as it is, so that the stack is sure to suffice.
const LONGEST_NAME: usize = 2048;

/// Leaves the names mangled if there is no memory for a stack.
pub(super) fn demangle_all(locations: &mut [Location]) {
    let is_cxx = |it: &Location| it.symbol.starts_with("_Z") && it.symbol.len() <= LONGEST_NAME;
    let mut locations = locations
        .iter_mut()
        .filter(|it| is_cxx(it) && !it.is_internal);
    let Some(mut location) = locations.next() else {
        return;
    };
    let options = Options::new().stack_size(STACK_SIZE);
    let Ok(demangler) =
        Coroutine::<String, String, ()>::with_options(options, |yielder, mut name| {
            while let Ok(next) = yielder.try_suspend(crate::sys::location::demangle_cxx(name)) {
                name = next;
            }
        })
    else {
        return;
    };
    while let Ok(Step::Yielded(name)) = demangler.resume(std::mem::take(&mut location.symbol)) {
        location.symbol = name;
        let Some(next) = locations.next() else { break };
        location = next;
    }
}
