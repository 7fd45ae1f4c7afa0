//! A thread channel's send and receive as cases of a Rust select.

use super::channel_state::Side;
use crate::sync::{pending_if_blocked, recv_as_bytes, send_as_bytes};
use crate::{Error, Result, Select, ThreadChannel};

impl<'a, R> Select<'a, R> {
    /// Like [`recv`](Self::recv), for a channel between threads.
    pub fn thread_recv<T>(
        self,
        channel: &'a ThreadChannel<T>,
        then: impl FnOnce(Result<T>) -> Result<R> + 'a,
    ) -> Self {
        let raw = channel.raw();
        self.poll(
            // SAFETY: the channel's items are `T`s, and one is written exactly on success.
            move |context| unsafe {
                pending_if_blocked(recv_as_bytes(|item| {
                    raw.select_step(Side::Recv, item, context)
                }))
            },
            then,
        )
        .prefer_last_if(raw.is_rendezvous())
    }

    /// Like [`send`](Self::send), for a channel between threads.
    pub fn thread_send<T>(
        self,
        channel: &'a ThreadChannel<T>,
        item: &'a mut Option<T>,
        then: impl FnOnce(Result<()>) -> Result<R> + 'a,
    ) -> Self {
        if item.is_none() {
            return self;
        }
        self.poll(
            move |context| {
                // SAFETY: the channel's items are `T`s, and the bytes are taken exactly on success.
                let sent = unsafe {
                    send_as_bytes(item.take().ok_or(Error::STATE)?, |bytes| {
                        (channel.raw()).select_step(Side::Send, bytes.cast_mut(), context)
                    })
                };
                pending_if_blocked(sent.map_err(|failure| {
                    *item = Some(failure.item);
                    failure.error
                }))
            },
            then,
        )
    }
}
