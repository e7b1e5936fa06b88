//! The functions as SQL sees them, in a stock `SessionContext`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "helpers fail their test by panicking"
)]

mod coalesce;
mod date_parts;
mod error;
mod extreme_aggregate;
mod extreme_frames;
mod extreme_window;
mod history_queries;
mod lists;
mod registry;
mod round_div;
mod support;
mod surrogate_key;
mod vault;
mod window_in_where;
