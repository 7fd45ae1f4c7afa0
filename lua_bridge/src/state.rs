//! The bridge's record of one Lua state, from its first use to `lua_close`.

use crate::call::Call;
use crate::error::{Error, Raised, Result};
use crate::frame::{Frame, Function};
use crate::handle::Objects;
use crate::interrupt::Budget;
use crate::module::require::{self, Loading};
use crate::spare::SpareThreads;
use crate::{stack, sys, traceback};
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::rc::Rc;

/// A value that stays in the registry for the life of the state.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    pub slot: c_int,
    pub address: *const c_void,
}

#[derive(Default)]
pub(crate) struct State {
    /// A thread that runs no code, so that an `Anchor` can always use its stack.
    pub scratch: *mut sys::lua_State,
    /// Slots are numbered from 1.
    pub last_slot: Cell<c_int>,
    pub free_slots: RefCell<Vec<c_int>>,

    pub message_handler: Cell<Option<Kept>>,
    pub cancelled: Cell<Option<Kept>>,
    pub module: Cell<Option<Kept>>,
    pub metatables: RefCell<BTreeMap<TypeId, Kept>>,
    pub objects: Objects,

    /// How many protected operations are under way. Lua code that runs during one, a finalizer
    /// above all, may be on a thread that tasks share, so it must not wait.
    pub busy: Cell<u32>,
    /// How many `Call`s are under way.
    pub calls: Cell<usize>,
    /// Threads that wait in a `lua_pcall` of the host's own.
    pub lent_threads: RefCell<BTreeSet<*mut sys::lua_State>>,
    pub scopes: crate::scopes::OpenScopes,
    pub spare: SpareThreads,
    pub loading: Loading,
    pub budget: Budget,
    pub collection_limit: crate::reclaim::CollectionLimit,

    /// The errors that the message handler saw, by thread, until the protected call collects them.
    /// Each after the first was raised by a `__close` metamethod.
    pub unwinding: RefCell<BTreeMap<*mut sys::lua_State, Vec<Error>>>,
    /// The error behind the latest `CW_ELUA`.
    pub last_failure: RefCell<Option<Error>>,
    /// `Call::rethrown`, for code outside any call.
    pub rethrown: RefCell<Option<Rc<Raised>>>,

    /// Set if a Rust host made the state.
    #[cfg(feature = "core")]
    pub owner: RefCell<std::rc::Weak<crate::host::Owner>>,

    /// The task that closed the state.
    closer: Cell<Option<u64>>,
    /// The main thread, from `disown` until it is freed.
    disowned: Cell<Option<*mut sys::lua_State>>,
}

/// A closer that is no task, so that every task leaves its Lua frames by the jump.
const NO_TASK: u64 = u64::MAX;

/// Why a Lua state has no record that this copy of the library may use.
pub(crate) enum Unlinked {
    Never,
    Closed,
    OtherCopy,
}

impl State {
    /// # Safety
    /// `lua` is a live thread with a free slot.
    pub unsafe fn find(lua: *mut sys::lua_State) -> std::result::Result<Rc<State>, Unlinked> {
        // SAFETY: the registry keeps the link alive, and a link of ours holds one count of `state`.
        unsafe {
            let link = sys::cwl_link_find(lua).as_ref().ok_or(Unlinked::Never)?;
            if !sys::cwl_link_is_ours(link) {
                return Err(Unlinked::OtherCopy);
            }
            if link.state.is_null() {
                return Err(Unlinked::Closed);
            }
            Ok(Rc::clone(&ManuallyDrop::new(Rc::from_raw(
                link.state.cast::<State>(),
            ))))
        }
    }

    /// Finds the record or makes it. The error is `-ENOMEM`, `CW_ECLOSED` or `CW_ESTATE`.
    ///
    /// # Safety
    /// `lua` is a live thread that is not suspended, with `CWL_SPARE` free slots.
    pub unsafe fn attach(lua: *mut sys::lua_State) -> std::result::Result<Rc<State>, c_int> {
        // SAFETY: the caller's promise.
        let state = match unsafe { State::find(lua) } {
            Ok(state) => state,
            // SAFETY: the caller's promise.
            Err(Unlinked::Never) => unsafe { State::link(lua) }.ok_or(-libc::ENOMEM)?,
            Err(Unlinked::Closed) => return Err(sys::CW_ECLOSED),
            Err(Unlinked::OtherCopy) => return Err(sys::CW_ESTATE),
        };
        if state.is_closed() {
            return Err(sys::CW_ECLOSED);
        }
        if state.message_handler.get().is_none() {
            // SAFETY: the caller's promise.
            let frame = unsafe { Frame::new(lua, &state) };
            frame
                .balanced(|| furnish(&frame))
                .map_err(|_| -libc::ENOMEM)?;
        }
        Ok(state)
    }

    /// # Safety
    /// As for `attach`.
    unsafe fn link(lua: *mut sys::lua_State) -> Option<Rc<State>> {
        // SAFETY: the caller's promise; after a success the registry holds a link.
        unsafe {
            if sys::cwl_link_create(lua) != sys::CWL_OK {
                sys::lua_settop(lua, -2);
                return None;
            }
            let link = sys::cwl_link_find(lua);
            if (*link).state.is_null() {
                let state = Rc::new(State {
                    scratch: (*link).scratch,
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

    pub fn was_closed_by_another_task(&self) -> bool {
        self.closer
            .get()
            .is_some_and(|closer| closer != sys::task_id())
    }

    /// Stops all Lua code. Calls under way are cancelled, and leave without running Lua again.
    fn stop(self: &Rc<State>, closer: u64) {
        self.closer.set(Some(closer));
        self.last_failure.take();
        self.rethrown.take();
        self.scopes.cancel_all();
        // A cancelled condition wait goes on until its mutex is free or gone.
        self.objects.abandon_all();
    }

    /// For an owner that can put `lua_close` off: stops the state, and frees it once the last of its
    /// calls has left.
    ///
    /// # Safety
    /// `main` is the state's main thread, which only its `Call`s and `Frame`s use from now on.
    pub unsafe fn disown(self: &Rc<State>, main: *mut sys::lua_State) {
        // Otherwise os.exit has called lua_close, and the process is ending.
        if !self.is_closed() {
            self.stop(NO_TASK);
            self.disowned.set(Some(main));
            self.free_if_disowned();
        }
    }

    pub fn free_if_disowned(&self) {
        if self.calls.get() == 0
            && self.busy.get() == 0
            && let Some(main) = self.disowned.take()
        {
            // SAFETY: no code of this state is running or parked, and a closed one starts none.
            let free = || unsafe { sys::cwl_state_close(main) };
            // A thread that is ending has no stacks left to give.
            stack::run(free).unwrap_or_else(|_| free());
        }
    }

    /// Does the bridge's part of `lua_close`.
    fn close(self: &Rc<State>) {
        if self.is_closed() {
            return;
        }
        self.stop(sys::task_id());
        // From inside Lua this is os.exit, and the calls around it will never end.
        if self.calls.get() > 0 && self.busy.get() == 0 && Call::current(self).is_none() {
            self.outwait_calls();
        }
    }

    /// A function of the host's that is waiting will return into Lua, so the memory should last.
    fn outwait_calls(&self) {
        const POLL: i64 = 100_000;
        let mut shield = null_mut();
        // SAFETY: the scope is exited by the code that entered it.
        unsafe {
            if sys::cw_task_can_wait() == 0
                && sys::cw_scope_enter(&mut shield, i64::MAX, sys::CW_SHIELD as _) == 0
            {
                while self.calls.get() > 0 && sys::cw_sleep(POLL) == 0 {}
                sys::cw_scope_exit(shield);
            }
        }
    }
}

/// Makes what every call needs. It is repeated after a failure, so the handler comes last.
fn furnish(frame: &Frame) -> Result<()> {
    static DESCRIBE: Function = Function::new("__tostring", |frame| frame.reply("cancelled"));
    static JOIN: Function = Function::new("__concat", |frame| {
        frame.reply(&[frame.describe(1)?, frame.describe(2)?].concat()[..])
    });
    let state = frame.state();
    if state.cancelled.get().is_none() {
        let (value, metatable) = (frame.push_userdata(0)?, frame.push_table()?);
        frame.set_functions(metatable, [&DESCRIBE, &JOIN])?;
        frame.set(metatable, "__metatable", false)?;
        frame.set_metatable(value, metatable)?;
        state.cancelled.set(Some(frame.keep(value)?));
    }
    require::guard(frame)?;
    let handler = frame.push(&traceback::MESSAGE_HANDLER)?;
    state.message_handler.set(Some(frame.keep(handler)?));
    Ok(())
}

/// # Safety
/// `link` is a link of ours that Lua is finalizing.
#[unsafe(no_mangle)]
unsafe extern "C" fn cwl_rust_close(link: *mut sys::cwl_link) {
    // SAFETY: the link holds one count of its state, which ends here.
    unsafe {
        if !(*link).state.is_null() {
            let state = Rc::from_raw((*link).state.cast::<State>());
            state.close();
            (*link).state = std::ptr::null();
        }
    }
}
