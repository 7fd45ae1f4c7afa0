//! A task's record, and its changes of state.

mod current;
pub(super) mod future_waiter;
mod lifecycle;
pub(super) mod locals;
pub(super) mod protothread;

pub(crate) use current::outside_task;
pub(super) use current::task_on;

use super::cancellation::{RawGroup, RawScope, ScopeRef};
use super::diagnostics::awaits::AwaitFrame;
use super::scheduler::{Scheduler, TimerOwner};
use super::wait::{Phase, Reason};
use crate::Error;
use crate::coro::{Coro, NAME_BYTES, Options, Thread};
use crate::list::{Link, Node};
use crate::pointer::{BackRef, NodeRef, OptionalRef};
use crate::stack::SizeClass;
use crate::timer::Timer;
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::rc::Rc;

/// A stackful task's function, or a stackless task's step.
pub(crate) type TaskFn = unsafe extern "C" fn(*mut c_void) -> c_int;

/// A reference to a task that can be put in a queue, and through which the task is freed in the end.
pub(crate) type TaskRef<'a> = NodeRef<'a, Task>;

// `scripts/coweave-gdb.py` knows the order of the variants of these two, and of their fields.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Ready,
    Running,
    /// Waiting. Cancellation wakes it.
    Parked,
    /// Waiting for something that has to finish. Cancellation does not wake it.
    Uninterruptible,
}

#[repr(u8)]
#[derive(Clone, Copy)]
pub(super) enum Body {
    /// Not started. Its stack is chosen when it first runs, so that a burst of short tasks share
    /// one warm stack.
    Reserved(SizeClass),
    Stackful(NonNull<Coro>),
    /// With the place of the `CW_PT_AWAIT` that it is in, or a null `place`.
    Stackless {
        /// Whether `place` is an [`AwaitFrame`], and not a file's name.
        has_frames: bool,
        line: u32,
        place: *const c_char,
    },
    /// Not a task, but one wait of a Rust future: see [`future_waiter`].
    FutureWaiter,
}

impl Body {
    const STACKLESS: Body = Body::Stackless {
        has_frames: false,
        line: 0,
        place: ptr::null(),
    };
}

/// A stackless task's wait, kept between its steps.
pub(super) struct Suspended {
    pub(super) state: Box<dyn Any>,
    pub(super) phase: Phase,
}

impl Suspended {
    /// A wait that has taken no step yet.
    pub(super) fn new(state: Box<dyn Any>) -> Suspended {
        let phase = Phase::Starting;
        Suspended { state, phase }
    }
}

/// The fields that few tasks need, allocated on first use.
#[derive(Default)]
pub(crate) struct Extras {
    /// UTF-8, padded with NULs.
    pub(super) name: Cell<[u8; NAME_BYTES]>,
    /// For a future's task, the call that spawned it.
    pub(crate) future_origin: Cell<Option<&'static Location<'static>>>,
    /// A stackful task's chain of awaits, or null.
    pub(super) await_frames: Cell<*const AwaitFrame>,
    pub(crate) locals: locals::Locals,
    /// Set while the task polls a future.
    pub(crate) poll_state: RefCell<Option<Rc<future_waiter::PollState>>>,
    /// What dumps say of its last low-level wait.
    pub(crate) wait_label: RefCell<WaitLabel>,
    /// The text of the panic, or of the error of the user's own type, that ended it.
    pub(super) failure_message: RefCell<String>,
}

/// A low-level wait's name, and the descriptors that it watches.
#[derive(Default)]
pub(crate) struct WaitLabel {
    pub(crate) name: String,
    pub(crate) descriptors: Vec<i64>,
}

#[repr(C)]
pub(crate) struct Task {
    /// Its place among its group's members, or among a scope's future waiters.
    pub(super) member: Link,
    pub(super) next_ready: OptionalRef<Task>,
    scheduler: BackRef<Scheduler>,
    /// The innermost scope around it.
    pub(super) scope: BackRef<RawScope>,
    pub(super) body: Cell<Body>,
    pub(super) state: Cell<State>,
    /// Whether it is in the ready queue. A future waiter may go on before it comes out.
    pub(super) queued: Cell<bool>,
    /// Whether cancellation is what last woke it.
    pub(super) interrupted: Cell<bool>,
    /// Whether it is parked on something outside the loop.
    pub(super) external: Cell<bool>,
    /// Whether its function has returned `result`, and only its scopes remain to be closed.
    pub(super) returned: Cell<bool>,
    /// What it last parked for.
    pub(super) reason: Cell<Reason>,
    pub(crate) result: Cell<i32>,
    pub(super) timer: Timer<TimerOwner>,
    /// When it last parked, as a stamp of the loop's last known time.
    pub(super) since: Cell<u32>,
    /// Empty for a future waiter.
    group: OptionalRef<RawGroup>,
    pub(super) function: TaskFn,
    pub(super) argument: *mut c_void,
    suspended: Cell<Option<Suspended>>,
    pub(crate) id: u64,
    pub(super) extras: OnceCell<Box<Extras>>,
}

// SAFETY: it is `repr(C)`, and starts with its link.
unsafe impl Node for Task {}

// A byte more would take the next of `malloc`'s size classes.
const _: () = assert!(size_of::<Task>() <= 152);

impl Task {
    #[inline(always)]
    pub(crate) fn scheduler(&self) -> &Scheduler {
        self.scheduler.get().get()
    }

    #[inline(always)]
    pub(crate) fn thread(&self) -> &Thread {
        self.scheduler().thread
    }

    #[inline(always)]
    pub(super) fn scope(&self) -> ScopeRef<'_> {
        self.scope.get()
    }

    #[inline(always)]
    pub(crate) fn coro(&self) -> Option<&Coro> {
        match self.body.get() {
            // SAFETY: the coroutine is freed with the task.
            Body::Stackful(coro) => Some(unsafe { coro.as_ref() }),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn is_future_waiter(&self) -> bool {
        matches!(self.body.get(), Body::FutureWaiter)
    }

    pub(crate) fn extras(&self) -> &Extras {
        self.extras.get_or_init(Box::default)
    }

    pub(crate) fn extras_if_any(&self) -> Option<&Extras> {
        self.extras.get().map(Box::as_ref)
    }

    /// Notes that cancellation has cut something short, and returns its error.
    pub(crate) fn charge(&self) -> Error {
        self.scope().charge()
    }

    /// Whether the task's next wait would be cut short.
    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.scope().is_cancelled_by_now()
    }

    /// The scopes that the task itself has open, innermost first.
    pub(super) fn own_scopes(&self) -> impl Iterator<Item = &RawScope> {
        (self.scope().get().and_ancestors()).take_while(|scope| scope.opener.is(self))
    }

    /// The outermost of the scopes that the task itself has open.
    pub(crate) fn outermost_scope(&self) -> Option<&RawScope> {
        self.own_scopes().last()
    }

    /// For its local values' destructors: whether cancellation is why the task ended.
    pub(crate) fn ended_cancelled(&self) -> bool {
        self.result.get() == Error::CANCELED.code() || self.is_cancelled()
    }

    #[inline(always)]
    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.state.get(), State::Parked | State::Uninterruptible)
    }

    /// Notes for reports what the task is about to park for.
    #[inline(always)]
    pub(super) fn note_wait(&self, reason: Reason) {
        self.reason.set(reason);
        self.since.set(self.scheduler().statistics.stamp());
    }

    /// Clears the task's timer, and takes it out of the count of waits on the outside.
    #[inline(always)]
    pub(crate) fn disarm(&self) {
        if self.timer.is_set() || self.external.get() {
            self.disarm_fully();
        }
    }

    #[inline(never)]
    fn disarm_fully(&self) {
        self.scheduler().timers.clear(&self.timer);
        if self.external.take() {
            self.scheduler().io.remove_outside_wait();
        }
    }

    /// The reference must not be kept while the task runs, since it may rename itself.
    pub(crate) fn name(&self) -> &str {
        // SAFETY: only `rename` changes it, and `padded_name` keeps whole characters.
        self.extras_if_any().map_or("", |extras| unsafe {
            let mut parts = (*extras.name.as_ptr()).split(|&byte| byte == 0);
            str::from_utf8_unchecked(parts.next().unwrap_or_default())
        })
    }

    pub(crate) fn rename(&self, name: &[u8]) {
        let options = Options {
            name,
            ..Options::new()
        };
        self.extras().name.set(options.padded_name());
    }

    /// What reports call the task.
    pub(crate) fn label(&self) -> String {
        match self.name() {
            "" => format!("task {}", self.id),
            name => format!("task {} {name:?}", self.id),
        }
    }

    /// What reports say of the task's failure. The code is there because tasks also fail with codes
    /// of their own, which the text alone would misname.
    pub(crate) fn describe(&self, failure: Error) -> String {
        let message = self.extras_if_any().map(|it| it.failure_message.borrow());
        match message.filter(|message| !message.is_empty()) {
            Some(message) => format!("{failure} ({}): {message:?}", failure.code()),
            None => format!("{failure} ({})", failure.code()),
        }
    }
}

impl TaskRef<'_> {
    /// Queues the task if it is waiting. Whatever calls this or `interrupt` first wins the wait.
    #[inline(always)]
    pub(super) fn wake(self) {
        if self.is_waiting() {
            self.make_ready(false);
        }
    }

    /// Like [`wake`](Self::wake), on behalf of a cancellation.
    #[inline(always)]
    pub(super) fn interrupt(self) {
        if self.state.get() == State::Parked {
            self.make_ready(true);
        }
    }

    /// For a task that is waiting.
    #[inline(always)]
    pub(super) fn make_ready(self, by_cancellation: bool) {
        self.interrupted.set(by_cancellation);
        self.disarm();
        self.scheduler().enqueue(self);
    }
}
