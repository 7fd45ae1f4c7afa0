//! Finding a function that the program may lack. Apple's linker wants a definition even for a weak
//! reference, so the loader is asked instead.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A name that ends in a NUL, and its address once that has been looked up.
pub(crate) struct Symbol(&'static str, AtomicPtr<()>);

const UNKNOWN: *mut () = std::ptr::dangling_mut();

impl Symbol {
    pub(crate) const fn new(name: &'static str) -> Symbol {
        Symbol(name, AtomicPtr::new(UNKNOWN))
    }

    /// # Safety
    /// The name ends in a NUL.
    pub(crate) unsafe fn address(&self) -> *const () {
        if self.1.load(Relaxed) == UNKNOWN {
            // SAFETY: by the contract.
            let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, self.0.as_ptr().cast()) };
            if found.is_null() {
                // SAFETY: the call has no preconditions. It leaves no error for the host to find.
                unsafe { libc::dlerror() };
            }
            self.1.store(found.cast(), Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// The address of a symbol, or null.
macro_rules! weak_address {
    ($name:ident) => {{
        use $crate::sys::weak::Symbol;
        static SYMBOL: Symbol = Symbol::new(concat!(stringify!($name), "\0"));
        SYMBOL.address()
    }};
}
pub(crate) use weak_address;
