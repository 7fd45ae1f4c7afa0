//! Finding the C library's own function behind each replacement, and the macro that declares both.

use crate::thread;
use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

pub(crate) const fn c_str(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("not a C string"),
    }
}

/// The definition of a function that comes after ours in the loader's search order.
pub(crate) struct Symbol {
    /// The name of a sanitizer's replacement, which ends in the function's own.
    intercepted_name: &'static CStr,
    address: AtomicPtr<c_void>,
    /// Holds the address while the others are being looked up.
    found: AtomicPtr<c_void>,
}

impl Symbol {
    pub(crate) const fn new(intercepted_name: &'static str) -> Symbol {
        Symbol {
            intercepted_name: c_str(intercepted_name),
            address: AtomicPtr::new(ptr::null_mut()),
            found: AtomicPtr::new(ptr::null_mut()),
        }
    }

    fn name(&self) -> &'static CStr {
        &self.intercepted_name["__interceptor_".len()..]
    }

    /// `None` if the C library has no such function, or if `dlsym` itself has led to this call.
    #[inline(always)]
    pub(crate) fn address(&self) -> Option<NonNull<c_void>> {
        let known = || NonNull::new(self.address.load(Relaxed));
        known().or_else(|| {
            resolve_all();
            known()
        })
    }
}

/// Looks every function up, at the first call of any or when the library is loaded. None is used until
/// all have been found: `dlsym` may allocate, and an allocator must not get to lock its mutex and then
/// find that unlocking it needs another look-up.
#[cold]
#[inline(never)]
extern "C" fn resolve_all() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let is_resolving = &thread::current().is_resolving;
    if IS_DONE.load(Acquire) || is_resolving.replace(true) {
        return;
    }
    let (errno, has_displaced) = (thread::errno(), has_displaced_sanitizer());
    let find = |handle, name: &CStr| {
        // SAFETY: the name ends in a NUL.
        let found = NonNull::new(unsafe { libc::dlsym(handle, name.as_ptr()) });
        if found.is_none() {
            // SAFETY: it takes no argument. The program would otherwise get our message.
            unsafe { libc::dlerror() };
        }
        found
    };
    let symbols = || crate::calls::SYMBOLS.iter().copied().flatten();
    for symbol in symbols() {
        let sanitizers = has_displaced.then(|| find(libc::RTLD_DEFAULT, symbol.intercepted_name));
        if let Some(found) = sanitizers
            .flatten()
            .or_else(|| find(libc::RTLD_NEXT, symbol.name()))
        {
            symbol.found.store(found.as_ptr(), Relaxed);
        }
    }
    symbols().for_each(|symbol| symbol.address.store(symbol.found.load(Relaxed), Relaxed));
    IS_DONE.store(true, Release);
    thread::set_errno(errno);
    is_resolving.set(false);
}

// Stable Rust has no weak references.
std::arch::global_asm!(
    ".pushsection .data.rel.ro.coweave_cooperate_sanitizer, \"aw\"",
    ".globl coweave_cooperate_sanitizer",
    ".hidden coweave_cooperate_sanitizer",
    ".weak __interceptor_malloc",
    ".balign 8",
    "coweave_cooperate_sanitizer: .quad __interceptor_malloc",
    ".popsection",
);

unsafe extern "C" {
    /// The address of a sanitizer's function, or 0 if the process has none.
    safe static coweave_cooperate_sanitizer: usize;
}

/// Whether a sanitizer is linked into the same file as this library. Its replacements are weak, so ours
/// have then won, and must call them. From any other file it is in the search order, before or after us.
fn has_displaced_sanitizer() -> bool {
    let file_of = |address: usize| {
        // SAFETY: zeros are a valid record, and the address is only compared.
        unsafe {
            let mut info = std::mem::zeroed::<libc::Dl_info>();
            libc::dladdr(ptr::without_provenance(address), &mut info);
            info.dli_fbase
        }
    };
    let ours = (&raw const coweave_cooperate_sanitizer).addr();
    coweave_cooperate_sanitizer != 0 && file_of(coweave_cooperate_sanitizer) == file_of(ours)
}

/// The first call might otherwise come in a signal handler, where `dlsym` is not safe.
#[used]
#[unsafe(link_section = ".init_array")]
pub(crate) static RESOLVE_ALL: extern "C" fn() = resolve_all;

/// Declares `next::NAME`, which calls the C library's function, for each function of a file, and lists
/// them in `SYMBOLS`. `$missing` is the result when there is nothing to call.
macro_rules! declare_next {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty, $missing:expr;)*) => {
        #[allow(non_upper_case_globals)]
        mod symbol {
            $(pub(super) static $name: $crate::next::Symbol =
                $crate::next::Symbol::new(concat!("__interceptor_", stringify!($name), "\0"));)*
        }

        pub(super) static SYMBOLS: &[&$crate::next::Symbol] = &[$(&symbol::$name),*];

        pub(crate) mod next {
            use super::*;
            $(
                /// # Safety
                /// As for the C function.
                #[inline(always)]
                #[allow(clippy::too_many_arguments)]
                pub(crate) unsafe fn $name($($arg: $type),*) -> $result {
                    // A thread's cancellation unwinds out of these.
                    type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
                    let Some(address) = symbol::$name.address() else {
                        return $missing;
                    };
                    // SAFETY: that is the function's type, and the caller keeps its contract.
                    unsafe {
                        std::mem::transmute::<*mut std::ffi::c_void, Function>(address.as_ptr())($($arg),*)
                    }
                }
            )*
        }
    };
}

/// Replaces functions of the C library. The body runs only for a caller that is inside, and gives a
/// [`Result`](crate::call::Result). It may rely on the C function's contract for its arguments.
macro_rules! replace {
    ($(fn $name:ident($($arg:ident: $type:ty),* $(,)?) -> $result:ty = |$call:ident| $body:expr;)*) => {
        declare_next! {
            $(fn $name($($arg: $type),*) -> $result, $crate::call::fail(libc::ENOSYS);)*
        }
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($arg: $type),*) -> $result {
                // Apart, so that a thread with no task inside pays for one test and a jump.
                #[inline(never)]
                #[allow(clippy::too_many_arguments)]
                unsafe extern "C-unwind" fn checked($($arg: $type),*) -> $result {
                    // SAFETY: the caller keeps the C function's contract.
                    let pass = move || unsafe { next::$name($($arg),*) };
                    let Some(mark) = $crate::mark::of_caller() else {
                        return pass();
                    };
                    // SAFETY: the same.
                    #[allow(unused_unsafe)]
                    let body = move |$call: &$crate::call::Call| unsafe { $body };
                    // The brackets tell it from the core's own waits, such as "read" and "select".
                    let name = const { $crate::next::c_str(concat!(stringify!($name), "()\0")) };
                    $crate::call::run(mark, name, pass, body)
                }
                // SAFETY: the same.
                unsafe {
                    if $crate::mark::has_any() {
                        checked($($arg),*)
                    } else {
                        next::$name($($arg),*)
                    }
                }
            }
        )*
    };
}
