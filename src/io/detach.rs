//! Handing a stream to another thread.

use super::backend::Backend;
use super::raw_stream::RawStream;
use super::stream::Stream;
use crate::owner::Owner;
use crate::reactor::{READ, WRITE};
use crate::{Error, Result};
use std::fmt;
use std::rc::Rc;

/// A stream that belongs to no thread, with what it had read ahead. Dropping it closes it.
///
/// ```
/// let (near, far) = coweave::stream_pair()?;
/// let far = far.detach()?;
/// std::thread::spawn(move || coweave::run(|| Ok(far.attach().write(b"hello\n")?)));
/// assert_eq!(coweave::run(|| near.read_line(80))?.unwrap(), b"hello");
/// # Ok::<(), coweave::Error>(())
/// ```
pub struct DetachedStream(pub(crate) Rc<RawStream>);

// SAFETY: `leave_thread` has found that nothing else points to the stream or into it, and nothing can
// be done with it but to attach or drop it.
unsafe impl Send for DetachedStream {}
// SAFETY: a shared reference gives no access to it.
unsafe impl Sync for DetachedStream {}

/// A stream that could not be detached.
#[derive(Debug)]
pub struct DetachError {
    /// Why not.
    pub error: Error,
    /// The stream, as it was.
    pub stream: Stream,
}

impl RawStream {
    /// Takes the stream out of its loop, if the caller's count is the only reference to it.
    pub(crate) fn leave_thread(self: &Rc<Self>) -> Result<()> {
        if matches!(self.backend, Backend::Custom(_)) {
            return Err(Error::EOPNOTSUPP);
        }
        // Each wait has a count, for as long as it has a place in any of the stream's queues.
        self.leave_table();
        if Rc::strong_count(self) == 1 && Rc::weak_count(self) == 0 {
            self.endpoint.registration.unregister();
            if Rc::strong_count(&self.endpoint.registration) == 1 {
                self.staging.get().inspect(|staging| staging.leave_thread());
                return Ok(());
            }
            // A pending poll has it, and must register it again.
            self.endpoint.registration.wake(READ | WRITE);
        }
        self.enter_table();
        Err(Error::STATE)
    }
}

impl Stream {
    /// Takes the stream out of this thread, so that another can [attach](DetachedStream::attach) it.
    ///
    /// Fails with [`Error::STATE`] while a wait is using it, and with `EOPNOTSUPP` for a stream in
    /// memory or over a [`Transport`](crate::Transport).
    pub fn detach(self) -> Result<DetachedStream, DetachError> {
        match self.0.leave_thread() {
            Ok(()) => Ok(DetachedStream(self.0)),
            Err(error) => Err(DetachError {
                error,
                stream: self,
            }),
        }
    }
}

impl DetachedStream {
    /// Makes it a stream of the calling thread. It works outside a task too.
    pub fn attach(mut self) -> Stream {
        let stream = Rc::get_mut(&mut self.0).expect("a detached stream has one count");
        stream.endpoint.owner = Owner::current();
        self.0.enter_table();
        Stream(self.0)
    }
}

impl fmt::Debug for DetachedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DetachedStream").finish_non_exhaustive()
    }
}

impl fmt::Display for DetachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot detach the stream: {}", self.error)
    }
}

impl std::error::Error for DetachError {}

impl From<DetachError> for Error {
    fn from(refusal: DetachError) -> Error {
        refusal.error
    }
}
