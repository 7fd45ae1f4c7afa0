//! Reusing the threads of finished jobs, as long as no script could notice.
//!
//! Making and collecting a thread is half the cost of a short await. But scripts key a request's
//! data by `coroutine.running()`, so the first call of that ends reuse in its state for good. To notice
//! that call, the function is wrapped before any script can hold it: by `cw_lua_preload`, or when the
//! module is loaded and a search finds that none does.

use crate::frame::{At, Frame, Function};
use crate::state::Result;
use crate::state::thread_cache::Reuse;
use crate::sys;

/// For a state in which scripts have run.
pub(crate) fn begin_if_unnoticed(frame: &Frame) -> Result<()> {
    frame.balanced(|| {
        frame.get(frame.get(frame.push_globals()?, "coroutine")?, "running")?;
        // SAFETY: its operand is on top.
        let is_alone = frame.protected(|lua| unsafe { sys::cwl_has_one_reference(lua) })?;
        if frame.is_true(is_alone) {
            begin(frame)
        } else {
            Ok(())
        }
    })
}

pub(crate) fn begin(frame: &Frame) -> Result<()> {
    // The threads that are cached by then have never been seen, so each may still serve once.
    static RUNNING: Function = Function::new("running", |frame| {
        frame.state().thread_cache.reuse.set(Reuse::Ended);
        Ok(sys::CWL_FORWARD)
    });
    let reuse = &frame.state().thread_cache.reuse;
    let library = frame.get(frame.push_globals()?, "coroutine")?;
    let original = frame.get(library, "running")?;
    if reuse.get() == Reuse::NotBegun && frame.type_of(original) == sys::LUA_TFUNCTION {
        frame.set(
            library,
            "running",
            At(frame.push_closure(&RUNNING, original)?),
        )?;
        reuse.set(Reuse::Allowed);
    }
    Ok(())
}
