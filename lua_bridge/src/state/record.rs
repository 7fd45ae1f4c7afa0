//! The bridge's record of one Lua state, from its first use to `lua_close`.

use super::budget::Budget;
use super::collection_limit::CollectionLimit;
use super::ctrl_c::CtrlC;
use super::error::{Error, Raised};
use super::loading::Loading;
use super::metatables::Metatables;
use super::native_stack;
use super::objects::Objects;
use super::parts::Parts;
use super::quota::{Charge, Quota, Quotas};
use super::registry::{Pinned, Registry};
use super::scopes::OpenScopes;
use super::strict::Strict;
use super::thread_cache::ThreadCache;
use crate::sys;
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

#[derive(Default)]
pub(crate) struct State {
    pub registry: Rc<Registry>,
    /// `traceback::MESSAGE_HANDLER`, as a Lua function.
    pub message_handler: Cell<Option<Pinned>>,
    /// The value `cw.CANCELLED`.
    pub cancelled: Cell<Option<Pinned>>,
    /// The table that `require "coweave"` returns.
    pub module: Cell<Option<Pinned>>,
    pub metatables: Metatables,
    pub objects: Objects,

    /// How many protected operations are under way. Lua code that runs during one, a finalizer
    /// above all, may be on a thread that tasks share, so it must not wait.
    pub protected_depth: Cell<u32>,
    /// How many `Call`s are under way.
    pub calls: Cell<usize>,
    /// The task that ran Lua last and its innermost `Call`, until any call ends. It saves a search.
    pub latest_call: Cell<Option<(u64, *const ())>>,
    /// The buffer of the latest read, for the next of the same size.
    pub spare_buffer: Cell<Vec<u8>>,
    /// Threads that wait in a `lua_pcall` of the host's own.
    pub waiting_host_threads: RefCell<BTreeSet<*mut sys::lua_State>>,
    /// One for each call, and every shield.
    pub scopes: OpenScopes,
    pub thread_cache: ThreadCache,
    pub loading: Loading,
    pub budget: Budget,
    pub parts: Parts,
    /// Whether a host has called `cw_lua_preload`, as no stock interpreter does.
    pub is_preloaded: Cell<bool>,
    /// The main task's scope during `cw.run`, and otherwise null.
    pub main_scope: Cell<*mut sys::cw_scope>,
    pub ctrl_c: CtrlC,
    pub strict: Strict,
    pub quotas: Quotas,
    /// For the trace that a script has started.
    pub trace_memory: Cell<Option<Charge>>,
    /// The host's or a debugger's hook, to put back when the bridge's own has done its work.
    pub saved_hook: Cell<Option<sys::cwl_hook>>,
    pub collection_limit: CollectionLimit,

    /// The errors that the message handler saw, by thread, until the protected call collects them.
    /// Each after the first was raised by a `__close` metamethod.
    pub unwinding: RefCell<BTreeMap<*mut sys::lua_State, Vec<Error>>>,
    /// The error behind the latest `CW_ELUA`.
    pub last_failure: RefCell<Option<Error>>,
    /// `Call::rethrown`, for code outside any call.
    pub rethrown: RefCell<Option<Rc<Raised>>>,

    /// The `host` layer's record, if a Rust host made the state.
    pub owner: OnceCell<Weak<dyn Any>>,

    /// The task that closed the state.
    closer: Cell<Option<u64>>,
    /// The main thread, from `close_when_idle` until it is freed.
    deferred_close: Cell<Option<*mut sys::lua_State>>,
}

/// Stands for the closing task when there is none, so that every task jumps out of its Lua frames.
const NO_TASK: u64 = u64::MAX;

/// Why a Lua state has no record that this copy of the library may use.
pub(crate) enum LookupError {
    Missing,
    Closed,
    OtherCopy,
}

impl State {
    /// The record of the state that `lua` belongs to.
    ///
    /// # Safety
    /// `lua` is a live thread with a free slot.
    pub unsafe fn find(lua: *mut sys::lua_State) -> std::result::Result<Rc<State>, LookupError> {
        // SAFETY: the registry keeps the link alive, and a link of ours holds one count of `state`.
        unsafe {
            let link = sys::cwl_link_find(lua)
                .as_ref()
                .ok_or(LookupError::Missing)?;
            if !sys::cwl_link_is_ours(link) {
                return Err(LookupError::OtherCopy);
            }
            if link.state.is_null() {
                return Err(LookupError::Closed);
            }
            Ok(Rc::clone(&ManuallyDrop::new(Rc::from_raw(
                link.state.cast::<State>(),
            ))))
        }
    }

    /// Makes the record. Returns `None` for lack of memory.
    ///
    /// # Safety
    /// `lua` is a live thread that is not suspended, with `CWL_SPARE` free slots.
    pub unsafe fn create(lua: *mut sys::lua_State) -> Option<Rc<State>> {
        // SAFETY: the caller's promise; after a success the registry holds a link.
        unsafe {
            if sys::cwl_link_create(lua) != sys::CWL_OK {
                sys::lua_settop(lua, -2);
                return None;
            }
            let link = sys::cwl_link_find(lua);
            if (*link).state.is_null() {
                let state = Rc::new(State {
                    registry: Rc::new(Registry::new((*link).scratch)),
                    ..State::default()
                });
                (*link).state = Rc::into_raw(state).cast();
            }
            State::find(lua).ok()
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closer.get().is_some()
    }

    /// Cancels the main task of `cw.run`, if it is running.
    pub fn cancel_main(&self) {
        // SAFETY: the scope is open, or null, which the core refuses.
        unsafe { sys::cw_scope_cancel(self.main_scope.get()) };
    }

    /// Cancels the main task, if Ctrl-C has arrived and that has not been done. Returns whether it did.
    pub fn deliver_ctrl_c(&self) -> bool {
        let is_due = self.ctrl_c.has_arrived() && self.ctrl_c.delivered.get().is_none();
        if is_due {
            self.ctrl_c.delivered.set(Some(std::time::Instant::now()));
            self.cancel_main();
        }
        is_due
    }

    /// How much the state's scripts hold.
    pub fn quota_used(&self, quota: Quota) -> usize {
        let of_handles = match quota {
            Quota::Descriptors => self.objects.count_descriptors(),
            _ => 0,
        };
        self.quotas.account(quota).used() + of_handles
    }

    pub fn has_room_for_descriptors(&self, count: usize) -> bool {
        let fits_beside = |open| self.quotas.descriptors.has_room_for(open + count);
        fits_beside(self.objects.most_descriptors())
            || fits_beside(self.objects.count_descriptors())
    }

    pub fn was_closed_by_another_task(&self) -> bool {
        self.closer
            .get()
            .is_some_and(|closer| closer != sys::task_id())
    }

    /// Stops all Lua code. Calls under way are cancelled, and leave without running Lua again.
    pub fn stop(&self, closer: u64) {
        self.closer.set(Some(closer));
        self.registry.close();
        self.last_failure.take();
        self.rethrown.take();
        self.scopes.cancel_all();
        // A cancelled condition wait goes on until its mutex is free or gone.
        self.objects.finalize_all();
    }

    /// For an owner that can put `lua_close` off: stops the state, and frees it once the last of its
    /// calls has left.
    ///
    /// # Safety
    /// `main` is the state's main thread, which only its `Call`s and `Frame`s use from now on.
    pub unsafe fn close_when_idle(self: &Rc<State>, main: *mut sys::lua_State) {
        // Otherwise os.exit has called lua_close, and the process is ending.
        if !self.is_closed() {
            self.stop(NO_TASK);
            self.deferred_close.set(Some(main));
            self.free_if_idle();
        }
    }

    /// Completes a `close_when_idle`, if nothing is running any more.
    pub fn free_if_idle(&self) {
        if self.calls.get() == 0
            && self.protected_depth.get() == 0
            && let Some(main) = self.deferred_close.take()
        {
            // SAFETY: no code of this state is running or parked, and a closed one starts none.
            let free = || unsafe { sys::cwl_state_close(main) };
            // A thread that is ending has no stacks left to give.
            native_stack::run(free).unwrap_or_else(|_| free());
        }
    }
}
