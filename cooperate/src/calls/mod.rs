//! The functions that are replaced, a file for each family.

mod children;
mod connections;
mod fortified;
mod hosts;
mod locks;
mod messages;
mod names;
pub(crate) mod polling;
mod read_write;
mod signals;
mod sleeps;
mod vfork;

pub(crate) static SYMBOLS: &[&[&crate::next::Symbol]] = &[
    locks::SYMBOLS,
    children::SYMBOLS,
    connections::SYMBOLS,
    fortified::SYMBOLS,
    hosts::SYMBOLS,
    messages::SYMBOLS,
    names::SYMBOLS,
    polling::SYMBOLS,
    read_write::SYMBOLS,
    signals::SYMBOLS,
    sleeps::SYMBOLS,
    vfork::SYMBOLS,
];
