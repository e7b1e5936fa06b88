//! Corrections of aggregates. `amended` says which call gets which, and `excluding` adds `EXCLUDE` to their frames.

mod amended;
mod distinct_counts;
mod excluding;
mod keyed_extreme;
mod middle;
mod recomputed;
mod sliding;

pub(crate) use amended::{AmendAggregates, Amended, Amendment};
pub(crate) use excluding::{exclude_from_frames, exclusion_key};
