//! Putting the whole thread to sleep.

pub(crate) use std::thread::sleep as block_thread;
