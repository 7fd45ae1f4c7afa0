//! `cw.with`, which is clean-up for the Luas without `<close>`, and `cw.traceback`.

use crate::call::{Invoke, traceback};
use crate::frame::{At, Frame, Function, Nil};
use crate::state::Result;
use crate::sys;
use std::ffi::c_int;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("traceback", describe),
    Function::new("with", with),
];

fn with(frame: &Frame) -> Result<c_int> {
    let closer = Closer::of(frame, 1)?;
    let outcome = frame
        .callable(2)
        .and_then(|()| frame.call(2, (At(1), frame.arguments_from(3))));
    let closed = frame.balanced(|| {
        let error = match &outcome {
            Ok(_) => frame.push(Nil)?,
            // The clean-up must run even if there is no memory to describe the error with.
            Err(error) => frame.push_error(error).or_else(|_| frame.push(false))?,
        };
        match closer {
            Closer::Function => frame.call(1, At(error)),
            Closer::Metamethod(close) => frame.call(close, (At(1), At(error))),
            Closer::Method(close) => frame.call(close, At(1)),
        }
    });
    match (outcome, closed) {
        (Err(first), Err(second)) => Err(frame.after_cleanup(first, second)),
        (outcome, closed) => closed.and(outcome),
    }
}

enum Closer {
    Function,
    Metamethod(c_int),
    Method(c_int),
}

impl Closer {
    fn of(frame: &Frame, resource: c_int) -> Result<Closer> {
        let metamethod = frame.metafield(resource, "__close")?;
        if !frame.is_nil(metamethod) {
            return Ok(Closer::Metamethod(metamethod));
        }
        let method = match frame.type_of(resource) {
            sys::LUA_TFUNCTION => return Ok(Closer::Function),
            sys::LUA_TTABLE => frame.index(resource, "close")?,
            sys::LUA_TUSERDATA if !frame.is_nil(frame.metafield(resource, "__index")?) => {
                frame.index(resource, "close")?
            }
            _ => frame.push(Nil)?,
        };
        if frame.is_nil(method) {
            return Err(frame.wrong_type(resource, "function or closable value"));
        }
        Ok(Closer::Method(method))
    }
}

fn describe(frame: &Frame) -> Result<c_int> {
    // As xpcall's handler it must let a cancellation through, for the script to raise again.
    if frame.is_cancellation(1) {
        return frame.push_results(At(1));
    }
    frame.push_results(&[frame.describe(1)?, traceback::of(frame, 1)?].join(&b'\n')[..])
}
