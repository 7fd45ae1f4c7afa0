//! The methods of `Table` and `Function`, which work on the state's main thread.

use super::error::Result;
use super::owner::Owner;
use super::value::{Function, Opaque, Table, Value};
use crate::call::awaiting;
use crate::frame::Frame;
use crate::state;
use std::ffi::c_int;

impl Opaque {
    /// Runs `body` with the value's index on the main thread.
    fn with<T>(&self, body: impl FnOnce(&Frame, c_int) -> state::Result<T>) -> Result<T> {
        Owner::of(&self.state)?.with_frame(|frame| body(frame, frame.push(&*self.anchor)?))
    }
}

impl Table {
    /// Returns `table[key]`.
    pub fn get(&self, key: impl Into<Value>) -> Result<Value> {
        let key = key.into();
        self.0
            .with(|frame, table| Value::at(frame, frame.get(table, &key)?))
    }

    /// Sets `table[key]`. The key must not be nil or NaN.
    pub fn set(&self, key: impl Into<Value>, value: impl Into<Value>) -> Result<()> {
        let (key, value) = (key.into(), value.into());
        self.0.with(|frame, table| frame.set(table, &key, &value))
    }

    /// Returns `#table`.
    pub fn length(&self) -> Result<usize> {
        self.0.with(|frame, table| Ok(frame.length(table)))
    }

    /// Returns every key with its value, in no particular order.
    pub fn pairs(&self) -> Result<Vec<(Value, Value)>> {
        self.0.with(|frame, table| {
            let keys = frame.push_keys(table)?;
            let pair = |position: usize| {
                let key = Value::at(frame, frame.get(keys, position as i64)?)?;
                let value = Value::at(frame, frame.get(table, &key)?)?;
                Ok((key, value))
            };
            (1..=frame.length(keys))
                .map(|position| frame.balanced(|| pair(position)))
                .collect()
        })
    }
}

impl Function {
    /// Calls the function in a Lua coroutine of its own, and waits for its results.
    ///
    /// Outside a task it runs all the same, but gets an error if it waits.
    pub fn call(&self, arguments: &[Value]) -> Result<Vec<Value>> {
        // The main thread is empty again before the wait, and so whenever other tasks use it.
        self.0.with(|frame, _| {
            let (job, count) = awaiting::run(frame, 1 + frame.push_results(arguments)?)?;
            let results = job.frame();
            Value::all(&results, results.top() - count + 1..=results.top())
        })
    }
}
