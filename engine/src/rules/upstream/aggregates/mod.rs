//! Corrections of aggregates. `amended` says which call gets which, and `excluding` adds `EXCLUDE` to their frames.

mod amended;
mod distinct_counts;
mod excluding;
mod first_values;
mod group_rows;
mod keyed_extreme;
mod middle;
mod one_group;
mod recomputed;
mod sliding;
mod sliding_floats;
mod sorted_lists;

pub(crate) use amended::{AmendAggregates, Amended, Amendment};
pub(crate) use excluding::{exclude_from_frames, exclusion_key};
