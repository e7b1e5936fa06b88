//! `tpcdi export`.

use std::path::PathBuf;

use indicatif::HumanCount;
use tpcdi_engine::{ExportFormat, OpenOptions};
use tpcdi_shell::{interrupt, notice};

#[derive(clap::Args)]
pub struct Args {
    /// The database's folder
    db: PathBuf,
    /// The folder to write; it must be missing or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The format of the files
    #[arg(long, default_value = "parquet")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One Parquet file in each folder
    Parquet,
    /// One CSV file with a header in each folder
    Csv,
    /// A Delta Lake table in each folder
    Delta,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    interrupt::on_interrupt(|signal| interrupt::exit(signal))?;
    let database = OpenOptions::new().read_only(true).open(&args.db)?;
    let format = match args.format {
        Format::Parquet => ExportFormat::Parquet,
        Format::Csv => ExportFormat::Csv,
        Format::Delta => ExportFormat::Delta,
    };
    let tables = database.export(&args.out, format)?;
    let rows = HumanCount(tables.iter().map(|(_, rows)| rows).sum());
    notice(format_args!("Wrote {} tables with {rows} rows to {}", tables.len(), args.out.display()));
    Ok(())
}
