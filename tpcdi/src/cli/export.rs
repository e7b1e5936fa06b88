//! `tpcdi export`.

use std::path::PathBuf;

use indicatif::HumanCount;
use tpcdi_engine::{ExportFormat, ExportOptions, OpenOptions};
use tpcdi_shell::{interrupt, notice};

#[derive(clap::Args)]
pub struct Args {
    /// The database's folder
    db: PathBuf,
    /// The folder to write; without --overwrite it must be missing or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The format of the files
    #[arg(long, default_value = "parquet")]
    format: Format,
    /// Replace an earlier export in that folder
    #[arg(long)]
    overwrite: bool,
    /// A table to write; may be repeated [default: all]
    #[arg(long, value_name = "TABLE")]
    table: Vec<String>,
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
    let options = ExportOptions::new(format).overwrite(args.overwrite);
    let tables =
        database.export(&args.out, args.table.iter().fold(options, |options, name| options.table(name)))?;
    let rows = HumanCount(tables.iter().map(|(_, rows)| rows).sum());
    notice(format_args!("Wrote {} tables with {rows} rows to {}", tables.len(), args.out.display()));
    Ok(())
}
