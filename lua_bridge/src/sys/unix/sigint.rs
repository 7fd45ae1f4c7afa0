//! Taking Ctrl-C over from a stock interpreter, and killing a script's children at the second one.
//!
//! The stock interpreters' handler sets a debug hook, and gives SIGINT its default action back. Ours
//! calls the program's handler first, and goes on only if that has happened. So a program that
//! handles the signal in any other way keeps it.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::io::{PipeReader, PipeWriter};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// The program's own handler. It stays after a catch has ended, since a signal set
/// that was opened meanwhile puts our handler back when it is closed.
static PREVIOUS: AtomicUsize = AtomicUsize::new(0);
/// The thread that is catching, or 0.
static THREAD: AtomicUsize = AtomicUsize::new(0);
/// Only that thread follows it.
static ACTIVE: AtomicPtr<Shared> = AtomicPtr::new(null_mut());

/// What the handler uses.
struct Shared {
    previous: libc::sigaction,
    has_arrived: AtomicBool,
    on_first: Box<dyn Fn()>,
    wake: PipeWriter,
    /// Changed only while the signal is blocked.
    children: UnsafeCell<Vec<libc::pid_t>>,
}

/// Catches SIGINT until it is dropped. A process has at most one.
pub(crate) struct Catch {
    /// From a box, which this owns.
    shared: *mut Shared,
    /// Open for as long as the handler may write, which would otherwise raise SIGPIPE.
    woken: PipeReader,
}

fn this_thread() -> usize {
    // SAFETY: it takes no arguments, and is safe in a signal handler.
    unsafe { libc::pthread_self() as usize }
}

/// Returns the present action, and replaces it if there is a `new` one.
fn swap_action(new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: a zeroed action is valid, and the callers pass ours or one that the system gave.
    unsafe {
        let mut old = zeroed();
        libc::sigaction(libc::SIGINT, new.map_or(null(), |new| new), &mut old);
        old
    }
}

const HANDLER: extern "C" fn(c_int) = on_signal;

fn install(previous: &libc::sigaction) {
    let mut ours = *previous;
    ours.sa_sigaction = HANDLER as usize;
    ours.sa_flags &= libc::SA_RESTART;
    swap_action(Some(&ours));
}

impl Catch {
    /// `None` if the signal has no handler that could be an interpreter's, if another thread is
    /// catching it, or if there are no descriptors left.
    ///
    /// # Safety
    /// `on_first` is safe to call in a signal handler on this thread, until the result is dropped.
    pub unsafe fn begin(on_first: impl Fn() + 'static) -> Option<Catch> {
        let mut previous = swap_action(None);
        if previous.sa_sigaction == HANDLER as usize {
            previous.sa_sigaction = PREVIOUS.load(SeqCst);
        }
        // The handler behind `cw.signals` runs on the alternate stack.
        if [libc::SIG_DFL, libc::SIG_IGN].contains(&previous.sa_sigaction)
            || previous.sa_flags & (libc::SA_SIGINFO | libc::SA_ONSTACK) != 0
        {
            return None;
        }
        let (woken, wake) = std::io::pipe().ok()?;
        THREAD
            .compare_exchange(0, this_thread(), SeqCst, SeqCst)
            .ok()?;
        let shared = Box::into_raw(Box::new(Shared {
            previous,
            has_arrived: AtomicBool::new(false),
            on_first: Box::new(on_first),
            wake,
            children: UnsafeCell::default(),
        }));
        PREVIOUS.store(previous.sa_sigaction, SeqCst);
        ACTIVE.store(shared, SeqCst);
        install(&previous);
        Some(Catch { shared, woken })
    }

    /// A descriptor that becomes readable after `on_first` was called.
    pub fn fd(&self) -> c_int {
        self.woken.as_raw_fd()
    }
}

impl Drop for Catch {
    fn drop(&mut self) {
        ACTIVE.store(null_mut(), SeqCst);
        // SAFETY: a handler follows the pointer only on this thread, and none can find it any more.
        let shared = unsafe { Box::from_raw(self.shared) };
        if swap_action(None).sa_sigaction == HANDLER as usize {
            swap_action(Some(&shared.previous));
        }
        THREAD.store(0, SeqCst);
    }
}

/// Has a second Ctrl-C kill this child, and its process group if it has its own.
pub(crate) fn note_child(id: c_int, _own_group: bool) {
    if THREAD.load(SeqCst) != this_thread() || id <= 0 {
        return;
    }
    // SAFETY: this thread is catching, so the record is alive. Zeroed sets are valid, and with the
    // signal blocked nothing else uses the list.
    unsafe {
        let [mut sigint, mut before] = zeroed::<[libc::sigset_t; 2]>();
        libc::sigemptyset(&mut sigint);
        libc::sigaddset(&mut sigint, libc::SIGINT);
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigint, &mut before);
        let children = &mut *(*ACTIVE.load(SeqCst)).children.get();
        if children.len() == children.capacity() {
            children.retain(|&child| is_unreaped_child(child));
            children.reserve(children.len());
        }
        children.push(id);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
    }
}

/// Until a child is reaped, no other process can get its number.
fn is_unreaped_child(id: libc::pid_t) -> bool {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: a zeroed record is valid, and with these flags the call changes nothing else.
    unsafe { libc::waitid(libc::P_PID, id as libc::id_t, &mut zeroed(), flags) == 0 }
}

extern "C" fn on_signal(number: c_int) {
    #[cfg(target_os = "linux")]
    use libc::__errno_location as errno_location;
    #[cfg(not(target_os = "linux"))]
    use libc::__error as errno_location;

    // SAFETY: the thread's `errno` is always there.
    unsafe {
        let errno = *errno_location();
        handle(number);
        *errno_location() = errno;
    }
}

/// Every call here is safe in a signal handler.
fn handle(number: c_int) {
    let thread = THREAD.load(SeqCst);
    if thread != 0 && thread != this_thread() {
        // SAFETY: that thread is inside `cw.run`, or has only just left it.
        unsafe { libc::pthread_kill(thread as libc::pthread_t, number) };
        return;
    }
    // SAFETY: this thread is catching, and frees the record only after it has cleared the pointer.
    let shared = (thread != 0).then(|| unsafe { ACTIVE.load(SeqCst).as_ref() });
    let shared = shared.flatten();
    if let Some(shared) = shared.filter(|shared| shared.has_arrived.load(SeqCst)) {
        return end_process(shared);
    }
    // SAFETY: `begin` stored a handler without `SA_SIGINFO` before it installed ours.
    let previous: extern "C" fn(c_int) = unsafe { std::mem::transmute(PREVIOUS.load(SeqCst)) };
    previous(number);
    if let Some(shared) = shared
        && swap_action(None).sa_sigaction == libc::SIG_DFL
    {
        shared.has_arrived.store(true, SeqCst);
        install(&shared.previous);
        (shared.on_first)();
        // SAFETY: the pipe is open, and empty, so this does not block.
        unsafe { libc::write(shared.wake.as_raw_fd(), c"".as_ptr().cast(), 1) };
    }
}

fn end_process(shared: &Shared) {
    // SAFETY: the list is not being changed, since the signal is not blocked. A group with a child's
    // number can only be that child's own.
    unsafe {
        for &child in &*shared.children.get() {
            if is_unreaped_child(child) {
                libc::kill(-child, libc::SIGKILL);
                libc::kill(child, libc::SIGKILL);
            }
        }
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        libc::raise(libc::SIGINT);
    }
}
