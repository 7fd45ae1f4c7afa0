//! A stream's `write_fds` and `read_fds`, and the handle that owns a descriptor which has come.

use super::descriptor::{self, Descriptor};
use super::stream::Stream;
use crate::call::{Wait, with_descriptor_count};
use crate::frame::{At, Frame, Function, Nil};
use crate::handle::{Handle, Handles};
use crate::state::{Part, Result};
use crate::sys::{self, os::OwnedDescriptor};
use std::ffi::c_int;

/// The most descriptors that go at once.
const MOST: usize = 253;
/// How many `read_fds` takes unless it is told.
const DEFAULT_COUNT: i64 = 16;
/// The most bytes that one `read_fds` returns.
const CHUNK: usize = 64 * 1024;

struct Received(OwnedDescriptor);

impl Handle for Received {
    const NAME: &'static str = "descriptor";
    const HOLDS_DESCRIPTOR: bool = true;
    const METHODS: &'static [Function] = &[Function::new("fd", descriptor::fd::<Received>)];

    fn close(&self) {
        self.0.close();
    }

    fn is_closed(&self) -> bool {
        self.0.number().is_none()
    }
}

impl Descriptor for Received {
    fn fd(&self) -> c_int {
        self.0.number().unwrap_or(sys::CW_ECLOSED)
    }
}

pub(super) fn write_fds(frame: &Frame) -> Result<c_int> {
    let (stream, data) = (frame.handle::<Stream>(1)?, frame.bytes(2)?);
    let fds = frame.list(3, |item| descriptor::number(frame, item))?;
    if data.is_empty() {
        return Err(frame.bad_argument(2, "descriptors need at least one byte to go with"));
    } else if fds.len() > MOST {
        return Err(frame.bad_argument(3, format_args!("at most {MOST} descriptors expected")));
    }
    let (start, mut count) = (data.as_ptr().cast(), 0);
    // SAFETY: the stream is open; the bytes are an argument's, and the rest outlives the wait.
    let write = |raw| unsafe {
        sys::cw_write_fds(raw, start, data.len(), fds.as_ptr(), fds.len(), &mut count)
    };
    let written = frame.wait(|| stream.raw.with(write));
    stream.written.set(count as u64);
    written?;
    frame.push_results(true)
}

pub(super) fn read_fds(frame: &Frame) -> Result<c_int> {
    let stream = frame.handle::<Stream>(1)?;
    frame.require(Part::Descriptors)?;
    let limit = frame.optional(2, |frame, at| frame.integer(at, 1..=1 << 53))?;
    let most = frame.optional(3, |frame, at| frame.integer(at, 0..=MOST as i64))?;
    let capacity = limit.map_or(CHUNK, |limit| limit.min(CHUNK as i64) as usize);
    frame.charge(capacity)?;
    let (mut data, mut length) = (vec![0_u8; capacity], 0);
    let (mut fds, mut count) = (vec![0; most.unwrap_or(DEFAULT_COUNT) as usize], 0);
    let (start, room, most) = (data.as_mut_ptr().cast(), fds.as_mut_ptr(), fds.len());
    let mut received = Vec::new();
    with_descriptor_count(frame, most, || {
        frame.wait(|| {
            // SAFETY: the stream is open, and both buffers have the room and outlive the wait. The
            // descriptors that come are new, and are owned at once.
            stream.raw.with(|raw| unsafe {
                let status =
                    sys::cw_read_fds(raw, start, capacity, &mut length, room, most, &mut count);
                received.extend((0..count).map(|at| OwnedDescriptor::new(*room.add(at))));
                status
            })
        })
    })?;
    if length == 0 {
        return frame.push_results(Nil);
    }
    let list = frame.push_table()?;
    for (position, fd) in (1i64..).zip(received) {
        frame.balanced(|| {
            frame.set(
                list,
                position,
                At(frame.push_handle::<Received>(Received(fd))?),
            )
        })?;
    }
    frame.push_results((&data[..length], At(list)))
}
