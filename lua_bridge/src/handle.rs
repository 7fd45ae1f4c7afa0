//! Layer 5: Rust values as Lua objects with methods.

use crate::frame::{At, Frame, Function};
use crate::state::{Object, Pinned, Result};
use std::any::TypeId;
use std::ffi::c_int;
use std::rc::Rc;

/// A type of object. Every one gets `close`, `<close>`, a finalizer and a name in `tostring`.
///
/// A method holds its own `Rc`, so the value outlives the method's waits whatever other tasks do.
pub(crate) trait Handle: Sized + 'static {
    /// A noun, for messages.
    const NAME: &'static str;
    const METHODS: &'static [Function];
    /// Whether it counts against the quota of descriptors while it is open.
    const HOLDS_DESCRIPTOR: bool = false;
    /// The most bytes that the core keeps for one, apart from what `Frame::hold` is told of.
    const CORE_MEMORY: usize = 256;

    /// Releases the resource, and wakes the tasks that are parked on it. It may be called more than
    /// once, and from a finalizer, so it must not wait.
    fn close(&self);

    /// Takes the place of `close` in the method of that name, whose caller can be given a failure.
    /// Returns the core's status.
    fn try_close(&self) -> c_int {
        self.close();
        0
    }

    /// Comes first when a script closes it. It may refuse, or do the part that needs Lua.
    fn before_close(&self, _: &Frame) -> Result<()> {
        Ok(())
    }

    /// Takes the place of `close` when no script asked for it: the object was collected, could
    /// not be made, or its state was closed.
    fn on_collect(&self) {
        self.close();
    }

    /// Whether methods should now raise "attempt to use a closed ...".
    fn is_closed(&self) -> bool;
}

/// The userdata's memory: the address of its value, which `Objects` owns. Lua zeroes it, and it is
/// null again once the object is collected.
type Slot<T> = *const T;

impl<T: Handle> Object for T {
    fn finalize(&self) {
        self.on_collect();
    }

    fn holds_descriptor(&self) -> bool {
        !self.is_closed()
    }
}

/// Making handles, and getting their values back, in a frame.
pub(crate) trait Handles {
    /// Pushes a new object, and counts it against the host's quotas. If that fails, `value` is treated as collected.
    fn push_handle<T: Handle>(&self, value: impl Into<Rc<T>>) -> Result<c_int>;

    /// Returns a new object as a function's only result.
    fn return_handle<T: Handle>(&self, value: T) -> Result<c_int>;

    /// Whether the value at `index` is an object of type `T`, open or not.
    fn is_handle<T: Handle>(&self, index: c_int) -> Result<bool>;

    /// The open object of type `T` at `index`.
    fn handle<T: Handle>(&self, index: c_int) -> Result<Rc<T>>;
}

impl Handles for Frame<'_> {
    fn push_handle<T: Handle>(&self, value: impl Into<Rc<T>>) -> Result<c_int> {
        let value = value.into();
        let pushed = metatable::<T>(self).and_then(|metatable| {
            let charge = self.hold(size_of::<T>() + T::CORE_MEMORY)?;
            if T::HOLDS_DESCRIPTOR && !value.is_closed() {
                // In case it was not opened through `with_descriptors`.
                self.hold_descriptors(1)?;
            }
            let index = self.push_userdata(size_of::<Slot<T>>())?;
            self.balanced(|| self.set_metatable(index, self.push(metatable)?))?;
            Ok((index, slot::<T>(self, index)?, charge))
        });
        let (index, slot, charge) = pushed.inspect_err(|_| value.on_collect())?;
        // SAFETY: the userdata is on the stack, and nothing else refers to its memory.
        unsafe { *slot = Rc::as_ptr(&value) };
        let objects = &self.state().objects;
        if T::HOLDS_DESCRIPTOR {
            objects.add_descriptor_holder(Rc::<T>::downgrade(&value));
        }
        objects.replace(slot.addr(), Some((value, charge)));
        Ok(index)
    }

    fn return_handle<T: Handle>(&self, value: T) -> Result<c_int> {
        self.push_handle::<T>(value).map(|_| 1)
    }

    fn is_handle<T: Handle>(&self, index: c_int) -> Result<bool> {
        Ok(slot_if_handle::<T>(self, index)?.is_some())
    }

    fn handle<T: Handle>(&self, index: c_int) -> Result<Rc<T>> {
        match contents::<T>(self, index)? {
            Some(value) if !value.is_closed() => Ok(value),
            Some(_) => Err(self.misuse(format_args!("attempt to use a closed {}", T::NAME))),
            None => Err(self.misuse(format_args!(
                "attempt to use a closed (collected) {}",
                T::NAME
            ))),
        }
    }
}

#[inline]
fn slot_if_handle<T: Handle>(frame: &Frame, index: c_int) -> Result<Option<*mut Slot<T>>> {
    let found = frame.to_userdata(index, size_of::<Slot<T>>())?;
    let expected = frame.state().metatables.get(TypeId::of::<T>());
    Ok(found
        .filter(|&(_, metatable)| expected.is_some_and(|pinned| pinned.address == metatable))
        .map(|(memory, _)| memory.cast()))
}

#[inline]
fn slot<T: Handle>(frame: &Frame, index: c_int) -> Result<*mut Slot<T>> {
    slot_if_handle::<T>(frame, index)?.ok_or_else(|| frame.wrong_type(index, T::NAME))
}

fn contents<T: Handle>(frame: &Frame, index: c_int) -> Result<Option<Rc<T>>> {
    // SAFETY: only `push_handle` gives a userdata this metatable, and it is on the stack. The state
    // is open, so `Objects` holds a count of any value that a slot names.
    unsafe {
        let value = *slot::<T>(frame, index)?;
        Ok((!value.is_null()).then(|| {
            Rc::increment_strong_count(value);
            Rc::from_raw(value)
        }))
    }
}

fn metatable<T: Handle>(frame: &Frame) -> Result<Pinned> {
    if let Some(pinned) = frame.state().metatables.get(TypeId::of::<T>()) {
        return Ok(pinned);
    }
    let pinned = frame.balanced(|| {
        let (metatable, methods) = (frame.push_table()?, frame.push_table()?);
        let close = const { &Function::new("close", close::<T>) };
        frame.set_functions(methods, [close].into_iter().chain(T::METHODS))?;
        frame.set(metatable, "__index", At(methods))?;
        frame.set(
            metatable,
            "__close",
            const { &Function::new("close", close_variable::<T>) },
        )?;
        frame.set(
            metatable,
            "__gc",
            const { &Function::new("__gc", collect::<T>) },
        )?;
        frame.set(
            metatable,
            "__tostring",
            const { &Function::new("__tostring", name::<T>) },
        )?;
        frame.set(metatable, "__metatable", T::NAME)?;
        frame.pin(metatable)
    })?;
    // A finalizer may have made one meanwhile.
    Ok(frame
        .state()
        .metatables
        .get_or_insert(TypeId::of::<T>(), pinned))
}

fn close<T: Handle>(frame: &Frame) -> Result<c_int> {
    if let Some(value) = contents::<T>(frame, 1)? {
        value.before_close(frame)?;
        frame.check(value.try_close())?;
    }
    frame.push_results(true)
}

/// Lua ignores what `__close` returns.
fn close_variable<T: Handle>(frame: &Frame) -> Result<c_int> {
    if let Some(value) = contents::<T>(frame, 1)? {
        value.before_close(frame)?;
        value.close();
    }
    frame.push_results(true)
}

fn collect<T: Handle>(frame: &Frame) -> Result<c_int> {
    let slot = slot::<T>(frame, 1)?;
    // SAFETY: as in `contents`.
    unsafe { *slot = std::ptr::null() };
    frame.state().objects.replace(slot.addr(), None);
    Ok(0)
}

fn name<T: Handle>(frame: &Frame) -> Result<c_int> {
    frame.push_results(&*match contents::<T>(frame, 1)? {
        Some(value) if !value.is_closed() => format!("{} ({:p})", T::NAME, frame.address(1)),
        _ => format!("{} (closed)", T::NAME),
    })
}
