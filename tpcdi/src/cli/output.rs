//! Printing a result.

use std::io::Write;

use tpcdi_engine::Rows;
use tpcdi_engine::arrow::array::RecordBatch;
use tpcdi_engine::arrow::util::display::{ArrayFormatter, FormatOptions};
use tpcdi_engine::arrow::util::pretty::pretty_format_batches_with_options;

const TIMESTAMP: &str = "%Y-%m-%d %H:%M:%S%.f";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
}

pub fn print_rows(rows: Rows, format: Format, out: &mut impl Write) -> anyhow::Result<()> {
    if rows.schema().fields().is_empty() {
        return Ok(());
    }
    let options = FormatOptions::new().with_timestamp_format(Some(TIMESTAMP));
    match format {
        Format::Table => {
            let header = Ok(RecordBatch::new_empty(rows.schema()));
            let batches = [header].into_iter().chain(rows).collect::<Result<Vec<_>, _>>()?;
            Ok(writeln!(
                out,
                "{}",
                pretty_format_batches_with_options(&batches, &options.with_null("NULL"))?
            )?)
        }
        Format::Csv => print_delimited(rows, b',', &options, out),
        Format::Tsv => print_delimited(rows, b'\t', &options, out),
    }
}

fn print_delimited(
    rows: Rows,
    delimiter: u8,
    options: &FormatOptions,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(out);
    writer.write_record(rows.schema().fields().iter().map(|field| field.name())).map_err(io_error)?;
    for batch in rows {
        let batch = batch?;
        let columns = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, options));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            writer
                .write_record(columns.iter().map(|column| column.value(row).to_string()))
                .map_err(io_error)?;
        }
    }
    Ok(writer.flush()?)
}

/// Unwraps a closed pipe, so that it can be recognised.
fn io_error(error: csv::Error) -> std::io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => std::io::Error::other(format!("{other:?}")),
    }
}
