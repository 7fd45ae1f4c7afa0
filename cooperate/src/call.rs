//! One replaced call by a task that is inside: its `errno`, its cancellation, and giving other tasks
//! their turn.
//!
//! The core's own system calls come here too, when code that is inside calls `cw_read`, say. The task
//! must not be parked or refused in the middle of those. They never block, so the rule is that only a
//! call that could block is subject to [`Call::admit`]. A call that cannot block gives way only after a
//! long run of calls that got nothing with no wait between them, which the core never makes.

use crate::mark::Mark;
use crate::{abi, thread};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_uint};

/// How many calls a task may make before it gives way. It is what the core allows for waits.
const CALLS_PER_TURN: u32 = 128;

/// Why a call has no value of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It has done nothing, and the C library's function is to be called.
    Pass,
    /// It fails with this `errno`.
    Error(c_int),
}

pub(crate) type Result<T> = std::result::Result<T, Stop>;

pub(crate) const WOULD_BLOCK: Stop = Stop::Error(libc::EAGAIN);

impl Stop {
    /// For a failure of one of the core's calls.
    pub(crate) fn from_code(code: c_int) -> Stop {
        Stop::Error(match code {
            abi::CW_ECANCELED => libc::ECANCELED,
            -4095..0 => -code,
            _ => libc::EIO,
        })
    }
}

/// What a C function returns.
pub(crate) trait Returned: Copy {
    const FAILURE: Self;

    /// Negative for a failure, and zero for nothing.
    fn as_count(self) -> isize;
}

macro_rules! returned_number {
    ($($type:ty),*) => {$(
        impl Returned for $type {
            const FAILURE: Self = !0;

            fn as_count(self) -> isize {
                self as isize
            }
        }
    )*};
}
returned_number!(c_int, c_uint, isize);

impl<T> Returned for *mut T {
    const FAILURE: Self = std::ptr::null_mut();

    fn as_count(self) -> isize {
        if self.is_null() { -1 } else { 1 }
    }
}

/// Sets `errno`, and gives the value that goes with it.
pub(crate) fn fail<T: Returned>(errno: c_int) -> T {
    thread::set_errno(errno);
    T::FAILURE
}

/// Reads the result of a C function that sets `errno`.
pub(crate) fn check<T: Returned>(value: T) -> Result<T> {
    match value.as_count() {
        ..0 => Err(Stop::Error(thread::errno())),
        _ => Ok(value),
    }
}

/// Counts a task's calls since it last waited.
#[derive(Default)]
pub(crate) struct Turn {
    /// The core's `cw_task_wait_stamp` when the counts began.
    stamp: Cell<u64>,
    calls: Cell<u32>,
    fruitless: Cell<u32>,
    /// The socket that the task last sent to, until it next reads. It is only a hint.
    request: Cell<Option<c_int>>,
}

impl Turn {
    pub(crate) fn calls_served(&self) -> u32 {
        self.calls.get()
    }

    fn count_call(&self) {
        let stamp = abi::cw_task_wait_stamp();
        if self.stamp.replace(stamp) != stamp {
            self.calls.set(0);
            self.fruitless.set(0);
        }
        self.calls.set(self.calls.get().saturating_add(1));
    }
}

/// How a program that spins on a call knows to try again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    /// `EAGAIN`, as from `read`.
    OnError,
    /// A result of 0, as from `poll`.
    OnZero,
}

pub(crate) struct Call {
    /// What the dump shows.
    pub(crate) name: &'static CStr,
    mark: &'static Mark,
    /// What `errno` is to be if the call has a value. It starts as the caller's.
    pub(crate) errno: Cell<c_int>,
    retry: Cell<Option<Retry>>,
}

impl Call {
    /// Comes before a call has any effect. If the task is cancelled or has had its turn, and the call
    /// `could_block`, it lets the other tasks run and then reports any cancellation. So code that
    /// retries a cancelled call for ever does not hold the loop.
    pub(crate) fn admit(&self, could_block: impl FnOnce() -> bool) -> Result<()> {
        if self.mark.turn.calls.get() <= CALLS_PER_TURN && abi::cw_task_cancelled() == 0 {
            Ok(())
        } else if could_block() {
            self.give_way()
        } else {
            Err(Stop::Pass)
        }
    }

    pub(crate) fn give_way(&self) -> Result<()> {
        abi::check(abi::cw_pause()).map_err(Stop::from_code)
    }

    pub(crate) fn note_request(&self, fd: c_int) {
        self.mark.turn.request.set(Some(fd));
    }

    pub(crate) fn take_request(&self, fd: c_int) -> bool {
        self.mark.turn.request.take() == Some(fd)
    }

    /// Says that a program may spin on this call when it does not block.
    pub(crate) fn may_be_retried(&self, how: Retry) {
        self.retry.set(Some(how));
    }

    /// Gives way if the program is spinning. A cancellation then replaces "try again".
    fn interrupt_spin<T: Returned>(&self, value: T) -> T {
        let (fruitless, count) = (&self.mark.turn.fruitless, value.as_count());
        let Some(retry) = self.retry.get().filter(|_| count <= 0) else {
            return value;
        };
        // A call that has waited has ended the run.
        if self.mark.turn.stamp.get() != abi::cw_task_wait_stamp()
            || fruitless.replace(fruitless.get() + 1) < CALLS_PER_TURN
        {
            return value;
        }
        let errno = thread::errno();
        let says_again = match retry {
            Retry::OnError => count < 0 && errno == libc::EAGAIN,
            Retry::OnZero => count == 0,
        };
        match self.give_way() {
            Err(Stop::Error(error)) if says_again => fail(error),
            _ => {
                thread::set_errno(errno);
                value
            }
        }
    }
}

/// Serves a call with `body`, or with `pass`, which is the C library's function.
#[inline(never)]
pub(crate) fn run<T: Returned>(
    mark: &'static Mark,
    name: &'static CStr,
    pass: impl Fn() -> T,
    body: impl FnOnce(&Call) -> Result<T>,
) -> T {
    // The task is in a wait already, whose poll function has made this call.
    if abi::cw_task_can_wait() != 0 {
        return pass();
    }
    if mark.is_in_vfork_child() {
        return pass();
    }
    mark.turn.count_call();
    if thread::current().locks.has_any_of(mark.task) {
        return pass_and_count_blocking(pass);
    }
    let call = Call {
        name,
        mark,
        errno: Cell::new(thread::errno()),
        retry: Cell::new(None),
    };
    mark.is_serving.set(true);
    let outcome = abort_on_panic(|| body(&call));
    thread::set_errno(call.errno.get());
    let value = call.interrupt_spin(match outcome {
        Ok(value) => value,
        Err(Stop::Pass) => pass(),
        Err(Stop::Error(errno)) => fail(errno),
    });
    mark.is_serving.set(false);
    value
}

/// The caller is C code that expects no unwinding.
#[allow(improper_ctypes_definitions)]
extern "C" fn abort_on_panic<T, F: FnOnce() -> T>(body: F) -> T {
    body()
}

/// Has the loop's metrics count the call if the kernel put the thread to sleep in it.
#[cold]
fn pass_and_count_blocking<T>(pass: impl Fn() -> T) -> T {
    let sleeps = || {
        // SAFETY: zeros are a valid record, and the call fills it in.
        unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage.ru_nvcsw
        }
    };
    let before = sleeps();
    let value = pass();
    if sleeps() != before {
        abi::cw_metrics_count_blocking();
    }
    value
}
