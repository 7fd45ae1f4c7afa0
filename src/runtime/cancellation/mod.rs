//! Structured cancellation: scopes form a tree, and a group is a scope that owns tasks.

mod future_scope;
mod group;
mod group_rules;
mod scope;
pub(super) mod unclosed;

pub(crate) use future_scope::FutureScope;
pub(crate) use group::RawGroup;
pub(crate) use group_rules::GroupRules;
pub(crate) use scope::RawScope;
pub(super) use scope::{Kind, ScopeRef};
