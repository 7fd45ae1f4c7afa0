//! `cw_coro`. `include/coweave/switch.h` inlines the common case of resume and yield.

use super::options::{cw_options, with_options};
use super::{boundary, put, required};
use crate::arch::Word;
use crate::coro::{self, Coro, Thread};
use crate::{Error, Result, Status};
use std::ffi::{c_char, c_int, c_void};
use std::{mem, ptr};

/// The coroutine has returned.
pub const CW_DONE: c_int = 0;
/// The coroutine has yielded, and can be resumed again.
pub const CW_YIELDED: c_int = 1;
/// The coroutine yielded while it was being destroyed, and its stack was dropped as it stood.
pub const CW_ABANDONED: c_int = 2;

/// It has not run yet.
pub const CW_CORO_NEW: c_int = 0;
/// It has yielded.
pub const CW_CORO_SUSPENDED: c_int = 1;
/// It is running, has resumed another coroutine, or is suspended in a wait.
pub const CW_CORO_RUNNING: c_int = 2;
/// It has returned.
pub const CW_CORO_FINISHED: c_int = 3;

const _: () = assert!(
    CW_DONE == coro::DONE && CW_YIELDED == coro::YIELDED && CW_ABANDONED == coro::ABANDONED
);
const _: () = assert!(
    CW_CORO_NEW == Status::New as c_int
        && CW_CORO_SUSPENDED == Status::Suspended as c_int
        && CW_CORO_RUNNING == Status::Running as c_int
        && CW_CORO_FINISHED == Status::Finished as c_int
);

/// A function with its own stack, resumed by hand. It belongs to the thread that created it, until
/// `cw_coro_detach`.
pub struct cw_coro;

/// A coroutine's body. What it returns goes to the last resume.
pub type cw_coro_fn =
    Option<unsafe extern "C" fn(self_: *mut cw_coro, arg: *mut c_void) -> *mut c_void>;

#[inline(always)]
unsafe fn own<'a>(co: *const cw_coro) -> Result<&'a Coro> {
    // SAFETY: the module's contract. The check reads only what changes in a hand-over, which the
    // caller orders with this call.
    let coro = unsafe { &*required(co.cast_mut())?.cast::<Coro>() };
    coro.check_thread().map(|()| coro)
}

unsafe extern "C" fn enter(coro: *const (), _: Word) -> ! {
    // SAFETY: the record outlives the frames below it, and its creator vouched for the function.
    unsafe {
        let coro = &*coro.cast::<Coro>();
        coro.begin();
        let function = coro.function.get().unwrap_unchecked();
        coro.finish(Word::new(function(coro, coro.argument.get())))
    }
}

fn set_function(coro: &Coro, function: cw_coro_fn) {
    // SAFETY: the two types differ only in what their first pointer is said to point to.
    coro.function.set(unsafe {
        mem::transmute::<
            cw_coro_fn,
            Option<unsafe extern "C" fn(*const Coro, *mut c_void) -> *mut c_void>,
        >(function)
    });
}

/// Stores what a coroutine gave its resumer.
#[inline(always)]
unsafe fn deliver((value, status): (Word, c_int), out: *mut *mut c_void) -> c_int {
    if status >= 0 {
        // SAFETY: the module's contract.
        unsafe { put(out.cast(), value) };
    }
    status
}

/// Makes a coroutine that will run `fn(co, arg)` from its first resume.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_create(
    co: *mut *mut cw_coro,
    fn_: cw_coro_fn,
    arg: *mut c_void,
    options: *const cw_options,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let co = required(co)?;
        fn_.ok_or(Error::INVAL)?;
        let coro = with_options(options, |options| Coro::create(options, enter, arg))?;
        set_function(coro.as_ref(), fn_);
        co.write(coro.as_ptr().cast());
        Ok(())
    })
}

/// Runs the coroutine until it yields (`CW_YIELDED`) or returns (`CW_DONE`), and stores the value in
/// `out`. Its pending yield gets `in`; the first resume's `in` is unused.
///
/// Returns `CW_ESTATE` if it is running or has finished. Returns `CW_ESCOPE` if it returned with a
/// scope or group open, which is cancelled and joined.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_resume(
    co: *mut cw_coro,
    in_: *mut c_void,
    out: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        own(co)?.check_resumable()?;
        Ok(deliver(Coro::resume(co.cast(), Ok(Word::new(in_))), out))
    })
}

/// Gives `out` to the resumer, and stores the next resume's value in `in`.
///
/// Returns `CW_ECANCELED` if the coroutine is being destroyed: it should clean up and return.
/// Returns what `cw_coro_throw` threw. Without yielding, returns `CW_ESCOPE` while the coroutine has
/// a scope or group open, and `CW_ESTATE` if `self` is not the caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_yield(
    self_: *mut cw_coro,
    out: *mut c_void,
    in_: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        let coro = own(self_)?;
        coro.check_yieldable()?;
        coro.suspend(Word::new(out))
            .map(|value| put(in_.cast(), value))
    })
}

/// Frees the coroutine. A suspended one first runs once more, with its yield and its unshielded waits
/// returning `CW_ECANCELED`; if it yields again, the result is `CW_ABANDONED`. One that never started
/// does not run.
///
/// Returns `CW_ESTATE`, and frees nothing, if it is running, or suspended in a wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_destroy(co: *mut cw_coro) -> c_int {
    // SAFETY: the module's contract, and the checks. C frames need no unwinding.
    boundary(|| unsafe {
        let coro = own(co)?;
        if coro.status() != Status::Finished {
            return destroy_unfinished(co.cast());
        }
        Coro::free(co.cast());
        Ok(0)
    })
}

/// Out of line, since a switch has its caller save every register.
#[inline(never)]
unsafe fn destroy_unfinished(coro: *const Coro) -> Result<c_int> {
    // SAFETY: as in `cw_coro_destroy`, which has checked the thread.
    unsafe {
        let was_abandoned = match (*coro).status() {
            Status::Running => return Err(Error::STATE),
            Status::Suspended => (*coro).cancel().1 == CW_ABANDONED,
            Status::New | Status::Finished => false,
        };
        Coro::free(coro);
        Ok(if was_abandoned { CW_ABANDONED } else { 0 })
    }
}

/// Like `cw_coro_resume`, but the pending yield returns `error`, which is negative. Returns
/// `CW_ESTATE` unless the coroutine has yielded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_throw(
    co: *mut cw_coro,
    error: c_int,
    out: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        let error = Error::from_code(error).ok_or(Error::INVAL)?;
        own(co)?.check_throwable()?;
        Ok(deliver(Coro::resume(co.cast(), Err(error)), out))
    })
}

/// Yields all that `source` yields, and forwards to it all that `self` is given or thrown. Returns 0
/// once `source` returns, with its value in `result`.
///
/// Returns `CW_ECANCELED` if `self` is being destroyed. Either way the caller still owns `source`,
/// which no one may destroy meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_delegate(
    self_: *mut cw_coro,
    source: *mut cw_coro,
    result: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        let coro = own(self_)?;
        coro.check_yieldable()?;
        own(source)?.check_resumable()?;
        Ok(deliver(
            coro.delegate(source.cast(), Word::new(ptr::null_mut()), drop)?,
            result,
        ))
    })
}

/// Suspends `self` and runs `to` in its place: `to`'s pending yield or transfer gets `out`, and what
/// `to` yields or returns goes to `self`'s resumer. Returns as `cw_coro_yield` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_transfer(
    self_: *mut cw_coro,
    to: *mut cw_coro,
    out: *mut c_void,
    in_: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        let coro = own(self_)?;
        coro.check_yieldable()?;
        own(to)?.check_resumable()?;
        coro.transfer(to.cast(), Word::new(out))
            .map(|value| put(in_.cast(), value))
    })
}

/// Makes a finished or new coroutine start over with `fn` and `arg`, on the same stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_reset(
    co: *mut cw_coro,
    fn_: cw_coro_fn,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract, and the checks.
    boundary(|| unsafe {
        let coro = own(co)?;
        fn_.ok_or(Error::INVAL)?;
        coro.check_resettable()?;
        coro.reset(enter, arg);
        set_function(coro, fn_);
        Ok(())
    })
}

/// Returns `CW_CORO_NEW`, `CW_CORO_SUSPENDED`, `CW_CORO_RUNNING` or `CW_CORO_FINISHED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_status(co: *const cw_coro) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| Ok(unsafe { own(co) }?.status() as c_int))
}

/// The coroutine that the caller runs in, or NULL if it was not made by `cw_coro_create`. A task's
/// own stack is not a coroutine.
#[unsafe(no_mangle)]
pub extern "C" fn cw_coro_current() -> *mut cw_coro {
    let current = Thread::get().map_or(ptr::null(), |thread| thread.current.get());
    // SAFETY: the current coroutine is running, so it is alive.
    let is_c = unsafe { current.as_ref() }.is_some_and(|coro| coro.function.get().is_some());
    if is_c {
        current.cast_mut().cast()
    } else {
        ptr::null_mut()
    }
}

/// The name from its options, or "". NULL for a NULL handle or from another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_name(co: *const cw_coro) -> *const c_char {
    // SAFETY: the module's contract.
    unsafe { own(co) }.map_or(ptr::null(), |coro| coro.name().as_ptr())
}

/// The `arg` that it was created or last reset with. NULL for a NULL handle or from another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_arg(co: *const cw_coro) -> *mut c_void {
    // SAFETY: the module's contract.
    unsafe { own(co) }.map_or(ptr::null_mut(), |coro| coro.argument.get())
}

/// Takes the coroutine from this thread, for another to `cw_coro_attach`. Until then every other call
/// on it returns `CW_ETHREAD`. Returns `CW_ESTATE` if it is running, or suspended in a wait.
///
/// A compiler may keep the address of `errno` or of a thread-local across a yield. So no function that
/// is under way in the coroutine may use one both before and after, even through an inlined call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_detach(co: *mut cw_coro) -> c_int {
    // SAFETY: the module's contract, and the check. The caller vouches for the coroutine's frames.
    boundary(|| unsafe { own(co)?.detach(|| {}) })
}

/// Makes a detached coroutine the calling thread's. Of several threads that try, one succeeds. Returns
/// `CW_ETHREAD` if it is another thread's, and `CW_ESTATE` if it is this one's already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_attach(co: *mut cw_coro) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { Coro::attach(required(co)?.cast()) })
}

/// Stores the most bytes of stack that it has used. Returns `CW_ESTATE` without `CW_MEASURE_STACK`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_coro_stack_used(co: *const cw_coro, bytes: *mut usize) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { own(co)?.stack_used().map(|used| put(bytes, used)) })
}
