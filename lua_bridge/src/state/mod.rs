//! Layer 2: what the bridge remembers about one Lua state, and its error type. Nothing here calls a
//! Lua function.

pub(crate) mod budget;
pub(crate) mod collection_limit;
mod ctrl_c;
pub(crate) mod error;
pub(crate) mod loading;
mod metatables;
pub(crate) mod native_stack;
mod objects;
mod parts;
mod quota;
mod record;
mod registry;
mod scopes;
mod strict;
pub(crate) mod thread_cache;

pub(crate) use error::{Error, Raised, Result};
pub(crate) use objects::Object;
pub use parts::Part;
pub(crate) use quota::Charge;
pub use quota::Quota;
pub(crate) use record::{LookupError, State};
pub(crate) use registry::{Anchor, NIL_SLOT, Pinned, Registry};
pub(crate) use scopes::OpenScopes;
