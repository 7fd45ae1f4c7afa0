//! Handles that are one pointer of the core's and nothing more.

use crate::frame::{Frame, Function};
use crate::handle::{Handle, Handles};
use crate::state::Result;
use crate::sys::Owned;
use std::ffi::c_int;

/// A function of the core that needs nothing but a live handle.
pub(super) type Action<T> = unsafe extern "C" fn(*mut T) -> c_int;

/// One of the core's types, as Lua sees it.
pub(super) trait CoreObject: Sized + 'static {
    const NAME: &'static str;
    const METHODS: &'static [Function];
    /// As for `Handle`.
    const HOLDS_DESCRIPTOR: bool = false;
    /// Frees any object of this type.
    const FREE: Action<Self>;
}

pub(super) struct SimpleHandle<T>(pub Owned<T>);

impl<T: CoreObject> Handle for SimpleHandle<T> {
    const NAME: &'static str = T::NAME;
    const METHODS: &'static [Function] = T::METHODS;
    const HOLDS_DESCRIPTOR: bool = T::HOLDS_DESCRIPTOR;

    fn close(&self) {
        self.0.close();
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

impl<T: CoreObject> SimpleHandle<T> {
    /// A handle that is closed until something is stored through `out`.
    pub fn new() -> SimpleHandle<T> {
        // SAFETY: what `CoreObject` says of `FREE`.
        SimpleHandle(unsafe { Owned::new(T::FREE) })
    }

    pub fn apply(&self, action: Action<T>) -> c_int {
        // SAFETY: the handle is open, and an `Action` needs no more.
        self.0.with(|raw| unsafe { action(raw) })
    }
}

/// A constructor that cannot wait, and raises if it fails.
pub(super) fn create<T: CoreObject>(
    frame: &Frame,
    make: impl FnOnce(*mut *mut T) -> c_int,
) -> Result<c_int> {
    let object = SimpleHandle::<T>::new();
    frame.check_or_raise(make(object.0.out()))?;
    frame.return_handle(object)
}

/// A method that does not wait, and returns true.
pub(super) fn call_action<T: CoreObject>(frame: &Frame, action: Action<T>) -> Result<c_int> {
    frame.check(frame.handle::<SimpleHandle<T>>(1)?.apply(action))?;
    frame.push_results(true)
}
