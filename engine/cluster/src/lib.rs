//! Runs the plans of `tpcdi-engine` on Apache Ballista.
//!
//! ```no_run
//! let cluster = tpcdi_cluster::Client::connect("127.0.0.1:50050")?;
//! let database = tpcdi_engine::OpenOptions::new().cluster(cluster).open("s3://bucket/warehouse")?;
//! database.connect().execute("CREATE TABLE sale AS FROM 's3://bucket/sales/*.parquet'")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The engine cuts a plan into stages. Ballista schedules their tasks, shuffles their rows, and runs again what is lost.
//! To Ballista each `stage` is one operator that it cannot see into. Nothing here checks who is calling.

mod attempts;
mod buckets;
mod client;
mod codec;
mod executor;
mod fetch;
mod link;
mod protocol;
mod scheduler;
mod slots;
mod stage;
mod tasks;

pub use client::{Client, Traffic};
pub use executor::Executor;
pub use scheduler::Scheduler;

/// Prints Ballista's warnings to stderr, or as much as the variable `RUST_LOG` asks for.
pub fn log_to_stderr() {
    // That module takes it for an error when a reader has had enough.
    let usual = "warn,ballista_core::execution_plans::shuffle_reader=off";
    let _ = env_logger::Builder::from_env(env_logger::Env::new().default_filter_or(usual)).try_init();
}
