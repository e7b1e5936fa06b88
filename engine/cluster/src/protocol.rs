//! What the three kinds of process agree on, beyond Ballista's own protocol.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A task's message has its stage, and the places of all rows that the stage reads.
pub const MOST_MESSAGE_BYTES: u32 = 1 << 30;
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// After so long a silence, a process counts as gone.
pub const SILENCE: Duration = Duration::from_secs(12);
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Answers with a [`Status`].
pub const STATUS_PATH: &str = "/status";
/// Takes a job's id, and never ends its answer. When the request ends, the job is cancelled and its rows are removed. So no job
/// outlives its caller, however that ends.
pub const HOLD_PATH: &str = "/hold";
/// The caller chooses its job's id, since Ballista would tell it only at the job's end.
pub const JOB_HEADER: &str = "tpcdi-job";

/// The names of a stage's metrics, which are the only way back from a task other than its rows.
pub const BYTES_READ: &str = "bytes read";
pub const NOTICE: &str = "notice ";
/// Followed by the number of the attempt's file.
pub const ATTEMPT: &str = "attempt ";

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub release: String,
    pub executors: usize,
    pub threads: usize,
    /// The least that any executor has.
    pub memory_per_thread: usize,
    pub running_jobs: usize,
}

/// Ballista's registration has no place for memory.
pub fn executor_id(memory_per_thread: usize) -> String {
    format!("{}-{memory_per_thread}", uuid::Uuid::new_v4().simple())
}

pub fn memory_per_thread(executor_id: &str) -> Option<usize> {
    executor_id.rsplit_once('-')?.1.parse().ok()
}

/// IPv4 comes first, so that `localhost` means the same to all.
pub fn resolve(address: &str) -> io::Result<SocketAddr> {
    let unknown = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!("{address} is no HOST:PORT that can be found: {cause}"))
    };
    let found = address.to_socket_addrs().map_err(|cause| unknown(&cause))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| unknown(&"it has no address"))
}
