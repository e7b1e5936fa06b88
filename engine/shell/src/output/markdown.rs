//! Markdown tables. They are not padded, so that no row waits for a later one.

use std::io::Write;

use tpcdi_engine::arrow::datatypes::Schema;

use super::cells::{Batches, each_row};
use super::text;

pub fn print(schema: &Schema, batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    let fields = || schema.fields().iter();
    write_row(fields().map(|field| field.name().as_str()), out)?;
    write_row(fields().map(|field| if field.data_type().is_numeric() { "---:" } else { "---" }), out)?;
    for batch in batches {
        each_row(&batch?, |cells| write_row(cells.iter().map(|cell| cell.text.as_str()), out))?;
        out.flush()?;
    }
    Ok(())
}

fn write_row<'a>(cells: impl Iterator<Item = &'a str>, out: &mut dyn Write) -> anyhow::Result<()> {
    for cell in cells {
        write!(out, "| {} ", text::printable(&escape(cell)))?;
    }
    Ok(writeln!(out, "|")?)
}

fn escape(cell: &str) -> String {
    let mut escaped = String::with_capacity(cell.len());
    for character in cell.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\r' => escaped.push_str("<br>"),
            '|' | '\\' | '<' | '[' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
