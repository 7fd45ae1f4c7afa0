//! Ownership of a state that a Rust host made, and access to its main thread.

use super::error::{Error, Result};
use super::value::Value;
use crate::frame::Frame;
use crate::state::{self, State, native_stack};
use crate::sys;
use std::any::Any;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

type Callback = Rc<dyn Fn(&Rc<State>, Vec<Value>) -> Result<Vec<Value>>>;

/// Closes the state when it is dropped.
pub(super) struct Owner {
    /// Runs only short operations that cannot wait, so all tasks may use it.
    main: *mut sys::lua_State,
    state: Rc<State>,
    /// Pinned here, not in Lua: a finalizer would drop them, and a destructor may wait.
    pub callbacks: RefCell<Vec<Callback>>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the thread is this state's, and nothing else has it.
        unsafe { self.state.close_when_idle(self.main) };
    }
}

impl Owner {
    /// # Safety
    /// `main` is the state's main thread, and nothing else has it.
    pub unsafe fn new(main: *mut sys::lua_State, state: &Rc<State>) -> Rc<Owner> {
        let owner = Rc::new(Owner {
            main,
            state: state.clone(),
            callbacks: RefCell::default(),
        });
        state
            .owner
            .get_or_init(|| Rc::downgrade(&owner) as Weak<dyn Any>);
        owner
    }

    /// Fails once the last `Lua` has been dropped.
    pub fn of(state: &State) -> Result<Rc<Owner>> {
        let owner = state.owner.get().and_then(Weak::upgrade);
        owner
            .and_then(|owner| owner.downcast().ok())
            .ok_or(Error::Closed)
    }

    /// Runs `body` on the main thread, and on a native stack of Lua's size.
    pub fn with_frame<T>(&self, body: impl FnOnce(&Frame) -> state::Result<T>) -> Result<T> {
        // SAFETY: this keeps the state open, and the main thread is never resumed or suspended.
        let frame = || unsafe { Frame::new(self.main, &self.state) };
        let attempt = || {
            let outer = frame();
            outer
                .balanced(|| body(&outer))
                .map_err(|error| Error::from_lua(&frame(), error))
        };
        native_stack::run(attempt).unwrap_or_else(|error| Err(Error::from_lua(&frame(), error)))
    }
}
