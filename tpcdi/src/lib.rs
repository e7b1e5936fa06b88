//! A harness for a workload derived from TPC-DI. The work is the SQL under `sql/`, which runs on
//! [`tpcdi_engine`] like anyone else's. This crate orders, times and reports it.
//!
//! ```no_run
//! use tpcdi::{Load, Source, audit};
//! use tpcdi_engine::Database;
//!
//! let database = Database::open("warehouse")?;
//! let report = Load::new(&Source::open("sf3")?, &database).run(&|_progress| {})?;
//! println!("The historical load took {} s", report.phases[0].seconds);
//! assert!(audit(&database, &|_progress| {})?.is_ok());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer_key;
mod audit;
mod checkpoint;
#[doc(hidden)]
pub mod cli;
mod diff;
mod error;
mod fingerprints;
mod listing;
mod load;
mod pipeline;
mod progress;
mod provenance;
mod report;
mod script;
mod side_by_side;
mod source;
mod step_order;
mod steps;
mod text_rows;
mod visibility;

pub use audit::{AuditGroup, AuditReport, AuditRow, CheckGroup, audit, audit_checks};
pub use diff::{Diff, TableDiff};
pub use error::{Error, Result};
pub use load::Load;
pub use pipeline::Pipeline;
pub use progress::Progress;
pub use report::{DISCLAIMER, LoadReport, PhaseReport, StepReport, TimeShare};
pub use source::Source;
pub use text_rows::TextTable;
