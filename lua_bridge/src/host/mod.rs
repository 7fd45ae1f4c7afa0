//! The safe API for a Rust host.

mod error;
mod value;

pub use error::{Error, Raised, Result};
pub use value::{Function, Opaque, Table, Value};

use crate::frame::{self, Frame};
use crate::interrupt::{self, Setter};
use crate::module::shared_channel::SharedChannel;
use crate::state::State;
use crate::{module, stack, sys};
use std::cell::RefCell;
use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::Duration;

/// A Lua state, with the standard libraries and the module `coweave`.
///
/// Scripts cannot reach what would let them corrupt memory: C modules, the FFI, precompiled chunks,
/// and all of `debug` but `traceback`. That is no sandbox, as `io` and `os` remain.
///
/// A clone is another handle on the same state. Dropping the last one closes the state, once any
/// [`Function::call`] under way has returned. That cancels the tasks that scripts left in the
/// background, and does not wait for them.
pub struct Lua {
    state: Rc<State>,
    /// `None` in the handle that a callback borrows: one that waits must not keep the state open.
    _owner: Option<Rc<Owner>>,
}

impl Clone for Lua {
    fn clone(&self) -> Lua {
        Lua {
            state: self.state.clone(),
            _owner: self.owner().ok(),
        }
    }
}

type Callback = Rc<dyn Fn(&Lua, Vec<Value>) -> Result<Vec<Value>>>;

pub(crate) struct Owner {
    /// Runs only short operations that cannot wait, so all tasks may use it.
    main: *mut sys::lua_State,
    state: Rc<State>,
    /// Kept here, not in Lua: a finalizer would drop them, and a destructor may wait.
    callbacks: RefCell<Vec<Callback>>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the thread is this state's, and nothing else has it.
        unsafe { self.state.disown(self.main) };
    }
}

impl Lua {
    /// Opens a new state.
    pub fn new() -> Result<Lua> {
        // SAFETY: the state is new, and closed again if nothing comes to own it.
        let (main, state) = unsafe {
            let main = sys::cwl_state_new();
            if main.is_null() {
                return Err(Error::new("not enough memory"));
            }
            let attached = State::attach(main).inspect_err(|_| sys::cwl_state_close(main));
            (main, attached.map_err(|_| Error::new("not enough memory"))?)
        };
        let owner = Rc::new(Owner {
            main,
            state: state.clone(),
            callbacks: RefCell::default(),
        });
        state.owner.replace(Rc::downgrade(&owner));
        let lua = Lua {
            state,
            _owner: Some(owner),
        };
        lua.with_frame(module::preload)?;
        lua.load("restrict", include_str!("restrict.lua"))?
            .call(&[])?;
        Ok(lua)
    }

    /// A handle that does not keep the state open.
    fn of(state: &Rc<State>) -> Lua {
        Lua {
            state: state.clone(),
            _owner: None,
        }
    }

    fn owner(&self) -> Result<Rc<Owner>> {
        self.state.owner.borrow().upgrade().ok_or(Error::Closed)
    }

    fn with_frame<T>(&self, body: impl FnOnce(&Frame) -> crate::error::Result<T>) -> Result<T> {
        let owner = self.owner()?;
        // SAFETY: `owner` keeps the state open, and the main thread is never resumed or suspended.
        let frame = || unsafe { Frame::new(owner.main, &self.state) };
        let attempt = || {
            let outer = frame();
            outer
                .balanced(|| body(&outer))
                .map_err(|error| Error::from_lua(&frame(), error))
        };
        stack::run(attempt).unwrap_or_else(|error| Err(Error::from_lua(&frame(), error)))
    }

    /// Compiles `source` without running it. Messages and tracebacks call it `name`.
    pub fn load(&self, name: &str, source: impl AsRef<[u8]>) -> Result<Function> {
        let source = source.as_ref();
        let name = CString::new(format!("@{}", name.replace('\0', ""))).unwrap_or_default();
        self.with_frame(|frame| {
            // SAFETY: it takes no operands, and both strings outlive the call.
            let function = frame.protected(|lua| unsafe {
                sys::cwl_load(lua, source.as_ptr().cast(), source.len(), name.as_ptr())
            })?;
            Function::at(frame, function)
        })
    }

    /// Makes a Lua function of `callback`, which may wait, and may call Lua again.
    ///
    /// A `coweave::Error` that it returns reaches Lua as the module's own do: cancellation and
    /// misuse are raised, and a failure becomes `nil, message, code`. Any other error, or a panic,
    /// is raised. The callback lives as long as the state, so it should use the `Lua` that it is
    /// given: a clone inside it would keep the state open for ever.
    pub fn function(
        &self,
        callback: impl Fn(&Lua, Vec<Value>) -> Result<Vec<Value>> + 'static,
    ) -> Result<Function> {
        static CALLBACK: frame::Function = frame::Function::new("Rust function", run_callback);
        let owner = self.owner()?;
        let number = owner.callbacks.borrow().len() as i64;
        owner.callbacks.borrow_mut().push(Rc::new(callback));
        self.with_frame(|frame| {
            Function::at(frame, frame.push_closure(&CALLBACK, frame.push(number)?)?)
        })
    }

    /// Sets the global `name` to [`Lua::function`] of `callback`.
    pub fn register(
        &self,
        name: &str,
        callback: impl Fn(&Lua, Vec<Value>) -> Result<Vec<Value>> + 'static,
    ) -> Result<()> {
        self.globals()?.set(name, self.function(callback)?)
    }

    /// The table of globals.
    pub fn globals(&self) -> Result<Table> {
        self.with_frame(|frame| Table::at(frame, frame.push_globals()?))
    }

    /// Makes an empty table.
    pub fn table(&self) -> Result<Table> {
        self.with_frame(|frame| Table::at(frame, frame.push_table()?))
    }

    /// Makes a handle through which scripts send and receive the channel's items, as strings of `N`
    /// bytes. A script may close the channel, but collecting the handle does not.
    pub fn channel<const N: usize>(&self, channel: &coweave::Channel<[u8; N]>) -> Result<Value> {
        // SAFETY: the channel is alive, and any bytes that a script sends are a valid item.
        let shared = unsafe { SharedChannel::retain(channel.as_raw().cast()) }
            .map_err(|code| coweave::Error::from_code(code).map_or(Error::Closed, Error::Wait))?;
        self.with_frame(|frame| Value::at(frame, frame.push_handle::<SharedChannel>(shared)?))
    }

    /// Limits the CPU time that a task may spend in Lua between two waits. A limit turns LuaJIT's
    /// compiler off.
    pub fn set_budget(&self, budget: Option<Duration>) -> Result<()> {
        let limit = budget
            .and_then(|budget| budget.as_nanos().try_into().ok())
            .unwrap_or(i64::MAX);
        self.with_frame(|frame| interrupt::set_budget(frame, Setter::Host, limit))
    }
}

fn run_callback(frame: &Frame) -> crate::error::Result<c_int> {
    // Nothing stops a callback from waiting, so it must not run where no wait is allowed.
    frame.refuse_in_finalizer()?;
    let lua = Lua::of(frame.state());
    let number = frame.to_integer(frame.push_captured()?).unwrap_or_default();
    let callback = lua
        .owner()
        .map(|owner| owner.callbacks.borrow()[number as usize].clone())
        .map_err(|_| crate::error::Error::Closed)?;
    let arguments = Value::all(frame, frame.arguments_from(1))?;
    let outcome = catch_unwind(AssertUnwindSafe(move || callback(&lua, arguments)));
    if let Err(closed) = frame.after_wait(0) {
        if let Ok(Err(Error::Lua(raised))) = outcome {
            raised.report_unless_seen();
        }
        return Err(closed);
    }
    match outcome {
        Ok(Ok(results)) => frame.reply(&results[..]),
        Ok(Err(error)) => Err(error.into_lua(frame)),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or("no message");
            Err(frame.misuse(format_args!("panicked: {text}")))
        }
    }
}
