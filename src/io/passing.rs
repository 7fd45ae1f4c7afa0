//! Sending descriptors to another process, along with the bytes of a Unix socket.

use super::backend::Backend;
use super::raw_stream::{Access, RawStream};
use super::sharing::before_sending;
use super::stream::{Stream, WriteError};
use crate::reactor::{READ, WRITE};
use crate::runtime::{Progress, Reason, awaited, charge_for_bytes, wait};
use crate::sys::handle::BorrowedSource;
use crate::sys::socket::passing;
use crate::{Error, Result};
use std::cell::Cell;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::rc::Rc;

impl RawStream {
    fn check_carries_descriptors(&self) -> Result<()> {
        let Backend::Socket = self.backend else {
            return Err(Error::EOPNOTSUPP);
        };
        (self.endpoint).with_source(|source| passing::check_carries_descriptors(source.socket()))
    }

    /// Whatever the result, `count` is how many bytes went out. The descriptors go with the first.
    pub(crate) fn write_fds(
        self: &Rc<Self>,
        data: &[u8],
        fds: &[BorrowedFd<'_>],
        count: &mut usize,
    ) -> Result<()> {
        *count = 0;
        if data.is_empty() || fds.len() > passing::MOST {
            return Err(Error::INVAL);
        }
        let state = || (Access::new(self), Cell::new(0));
        wait(Reason::Write, state, |(access, sent), cx| {
            *count = sent.get();
            if cx.is_cancelled() {
                return cx.cut_short();
            }
            let stream = &access.stream;
            let rest = data.get(sent.get()..).unwrap_or_default();
            let send = |source: BorrowedSource<'_>| {
                if sent.get() > 0 || fds.is_empty() {
                    return source.socket().send(rest);
                }
                fds.iter().try_for_each(|&fd| before_sending(fd.into()))?;
                passing::send(source.socket(), rest, fds)
            };
            let progress = Progress::Done(stream.check_carries_descriptors())
                .and_then(|()| access.claim(WRITE, cx))
                .and_then(|()| stream.endpoint.attempt(WRITE, &access.turn, cx, send));
            match progress {
                Progress::Done(Ok(more)) => {
                    charge_for_bytes(more);
                    *count += more;
                    sent.set(*count);
                    if more == rest.len() {
                        Progress::Done(Ok(()))
                    } else {
                        Progress::Again
                    }
                }
                Progress::Done(Err(error)) => Progress::Done(Err(error)),
                // A cancelled write takes a last step, to report its count.
                _ => Progress::ParkWakeOnCancel,
            }
        })
    }

    pub(crate) fn read_fds(
        self: &Rc<Self>,
        space: &mut [u8],
        limit: usize,
    ) -> Result<(usize, Vec<OwnedFd>)> {
        if space.is_empty() {
            return Err(Error::INVAL);
        }
        wait(
            Reason::Read,
            || Access::new(self),
            |access, cx| {
                let stream = &access.stream;
                let checked = Progress::Done(stream.check_carries_descriptors());
                checked
                    .and_then(|()| access.claim(READ, cx))
                    .and_then(|()| {
                        // The system has closed any descriptors that came with these bytes.
                        if stream.has_read_ahead() {
                            return Progress::Done(Err(Error::STATE));
                        }
                        stream.endpoint.attempt(READ, &access.turn, cx, |source| {
                            passing::receive(source.socket(), space, limit)
                                .inspect(|it| charge_for_bytes(it.0))
                        })
                    })
            },
        )
    }
}

impl Stream {
    /// Writes all of `data` to a Unix socket, and sends copies of `fds` with its first byte.
    ///
    /// Empty `data`, or more than 253 descriptors, fails with [`Error::INVAL`], and any other kind of
    /// stream with `EOPNOTSUPP`. After a failure, the descriptors have gone if any byte has.
    ///
    /// ```
    /// use std::os::fd::AsFd;
    ///
    /// let (near, far) = coweave::stream_pair()?;
    /// let listener = coweave::tcp_listen("127.0.0.1", 0)?;
    /// let (_, mut fds) = coweave::run(|| {
    ///     near.write_fds(b"L", &[listener.as_fd()])?;
    ///     far.read_fds(&mut [0], 1)
    /// })?;
    /// assert_eq!(coweave::Listener::adopt(fds.remove(0))?.port(), listener.port());
    /// # Ok::<(), coweave::Error>(())
    /// ```
    pub fn write_fds(&self, data: &[u8], fds: &[BorrowedFd<'_>]) -> Result<(), WriteError> {
        let mut count = 0;
        (self.0.write_fds(data, fds, &mut count)).map_err(|error| WriteError { error, count })
    }

    /// Like [`read`](Self::read), and also returns the descriptors that came with those bytes. Any
    /// other read discards them.
    ///
    /// If there are more than `limit`, it fails with [`Error::TOOLONG`], and on Linux nothing has been
    /// read. A read that fills its buffer may count descriptors that belong to later bytes. While another
    /// call has left bytes read ahead, it fails with [`Error::STATE`].
    pub fn read_fds(&self, buffer: &mut [u8], limit: usize) -> Result<(usize, Vec<OwnedFd>)> {
        self.0.read_fds(buffer, limit)
    }

    /// The `async` form of [`write_fds`](Self::write_fds).
    pub async fn write_fds_async(
        &self,
        data: &[u8],
        fds: &[BorrowedFd<'_>],
    ) -> Result<(), WriteError> {
        let mut count = 0;
        let written = awaited(|| self.0.write_fds(data, fds, &mut count)).await;
        written.map_err(|error| WriteError { error, count })
    }

    /// The `async` form of [`read_fds`](Self::read_fds).
    pub async fn read_fds_async(
        &self,
        buffer: &mut [u8],
        limit: usize,
    ) -> Result<(usize, Vec<OwnedFd>)> {
        awaited(|| self.read_fds(buffer, limit)).await
    }
}
