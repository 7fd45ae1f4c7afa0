//! Seeing what a loop is doing: a dump of its tasks, metrics, hooks for stalls and switches, and a trace.
//!
//! Each function but [`add_switch_hook`] concerns the calling thread. Settings outlast a loop, so they may be made before
//! [`run`](crate::run).
//!
//! ```
//! use coweave::inspect::{self, Format};
//!
//! let channel = coweave::Channel::<u8>::new(0)?;
//! let dump = coweave::run(|| {
//!     coweave::group(|group| {
//!         group.spawn(|| channel.recv().map(drop))?;
//!         coweave::pause()?;
//!         assert_eq!(inspect::metrics()?.waiting_to_recv, 1);
//!         let dump = inspect::dump(Format::Text);
//!         group.cancel();
//!         dump
//!     })
//! })?;
//! assert!(dump.contains("waits for channel recv"));
//! # Ok::<(), coweave::Error>(())
//! ```

mod demangle;
mod dump;
mod dump_json;
mod dump_signal;
mod dump_text;
mod escape;
mod metrics;
mod observer;
mod snapshot;
mod stall;
mod trace;
mod traceback;

pub use crate::runtime::switch_hook::{Switch, SwitchKind, add_switch_hook};
pub use dump::{Format, dump};
pub use dump_signal::{clear_dump_signal, set_dump_signal};
pub use metrics::{Metrics, metrics};
pub use stall::{Stall, clear_stall_hook, set_stall_hook};
pub use trace::{trace_export, trace_start, trace_stop};

#[cfg(feature = "capi")]
pub(crate) use traceback::add_traceback_hook;
