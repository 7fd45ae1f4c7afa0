//! What a loop can tell about itself. None of it changes how tasks run, other than that a wait which
//! is certain to deadlock fails.

pub(super) mod awaits;
pub(super) mod deadlock_report;
pub(super) mod debugger;
pub(super) mod error_hook;
pub(super) mod introspection;
pub(super) mod statistics;
pub(crate) mod switch_hook;
pub(super) mod wait_for_graph;
