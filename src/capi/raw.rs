//! The C handles of Rust's objects, for programs that mix the two.

use crate::{Channel, Group};
use std::ffi::c_void;
use std::rc::Rc;

impl<E> Group<'_, '_, E> {
    /// The group as a `cw_group *`, for C or C++ to spawn into or cancel. It is valid until the
    /// group's tasks have ended, and must not be joined.
    pub fn as_raw(&self) -> *mut c_void {
        Rc::as_ptr(&self.raw).cast_mut().cast()
    }
}

impl<T: Copy> Channel<T> {
    /// The channel as a `cw_chan *`. It is valid while a clone of the channel lives, and must not be
    /// destroyed. Whatever is sent through it must be a valid `T`.
    pub fn as_raw(&self) -> *mut c_void {
        Rc::as_ptr(self.raw()).cast_mut().cast()
    }
}
