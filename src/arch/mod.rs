//! What depends on the processor and its calling convention: one file per ABI.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub(crate) use aarch64::*;
#[cfg(target_arch = "arm")]
mod arm;
#[cfg(target_arch = "arm")]
pub(crate) use arm::*;
#[cfg(target_arch = "riscv64")]
mod riscv64;
#[cfg(target_arch = "riscv64")]
pub(crate) use riscv64::*;
#[cfg(target_arch = "x86_64")]
#[cfg_attr(windows, path = "x86_64_windows.rs")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
mod x86_64_state;
#[cfg(target_arch = "x86_64")]
pub(crate) use {x86_64::*, x86_64_state::*};

use std::mem::MaybeUninit;

/// The value that a switch carries. It may hold padding, or a pointer.
pub(crate) type Word = MaybeUninit<*mut std::ffi::c_void>;

/// Where a new context starts: it gets its argument, then the first switch's value.
pub(crate) type Entry = unsafe extern "C" fn(*const (), Word) -> !;

/// Where the resumer's `Registers` are, counted from a coroutine's first stack pointer. Before them
/// come two `u32`s, a pointer, and the coroutine's own.
pub(crate) const RESUMER: usize = 8 + size_of::<usize>() + size_of::<Registers>();

/// Whether the function at this address is every coroutine's outermost.
#[cfg(feature = "runtime")]
pub(crate) fn is_outermost(function: usize) -> bool {
    // On ARM the lowest bit of a function pointer only marks Thumb code.
    let thumb_bit = usize::from(cfg!(target_arch = "arm"));
    function == start as *const () as usize & !thumb_bit
}

/// Like [`switch`], with both sides at fixed offsets in one record. The System V file for x86-64 has a
/// faster form of its own.
///
/// # Safety
/// As for [`switch`].
#[cfg(not(all(target_arch = "x86_64", unix)))]
#[inline(always)]
pub(crate) unsafe fn switch_within<const FROM: usize, const TO: usize>(
    record: *const u8,
    value: Word,
    status: i32,
) -> (Word, i32) {
    let side = |offset| record.wrapping_add(offset).cast_mut().cast();
    // SAFETY: by the contract.
    unsafe { switch(side(FROM), side(TO), value, status) }
}

/// Unwind table entries that find a value at `[$sp + $offset]`: the caller's stack pointer, or where
/// its register `$register` is saved. Registers go by their DWARF numbers.
#[cfg(any(target_os = "linux", target_os = "freebsd"))]
macro_rules! cfi_saved_at {
    ($sp:literal, $offset:literal, caller_sp) => {
        // DW_CFA_def_cfa_expression: DW_OP_breg, DW_OP_deref.
        concat!(
            ".cfi_escape 0x0f, 4, ",
            cfi_saved_at!($sp, $offset),
            ", 0x06"
        )
    };
    ($sp:literal, $offset:literal, $register:literal) => {
        // DW_CFA_expression: DW_OP_breg.
        concat!(
            ".cfi_escape 0x10, ",
            $register,
            ", 3, ",
            cfi_saved_at!($sp, $offset)
        )
    };
    ($sp:literal, $offset:literal) => {
        concat!(
            "0x70 + ",
            $sp,
            ", (",
            $offset,
            ") | 0x80, (",
            $offset,
            ") >> 7"
        )
    };
}
#[cfg(any(target_os = "linux", target_os = "freebsd"))]
use cfi_saved_at;

/// A line for the unwind table of the function that a switch is inlined into.
#[cfg(target_os = "linux")]
#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
macro_rules! inline_cfi {
    ($line:literal) => {
        $line
    };
}
/// On these systems that function has no table in a program that aborts on a panic, so the line is left out.
#[cfg(any(target_os = "macos", target_os = "freebsd"))]
macro_rules! inline_cfi {
    ($line:literal) => {
        ""
    };
}
#[cfg(all(unix, any(target_arch = "aarch64", target_arch = "x86_64")))]
use inline_cfi;

/// A C function of the given type, or `None` if the program does not have it.
macro_rules! weak_function {
    ($name:ident: $type:ty) => {
        // SAFETY: the linker supplies the function's address or null, and the type is the
        // function's documented one.
        unsafe {
            std::mem::transmute::<*const (), Option<$type>>($crate::arch::weak_address!($name))
        }
    };
}
pub(crate) use weak_function;
