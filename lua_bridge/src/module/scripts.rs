//! The modules that are written in Lua, `coweave.socket` and `coweave.ngx`. The bridge carries their
//! text, so they need no files, and `require` compiles only those that a script asks for.

use crate::call::{Call, Invoke};
use crate::frame::{At, Frame, Function};
use crate::state::{Part, Result};
use crate::sys;
use std::ffi::{CString, c_int};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

macro_rules! scripts {
    ($($first:ident $(. $rest:ident)*,)*) => {
        &[$((
            concat!("coweave.", stringify!($first) $(, ".", stringify!($rest))*),
            include_str!(concat!(
                "../../lua/coweave/", stringify!($first) $(, "/", stringify!($rest))*, ".lua"
            )),
        )),*]
    };
}

/// Each module's name and text. Only `ngx` and `socket` are for users; the rest are their parts.
const SCRIPTS: &[(&str, &str)] = scripts! {
    compat.connection,
    compat.waits,
    ngx,
    ngx.common,
    ngx.pool,
    ngx.tcp,
    ngx.udp,
    socket,
    socket.except,
    socket.ltn12,
    socket.object,
    socket.options,
    socket.select,
    socket.ssl,
    socket.stream,
    socket.tcp,
    socket.udp,
};

/// The module `coweave.compat.native`: what those scripts need, and neither Lua nor `coweave` has.
const NATIVE: &[Function] = &[
    Function::new("cancellations", cancellations),
    Function::new("host_name", |frame| {
        frame.require(Part::Network)?;
        frame.push_results(sys::os::host_name().as_deref())
    }),
    Function::new("wall_clock", |frame| {
        let since = SystemTime::now().duration_since(UNIX_EPOCH);
        frame.push_results(since.unwrap_or_default().as_secs_f64())
    }),
];

/// A number for the running task, or for the host's present await in it, and how many of its waits
/// have raised a cancellation.
fn cancellations(frame: &Frame) -> Result<c_int> {
    static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
    let Some(Call { interrupt, .. }) = Call::current(frame.state()) else {
        // The host ran this code with a lua_pcall of its own, so nothing is counted.
        return frame.push_results((-(sys::task_id() as i64), 0));
    };
    if interrupt.serial.get() == 0 {
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        interrupt.serial.set(serial);
    }
    let count = i64::from(interrupt.cancellations.get());
    frame.push_results((interrupt.serial.get() as i64, count))
}

/// Puts a loader for each module in `package.preload`, if the state has that.
pub(super) fn register(frame: &Frame) -> Result<()> {
    static LOAD: Function = Function::new("require", |frame| {
        open(frame)?.ok_or_else(|| frame.bad_argument(1, "no such module"))
    });
    static OPEN_NATIVE: Function = Function::new("require", |frame| {
        frame.set_functions(frame.push_table()?, NATIVE).and(Ok(1))
    });
    frame.balanced(|| {
        let loaded = frame.get(frame.push_registry()?, "_LOADED")?;
        let preload = frame.get(frame.get(loaded, "package")?, "preload")?;
        if frame.type_of(preload) != sys::LUA_TTABLE {
            return Ok(());
        }
        let load = frame.push(&LOAD)?;
        for (name, _) in SCRIPTS {
            frame.set(preload, *name, At(load))?;
        }
        frame.set(preload, "coweave.compat.native", &OPEN_NATIVE)
    })
}

/// Runs the script that the first argument names, if it names one. Returns how many results it left.
pub(super) fn open(frame: &Frame) -> Result<Option<c_int>> {
    let wanted = frame.copy_string(1).unwrap_or_default();
    let Some((name, source)) = SCRIPTS.iter().find(|(name, _)| name.as_bytes() == wanted) else {
        return Ok(None);
    };
    let file = CString::new(format!("@{}.lua", name.replace('.', "/"))).unwrap_or_default();
    // SAFETY: it takes no operands, and both strings outlive the call.
    let chunk = frame.protected(|lua| unsafe {
        sys::cwl_load(lua, source.as_ptr().cast(), source.len(), file.as_ptr())
    })?;
    frame.call(chunk, At(1)).map(Some)
}
