//! `cw_connection_pool`.

use super::{Handle, boundary, create, handle, release, required};
use crate::Error;
use crate::owner::Owner;
use crate::sync::{Connector, RawResourcePool};
use std::ffi::{c_int, c_void};
use std::rc::Rc;

/// Connections that are opened on demand, up to a limit, and each lent to one task at a time. One whose
/// user has failed or was cancelled is closed, and never lent again.
pub struct cw_connection_pool;

impl Handle for cw_connection_pool {
    type Object = RawResourcePool;

    fn owner(pool: &RawResourcePool) -> Owner {
        pool.owner
    }
}

/// Opens a connection and stores a pointer other than NULL, or returns a negative code. It may wait, and
/// is cancelled with the acquire that needs it. For a stackless task it runs in a stackful one of its own.
pub type cw_connection_open_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, connection: *mut *mut c_void) -> c_int>;
/// Closes a connection. It runs outside any task, so it cannot wait.
pub type cw_connection_close_fn =
    Option<unsafe extern "C" fn(context: *mut c_void, connection: *mut c_void)>;

/// Makes a pool of at most `limit` connections, at least one, and opens none yet. It needs no loop yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_connection_pool_create(
    pool: *mut *mut cw_connection_pool,
    limit: usize,
    open: cw_connection_open_fn,
    close: cw_connection_close_fn,
    context: *mut c_void,
) -> c_int {
    boundary(|| {
        let (open, close) = open.zip(close).ok_or(Error::INVAL)?;
        let connector = Connector {
            open,
            close,
            context,
        };
        // SAFETY: the module's contract; the caller vouches for the functions and their context.
        unsafe { create(pool, || RawResourcePool::on_demand(limit, connector)) }
    })
}

/// Stores in `connection` the idle one that came back last. With none it opens one, and returns the
/// failure of that; at the limit it first waits for its turn. Unless it returns 0, nothing was taken.
///
/// If the task ends without releasing it, the connection is closed. The error hook is then told, unless
/// the task was cancelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_connection_pool_acquire(
    pool: *mut cw_connection_pool,
    connection: *mut *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        let out = required(connection)?;
        (Rc::clone(&*handle(pool)?).acquire_connection()).map(|taken| out.write(taken))
    })
}

/// Gives a connection back, with the `status` of its use. It is kept only if that is 0 and the task is
/// not cancelled. Otherwise it is closed, since a reply may still be on its way. It never waits.
///
/// Returns `CW_ESTATE` if the connection is not out, or if the caller is a task that did not acquire it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_connection_pool_release(
    pool: *mut cw_connection_pool,
    connection: *mut c_void,
    status: c_int,
) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe {
        Rc::clone(&*handle(pool)?).release_connection(required(connection)?, status == 0)
    })
}

/// Closes the idle connections and frees the pool. Tasks that wait on it get `CW_ECLOSED`, those that
/// are opening a connection once that is done and closed. A connection that is out is its holder's to close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cw_connection_pool_destroy(pool: *mut cw_connection_pool) -> c_int {
    // SAFETY: the module's contract.
    boundary(|| unsafe { release(pool) }.map(|pool| pool.destroy()))
}
