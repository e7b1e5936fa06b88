//! The flags that set a command's threads, memory, planning and cluster.

use std::num::NonZeroUsize;
use std::sync::Arc;

use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use tpcdi_cluster::Client;
use tpcdi_engine::{OpenOptions, Planning};

/// Threads, memory and planning.
#[derive(clap::Args, Clone, Copy)]
pub struct Resources {
    /// Threads that do the work [default: one per core]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZeroUsize>,
    /// Memory for rows, such as 4GB; more spills to the temporary folder [default: 80% of the machine's or container's]
    #[arg(long, value_name = "SIZE", value_parser = memory_limit)]
    memory_limit: Option<usize>,
    /// How statements are planned; every way must give the same answers
    #[arg(long, value_name = "WAY", default_value = "auto", value_parser = planning())]
    planning: Planning,
}

impl Resources {
    /// One for each core, unless the flag is given.
    pub fn threads(self) -> NonZeroUsize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }

    /// The options that open a database with these resources.
    pub fn options(self) -> OpenOptions {
        self.memory_limit.into_iter().fold(
            OpenOptions::new().threads(self.threads()).planning(self.planning),
            OpenOptions::memory_limit,
        )
    }
}

fn planning() -> impl TypedValueParser<Value = Planning> {
    let ways = [
        PossibleValue::new("auto").help("For speed"),
        PossibleValue::new("plain").help("As written, without the optimiser"),
        PossibleValue::new("stress").help("As if each table were huge"),
    ];
    PossibleValuesParser::new(ways).map(|way| match &*way {
        "plain" => Planning::Plain,
        "stress" => Planning::Stress,
        _ => Planning::Auto,
    })
}

/// A number of threads.
pub fn threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .ok()
        .filter(|threads: &NonZeroUsize| threads.get() <= 1024)
        .ok_or("expected a number from 1 to 1024")
}

/// The bytes of a size such as `4GB`.
pub fn memory_limit(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<ByteSize>().ok().filter(|size| *size >= ByteSize::mb(1));
    size.and_then(|size| size.as_u64().try_into().ok())
        .ok_or("expected a size from 1MB up, such as 500MB or 4GB")
}

/// The flag that names a cluster.
#[derive(clap::Args)]
pub struct OnCluster {
    /// Run the large parts of statements on the executors of this scheduler
    #[arg(long, value_name = "HOST:PORT")]
    cluster: Option<String>,
}

impl OnCluster {
    /// The options with the cluster, if one is named.
    pub fn connect(&self, options: OpenOptions) -> anyhow::Result<(OpenOptions, Option<Arc<Client>>)> {
        let client = self.cluster.as_deref().map(Client::connect).transpose()?;
        Ok((client.iter().fold(options, |options, client| options.cluster(client.clone())), client))
    }
}
