//! Rust's connection pool: a semaphore for the limit, and a stack of idle connections.

use crate::runtime::Task;
use crate::{Error, Permit, Result, Semaphore, TaskHandle, lowlevel};
use std::cell::RefCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::rc::Rc;

/// What reports call the wait.
const NAME: &str = "connection pool";

type Opening<T, E> = Pin<Box<dyn Future<Output = Result<T, E>>>>;

enum Opener<T, E> {
    Stackful(Rc<dyn Fn() -> Result<T, E>>),
    Async(Box<dyn Fn() -> Opening<T, E>>),
}

/// Connections that are opened on demand, up to a limit, and each lent to one task at a time, first come,
/// first served. One whose user has failed, panicked or was cancelled is dropped, since a reply may still
/// be on its way. `E` is the error of opening one.
///
/// ```
/// let listener = coweave::tcp_listen("127.0.0.1", 0)?;
/// let port = listener.port();
/// let pool = coweave::ConnectionPool::new(8, move || coweave::tcp_connect("127.0.0.1", port))?;
/// coweave::run(|| {
///     pool.with(|server| Ok(server.write(b"one, ")?))?;
///     pool.with(|server| Ok(server.write(b"and the same\n")?))?;
///     assert_eq!(listener.accept()?.read_line(80)?.unwrap(), b"one, and the same");
///     Ok(())
/// })?;
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct ConnectionPool<T, E = Error> {
    /// Each connection that is out or being opened has one. Another is opened only if none is idle.
    places: Semaphore,
    idle: RefCell<Vec<T>>,
    opener: Opener<T, E>,
}

/// A connection that a [`ConnectionPool`] has lent. Dropping this drops the connection, unless it was
/// [released](Self::release).
#[must_use = "the connection is dropped at once"]
pub struct Lease<'a, T> {
    connection: T,
    idle: &'a RefCell<Vec<T>>,
    _place: Permit,
}

/// A task that works for a future, and is cancelled if that ends first.
struct Helper<T>(TaskHandle<T>);

impl<T> Drop for Helper<T> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<T: 'static, E: From<Error> + 'static> ConnectionPool<T, E> {
    /// A pool of at most `limit` connections, which has opened none yet. Fails with [`Error::INVAL`] if
    /// that is zero. `open` may wait; for a future it runs in a task of its own.
    pub fn new(limit: usize, open: impl Fn() -> Result<T, E> + 'static) -> Result<Self> {
        Self::with_opener(limit, Opener::Stackful(Rc::new(open)))
    }

    /// Like [`new`](Self::new), with an `async` way to open a connection.
    pub fn new_async(limit: usize, open: impl AsyncFn() -> Result<T, E> + 'static) -> Result<Self> {
        let open = Rc::new(open);
        let start = move || -> Opening<T, E> {
            let open = Rc::clone(&open);
            Box::pin(async move { open().await })
        };
        Self::with_opener(limit, Opener::Async(Box::new(start)))
    }

    fn with_opener(limit: usize, opener: Opener<T, E>) -> Result<Self> {
        if limit == 0 {
            return Err(Error::INVAL);
        }
        Ok(ConnectionPool {
            places: Semaphore::new(limit),
            idle: RefCell::default(),
            opener,
        })
    }

    fn lend(&self, connection: T, _place: Permit) -> Lease<'_, T> {
        let idle = &self.idle;
        Lease {
            connection,
            idle,
            _place,
        }
    }

    /// Lends the idle connection that came back last. With none it opens one; at the limit it first
    /// waits for its turn.
    pub fn acquire(&self) -> Result<Lease<'_, T>, E> {
        Task::require_stackful()?;
        let place = lowlevel::wait(NAME, |context| self.places.poll_acquire(context))?;
        let idle = self.idle.borrow_mut().pop();
        let connection = match (idle, &self.opener) {
            (Some(connection), _) => connection,
            (None, Opener::Stackful(open)) => open()?,
            (None, Opener::Async(open)) => crate::future::block_on(open())??,
        };
        Ok(self.lend(connection, place))
    }

    /// The `async` form of [`acquire`](Self::acquire). If it is dropped or cancelled while a connection
    /// is being opened, what the opener returns is dropped, even an error.
    pub async fn acquire_async(&self) -> Result<Lease<'_, T>, E> {
        let place = lowlevel::wait_async(NAME, |context| self.places.poll_acquire(context)).await?;
        let idle = self.idle.borrow_mut().pop();
        let (opened, place) = match (idle, &self.opener) {
            (Some(connection), _) => (Ok(connection), place),
            (None, Opener::Async(open)) => (open().await, place),
            (None, Opener::Stackful(open)) => {
                // The task has the place, so that the limit holds even if this future is dropped.
                let open = Rc::clone(open);
                let helper = Helper(crate::start(move || Ok((open(), place)))?);
                helper.0.join_async().await?
            }
        };
        Ok(self.lend(opened?, place))
    }

    /// Runs `body` with a connection, and releases that if `body` succeeds.
    pub fn with<R>(&self, body: impl FnOnce(&mut T) -> Result<R, E>) -> Result<R, E> {
        let mut lease = self.acquire()?;
        body(&mut lease).inspect(|_| lease.release())
    }

    /// The `async` form of [`with`](Self::with). If it is dropped, so is the connection.
    pub async fn with_async<R>(
        &self,
        body: impl AsyncFnOnce(&mut T) -> Result<R, E>,
    ) -> Result<R, E> {
        let mut lease = self.acquire_async().await?;
        body(&mut lease).await.inspect(|_| lease.release())
    }
}

impl<T> Lease<'_, T> {
    /// Says that the connection is ready for its next user, and gives it back. In a cancelled task it is
    /// dropped all the same.
    pub fn release(self) {
        if Task::with_current(|task| task.is_cancelled()) != Ok(true) {
            self.idle.borrow_mut().push(self.connection);
        }
    }
}

impl<T> Deref for Lease<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.connection
    }
}

impl<T> DerefMut for Lease<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.connection
    }
}

impl<T: fmt::Debug> fmt::Debug for Lease<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.connection.fmt(f)
    }
}

opaque_debug!(ConnectionPool<T, E>);
