//! A host's channel, whose items Lua sees as strings.

use crate::call::Wait;
use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::{Error, Result};
use crate::sys::{self, Owned};
use std::ffi::c_int;

pub(crate) struct SharedChannel {
    /// Retained, so it stays valid after the host has destroyed the channel.
    pub(super) raw: Owned<sys::cw_chan>,
    item_size: usize,
}

impl Handle for SharedChannel {
    const NAME: &'static str = "shared channel";
    const METHODS: &'static [Function] = &[
        Function::new("item_size", item_size),
        Function::new("recv", |frame| recv(frame, true)),
        Function::new("send", |frame| send(frame, true)),
        Function::new("try_recv", |frame| recv(frame, false)),
        Function::new("try_send", |frame| send(frame, false)),
    ];

    fn close(&self) {
        // SAFETY: the channel is retained until this is dropped.
        self.raw.with(|raw| unsafe { sys::cw_chan_close(raw) });
    }

    /// The host's tasks may still be using it.
    fn on_collect(&self) {}

    /// A script cannot know when the host will destroy it, so that is a failure and no misuse.
    fn is_closed(&self) -> bool {
        false
    }
}

impl SharedChannel {
    /// Fails with the core's code.
    ///
    /// # Safety
    /// `chan` is null, or a channel that has not been freed.
    pub unsafe fn retain(chan: *mut sys::cw_chan) -> std::result::Result<SharedChannel, c_int> {
        // SAFETY: the caller's promise. The pointer is stored only once it is retained.
        unsafe {
            let (raw, mut item_size) = (Owned::new(sys::cw_chan_release), 0);
            match sys::cw_chan_retain(chan) {
                0 => raw.out().write(chan),
                code => return Err(code),
            }
            match sys::cw_chan_item_size(chan, &mut item_size) {
                0 => Ok(SharedChannel { raw, item_size }),
                code => Err(code),
            }
        }
    }

    /// Room for one item.
    pub(super) fn buffer(&self, frame: &Frame) -> Result<Vec<u8>> {
        frame.charge(self.item_size)?;
        let mut item = Vec::new();
        item.try_reserve_exact(self.item_size)
            .map_err(|_| Error::NoMemory)?;
        item.resize(self.item_size, 0);
        Ok(item)
    }

    /// The string at `index`, if it is one item long.
    pub(super) fn item(&self, frame: &Frame, index: c_int) -> Result<Vec<u8>> {
        frame.charge(self.item_size)?;
        let item = frame
            .copy_string(index)
            .ok_or_else(|| frame.wrong_type(index, "string"))?;
        if item.len() != self.item_size {
            let fault = format!("{} bytes expected, got {}", self.item_size, item.len());
            return Err(frame.bad_argument(index, fault));
        }
        Ok(item)
    }
}

fn item_size(frame: &Frame) -> Result<c_int> {
    frame.push_results(frame.handle::<SharedChannel>(1)?.item_size as i64)
}

fn send(frame: &Frame, may_wait: bool) -> Result<c_int> {
    let channel = frame.handle::<SharedChannel>(1)?;
    let item = channel.item(frame, 2)?;
    let send = if may_wait {
        sys::cw_chan_send
    } else {
        sys::cw_chan_try_send
    };
    frame.wait_if(may_wait, || {
        channel
            .raw
            // SAFETY: the channel is retained, and the item has its size.
            .with(|raw| unsafe { send(raw, item.as_ptr().cast()) })
    })?;
    frame.push_results(true)
}

fn recv(frame: &Frame, may_wait: bool) -> Result<c_int> {
    let channel = frame.handle::<SharedChannel>(1)?;
    let mut item = channel.buffer(frame)?;
    let recv = if may_wait {
        sys::cw_chan_recv
    } else {
        sys::cw_chan_try_recv
    };
    let room = item.as_mut_ptr().cast();
    frame.wait_if(may_wait, || {
        // SAFETY: the channel is retained, and the buffer has an item's size.
        channel.raw.with(|raw| unsafe { recv(raw, room) })
    })?;
    frame.push_results(&item[..])
}
