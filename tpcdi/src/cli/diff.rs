//! `tpcdi diff`.

use std::path::PathBuf;

use crate::{Diff, TableDiff};
use anyhow::{Context, ensure};
use indicatif::HumanCount;
use tpcdi_shell::{Resources, interrupt};

use super::sample::{self, printable};
use super::summary;

#[derive(clap::Args)]
pub struct Args {
    /// The first database's folder
    first: PathBuf,
    /// The second database's folder
    second: PathBuf,
    /// Compare only this table; may be given several times
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let open = |folder| args.resources.options().read_only(true).open(folder);
    let first = open(&args.first)?;
    let second = open(&args.second)?;
    interrupt::on_interrupt(|signal| interrupt::exit(signal))?;
    let diff = Diff::new([&first, &second], &args.resources.options().open_temporary()?)?;
    let tables = if args.tables.is_empty() { diff.tables() } else { args.tables.clone() };
    let mut paragraphs = Vec::new();
    let mut differing = 0;
    for table in &tables {
        let found = match diff.table(table) {
            Ok(found) => found,
            Err(cause) if tables.len() == 1 => {
                return Err(cause).context(format!("cannot compare {}", printable(table)));
            }
            Err(cause) => {
                differing += 1;
                paragraphs.push(printable(&format!("{table} cannot be compared: {cause}")));
                continue;
            }
        };
        differing += usize::from(!found.is_equal());
        paragraphs.extend((!found.is_equal()).then(|| describe(table, &found)));
    }
    paragraphs.push(match differing {
        0 => format!("No difference. Tables compared: {}.", tables.len()),
        _ => format!(
            "Tables that differ: {differing} of {}. Rows marked - are in the first, {}, and rows marked + in the second, {}.",
            tables.len(),
            args.first.display(),
            args.second.display()
        ),
    });
    paragraphs.extend(diff.of_warehouses.then(|| {
        "Both are warehouses, so a surrogate key counts as its business key and EffectiveDate. The times of\n\
         messages, the visibility rows and the run's own tables are left out."
            .into()
    }));
    let printed = summary::print(&paragraphs);
    ensure!(differing == 0, "the databases differ");
    Ok(printed?)
}

fn describe(table: &str, diff: &TableDiff) -> String {
    let [first, second] = diff.rows.map(HumanCount);
    let sizes = if diff.rows == [0, 0] { String::new() } else { format!(": {first} rows and then {second}") };
    let mut lines = vec![printable(&format!("{table}{sizes}"))];
    lines.extend(diff.definitions.iter().map(|difference| format!("  {}", printable(difference))));
    if diff.changed > 0 {
        lines.push(printable(&format!(
            "  Changed rows, paired by {}: {}",
            diff.key.join(", "),
            HumanCount(diff.changed)
        )));
    }
    let columns: Vec<_> =
        diff.columns.iter().map(|(name, rows)| format!("{name} ({})", HumanCount(*rows))).collect();
    if !columns.is_empty() {
        lines.push(printable(&format!("  Columns that differ: {}", columns.join(", "))));
    }
    lines.extend(sample::lines(&diff.changed_sample, &["  - ", "  + "]));
    for (side, (ordinal, mark)) in [("first", "  - "), ("second", "  + ")].into_iter().enumerate() {
        if diff.unpaired[side] > 0 {
            lines.push(format!("  Rows only in the {ordinal}: {}", HumanCount(diff.unpaired[side])));
            lines.extend(sample::lines(&diff.unpaired_samples[side], &[mark]));
        }
    }
    lines.join("\n")
}
