//! How a coroutine or a stackful task is made.

use crate::stack::{DEFAULT_STACK_SIZE, MAX_STACK_SIZE, MIN_STACK_SIZE};
use crate::{Error, Result};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Settings for a new coroutine or stackful task.
///
/// ```
/// let options = coweave::Options::new().name("parser").stack_size(64 * 1024);
/// let parser = coweave::Coroutine::<(), (), u8>::with_options(options, |_, ()| 7)?;
/// assert_eq!(parser.name(), "parser");
/// # Ok::<(), coweave::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Options<'a> {
    pub(crate) stack_size: usize,
    pub(crate) memory: Option<NonNull<u8>>,
    pub(crate) name: &'a [u8],
    pub(crate) own_fp_env: bool,
    pub(crate) measure_stack: bool,
}

impl<'a> Options<'a> {
    /// The defaults: no name, and a guarded stack of [`DEFAULT_STACK_SIZE`] bytes.
    pub const fn new() -> Self {
        Options {
            stack_size: 0,
            memory: None,
            name: &[],
            own_fp_env: false,
            measure_stack: false,
        }
    }

    /// Asks for at least this much stack. It is reserved, and committed only as it is touched.
    pub fn stack_size(self, bytes: usize) -> Self {
        Options {
            stack_size: bytes,
            memory: None,
            ..self
        }
    }

    /// A name for reports. It is copied, and cut to 31 bytes.
    pub fn name(self, name: &'a str) -> Self {
        Options {
            name: name.as_bytes(),
            ..self
        }
    }

    /// Gives the coroutine its own floating-point environment, for C code in it that changes the
    /// rounding mode. Its switches are slower.
    pub fn own_fp_env(self) -> Self {
        Options {
            own_fp_env: true,
            ..self
        }
    }

    /// Fills the stack with a pattern, so that its deepest use can be measured. That commits all
    /// of it.
    pub fn measure_stack(self) -> Self {
        Options {
            measure_stack: true,
            ..self
        }
    }

    /// Runs in `memory`, of at least [`MIN_STACK_SIZE`] bytes, instead of a pooled stack.
    ///
    /// # Safety
    /// There is no guard, so the stack must never overflow. The memory must be valid, and used for
    /// nothing else, until the coroutine is dropped or the task has ended; for ever, if the
    /// coroutine is leaked or abandoned.
    pub unsafe fn memory(self, memory: NonNull<[MaybeUninit<u8>]>) -> Self {
        Options {
            memory: Some(memory.cast()),
            stack_size: memory.len(),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn is_default(&self) -> bool {
        let is_special = self.memory.is_some() || self.own_fp_env || self.measure_stack;
        self.stack_size == 0 && self.name.is_empty() && !is_special
    }

    #[inline]
    pub(crate) fn checked_size(&self) -> Result<usize> {
        match (self.stack_size, self.memory) {
            (0, None) => Ok(DEFAULT_STACK_SIZE),
            (..=MAX_STACK_SIZE, None) | (MIN_STACK_SIZE..=MAX_STACK_SIZE, _) => Ok(self.stack_size),
            _ => Err(Error::INVAL),
        }
    }

    /// The short name, followed by at least one NUL.
    pub(crate) fn padded_name(&self) -> [u8; super::raw::NAME_BYTES] {
        let (mut padded, short) = ([0; super::raw::NAME_BYTES], self.short_name());
        padded[..short.len()].copy_from_slice(short.as_bytes());
        padded
    }

    /// The part of the name that is kept: whole characters, up to any NUL.
    pub(crate) fn short_name(&self) -> &'a str {
        let head = &self.name[..self.name.len().min(super::raw::NAME_BYTES - 1)];
        if head.iter().all(|byte| matches!(byte, 1..=127)) {
            // SAFETY: ASCII is UTF-8.
            return unsafe { str::from_utf8_unchecked(head) };
        }
        let name = self
            .name
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        let name = name.split('\0').next().unwrap_or_default();
        &name[..name.floor_char_boundary(super::raw::NAME_BYTES - 1)]
    }
}
