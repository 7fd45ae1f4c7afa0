//! `cw.connection_pool`: connections that are opened on demand, and closed when their user fails.
//!
//! The core's own connection pool closes outside any task, where Lua code cannot run. So this one takes
//! its turns at a resource pool of numbered *places*, and keeps the connections itself. A place that
//! still has a connection when it is acquired was left by a task that ended.

use super::lock::Nothing;
use crate::call::{Invoke, Wait};
use crate::frame::{At, Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Anchor, Charge, Error, Result};
use crate::sys::{self, Owned};
use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Function] = &[Function::new("connection_pool", connection_pool)];

const MAX_LIMIT: i64 = 1 << 20;
/// What the core and this file keep for each place, at most.
const BYTES_PER_PLACE: usize = 192;

struct Pool {
    places: Owned<sys::cw_resource_pool>,
    /// Gone once the pool is closed, since they may refer back to it. A lease has its own count.
    functions: RefCell<Option<Rc<Functions>>>,
    idle: RefCell<Vec<Anchor>>,
    /// By place.
    lent: Vec<Cell<Option<Anchor>>>,
    _charge: Charge,
}

struct Functions {
    open: Anchor,
    /// It may be nil.
    close: Anchor,
}

impl Functions {
    /// Without a function for it, calls the connection's method `close`, if it has one.
    fn close(&self, frame: &Frame, connection: Anchor) -> Result<()> {
        frame.balanced(|| {
            let (connection, mut close) = (frame.push(&connection)?, frame.push(&self.close)?);
            let can_index = frame.type_of(connection) == sys::LUA_TTABLE
                || !frame.is_nil(frame.metafield(connection, "__index")?);
            if frame.is_nil(close) && can_index {
                close = frame.index(connection, "close")?;
            }
            match frame.is_nil(close) {
                true => Ok(()),
                false => frame.call(close, At(connection)).map(drop),
            }
        })
    }

    /// For a connection that the caller never had, whose failure is not the caller's.
    fn close_or_report(&self, frame: &Frame, connection: Anchor) {
        if let Err(error) = self.close(frame, connection) {
            frame.report(&error);
        }
    }
}

impl Pool {
    fn take_place(&self, may_wait: bool, place: &mut Option<usize>) -> c_int {
        let take = match may_wait {
            true => sys::cw_resource_pool_acquire,
            false => sys::cw_resource_pool_try_acquire,
        };
        let mut taken = null_mut();
        // SAFETY: the pool is open, and `taken` outlives the wait.
        let status = self.places.with(|raw| unsafe { take(raw, &mut taken) });
        *place = (status == 0).then_some(taken.addr());
        status
    }
}

impl Handle for Pool {
    const NAME: &'static str = "connection pool";
    const METHODS: &'static [Function] = &[
        Function::new("acquire", acquire),
        Function::new("with", with),
    ];

    /// A script that closes the pool also closes the connections that no task holds.
    fn before_close(&self, frame: &Frame) -> Result<()> {
        let (mut unused, mut place) = (self.idle.take(), None);
        while self.take_place(false, &mut place) == 0 {
            unused.extend(place.and_then(|place| self.lent[place].take()));
        }
        let functions = self.functions.take();
        self.close();
        if let Some(functions) = functions {
            (unused.into_iter()).for_each(|it| functions.close_or_report(frame, it));
        }
        Ok(())
    }

    fn close(&self) {
        self.places.close();
        self.functions.take();
        self.idle.take();
    }

    fn is_closed(&self) -> bool {
        self.places.is_closed()
    }
}

/// A task's hold on a place, and so on its connection.
struct Lease {
    pool: Rc<Pool>,
    place: usize,
    holder: u64,
    /// `None` once the lease has ended.
    functions: RefCell<Option<Rc<Functions>>>,
}

impl Lease {
    /// Keeps the connection if it `is_sound`, and otherwise closes it. The place goes back either way.
    fn end(&self, frame: &Frame, is_sound: bool) -> Result<()> {
        let Some(functions) = self.functions.take() else {
            return Ok(());
        };
        let pool = &self.pool;
        let closed = match pool.lent[self.place].take() {
            Some(connection) if is_sound && !pool.is_closed() && !sys::task_cancelled() => {
                pool.idle.borrow_mut().push(connection);
                Ok(())
            }
            Some(connection) => functions.close(frame, connection),
            None => Ok(()),
        };
        let place = without_provenance_mut(self.place);
        // SAFETY: the pool is open, and only compares the pointer.
        (pool.places).with(|raw| unsafe { sys::cw_resource_pool_release(raw, place) });
        closed
    }

    /// Ends the lease after a step that came to `outcome`.
    fn end_after<T>(&self, frame: &Frame, outcome: Result<T>, is_sound: bool) -> Result<T> {
        match (outcome, self.end(frame, is_sound)) {
            (Err(first), Err(second)) => Err(frame.after_cleanup(first, second)),
            (outcome, ended) => ended.and(outcome),
        }
    }

    /// Gives the place a connection, and pushes that. If `open` returns none, its results are left on
    /// the stack instead, and their count is the inner error.
    fn fill(&self, frame: &Frame, functions: &Functions) -> Result<Filled> {
        let lent = &self.pool.lent[self.place];
        if let Some(abandoned) = lent.take() {
            functions.close_or_report(frame, abandoned);
        }
        let idle = self.pool.idle.borrow_mut().pop();
        if let Some(connection) = idle {
            let pushed = frame.push(&connection);
            lent.set(Some(connection));
            return pushed.map(Ok);
        }
        let count = frame.call(frame.push(&functions.open)?, Nothing)?;
        let first = frame.top() - count + 1;
        if count == 0 || frame.is_nil(first) && count == 1 {
            return Err(frame.misuse("the pool's open function returned no connection"));
        } else if !frame.is_true(first) {
            return Ok(Err(count));
        }
        lent.set(Some(frame.anchor(first)?));
        match self.pool.is_closed() {
            true => Err(Error::Failed(sys::CW_ECLOSED, None)),
            false => Ok(Ok(first)),
        }
    }

    fn check_holder(&self, frame: &Frame) -> Result<()> {
        if !self.is_closed() && self.holder != sys::task_id() {
            return Err(frame.misuse("another task took the connection"));
        }
        Ok(())
    }
}

/// The connection's index on the stack, or the number of results with which `open` has failed.
type Filled<T = c_int> = std::result::Result<T, c_int>;

impl Handle for Lease {
    const NAME: &'static str = "lease";
    const METHODS: &'static [Function] = &[Function::new("release", |frame| {
        let lease = frame.handle::<Lease>(1)?;
        lease.check_holder(frame)?;
        lease.end(frame, true)?;
        frame.push_results(true)
    })];

    fn before_close(&self, frame: &Frame) -> Result<()> {
        self.check_holder(frame)?;
        self.end(frame, false)
    }

    /// A lease that is only collected leaves its place to go back when the task ends.
    fn close(&self) {
        self.functions.take();
    }

    fn is_closed(&self) -> bool {
        self.functions.borrow().is_none()
    }
}

fn connection_pool(frame: &Frame) -> Result<c_int> {
    let limit = frame.integer(1, 1..=MAX_LIMIT)? as usize;
    frame.callable(2)?;
    let close = frame.optional(3, |frame, at| {
        frame.callable(at).and_then(|()| frame.anchor(at))
    })?;
    let functions = Functions {
        open: frame.anchor(2)?,
        close: close.unwrap_or_else(|| Anchor::nil(&frame.state().registry)),
    };
    let charge = frame.hold(limit * BYTES_PER_PLACE)?;
    let numbers: Vec<*mut c_void> = (0..limit).map(without_provenance_mut).collect();
    // SAFETY: `cw_resource_pool_destroy` frees any pool.
    let places = unsafe { Owned::new(sys::cw_resource_pool_destroy) };
    // SAFETY: `out` is valid for writing, and the core copies the array.
    frame.check_or_raise(unsafe {
        sys::cw_resource_pool_create(places.out(), numbers.as_ptr(), limit)
    })?;
    frame.return_handle(Pool {
        places,
        functions: RefCell::new(Some(Rc::new(functions))),
        idle: RefCell::default(),
        lent: (0..limit).map(|_| Cell::new(None)).collect(),
        _charge: charge,
    })
}

/// Waits for a place, and pushes its connection.
fn lease(frame: &Frame, pool: Rc<Pool>) -> Result<Filled<(Rc<Lease>, c_int)>> {
    let closed = Error::Failed(sys::CW_ECLOSED, None);
    let (functions, mut place) = (pool.functions.borrow().clone().ok_or(closed)?, None);
    let waited = frame.wait(|| pool.take_place(true, &mut place));
    let Some(place) = place else {
        return Err(waited.expect_err("a wait that succeeds has a place"));
    };
    let lease = Rc::new(Lease {
        pool,
        place,
        holder: sys::task_id(),
        functions: RefCell::new(Some(functions.clone())),
    });
    match waited.and_then(|_| lease.fill(frame, &functions)) {
        Ok(Ok(connection)) => Ok(Ok((lease, connection))),
        Ok(Err(count)) => lease.end_after(frame, Ok(Err(count)), false),
        Err(error) => lease.end_after(frame, Err(error), false),
    }
}

fn acquire(frame: &Frame) -> Result<c_int> {
    let (lease, connection) = match lease(frame, frame.handle(1)?)? {
        Ok(leased) => leased,
        Err(count) => return Ok(count),
    };
    let functions = lease.functions.borrow().clone();
    let pushed =
        (frame.push(At(connection))).and_then(|_| frame.push_handle::<Lease>(lease.clone()));
    pushed.and(Ok(2)).or_else(|error| {
        // A handle that could not be made counts as collected.
        lease.functions.replace(functions);
        lease.end_after(frame, Err(error), true)
    })
}

fn with(frame: &Frame) -> Result<c_int> {
    let pool = frame.handle::<Pool>(1)?;
    frame.callable(2)?;
    let (lease, connection) = match lease(frame, pool)? {
        Ok(leased) => leased,
        Err(count) => return Ok(count),
    };
    let mut is_sound = false;
    let outcome = frame.as_task(|call| {
        // A timeout's `false` is easily ignored, so the function need not pass it on.
        let timeouts = call.timeouts.get();
        let count = frame.call(2, (At(connection), frame.arguments_from(3)))?;
        // Lua's way to return a failure is nil or false, and then a message.
        let first = frame.top() - count + 1;
        let has_failed = count >= 2 && !frame.is_true(first) && !frame.is_nil(first + 1);
        is_sound = !has_failed && call.timeouts.get() == timeouts;
        Ok(count)
    });
    lease.end_after(frame, outcome, is_sound)
}
