//! Reusing the threads of finished jobs, as long as no script could notice.
//!
//! Making and collecting a thread is half the cost of a short await. But scripts key a request's
//! data by `coroutine.running()`, so the first call of that ends reuse in its state for good. Only
//! `cw_lua_preload` begins it: by the time a module is loaded, scripts may hold that function.

use crate::frame::{At, Frame, Function};
use crate::state::Result;
use crate::state::thread_cache::Reuse;
use crate::sys;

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
