//! Deciding whether a caller is inside `cw_cooperate`.
//!
//! The mark belongs to a task, and is found by the task's number. So other tasks, the loop and the
//! error hook, which runs as no task, do not have it. Three more callers run as the task and are
//! still outside:
//!
//! - a signal handler, which may have interrupted the core or `malloc` (see `calls::signals`);
//! - a forked child, which must not go on to run its parent's other tasks;
//! - this library itself, and whatever it calls, while it serves a call.
//!
//! A scope is open for as long as the mark is set. That keeps a coroutine from yielding its way out,
//! which would leave the mark with its resumer.
//!
//! The marks are not task-local values, because looking one of those up is not safe from inside `malloc`.

use crate::{abi, descriptor, thread};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;
use std::rc::Rc;
use std::sync::OnceLock;

/// What is kept for a task while it is in `cw_cooperate`.
#[derive(Default)]
pub(crate) struct Mark {
    pub(crate) task: u64,
    /// How many calls of `cw_cooperate` are under way.
    depth: Cell<usize>,
    /// How many of those began before this process was forked.
    inherited: Cell<usize>,
    /// The process that called `vfork`, until its own next call, or 0.
    vfork_parent: Cell<u32>,
    /// Whether a replaced call is being served.
    pub(crate) is_serving: Cell<bool>,
    pub(crate) turn: crate::call::Turn,
}

impl Mark {
    pub(crate) fn note_vfork(&self) {
        if !self.is_in_vfork_child() {
            self.vfork_parent.set(std::process::id());
        }
    }

    #[inline(always)]
    pub(crate) fn is_in_vfork_child(&self) -> bool {
        // The parent is suspended until the child has left their memory.
        if self.vfork_parent.get() != 0 && self.vfork_parent.get() == std::process::id() {
            self.vfork_parent.set(0);
        }
        self.vfork_parent.get() != 0
    }
}

type Table = BTreeMap<u64, Rc<Mark>>;

/// A thread's marks. All zeros is none.
pub(crate) struct Marks {
    /// Boxed, or null when it would be empty.
    table: Cell<*mut Table>,
    /// Whether the table is being changed. An allocator may make replaced calls meanwhile.
    is_changing: Cell<bool>,
    /// The last task that was looked up, and its mark in the table or null.
    cached: Cell<(u64, *const Mark)>,
    /// The task that a signal handler has interrupted, or 0.
    interrupted: Cell<u64>,
}

impl Marks {
    #[inline(always)]
    fn get(&self, task: u64) -> Option<&Mark> {
        if self.cached.get().0 != task {
            self.look_up(task);
        }
        // SAFETY: every change of the table clears the cache. Only its own task removes a mark, when
        // it leaves `cw_cooperate`, by which time the calls that it made inside have returned.
        unsafe { self.cached.get().1.as_ref() }
    }

    #[inline(never)]
    extern "C" fn look_up(&self, task: u64) {
        if self.is_changing.get() {
            return;
        }
        // SAFETY: the pointer is null or the box's, and nothing is changing the table.
        let mark = unsafe { self.table.get().as_ref() }.and_then(|table| table.get(&task));
        let mark = mark.map_or(ptr::null(), Rc::as_ptr);
        self.cached.set((task, mark));
    }

    fn change<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        self.cached.set((0, ptr::null()));
        self.is_changing.set(true);
        if self.table.get().is_null() {
            self.table.set(Box::into_raw(Box::default()));
        }
        // SAFETY: the pointer is the box's, and `is_changing` keeps readers out.
        let result = unsafe {
            let result = change(&mut *self.table.get());
            if (*self.table.get()).is_empty() {
                drop(Box::from_raw(self.table.replace(ptr::null_mut())));
            }
            result
        };
        self.is_changing.set(false);
        result
    }
}

/// Whether any task of this thread is in `cw_cooperate`.
#[inline(always)]
pub(crate) fn has_any() -> bool {
    !thread::current().marks.table.get().is_null()
}

/// The calling task's mark, if the caller is inside.
#[inline(always)]
pub(crate) fn of_caller() -> Option<&'static Mark> {
    let (marks, task) = (&thread::current().marks, abi::cw_task_id());
    if task == 0 || task == marks.interrupted.get() {
        return None;
    }
    let is_inside = |mark: &&Mark| !mark.is_serving.get() && mark.depth > mark.inherited;
    marks.get(task).filter(is_inside)
}

/// Runs a signal handler as outside. If it leaves by `siglongjmp`, the task that it interrupted stays
/// outside until it next enters or leaves `cw_cooperate`.
pub(crate) fn run_signal_handler(handler: impl FnOnce()) {
    if !has_any() {
        return handler();
    }
    let interrupted = &thread::current().marks.interrupted;
    let before = interrupted.replace(abi::cw_task_id());
    handler();
    interrupted.set(before);
}

extern "C" fn after_fork_in_child() {
    descriptor::reset_after_fork();
    if let Some(mark) = has_any().then(of_caller).flatten() {
        mark.inherited.set(mark.depth.get());
        mark.vfork_parent.set(0);
    }
}

/// One call of `cw_cooperate`. Dropping it leaves, so that unwinding does too.
struct Entered {
    mark: Rc<Mark>,
    /// Null once it has been left.
    scope: *mut abi::cw_scope,
}

impl Entered {
    fn new() -> Result<Entered, c_int> {
        abi::check(abi::cw_task_can_wait())?;
        let mut scope = ptr::null_mut();
        // SAFETY: `scope` is valid for writing.
        abi::check(unsafe { abi::cw_scope_enter(&mut scope, abi::CW_FOREVER, 0) })?;
        let (marks, task) = (&thread::current().marks, abi::cw_task_id());
        let mark = marks.change(|table| {
            let new = || {
                Rc::new(Mark {
                    task,
                    ..Mark::default()
                })
            };
            Rc::clone(table.entry(task).or_insert_with(new))
        });
        mark.depth.set(mark.depth.get() + 1);
        marks.interrupted.set(0);
        Ok(Entered { mark, scope })
    }

    fn leave_scope(&mut self) -> Result<(), c_int> {
        let scope = std::mem::take(&mut self.scope);
        // SAFETY: the scope was entered by `new`, and is left once.
        match (!scope.is_null()).then(|| unsafe { abi::cw_scope_exit(scope) }) {
            Some(abi::CW_ESCOPE) => Err(abi::CW_ESCOPE),
            // Nothing cancels this scope itself, and the ones around it report for themselves.
            _ => Ok(()),
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let (marks, mark) = (&thread::current().marks, &self.mark);
        let depth = mark.depth.get() - 1;
        mark.depth.set(depth);
        mark.inherited.set(mark.inherited.get().min(depth));
        if depth == 0 {
            marks.change(|table| table.remove(&mark.task));
        }
        marks.interrupted.set(0);
        // Only when unwinding. A scope that is still open fails the task when it ends.
        _ = self.leave_scope();
    }
}

/// Whether a call that the program makes reaches this library. Comparing addresses would not tell:
/// a sanitizer's replacement may come first, and call ours.
fn are_replacements_in_effect(mark: &Mark) -> bool {
    type Poll = unsafe extern "C" fn(*mut libc::pollfd, libc::nfds_t, c_int) -> c_int;
    let before = mark.turn.calls_served();
    // SAFETY: the handle is the program's, in which `poll` has this type. It is given no descriptors.
    unsafe {
        let program = libc::dlopen(ptr::null(), libc::RTLD_LAZY);
        let poll: Option<Poll> = std::mem::transmute(libc::dlsym(program, c"poll".as_ptr()));
        poll.map(|poll| poll(ptr::null_mut(), 0, 0));
        libc::dlclose(program);
    }
    mark.turn.calls_served() != before
}

/// Runs `body` inside, or returns one of the core's codes.
pub(crate) fn run_inside<T>(body: impl FnOnce() -> T) -> Result<T, c_int> {
    static IS_IN_EFFECT: OnceLock<bool> = OnceLock::new();
    let errno = thread::errno();
    let mut entered = Entered::new()?;
    let is_in_effect = IS_IN_EFFECT.get_or_init(|| {
        // This use makes a static link include the constructor.
        std::hint::black_box(&crate::next::RESOLVE_ALL);
        // SAFETY: the handler changes only this thread's mark and an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(after_fork_in_child)) };
        are_replacements_in_effect(&entered.mark)
    });
    if !is_in_effect {
        return Err(abi::CW_ENOTREPLACED);
    }
    thread::set_errno(errno);
    let value = body();
    let errno = thread::errno();
    let left = entered.leave_scope();
    drop(entered);
    thread::set_errno(errno);
    left.map(|()| value)
}
