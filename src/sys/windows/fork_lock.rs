//! What stands in for the lock against `fork`, which Windows does not have.

/// Threads need no telling apart, since none is ever left behind.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadNumber;

pub(crate) fn this_thread() -> ThreadNumber {
    ThreadNumber
}

pub(crate) fn last_to_fork() -> ThreadNumber {
    ThreadNumber
}

pub(crate) struct NoFork;

impl NoFork {
    #[inline]
    pub(crate) fn new() -> NoFork {
        NoFork
    }
}
