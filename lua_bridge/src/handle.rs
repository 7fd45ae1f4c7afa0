//! Rust values as Lua objects with methods.

use crate::error::Result;
use crate::frame::{At, Frame, Function};
use crate::state::Kept;
use crate::sys;
use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Rc;

/// A type of object. Every one gets `close`, `<close>`, a finalizer and a name in `tostring`.
///
/// A method holds its own `Rc`, so the value outlives the method's waits whatever other tasks do.
pub(crate) trait Handle: Sized + 'static {
    /// A noun, for messages.
    const NAME: &'static str;
    const METHODS: &'static [Function];

    /// Releases the resource, and wakes the tasks that are parked on it. It may be called more than
    /// once, and from a finalizer, so it must not wait.
    fn close(&self);

    /// Whether the running script may close it.
    fn check_close(&self, _: &Frame) -> Result<()> {
        Ok(())
    }

    /// Takes the place of `close` when no script asked for it: the object was collected, could
    /// not be made, or its state was closed.
    fn abandon(&self) {
        self.close();
    }

    /// Whether methods should now raise "attempt to use a closed ...".
    fn is_closed(&self) -> bool;
}

/// The userdata's memory: the address of its value, which `Objects` owns. Lua zeroes it, and it is
/// null again once the object is collected.
type Slot<T> = *const T;

/// A handle of any type.
trait Abandon {
    fn abandon(&self);
}

impl<T: Handle> Abandon for T {
    fn abandon(&self) {
        Handle::abandon(self);
    }
}

/// The values of a state's objects, by the address of each userdata.
///
/// Finalizers alone would leak: Lua skips one that it has no memory to call, and none of ours runs
/// once the state is marked as closed, which a Rust host does before `lua_close`.
#[derive(Default)]
pub(crate) struct Objects(RefCell<BTreeMap<usize, Rc<dyn Abandon>>>);

impl Objects {
    /// Abandons the value that was at this address, if any.
    fn replace<T>(&self, slot: *mut Slot<T>, value: Option<Rc<dyn Abandon>>) {
        let old = match value {
            Some(value) => self.0.borrow_mut().insert(slot.addr(), value),
            None => self.0.borrow_mut().remove(&slot.addr()),
        };
        old.inspect(|old| old.abandon());
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// For a closed state, whose slots are never read again.
    pub fn abandon_all(&self) {
        self.0.take().into_values().for_each(|old| old.abandon());
    }
}

impl Frame<'_> {
    /// Pushes a new object. If that fails, `value` is abandoned.
    pub fn push_handle<T: Handle>(&self, value: impl Into<Rc<T>>) -> Result<c_int> {
        let value = value.into();
        let pushed = metatable::<T>(self).and_then(|metatable| {
            let index = self.push_userdata(size_of::<Slot<T>>())?;
            self.balanced(|| self.set_metatable(index, self.push(metatable)?))?;
            Ok((index, slot::<T>(self, index)?))
        });
        let (index, slot) = pushed.inspect_err(|_| Handle::abandon(&*value))?;
        // SAFETY: the userdata is on the stack, and nothing else refers to its memory.
        unsafe { *slot = Rc::as_ptr(&value) };
        self.state().objects.replace(slot, Some(value));
        Ok(index)
    }

    /// Returns a new object as a function's only result.
    pub fn reply_handle<T: Handle>(&self, value: T) -> Result<c_int> {
        self.push_handle::<T>(value).map(|_| 1)
    }

    /// Whether the value at `index` is an object of type `T`, open or not.
    pub fn is_handle<T: Handle>(&self, index: c_int) -> Result<bool> {
        let expected = self
            .state()
            .metatables
            .borrow()
            .get(&TypeId::of::<T>())
            .copied();
        let found = self.metatable_address(index)?;
        Ok(expected.is_some_and(|kept| kept.address == found))
    }

    /// The open object of type `T` at `index`.
    pub fn handle<T: Handle>(&self, index: c_int) -> Result<Rc<T>> {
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

fn slot<T: Handle>(frame: &Frame, index: c_int) -> Result<*mut Slot<T>> {
    match frame.to_userdata(index, size_of::<Slot<T>>()) {
        Some(memory) if frame.is_handle::<T>(index)? => Ok(memory.cast()),
        _ => Err(frame.wrong_type(index, T::NAME)),
    }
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

fn metatable<T: Handle>(frame: &Frame) -> Result<Kept> {
    if let Some(&kept) = frame.state().metatables.borrow().get(&TypeId::of::<T>()) {
        return Ok(kept);
    }
    let kept = frame.balanced(|| {
        let (metatable, methods) = (frame.push_table()?, frame.push_table()?);
        let close = const { &Function::new("close", close::<T>) };
        frame.set_functions(methods, [close].into_iter().chain(T::METHODS))?;
        frame.set(metatable, "__index", At(methods))?;
        frame.set(metatable, "__close", close)?;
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
        frame.keep(metatable)
    })?;
    // A finalizer may have made one meanwhile.
    Ok(*frame
        .state()
        .metatables
        .borrow_mut()
        .entry(TypeId::of::<T>())
        .or_insert(kept))
}

fn close<T: Handle>(frame: &Frame) -> Result<c_int> {
    if let Some(value) = contents::<T>(frame, 1)? {
        value.check_close(frame)?;
        value.close();
    }
    frame.reply(true)
}

fn collect<T: Handle>(frame: &Frame) -> Result<c_int> {
    let slot = slot::<T>(frame, 1)?;
    // SAFETY: as in `contents`.
    unsafe { *slot = std::ptr::null() };
    frame.state().objects.replace(slot, None);
    Ok(0)
}

fn name<T: Handle>(frame: &Frame) -> Result<c_int> {
    frame.reply(&*match contents::<T>(frame, 1)? {
        Some(value) if !value.is_closed() => format!("{} ({:p})", T::NAME, frame.address(1)),
        _ => format!("{} (closed)", T::NAME),
    })
}

/// The core's pointer in a handle, null once closed. Read it anew for each call of the core: a
/// wait, and a finalizer during any push, may close the handle.
pub(crate) struct Owned<T> {
    pointer: std::cell::Cell<*mut T>,
    release: unsafe extern "C" fn(*mut T) -> c_int,
}

impl<T> Owned<T> {
    /// # Safety
    /// `release` frees whatever is stored through `out`.
    pub unsafe fn new(release: unsafe extern "C" fn(*mut T) -> c_int) -> Owned<T> {
        Owned {
            pointer: std::cell::Cell::default(),
            release,
        }
    }

    /// For the out-parameter of the call that opens the resource.
    pub fn out(&self) -> *mut *mut T {
        self.pointer.as_ptr()
    }

    /// Passes the pointer to `call`, or returns `CW_ECLOSED`.
    pub fn with(&self, call: impl FnOnce(*mut T) -> c_int) -> c_int {
        if self.is_closed() {
            sys::CW_ECLOSED
        } else {
            call(self.pointer.get())
        }
    }

    /// For a call that takes many pointers. Null once closed.
    pub fn get(&self) -> *mut T {
        self.pointer.get()
    }

    pub fn is_closed(&self) -> bool {
        self.pointer.get().is_null()
    }

    pub fn close(&self) {
        let pointer = self.pointer.take();
        if !pointer.is_null() {
            // SAFETY: the promise made to `new`; the pointer is gone from here.
            unsafe { (self.release)(pointer) };
        }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        self.close();
    }
}
