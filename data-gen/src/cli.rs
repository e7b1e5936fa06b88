//! The command line that `tpcdi-datagen` and `tpcdi generate` share. Not part of the stable API.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};

use crate::generator::{DEFAULT_BATCHES, DEFAULT_SEED};
use crate::{Error, ErrorKind, Generator, Scale, Summary};

/// What to generate, and where.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "generate")]
pub struct Args {
    /// Scale factor, from 0.05 to 1000; each unit is about 100 MB
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub scale: Scale,
    /// Folder to write; it must be missing or empty
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Number of batches, up to 1274: the history, then one update a day
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BATCHES, allow_negative_numbers = true)]
    pub batches: u32,
    /// Another seed gives other data of the same size
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED, allow_negative_numbers = true)]
    pub seed: u64,
    /// Threads that make rows; the data does not depend on it [default: one per core]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub threads: Option<usize>,
}

impl Args {
    /// The generator of the set that they describe.
    pub fn generator(&self) -> Generator {
        let generator = Generator::new(self.scale).batches(self.batches).seed(self.seed);
        self.threads.into_iter().fold(generator, Generator::threads)
    }
}

/// Writes the set that `args` describes, and says so on stderr.
pub fn run(args: &Args) -> Result<Summary, Error> {
    let summary = write_with_bar(&args.generator(), &args.out)?;
    // The set is whole, so a closed stderr is no reason to fail.
    let _ = writeln!(
        io::stderr(),
        "Wrote {} rows ({}) at scale {} to {}",
        HumanCount(summary.rows()),
        DecimalBytes(summary.bytes),
        args.scale,
        args.out.display()
    );
    Ok(summary)
}

/// Runs `generator` with a progress bar, which shows only if stderr is a terminal.
pub fn write_with_bar(generator: &Generator, folder: &Path) -> Result<Summary, Error> {
    let style = ProgressStyle::with_template("Generating {wide_bar} {percent:>3}%, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let result = generator.write(folder, |progress| {
        bar.update(|state| {
            state.set_len(progress.expected_rows);
            state.set_pos(progress.rows);
        });
    });
    bar.finish_and_clear();
    result
}

/// 2 for bad usage, 1 for a failure.
pub fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::InvalidArgument => 2,
        ErrorKind::Io(_) => 1,
    }
}
