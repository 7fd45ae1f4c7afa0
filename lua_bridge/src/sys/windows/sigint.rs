//! Taking Ctrl-C over from a stock interpreter, and killing a script's children at the second one.
//!
//! The C library gives SIGINT its default action back before it calls a handler, and the stock
//! interpreters' only sets a debug hook. Ours calls the program's handler first, and goes on only if that
//! has not installed itself again. So a program that handles the signal in any other way keeps it.
//!
//! The handler runs on a thread of its own. It suspends the catching thread while it touches the Lua
//! state, which is then interrupted just as it would be by a signal on Unix.

mod child;

use child::{Child, own};
use std::ffi::c_int;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use windows_sys::Win32::Foundation::{HANDLE, HMODULE, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, GetThreadContext,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    GetModuleHandleW,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentProcess, GetCurrentThreadId, OpenThread, ResumeThread, SetEvent,
    SuspendThread, THREAD_GET_CONTEXT, THREAD_SUSPEND_RESUME, TerminateProcess,
};

/// The program's own handler. It stays after a catch has ended, since a signal set
/// that was opened meanwhile puts our handler back when it is closed.
static PREVIOUS: AtomicUsize = AtomicUsize::new(0);
static ACTIVE: Mutex<Option<Shared>> = Mutex::new(None);
/// A static, because a function may have several addresses.
static HANDLER: extern "C" fn(c_int) = on_signal;

/// What the handler uses.
struct Shared {
    thread_id: u32,
    thread: OwnedHandle,
    has_arrived: bool,
    on_first: Box<dyn Fn()>,
    wake: OwnedHandle,
    children: Vec<Child>,
}

// SAFETY: another thread calls `on_first` only while the catching one is suspended, and never drops it.
unsafe impl Send for Shared {}

/// Catches SIGINT until it is dropped. A process has at most one.
pub(crate) struct Catch {
    /// The event in [`ACTIVE`].
    wake: HANDLE,
}

fn active() -> MutexGuard<'static, Option<Shared>> {
    ACTIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn this_thread() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { GetCurrentThreadId() }
}

/// Installs `new` if the present action is `wanted`, and returns the present action.
fn replace_action(wanted: impl FnOnce(usize) -> bool, new: usize) -> usize {
    // SAFETY: every action is ours or one that the C library gave. It can be read only by replacing it.
    unsafe {
        let present = libc::signal(libc::SIGINT, new);
        if !wanted(present) {
            libc::signal(libc::SIGINT, present);
        }
        present
    }
}

/// The program or DLL that holds `code`, which from now on stays loaded.
fn pin_module(code: usize) -> HMODULE {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut module = null_mut();
    // SAFETY: with these flags the address is only looked up.
    unsafe { GetModuleHandleExW(flags, code as _, &mut module) };
    module
}

/// The handler behind `cw.signals` is in a DLL, and `SIG_DFL` and `SIG_IGN` are nowhere.
fn could_be_an_interpreters(action: usize) -> bool {
    // SAFETY: null asks for the program.
    action > libc::SIG_IGN && pin_module(action) == unsafe { GetModuleHandleW(null()) }
}

impl Catch {
    /// `None` if the signal has no handler that could be an interpreter's, if another thread is
    /// catching it, or if there are no handles left.
    ///
    /// # Safety
    /// `on_first` is safe to call in a signal handler on this thread, until the result is dropped.
    pub unsafe fn begin(on_first: impl Fn() + 'static) -> Option<Catch> {
        let mut active = active();
        if active.is_some() {
            return None;
        }
        let rights = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT;
        // SAFETY: both pointers may be null, and both handles are new.
        let (thread, wake) = unsafe {
            let thread = own(OpenThread(rights, 0, this_thread()))?;
            (thread, own(CreateEventW(null(), 1, 0, null()))?)
        };
        // Closing the Lua state unloads the module, and the handler may be running then.
        pin_module(HANDLER as usize);
        let ours = HANDLER as usize;
        match replace_action(could_be_an_interpreters, ours) {
            present if present == ours => {}
            present if could_be_an_interpreters(present) => PREVIOUS.store(present, SeqCst),
            _ => return None,
        }
        let shared = active.insert(Shared {
            thread_id: this_thread(),
            thread,
            has_arrived: false,
            on_first: Box::new(on_first),
            wake,
            children: Vec::new(),
        });
        let wake = shared.wake.as_raw_handle();
        Some(Catch { wake })
    }

    /// A descriptor that becomes readable after `on_first` was called.
    pub fn fd(&self) -> c_int {
        self.wake.addr() as c_int
    }
}

impl Drop for Catch {
    fn drop(&mut self) {
        let mut active = active();
        replace_action(|present| present == HANDLER as usize, PREVIOUS.load(SeqCst));
        let shared = active.take();
        drop(active);
        drop(shared);
    }
}

/// Has a second Ctrl-C kill this child, and its group if it has its own.
pub(crate) fn note_child(id: c_int, own_group: bool) {
    let mut active = active();
    let Some(shared) = active.as_mut().filter(|it| it.thread_id == this_thread()) else {
        return;
    };
    let children = &mut shared.children;
    if children.len() == children.capacity() {
        children.retain(Child::is_running);
        children.reserve(children.len());
    }
    children.extend(Child::open(id as u32, own_group));
}

extern "C" fn on_signal(number: c_int) {
    let mut active = active();
    if let Some(shared) = active.as_ref().filter(|shared| shared.has_arrived) {
        return end_process(shared);
    }
    // SAFETY: it is zero, or a handler that the C library gave.
    let previous: Option<extern "C" fn(c_int)> =
        unsafe { std::mem::transmute(PREVIOUS.load(SeqCst)) };
    previous.inspect(|previous| previous(number));
    let is_default = |action| action == libc::SIG_DFL;
    if let Some(shared) = active.as_mut()
        && is_default(replace_action(is_default, HANDLER as usize))
    {
        shared.has_arrived = true;
        shared.interrupt();
        // SAFETY: the call takes no pointer.
        unsafe { SetEvent(shared.wake.as_raw_handle()) };
    }
}

impl Shared {
    /// Calls `on_first` while the catching thread stands still.
    fn interrupt(&self) {
        /// The system needs more alignment than `windows-sys` gives the record.
        #[repr(align(16))]
        struct Registers(CONTEXT);

        if self.thread_id == this_thread() {
            return (self.on_first)(); // It has called `raise`.
        }
        let (thread, mut registers) = (self.thread.as_raw_handle(), Registers(CONTEXT::default()));
        registers.0.ContextFlags = CONTEXT_CONTROL_AMD64;
        // SAFETY: the handle has both rights, and `on_first` takes no lock that the thread could hold.
        unsafe {
            if SuspendThread(thread) != u32::MAX {
                // Suspending only asks the thread to stop. Reading its registers waits until it has.
                if GetThreadContext(thread, &mut registers.0) != 0 {
                    (self.on_first)();
                }
                ResumeThread(thread);
            }
        }
    }
}

fn end_process(shared: &Shared) {
    let status = STATUS_CONTROL_C_EXIT as u32;
    shared.children.iter().for_each(|child| child.kill(status));
    // SAFETY: neither call takes a pointer.
    unsafe { TerminateProcess(GetCurrentProcess(), status) };
}
