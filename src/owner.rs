//! Which thread a handle belongs to. Rust's types keep handles on their thread; C needs a check.

use crate::sys::lasting_local;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A thread's number, which is never reused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Owner(u64);

lasting_local!(static OWN: u64 = 0);

impl Owner {
    #[inline(always)]
    pub(crate) fn is_current(self) -> bool {
        self.0 == OWN.get()
    }

    #[inline]
    pub(crate) fn current() -> Owner {
        #[cold]
        fn assign() -> u64 {
            static LAST: AtomicU64 = AtomicU64::new(0);
            OWN.set(LAST.fetch_add(1, Relaxed) + 1);
            OWN.get()
        }
        Owner(match OWN.get() {
            0 => assign(),
            own => own,
        })
    }
}
