//! Setting a load's bad rows aside, in a table that is written in the same commit as the good ones.
//!
//! A bad row travels with its batch, its errors in a hidden column, until `filter` parts it from the rest.
//! `earlier` knows those that the table holds already, so that a load which is run again adds none.

mod earlier;
mod faults;
mod filter;
mod rejected;

pub(super) use earlier::earlier_rejects;
pub(super) use faults::Faults;
pub(super) use filter::RejectFilter;
pub(super) use rejected::Rejected;
