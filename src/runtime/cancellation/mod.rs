//! Structured cancellation: scopes form a tree, and a group is a scope that owns tasks.

mod group;
mod group_rules;
mod scope;
pub(super) mod unclosed;

pub(crate) use group::RawGroup;
pub(crate) use group_rules::GroupRules;
pub(crate) use scope::RawScope;
pub(super) use scope::{Kind, ScopeRef};
