//! Generates source files and an answer key for a workload derived from TPC-DI.
//!
//! The same scale and seed give the same bytes on any platform and any number of threads.
//!
//! ```
//! use tpcdi_datagen::Generator;
//!
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let summary = Generator::new("0.05".parse()?).batches(4).seed(7).write(folder, |_progress| {})?;
//! assert_eq!(summary.rows_per_batch.len(), 4);
//! assert!(folder.join("Batch4/Trade.txt").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// `model` decides what happens, `sources` spells it in each file's format, and `output` runs that work on
// many threads and puts the bytes on disk in order.
mod answer_key;
mod calendar;
#[doc(hidden)]
pub mod cli;
mod error;
mod generator;
mod model;
mod output;
mod random;
mod report;
mod scale;
mod sources;
mod summary;
mod text;

pub use error::{Error, ErrorKind};
pub use generator::{Generator, Progress};
pub use scale::Scale;
pub use summary::Summary;
