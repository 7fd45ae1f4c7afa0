//! The record of the Lua code that a task is running, and the table that finds it by task.

use super::interrupt_state::Interrupt;
use super::shield_limit::ShieldWatch;
use super::stack_charge::StackCharge;
use crate::state::{Error, Raised, Result, State};
use crate::sys;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::c_void;
use std::hash::{BuildHasherDefault, Hasher};
use std::ptr::null_mut;
use std::rc::Rc;

/// Lua's own limit on nested C calls. It does not count across awaits, and LuaJIT has none.
const MAX_DEPTH: u32 = 200;

/// What holds a call to the host's limits.
#[derive(Clone, Copy, Default)]
pub(super) struct Limits<'a> {
    pub shield_watch: Option<&'a Rc<ShieldWatch>>,
    /// For the first call of a task that a script started.
    pub stack: Option<&'a StackCharge>,
}

/// Lives on the task's stack, from an await or the start of a spawned function to its end.
pub(crate) struct Call {
    state: Rc<State>,
    task: u64,
    /// The call that led, through the host, to this one.
    parent: Cell<*const Call>,
    depth: Cell<u32>,
    /// The thread on which the call began.
    pub root: *mut sys::lua_State,
    /// Around all that the call does, so that it can be cancelled alone. Null outside a task.
    pub scope: *mut sys::cw_scope,
    /// Not really static: see `limits`.
    limits: Limits<'static>,
    /// Where the shim jumps to leave the frames of a closed state.
    pub escape: Cell<*mut c_void>,
    /// The error that the bridge raised again most recently, with its first traceback.
    pub rethrown: RefCell<Option<Rc<Raised>>>,
    pub interrupt: Interrupt,
    /// How many of its `cw.timeout`s and shields have cut a wait short.
    pub timeouts: Cell<u64>,
}

type Table = HashMap<u64, *const Call, BuildHasherDefault<TaskIdHasher>>;

thread_local! {
    /// Each task's innermost call. A host's function may wait without telling the bridge, so one
    /// "current call" for the thread would go stale.
    static CALLS: RefCell<Table> =
        const { RefCell::new(HashMap::with_hasher(BuildHasherDefault::new())) };
}

impl Call {
    /// A record that is not in the table yet.
    ///
    /// # Safety
    /// `limits` outlive it, and `scope` is null or stays open while it is registered.
    pub(super) unsafe fn new(
        state: &Rc<State>,
        root: *mut sys::lua_State,
        scope: *mut sys::cw_scope,
        limits: Limits,
    ) -> Call {
        Call {
            state: state.clone(),
            task: sys::task_id(),
            parent: Cell::new(std::ptr::null()),
            depth: Cell::new(0),
            root,
            scope,
            // SAFETY: the caller's promise, and they are lent out for no longer than the call is.
            limits: unsafe { std::mem::transmute::<Limits<'_>, Limits<'static>>(limits) },
            escape: Cell::new(null_mut()),
            rethrown: RefCell::new(None),
            interrupt: Interrupt::default(),
            timeouts: Cell::new(0),
        }
    }

    /// Makes this the task's innermost call. Returns whether it is the thread's first.
    ///
    /// # Safety
    /// It is unregistered before it is moved or dropped, and before the task's present call is.
    pub(super) unsafe fn register(&self) -> Result<bool> {
        let insert = |calls: &RefCell<Table>| {
            let mut calls = calls.borrow_mut();
            let is_first = calls.capacity() == 0;
            self.parent
                .set(calls.insert(self.task, self).unwrap_or_default());
            self.depth
                .set(self.parent().map_or(0, |parent| parent.depth.get()));
            is_first
        };
        CALLS
            .try_with(insert)
            .map_err(|_| Error::Misuse("the thread is ending".into()))
    }

    pub(super) fn unregister(&self) {
        self.state.latest_call.set(None);
        let _ = CALLS.try_with(|calls| match self.parent() {
            Some(parent) => calls.borrow_mut().insert(self.task, parent),
            None => calls.borrow_mut().remove(&self.task),
        });
    }

    /// The task's innermost call. The reference must not outlast a switch to that task.
    pub fn of<'a>(task: u64) -> Option<&'a Call> {
        let call = CALLS
            .try_with(|calls| calls.borrow().get(&task).copied())
            .ok()??;
        // SAFETY: a call is in the map only while its frame lasts, and its task's code runs inside.
        Some(unsafe { &*call })
    }

    /// The running task's innermost call into this state.
    #[inline]
    pub fn current(state: &Rc<State>) -> Option<&Call> {
        let task = sys::task_id();
        match state.latest_call.get() {
            // SAFETY: `note_running` stored a registered call, and `unregister` would have cleared it.
            Some((latest, call)) if latest == task => Some(unsafe { &*call.cast::<Call>() }),
            _ => Call::search(task, state),
        }
    }

    #[inline(never)]
    fn search(task: u64, state: &Rc<State>) -> Option<&Call> {
        Call::of(task)?
            .self_and_ancestors()
            .find(|call| call.is_of(state))
    }

    /// Notes that this, the `current` call, is about to run Lua: at its start, or after a wait.
    #[inline]
    pub(super) fn note_running(&self) {
        let call = std::ptr::from_ref(self).cast();
        self.state.latest_call.set(Some((self.task, call)));
    }

    /// The running task's innermost call, if another task closed its state meanwhile.
    pub fn of_closed_state<'a>() -> Option<&'a Call> {
        Call::of(sys::task_id()).filter(|call| call.state.was_closed_by_another_task())
    }

    pub(super) fn limits(&self) -> Limits<'_> {
        self.limits
    }

    pub fn shield_watch(&self) -> Option<&Rc<ShieldWatch>> {
        self.limits().shield_watch
    }

    pub fn cancel(&self) {
        // SAFETY: the scope is open, or null, which the core refuses.
        unsafe { sys::cw_scope_cancel(self.scope) };
    }

    pub fn is_of(&self, state: &Rc<State>) -> bool {
        Rc::ptr_eq(&self.state, state)
    }

    pub fn parent(&self) -> Option<&Call> {
        // SAFETY: a parent's frame encloses its child's.
        unsafe { self.parent.get().as_ref() }
    }

    fn self_and_ancestors(&self) -> impl Iterator<Item = &Call> {
        std::iter::successors(Some(self), |call| call.parent())
    }

    /// The live Lua threads of this call and of those around it, innermost first.
    pub fn threads(&self) -> Vec<*mut sys::lua_State> {
        let (mut threads, mut seen) = (Vec::new(), BTreeSet::new());
        for call in self
            .self_and_ancestors()
            .filter(|call| !call.state.is_closed())
        {
            let (first, mut lua) = (threads.len(), call.root);
            while !lua.is_null() && seen.insert(lua) {
                threads.push(lua);
                // SAFETY: the state is open, the call keeps its root alive, and each thread the one
                // that it is resuming.
                lua = unsafe { sys::cwl_resumed_by(lua) };
            }
            threads[first..].reverse();
        }
        threads
    }

    /// Runs `body`, which nests a C call.
    pub fn nested<T>(&self, body: impl FnOnce() -> T) -> Result<T> {
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return Err(Error::Misuse("C stack overflow".into()));
        }
        self.depth.set(depth + 1);
        let result = body();
        self.depth.set(depth);
        Ok(result)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cwl_rust_escape() -> *mut c_void {
    Call::of_closed_state().map_or(null_mut(), |call| call.escape.get())
}

/// Task numbers are consecutive and not a user's to choose, so one multiplication hashes them.
#[derive(Default)]
struct TaskIdHasher(u64);

impl Hasher for TaskIdHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are u64");
    }

    fn write_u64(&mut self, task: u64) {
        self.0 = task.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
