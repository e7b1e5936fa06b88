//! Running the large parts of a plan on other machines.
//!
//! `placement` decides which operators go, and `stages` cuts those wherever rows change partitions. A stage travels as a
//! `fragment`, which a [`Cluster`] hands to a `task` without looking inside. So no other optimiser sees our plans, and a
//! task runs the operators that one machine would, on the same rows in the same order. `remote` stands for the job in the
//! caller's plan. `docs/internals/cluster.md` gives the reasons.

mod cluster;
mod explain;
mod failures;
mod fragment;
mod functions;
mod placement;
mod remote;
mod sent_rows;
mod stages;
mod stock;
mod task;
mod wire;
mod writing;

pub use cluster::{Capacity, Cluster, Finished, Job, Partitions, Stage};
pub(crate) use explain::describe;
pub use failures::failure_text;
pub(crate) use functions::Catalogue;
pub(crate) use placement::{Spread, Spreader};
pub(crate) use task::start_task;
pub(crate) use writing::{Destination, take_receipts};
