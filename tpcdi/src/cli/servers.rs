//! `tpcdi scheduler` and `tpcdi executor`.

use std::num::NonZeroUsize;
use std::thread;

use tpcdi_cluster::{Executor, Scheduler, log_to_stderr};
use tpcdi_shell::{interrupt, memory_limit, notice, threads};

const USUAL_SCHEDULER: &str = "127.0.0.1:50050";

#[derive(clap::Args)]
pub struct SchedulerArgs {
    /// Whoever can reach this address can run jobs with the executors' rights
    #[arg(long, value_name = "HOST:PORT", default_value = USUAL_SCHEDULER)]
    listen: String,
}

#[derive(clap::Args)]
pub struct ExecutorArgs {
    /// The scheduler to work for
    #[arg(long, value_name = "HOST:PORT", default_value = USUAL_SCHEDULER)]
    scheduler: String,
    /// It takes this port and the next, or any two for 0; whoever can reach them can run tasks
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    /// Tasks that run at once [default: one per core]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZeroUsize>,
    /// Memory for rows, such as 4GB; more spills to the temporary folder [default: 80% of the machine's or container's]
    #[arg(long, value_name = "SIZE", value_parser = memory_limit)]
    memory_limit: Option<usize>,
}

pub fn scheduler(args: &SchedulerArgs) -> anyhow::Result<()> {
    log_to_stderr();
    // As a container's first process it would otherwise ignore signals.
    interrupt::on_interrupt(|signal| interrupt::exit(signal))?;
    let scheduler = Scheduler::bind(&args.listen)?;
    notice(format_args!("The scheduler listens on {}", scheduler.address()?));
    Ok(scheduler.serve()?)
}

pub fn executor(args: &ExecutorArgs) -> anyhow::Result<()> {
    log_to_stderr();
    let threads = args.threads.map_or_else(thread::available_parallelism, Ok)?;
    let executor = Executor::new(&args.scheduler, &args.listen, threads, args.memory_limit)?;
    notice(format_args!("The executor listens on {}, and works for {}", executor.address(), args.scheduler));
    let outcome = executor.serve();
    tpcdi_engine::remove_unfinished_files();
    Ok(outcome?)
}
