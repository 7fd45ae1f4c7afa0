//! A call at the very end of a thread, from the loader's TLS callbacks.
//!
//! It comes after the destructors of this file's thread-locals, but a DLL hears of a thread's end
//! before the program does, whose thread-locals may still destroy their coroutines. So the call can be
//! asked for again. That one is made once the thread is gone, by a later thread as it starts, and
//! always before one with the same identity runs.
//!
//! Rust destroys its thread-locals either from a TLS callback that lies between the two here, or, in
//! newer versions, from a callback of fiber-local storage, which comes before every TLS callback.

use super::slot::Slot;
use super::unwind::{self, Frame, Visit};
use crate::arch::thread_identity;
use crate::{Error, Result};
use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::SystemServices::{
    DLL_PROCESS_DETACH, DLL_THREAD_ATTACH, DLL_THREAD_DETACH,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, OpenThread, THREAD_SYNCHRONIZE, WaitForSingleObject,
};
use windows_sys::{s, w};

static CALLBACK: OnceLock<unsafe extern "C" fn(*mut c_void)> = OnceLock::new();
static FIRST: OnceLock<fn()> = OnceLock::new();
static ARGUMENT: Slot = Slot::new();

/// How far the thread's end has got: null, or one of these.
static STAGE: Slot = Slot::new();
const WANTS_FIRST_CALL: *mut c_void = ptr::without_provenance_mut(1);
const DESTROYING: *mut c_void = ptr::without_provenance_mut(2);
const CALLED: *mut c_void = ptr::without_provenance_mut(3);

/// A call that waits for its thread to be gone.
struct Deferred {
    identity: usize,
    thread: Option<OwnedHandle>,
    argument: *mut c_void,
}

// SAFETY: the argument is used only once its own thread has ended.
unsafe impl Send for Deferred {}

fn deferred() -> MutexGuard<'static, Vec<Deferred>> {
    static DEFERRED: Mutex<Vec<Deferred>> = Mutex::new(Vec::new());
    DEFERRED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Deferred {
    fn add(argument: *mut c_void) -> Result<()> {
        // SAFETY: the call returns null or a new handle.
        let thread = unsafe {
            HandleOrNull::from_raw_handle(OpenThread(THREAD_SYNCHRONIZE, 0, GetCurrentThreadId()))
        };
        let mut all = deferred();
        all.try_reserve(1)?;
        all.push(Deferred {
            identity: thread_identity(),
            thread: thread.try_into().ok(),
            argument,
        });
        Ok(())
    }

    /// For a thread that is starting to ask.
    fn is_due(&self) -> bool {
        // SAFETY: the handle is open.
        let has_ended =
            |it: &OwnedHandle| unsafe { WaitForSingleObject(it.as_raw_handle(), 0) } == WAIT_OBJECT_0;
        self.identity == thread_identity() || self.thread.as_ref().is_some_and(has_ended)
    }
}

/// Has `callback(argument)` called when this thread ends. Every call passes the same `callback`.
pub(crate) fn register(
    callback: unsafe extern "C" fn(*mut c_void),
    argument: *const c_void,
) -> Result<()> {
    unsafe extern "C" {
        /// The table of TLS callbacks, which a file has only if something refers to it.
        static _tls_used: u8;
    }
    std::hint::black_box((&raw const _tls_used, &EARLY_ENTRY, &LATE_ENTRY));
    CALLBACK.get_or_init(|| callback);
    // Looked up now, since under Wine a callback of fiber-local storage that takes the loader's lock
    // can deadlock with a thread that is starting.
    exits();
    STAGE.allocate()?;
    ARGUMENT.allocate()?;
    if !ARGUMENT.set(argument) {
        return Err(Error::NO_MEMORY);
    }
    if STAGE.get() == CALLED {
        Deferred::add(argument.cast_mut()).inspect_err(|_| _ = ARGUMENT.set(ptr::null()))?;
    }
    Ok(())
}

/// Has `callback` called before this registered thread's thread-locals are destroyed, if Rust does that
/// from a TLS callback. Every call passes the same one.
#[inline]
pub(crate) fn call_first(callback: fn()) {
    FIRST.get_or_init(|| callback);
    if STAGE.get().is_null() {
        STAGE.set(WANTS_FIRST_CALL);
    }
}

/// For a thread-local's destructor to call. It cancels [`call_first`], whose callback would come too
/// late, and with MinGW would make anew a thread-local that nothing destroys.
pub(crate) fn note_destructor() {
    if STAGE.get() != CALLED {
        STAGE.set(DESTROYING);
    }
}

/// No process forks.
pub(crate) fn register_for_fork(_: extern "C" fn()) {}

/// What this thread has registered, or null. It never allocates.
#[inline]
pub(crate) fn registered() -> *const c_void {
    ARGUMENT.get()
}

/// Whether the caller runs in a thread-local's destructor, or later.
pub(crate) fn is_destroying_thread_locals() -> bool {
    [DESTROYING, CALLED].contains(&STAGE.get()) || is_called_by_exit()
}

/// The system's functions that end a thread or the process.
fn exits() -> &'static [Option<usize>; 4] {
    static EXITS: OnceLock<[Option<usize>; 4]> = OnceLock::new();
    // The lookup may take the loader's lock, so no thread is made to wait for another's.
    EXITS.get().unwrap_or_else(|| {
        // In each pair the first calls the second. Both are listed, since the unwinder takes a
        // part of a function that the compiler has moved away for another function.
        let names = [
            s!("RtlExitUserThread"),
            s!("LdrShutdownThread"),
            s!("RtlExitUserProcess"),
            s!("LdrShutdownProcess"),
        ];
        // SAFETY: the names end in a NUL, and every process has that DLL for as long as it lives.
        let find = |name| unsafe { GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), name) };
        let found = names.map(|name| find(name).map(|function| function as usize));
        EXITS.get_or_init(|| found)
    })
}

/// Whether the stack has a frame of one of the [`exits`]. Nothing else tells that callbacks of
/// fiber-local storage have begun.
#[cold]
fn is_called_by_exit() -> bool {
    let (exits, mut is_found) = (exits(), false);
    let mut visit: Visit<'_> = &mut |frame: Frame| {
        is_found = exits.contains(&Some(frame.function));
        !is_found
    };
    // SAFETY: `visit` is what `walk` takes.
    unsafe { unwind::walk((&raw mut visit).cast()) };
    is_found
}

/// Does nothing for null.
fn call(argument: *mut c_void) {
    ARGUMENT.set(ptr::null());
    if let Some(callback) = CALLBACK.get().filter(|_| !argument.is_null()) {
        // SAFETY: it was registered with this argument, by this thread or one that has ended.
        unsafe { callback(argument) };
    }
}

type TlsCallback = extern "system" fn(*mut c_void, u32, *mut c_void);

// The linker sorts callbacks by their sections' names. Rust's and the C runtimes' go from XLB to XLF.
#[used]
#[unsafe(link_section = ".CRT$XLAB")]
static EARLY_ENTRY: TlsCallback = before_thread_locals;
#[used]
#[unsafe(link_section = ".CRT$XLY")]
static LATE_ENTRY: TlsCallback = after_thread_locals;

extern "system" fn before_thread_locals(_: *mut c_void, reason: u32, _: *mut c_void) {
    match reason {
        DLL_THREAD_ATTACH => make_deferred_calls(),
        DLL_THREAD_DETACH | DLL_PROCESS_DETACH => {
            let is_wanted = STAGE.get() == WANTS_FIRST_CALL;
            STAGE.set(DESTROYING);
            if let Some(callback) = FIRST.get().filter(|_| is_wanted && !registered().is_null()) {
                callback();
            }
        }
        _ => {}
    }
}

extern "system" fn after_thread_locals(_: *mut c_void, reason: u32, _: *mut c_void) {
    if reason == DLL_THREAD_DETACH {
        STAGE.set(CALLED);
        call(ARGUMENT.get());
    }
}

fn make_deferred_calls() {
    let own = ARGUMENT.get();
    let due: Vec<_> = deferred().extract_if(.., |it| it.is_due()).collect();
    for Deferred { mut argument, .. } in due {
        // It may ask for one more call, for which there is nothing left to wait.
        while !argument.is_null() {
            call(argument);
            argument = ARGUMENT.get();
        }
    }
    ARGUMENT.set(own);
}
