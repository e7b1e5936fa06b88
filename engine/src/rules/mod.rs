//! The optimiser: the rules that make a plan fast, in the order in which they run.
//!
//! [`logical`] lists those that work on DataFusion's logical plan, and [`physical`] those that work on its operators.
//! Both lists name each of DataFusion's rules that we use, so an upgrade brings in none unseen. Where one of its rules
//! gives wrong answers, [`upstream`] holds the correction.

mod logical;
mod physical;
pub(crate) mod upstream;

pub(crate) use logical::logical_rules;
pub(crate) use physical::{PhysicalRules, naming_errors};
