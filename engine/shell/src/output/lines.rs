//! One value to a line, for results that a table cannot show whole.

use std::io::Write;

use tpcdi_engine::Rows;
use tpcdi_engine::arrow::datatypes::Schema;

use super::cells::{Batches, each_row};
use super::text;

/// Prints `name = value`, with an empty line between rows.
pub fn print(schema: &Schema, batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    let names: Vec<_> = schema.fields().iter().map(|field| text::printable(field.name())).collect();
    let width = names.iter().map(|name| text::width(name)).max().unwrap_or(0);
    let mut separator = "";
    for batch in batches {
        each_row(&batch?, |cells| {
            write!(out, "{}", std::mem::replace(&mut separator, "\n"))?;
            for (name, cell) in names.iter().zip(cells) {
                let padding = " ".repeat(width - text::width(name));
                writeln!(out, "{padding}{name} = {}", text::printable(&cell.text))?;
            }
            Ok(())
        })?;
        out.flush()?;
    }
    Ok(())
}

/// Prints values that span lines, such as plans, as they are. Columns before the last are headings.
pub fn print_documents(rows: Rows, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut separator = "";
    for batch in rows {
        each_row(&batch?, |cells| {
            write!(out, "{}", std::mem::replace(&mut separator, "\n"))?;
            let Some((document, headings)) = cells.split_last() else { return Ok(()) };
            for heading in headings {
                writeln!(out, "-- {}", text::printable(&heading.text))?;
            }
            Ok(writeln!(out, "{}", text::printable_lines(document.text.trim_end()))?)
        })?;
    }
    Ok(())
}
