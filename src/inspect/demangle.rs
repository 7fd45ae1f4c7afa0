//! Making the names of C++ functions readable, with the program's own C++ runtime.

use crate::sys::location::{Location, demangle_cxx};
use crate::{Coroutine, Options, Step};

/// Demangling recurses and keeps its tables on the stack, and the caller's may be small.
const STACK_SIZE: usize = 1 << 20;
/// A longer name stays as it is, so that the stack is sure to suffice.
const LONGEST_NAME: usize = 2048;

fn is_wanted(location: &Location) -> bool {
    let name = &location.symbol;
    name.starts_with("_Z") && name.len() <= LONGEST_NAME && !location.is_internal
}

/// Leaves the names mangled if there is no memory for a stack.
pub(super) fn demangle_all(locations: Vec<Location>) -> Vec<Location> {
    let body = |_: &_, mut locations: Vec<Location>| {
        for location in locations.iter_mut().filter(|it| is_wanted(it)) {
            location.symbol = demangle_cxx(std::mem::take(&mut location.symbol));
        }
        locations
    };
    let options = Options::new().stack_size(STACK_SIZE);
    let is_needed = locations.iter().any(is_wanted);
    match is_needed.then(|| Coroutine::<_, (), _>::with_options(options, body)) {
        Some(Ok(demangler)) => match demangler.resume(locations) {
            Ok(Step::Done(locations)) => locations,
            _ => unreachable!("it neither yields nor opens a scope"),
        },
        _ => locations,
    }
}
