//! An embedded SQL engine for data integration: SQL in, Arrow out, with tables kept as Parquet files
//! under atomic, synced commits.
//!
//! ```
//! use tpcdi_engine::Database;
//! use tpcdi_engine::arrow::util::pretty::pretty_format_batches;
//!
//! let connection = Database::temporary()?.connect();
//! connection.execute("CREATE TABLE price (day DATE, amount DECIMAL(8,2))")?;
//! connection.execute("INSERT INTO price VALUES ('2024-01-01', 9.50), ('2024-01-02', 7.25)")?;
//! let rows = connection.query("SELECT max_by(day, amount) AS Peak FROM price")?;
//! let text = pretty_format_batches(&rows.collect::<Result<Vec<_>, _>>()?)?.to_string();
//! assert!(text.contains("Peak") && text.contains("2024-01-01"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks. From async code, use `spawn_blocking` or the like.

mod api;
mod bind;
mod catalog;
mod common;
mod execute;
mod formats;
mod functions;
mod io;
mod operators;
mod parquet;
mod resolve;
mod rules;
mod spread;
mod storage;
mod syntax;

/// The two ends of a cluster. The crate `tpcdi-cluster` joins them with Apache Ballista.
pub mod cluster {
    pub use crate::api::{TaskOutput, Worker, shut_down};
    pub use crate::spread::{Capacity, Cluster, Finished, Job, Partitions, Stage, failure_text};
}

/// Files by path or URL, for a program that keeps its own beside a database's.
pub mod files {
    pub use crate::common::without_secrets;
    pub use crate::io::is_url;
    pub use crate::io::places::{is_folder, list, open, sizes, write};
}

pub use api::{Connection, Database, Function, OpenOptions, Rows, Transaction};
pub use catalog::schema;
pub use common::{
    Error, ErrorKind, InputLocation, Params, Planning, Position, Result, default_memory_limit,
    silence_decoder_panics, type_name,
};
pub use datafusion;
pub use datafusion::arrow;
pub use datafusion::common::ScalarValue;
pub use execute::{ExportFormat, ExportOptions, FunctionInfo};
pub use formats::{TextFormat, shown_as, tells_format};
pub use io::{TemporaryFolder, remove_unfinished_files};
pub use resolve::TableAccess;
pub use storage::CheckReport;
pub use syntax::{ScriptStatement, is_complete, keywords, quote_name, split_script};
