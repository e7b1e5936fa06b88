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

// A statement moves down this list. Each module imports only from those after it.
mod connection;

mod statements;

mod dialect;

mod functions;

mod rules;

mod operators;

mod formats;

mod storage;

pub mod schema;

mod cast;
mod error;
mod memory;
mod params;
mod scan;
mod tuning;
mod types;
mod unfinished;

pub use connection::{Connection, Database, ExportFormat, Function, OpenOptions, Rows, Transaction};
pub use datafusion;
pub use datafusion::arrow;
pub use datafusion::common::ScalarValue;
pub use dialect::{ScriptStatement, is_complete, keywords, quote_name, split_script};
pub use error::{Error, ErrorKind, InputLocation, Position, Result};
pub use functions::FunctionInfo;
pub use params::Params;
pub use storage::CheckReport;
pub use tuning::Planning;
pub use unfinished::remove_unfinished_files;
