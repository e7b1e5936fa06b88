//! Printing a result. Every format streams, so memory stays flat however many rows there are.

mod cells;
mod layout;
mod lines;
mod markdown;
mod palette;
mod preview;
mod screen;
mod streamed;
mod table;
pub mod text;

use std::io::Write;

use tpcdi_engine::Rows;
use tpcdi_engine::arrow::datatypes::Schema;

use cells::Batches;
pub use cells::each_row;
pub use lines::print_documents;
pub use palette::{Ink, Palette};
use preview::Preview;
pub use preview::count_rows;
pub use screen::Screen;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
    Line,
}

/// `stop_query` must make a wait for the next rows end.
pub fn print_rows(
    rows: Rows,
    format: Format,
    screen: Option<Screen>,
    stop_query: impl FnOnce(),
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let schema = rows.schema();
    let mut batches = rows.peekable();
    // A query that fails at once prints no header.
    batches.next_if(Result::is_err).transpose()?;
    let Some(screen) = screen.filter(|_| matches!(format, Format::Table | Format::Line)) else {
        return print_batches(&schema, &mut batches, format, screen, out).map(drop);
    };
    let mut preview = Preview::new(batches, screen.max_rows);
    let omission = print_batches(&schema, &mut preview, format, Some(screen), out)?;
    out.flush()?;
    let footer = preview.footer(stop_query)?;
    for line in [Some(footer), omission].into_iter().flatten() {
        writeln!(out, "{}", screen.palette.paint(Ink::Faint, &line))?;
    }
    Ok(())
}

/// Returns a sentence on what was left out to fit the screen's width, if anything was.
fn print_batches(
    schema: &Schema,
    batches: Batches,
    format: Format,
    screen: Option<Screen>,
    out: &mut dyn Write,
) -> anyhow::Result<Option<String>> {
    match format {
        Format::Table => return table::print(schema, batches, screen, out),
        Format::Csv => streamed::print_delimited(schema, batches, ',', screen.is_some(), out)?,
        Format::Tsv => streamed::print_delimited(schema, batches, '\t', screen.is_some(), out)?,
        Format::Json => streamed::print_json_array(batches, out)?,
        Format::Jsonl => streamed::print_json_lines(batches, out)?,
        Format::Markdown => markdown::print(schema, batches, out)?,
        Format::Line => lines::print(schema, batches, out)?,
    }
    Ok(None)
}
