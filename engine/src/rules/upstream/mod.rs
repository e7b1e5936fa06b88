//! Corrections of DataFusion's optimiser and operators. Each module says what goes wrong without it.
//!
//! For each there is a query in `tests/sql/upstream.slt` that stock DataFusion gets wrong. That test fails as soon as an upgrade
//! gets the query right, which is the time to see whether the module can go. The rules that we leave out are tested there too.

mod aggregates;
mod chance;
mod dependencies;
mod facts;
mod filters;
mod floats;
mod join_keys;
mod join_order;
mod list_items;
mod nested_order;
mod recursion;
mod repeated_keys;
mod repeated_windows;
mod simplifier;
mod unions;
mod window_keys;

pub(super) use aggregates::AmendAggregates;
pub(crate) use aggregates::{Amended, Amendment, exclude_from_frames, exclusion_key};
pub(crate) use chance::DrawOnce;
pub(super) use dependencies::ForgetDependencies;
pub(crate) use facts::ForgetFacts;
pub(super) use facts::forget_facts;
pub(super) use filters::PushDownFilters;
pub(crate) use floats::{Unified, UnifyFloats};
pub(super) use join_keys::{ExtractEqualKeys, NameJoinKeys, SettleJoinKeys};
pub(super) use join_order::OrderJoins;
pub(crate) use list_items::{ComputeListItems, ForEachRow};
pub(crate) use nested_order::OrderNestedValues;
pub(super) use recursion::NullableRecursion;
pub(super) use repeated_keys::DropRepeatedKeys;
pub(super) use repeated_windows::DropRepeatedWindows;
pub(super) use simplifier::Simplify;
pub(super) use unions::FlattenUnions;
pub(super) use window_keys::ProjectWindowKeys;
