//! Accepting as a case of a select.

use super::acceptor::{Acceptor, OnShortage, accept_live};
use super::handles::{Listener, SharedListener};
use super::socket::ShutdownWait;
use crate::io::{MessageWait, RawStream};
use crate::lowlevel::Context;
use crate::reactor::READ;
use crate::runtime::Progress;
use crate::{Error, Result, Select, Stream};
use std::rc::Rc;
use std::task::Poll;

impl Acceptor {
    pub(crate) fn poll_accept(
        self: &Rc<Self>,
        context: &Context<'_>,
    ) -> Poll<Result<Rc<RawStream>>> {
        if self.is_shared && self.socket.is_shut() {
            self.endpoint.shut(READ);
        }
        self.endpoint.poll_message(
            context,
            || {
                let (place, shutdown) = (MessageWait::default(), ShutdownWait::default());
                (place, shutdown, Rc::clone(self))
            },
            |(place, shutdown, this), cx| match this.step(place, OnShortage::Retry, cx) {
                Progress::Park if this.is_shared => {
                    Progress::park_unless(shutdown.register(&this.socket, cx))
                }
                progress => progress,
            },
            |source| Ok(self.stream(accept_live(source)?.ok_or(Error::EAGAIN)?)),
        )
    }
}

impl<'a, R> Select<'a, R> {
    /// Adds a wait like [`Listener::accept`]. Unless it wins, connections stay queued.
    pub fn accept(
        self,
        listener: &'a Listener,
        then: impl FnOnce(Result<Stream>) -> Result<R> + 'a,
    ) -> Self {
        self.poll(
            |context| listener.0.poll_accept(context).map_ok(Stream),
            then,
        )
    }

    /// Like [`accept`](Self::accept), for a listener that threads share.
    pub fn accept_shared(
        self,
        listener: &'a SharedListener,
        then: impl FnOnce(Result<Stream>) -> Result<R> + 'a,
    ) -> Self {
        let acceptor = Acceptor::for_shared(&listener.0);
        self.poll(
            move |context| acceptor.clone()?.poll_accept(context).map_ok(Stream),
            then,
        )
    }
}
