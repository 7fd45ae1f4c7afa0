//! Accepting connections.
//!
//! A [`ListeningSocket`] is what all threads have in common, and an [`Acceptor`] is one thread's queue
//! of tasks that accept from it. A plain [`Listener`] keeps one acceptor for life. A [`SharedListener`]
//! has one on each thread for as long as a task accepts there. Every acceptor watches the socket, so
//! a connection goes to a loop that is free to take it, and never waits behind one that is computing.
//! Among the loops that are free, [`balance`] prefers those with fewer connections.

mod acceptor;
mod balance;
mod handles;
mod options;
mod select;
mod socket;

pub use handles::{Listener, SharedListener};
pub use options::{ListenOptions, tcp_listen};
#[cfg(feature = "capi")]
pub(crate) use {
    acceptor::{Acceptor, OnShortage},
    socket::ListeningSocket,
};
