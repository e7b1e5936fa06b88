//! Generates small sets and reads them back as a loader would, sharing no code with the generator.

// Clippy allows these in `#[test]` functions, but not in their helpers.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod answer_key;
mod bad_input;
mod customers;
mod determinism;
mod formats;
mod market;
mod set;
mod trading;
