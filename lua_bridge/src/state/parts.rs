//! The parts of the module that a host may withhold from its scripts.

use std::cell::Cell;

/// A part of the module `coweave` that reaches outside the Lua state.
///
/// Scripts always have the rest: tasks, timeouts, channels, locks, pipes, and the methods of any
/// handle that they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// TCP and UDP, to and from any address, and name lookups.
    Network = 1,
    /// Unix sockets, at any path.
    UnixSockets = 2,
    /// Any file or folder that the process can reach.
    Files = 4,
    /// Starting any program, which can then do all that the process may.
    Processes = 8,
    /// Catching the process's signals.
    Signals = 16,
    /// Using any of the process's descriptors by its number.
    Descriptors = 32,
    /// Dumps, metrics and traces of the whole loop, the host's tasks included.
    Diagnostics = 64,
    /// `cw.cooperate`, which a Rust host's scripts never get.
    Cooperate = 128,
}

impl Part {
    /// The bits of all parts. Each part's number is its `CW_LUA_` flag.
    pub(crate) const ALL: u32 = 255;

    pub(crate) fn name(self) -> &'static str {
        match self {
            Part::Network => "network",
            Part::UnixSockets => "Unix sockets",
            Part::Files => "files",
            Part::Processes => "processes",
            Part::Signals => "signals",
            Part::Descriptors => "descriptors",
            Part::Diagnostics => "diagnostics",
            Part::Cooperate => "cooperate",
        }
    }
}

/// Which parts a state's scripts may use: by default, all.
#[derive(Default)]
pub(crate) struct Parts {
    withheld: Cell<u32>,
}

impl Parts {
    pub fn set(&self, allowed: u32) {
        self.withheld.set(!allowed);
    }

    pub fn allow(&self, part: Part) -> bool {
        self.withheld.get() & part as u32 == 0
    }
}
