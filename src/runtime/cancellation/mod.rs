//! Structured cancellation: scopes form a tree, and a group is a scope that owns tasks.

mod group;
mod scope;
pub(super) mod unclosed;

pub(crate) use group::RawGroup;
pub(crate) use scope::RawScope;
pub(super) use scope::{Kind, ScopeRef};
