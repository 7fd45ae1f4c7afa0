//! Passing a value of any type through a switch, which carries one word.

use crate::arch::Word;
use std::mem::ManuallyDrop;

const fn fits_in_word<T>() -> bool {
    size_of::<T>() <= size_of::<Word>() && align_of::<T>() <= align_of::<Word>()
}

/// Hands `value` over. A large one stays in place until the other side has unpacked it.
#[inline(always)]
pub(super) fn pack<T>(value: &mut ManuallyDrop<T>) -> Word {
    if !fits_in_word::<T>() {
        return Word::new((&raw mut *value).cast());
    }
    let mut word = Word::uninit();
    // SAFETY: it fits, and the original is not used again.
    unsafe {
        word.as_mut_ptr()
            .cast::<T>()
            .write(ManuallyDrop::take(value))
    };
    word
}

/// # Safety
/// `word` was packed from a `T` by the side that has just stopped running, and is unpacked once.
#[inline(always)]
pub(super) unsafe fn unpack<T>(word: Word) -> T {
    // SAFETY: by the contract.
    unsafe {
        if fits_in_word::<T>() {
            word.as_ptr().cast::<T>().read()
        } else {
            word.assume_init().cast::<T>().read()
        }
    }
}
