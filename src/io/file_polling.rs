//! The poll forms of a file's calls.
//!
//! A pending poll must have had no effect, but a worker's write cannot be taken back. So `poll_write`
//! only copies the bytes, and whichever job comes next writes them first. A wait has one job at a time
//! for all its polls of a file. Either kind of poll may collect it, since the job leaves the bytes that
//! it has read, and any failure to write, in the [`Disk`](super::disk::Disk).

use super::disk::Piece;
use super::file::{NEITHER, OpenFile, Outcome, Receipt};
use super::raw_stream::{Access, RawStream};
use crate::lowlevel::Context;
use crate::reactor::{READ, WRITE};
use crate::runtime::{Cx, Progress};
use crate::{Error, Result};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, ready};

/// Takes the file's turn, and makes one step. Unless that is pending, the turn ends with this poll.
fn poll_step<T>(
    stream: &Rc<RawStream>,
    context: &Context<'_>,
    direction: u32,
    step: impl for<'s> FnOnce(&'s Access, Cx<'s>) -> Progress<T>,
) -> Poll<Result<T>> {
    let (key, new) = (stream.key(NEITHER), || Access::new(stream));
    let progress = context.with_state(key, new, |access, cx| {
        access.claim(direction, cx).and_then(|()| step(access, cx))
    });
    if let Some(Progress::Done(_) | Progress::Again) = progress {
        context.poll_again(); // Another poll of this wait may have been pending on the same job.
    }
    let Some(Progress::Done(result)) = progress else {
        stream.watch_shutdown(context, direction);
        return Poll::Pending;
    };
    context.release_state::<Access>(key);
    Poll::Ready(result)
}

impl OpenFile {
    pub(super) fn poll_read(
        &self,
        stream: &Rc<RawStream>,
        context: &Context<'_>,
        space: &mut [u8],
    ) -> Poll<Result<usize>> {
        if stream.endpoint.is_shut(READ) {
            return Poll::Ready(Err(Error::CLOSED));
        }
        poll_step(stream, context, READ, |access, cx| {
            access.step_bytes(space, cx)
        })
    }

    pub(super) fn poll_write(
        &self,
        stream: &Rc<RawStream>,
        context: &Context<'_>,
        data: &[u8],
    ) -> Poll<Result<usize>> {
        if stream.endpoint.is_shut(WRITE) {
            return Poll::Ready(Err(Error::CLOSED));
        }
        ready!(self.poll_flush(stream, context))?;
        let take = || {
            let piece = Piece::new([data].into_iter())?;
            // This also voids any read that is under way: it would come after the write.
            self.hand_over(stream, false)?;
            let count = piece.length();
            self.unwritten.replace(Some(Arc::new(piece)));
            Ok(count)
        };
        if self.turn.is_free() {
            return Poll::Ready(take());
        }
        poll_step(stream, context, WRITE, |_, _| Progress::Done(take()))
    }

    pub(super) fn poll_flush(
        &self,
        stream: &Rc<RawStream>,
        context: &Context<'_>,
    ) -> Poll<Result<()>> {
        while self.unwritten().is_some() {
            ready!(poll_step(stream, context, NEITHER, |access, cx| {
                // To a read that collects it, the 1 says to look again.
                let job = || self.job(stream, Box::new(|_, _| Outcome::Query(Ok(1))));
                // A read's failure is not ours: the read will meet it again.
                access.call().step(cx, job).map(drop::<Receipt>)
            }))?;
        }
        Poll::Ready(self.disk().take_deferred())
    }
}

#[cfg(any(feature = "futures-io", feature = "tokio"))]
/// A part of a wait's state that holds a file's turn, for which no other wait is queued.
pub(crate) struct UnwantedTurn<'a>(&'a Access, &'a OpenFile);

#[cfg(any(feature = "futures-io", feature = "tokio"))]
impl UnwantedTurn<'_> {
    pub(crate) fn of(part: &dyn std::any::Any) -> Option<UnwantedTurn<'_>> {
        let access = part.downcast_ref::<Access>()?;
        let super::Backend::File(file) = &access.stream.backend else {
            return None;
        };
        let is_unwanted = access.turn.ticket.is_held() && !file.turn.has_waiters();
        is_unwanted.then_some(UnwantedTurn(access, file))
    }

    /// Has `release` called when the turn is next asked for.
    pub(crate) fn keep_until_wanted(self, release: Box<dyn FnOnce()>) {
        self.0.call().release_clock();
        self.1.release_turn.set(Some(release));
    }
}
