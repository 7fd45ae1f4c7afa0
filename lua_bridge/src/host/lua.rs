//! `Lua`, the handle through which a Rust host opens a state and gives it functions.

use super::error::{Error, Result};
use super::owner::Owner;
use super::value::{Function, Table, Value};
use crate::call::{Wait, interrupt, lifetime};
use crate::frame::{self, Frame};
use crate::handle::Handles;
use crate::module::{self, SharedChannel};
use crate::state::budget::Setter;
use crate::state::{self, Part, Quota, State};
use crate::sys;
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

impl Lua {
    /// Opens a new state.
    pub fn new() -> Result<Lua> {
        // SAFETY: the state is new, and closed again if nothing comes to own it.
        let (main, state) = unsafe {
            let main = sys::cwl_state_new();
            if main.is_null() {
                return Err(Error::new("not enough memory"));
            }
            let attached = lifetime::attach(main).inspect_err(|_| sys::cwl_state_close(main));
            (main, attached.map_err(|_| Error::new("not enough memory"))?)
        };
        // SAFETY: the thread is this state's, and nothing else has it.
        let owner = unsafe { Owner::new(main, &state) };
        let lua = Lua {
            state,
            _owner: Some(owner),
        };
        lua.with_frame(module::preload)?;
        #[cfg(feature = "tls")]
        lua.with_frame(super::tls::preload)?;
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
        Owner::of(&self.state)
    }

    fn with_frame<T>(&self, body: impl FnOnce(&Frame) -> state::Result<T>) -> Result<T> {
        self.owner()?.with_frame(body)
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
        let callback = move |state: &Rc<State>, arguments| callback(&Lua::of(state), arguments);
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

    /// Lets scripts use these parts of the module `coweave`, and no others. At first they have all.
    /// It does not touch Lua's own `io` and `os`.
    pub fn set_parts(&self, parts: &[Part]) {
        let flags = parts.iter().fold(0, |flags, &part| flags | part as u32);
        self.state.parts.set(flags);
    }

    /// Limits what scripts may hold at once. At first nothing is limited. What they hold already
    /// stays theirs.
    pub fn set_quota(&self, quota: Quota, limit: Option<usize>) {
        self.state.quotas.account(quota).limit.set(limit);
    }

    /// How much scripts hold now, whether or not it is limited.
    pub fn quota_used(&self, quota: Quota) -> usize {
        self.state.quota_used(quota)
    }

    /// Limits how long a script's `cw.shield` may go on once the call that it is in has been
    /// cancelled, as by a deadline. It applies to calls that start from now on.
    pub fn set_shield_limit(&self, limit: Option<Duration>) {
        let limit = limit.and_then(|limit| limit.as_nanos().try_into().ok());
        self.state.quotas.shield.set(limit);
    }
}

fn run_callback(frame: &Frame) -> state::Result<c_int> {
    // Nothing stops a callback from waiting, so it must not run where no wait is allowed.
    frame.refuse_in_finalizer()?;
    let number = frame.to_integer(frame.push_captured()?).unwrap_or_default();
    let callback = Owner::of(frame.state())
        .map(|owner| owner.callbacks.borrow()[number as usize].clone())
        .map_err(|_| state::Error::Closed)?;
    let arguments = Value::all(frame, frame.arguments_from(1))?;
    let outcome = catch_unwind(AssertUnwindSafe(move || callback(frame.state(), arguments)));
    if let Err(closed) = frame.after_wait(0) {
        if let Ok(Err(Error::Lua(raised))) = outcome {
            raised.report_unless_seen();
        }
        return Err(closed);
    }
    match outcome {
        Ok(Ok(results)) => frame.push_results(&results[..]),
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
