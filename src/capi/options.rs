//! `cw_options`, and where stacks come from.

use super::{boundary, c_string};
use crate::coro::{GetGlobals, Thread, add_cxx_runtime};
use crate::stack::Allocator;
use crate::sys::library;
use crate::{Error, Options, Result};
use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

/// The coroutine has its own floating-point environment. Its switches are slower.
pub const CW_OWN_FPENV: u32 = 1;
/// The stack is filled with a pattern, so that its deepest use can be measured. That commits it all.
pub const CW_MEASURE_STACK: u32 = 2;

/// The least `stack_size` that may go with `memory`.
pub const CW_STACK_MIN: usize = 4096;
/// The greatest `stack_size`.
pub const CW_STACK_MAX: usize = 1073741824;
/// How much of `memory` a coroutine keeps for itself, at most.
pub const CW_CORO_OVERHEAD: usize = 512;

const _: () = assert!(CW_CORO_OVERHEAD >= crate::coro::OVERHEAD);
const _: () =
    assert!(CW_STACK_MIN == crate::MIN_STACK_SIZE && CW_STACK_MAX == crate::MAX_STACK_SIZE);

/// Settings for a coroutine or a stackful task. Zero means the default, and so does a NULL pointer
/// to the whole.
#[repr(C)]
pub struct cw_options {
    /// `sizeof(cw_options)`, which lets the struct grow.
    pub size: usize,
    /// At least this much stack. The default is 256 KiB, reserved and not committed.
    pub stack_size: usize,
    /// The caller's memory of `stack_size` bytes to run in, with no guard and no allocation. Any
    /// alignment will do.
    pub memory: *mut c_void,
    /// A name for reports. It is copied, and cut to 31 bytes.
    pub name: *const c_char,
    /// `CW_OWN_FPENV` and `CW_MEASURE_STACK`.
    pub flags: u64,
}

/// The checked size of a struct that starts with it.
#[inline]
pub(super) unsafe fn size_of_growable<T>(start: *const T) -> Result<usize> {
    const LARGEST_SIZE: usize = 4096;
    // SAFETY: the module's contract.
    match unsafe { start.cast::<usize>().read() } {
        0 => Ok(size_of::<T>()),
        size if (size_of::<T>()..=LARGEST_SIZE).contains(&size) => Ok(size),
        _ => Err(Error::INVAL),
    }
}

/// Borrows a struct whose first field is its size, or zero for the size that it has today. A newer
/// program may pass a larger one, as long as it asks for nothing newer.
#[inline]
pub(super) unsafe fn growable<'a, T>(options: *const T) -> Result<&'a T> {
    // SAFETY: the module's contract; no more is read than the size says there is.
    unsafe {
        let size = size_of_growable(options)?;
        let newer = &std::slice::from_raw_parts(options.cast::<u8>(), size)[size_of::<T>()..];
        if newer.iter().any(|&byte| byte != 0) {
            return Err(Error::INVAL);
        }
        Ok(&*options)
    }
}

/// For the hot paths: `body` is compiled apart for the defaults, which are then constants.
#[inline(always)]
pub(super) unsafe fn with_options<T>(
    options: *const cw_options,
    body: impl FnOnce(&Options<'_>) -> Result<T>,
) -> Result<T> {
    #[inline(never)]
    unsafe fn given<T>(
        options: *const cw_options,
        body: impl FnOnce(&Options<'_>) -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the module's contract.
        body(&unsafe { read_options(options) }?)
    }
    if options.is_null() {
        body(const { &Options::new() })
    } else {
        // SAFETY: the module's contract.
        unsafe { given(options, body) }
    }
}

#[inline(never)]
pub(super) unsafe fn read_options<'a>(options: *const cw_options) -> Result<Options<'a>> {
    if options.is_null() {
        return Ok(Options::new());
    }
    // SAFETY: the module's contract, and the struct starts with its size.
    unsafe {
        let options = growable(options)?;
        if options.flags & !u64::from(CW_OWN_FPENV | CW_MEASURE_STACK) != 0 {
            return Err(Error::INVAL);
        }
        Ok(Options {
            stack_size: options.stack_size,
            memory: NonNull::new(options.memory.cast()),
            name: c_string(options.name).unwrap_or_default().to_bytes(),
            own_fp_env: options.flags & u64::from(CW_OWN_FPENV) != 0,
            measure_stack: options.flags & u64::from(CW_MEASURE_STACK) != 0,
        })
    }
}

/// Returns `size` bytes for a stack, or NULL. Any guard is its own business.
pub type cw_stack_allocate_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, size: usize) -> *mut c_void>;
/// Takes back what a `cw_stack_allocate_fn` returned.
pub type cw_stack_free_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, memory: *mut c_void, size: usize)>;

/// Has this thread's new coroutines and tasks get their stacks from `allocate`; with two NULLs, from
/// the pool again. A stack goes back to the `release` that came with it. Neither may call the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_stack_allocator_set(
    allocate: cw_stack_allocate_fn,
    release: cw_stack_free_fn,
    context: *mut c_void,
) -> c_int {
    boundary(|| {
        if allocate.is_some() != release.is_some() {
            return Err(Error::INVAL);
        }
        let allocator = allocate.zip(release).map(|(allocate, free)| Allocator {
            allocate,
            free,
            context,
        });
        Thread::get().map(|thread| thread.allocator.set(allocator))
    })
}

/// A C++ runtime's `__cxa_get_globals`.
pub type cw_cxx_globals_fn = Option<unsafe extern "C" fn() -> *mut c_void>;

/// Has each coroutine and task keep its own exception state in this C++ runtime too. `<coweave.h>` makes
/// the call in every C++ file, for a runtime that the library cannot find by itself: one that is linked
/// privately, or loaded later. The file that holds such a runtime is then never unloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_cxx_runtime_add(get_globals: cw_cxx_globals_fn) -> c_int {
    boundary(|| {
        let code = get_globals.ok_or(Error::INVAL)? as *const c_void;
        // SAFETY: the caller vouches that it is that function.
        let get_globals = unsafe { std::mem::transmute::<*const c_void, GetGlobals>(code) };
        add_cxx_runtime(get_globals, || library::keep_loaded(code));
        Ok(())
    })
}

/// Installs a handler that turns a fault in a stack's guard into a message on standard error, with the
/// coroutine's or task's name and stack size. The process then dies as it would have. Any other fault
/// goes to the handler that was there before. It is a handler of SIGSEGV, of SIGBUS on macOS, and a
/// vectored one on Windows.
///
/// It serves the calling thread at once, every loop from its next round, and each thread that makes its
/// first coroutine later. A thread that already has coroutines, and no loop, must call it too.
#[unsafe(no_mangle)]
pub extern "C" fn cw_overflow_handler_install() -> c_int {
    boundary(crate::install_overflow_handler)
}
