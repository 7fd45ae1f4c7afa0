//! The chain of awaits that a task has published, for dumps. C++20 coroutines have no native frames.

use crate::runtime::Task;
use crate::runtime::task::Body;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_uint};
use std::ptr;

/// How many frames are looked at, however long the chain is.
const MOST_FRAMES: usize = 64;

/// `cw_task_frame`. `scripts/coweave-gdb.py` knows its layout too.
#[repr(C)]
pub(crate) struct AwaitFrame {
    caller: *const AwaitFrame,
    function: *const c_char,
    file: *const c_char,
    line: c_uint,
}

/// A function's name, and the file and line that it has come to.
pub(crate) type Await<'a> = (Cow<'a, str>, Cow<'a, str>, u32);

impl Task {
    /// # Safety
    /// `first` is null, or starts a chain that is valid until the next call.
    pub(crate) unsafe fn set_await_frames(&self, first: *const AwaitFrame) {
        match self.body.get() {
            // Its record has room for this, which spares each C++ task an allocation.
            Body::Stackless { .. } => self.body.set(Body::Stackless {
                has_frames: true,
                line: 0,
                place: first.cast(),
            }),
            _ => self.extras().await_frames.set(first),
        }
    }

    /// Innermost first.
    pub(crate) fn awaits(&self) -> impl Iterator<Item = Await<'_>> {
        let first = match (self.body.get(), self.extras_if_any()) {
            (
                Body::Stackless {
                    has_frames: true,
                    place,
                    ..
                },
                _,
            ) => place.cast(),
            (_, Some(extras)) => extras.await_frames.get(),
            _ => ptr::null(),
        };
        // SAFETY: whoever set the chain vouched for its frames and their strings.
        unsafe {
            let text = |it: *const c_char| {
                it.as_ref()
                    .map_or(c"", |_| CStr::from_ptr(it))
                    .to_string_lossy()
            };
            std::iter::successors(first.as_ref(), |frame| frame.caller.as_ref())
                .take(MOST_FRAMES)
                .filter(|frame| !frame.file.is_null())
                .map(move |frame| (text(frame.function), text(frame.file), frame.line))
        }
    }
}
