//! CSV and TSV. The `csv` crate cannot write NULL and empty text differently.

use std::io::Write;

use tpcdi_engine::arrow::datatypes::Schema;

use super::cells::{Batches, each_row};
use super::text;

pub fn print(
    schema: &Schema,
    batches: Batches,
    delimiter: char,
    on_terminal: bool,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let mut line = String::new();
    let mut write = |fields: &mut dyn Iterator<Item = Option<&str>>, out: &mut dyn Write| {
        line.clear();
        for field in fields {
            field.into_iter().for_each(|field| push_field(&mut line, field, delimiter));
            line.push(delimiter);
        }
        line.pop();
        line.push('\n');
        if on_terminal {
            out.write_all(text::printable_lines(&line).as_bytes())
        } else {
            out.write_all(line.as_bytes())
        }
    };
    write(&mut schema.fields().iter().map(|field| Some(field.name().as_str())), out)?;
    for batch in batches {
        each_row(&batch?, |cells| {
            Ok(write(&mut cells.iter().map(|cell| (!cell.is_null).then_some(cell.text.as_str())), out)?)
        })?;
        out.flush()?;
    }
    Ok(())
}

fn push_field(line: &mut String, field: &str, delimiter: char) {
    if field.is_empty() || field.contains([delimiter, '"', '\n', '\r']) {
        line.extend(["\"", &field.replace('"', "\"\""), "\""]);
    } else {
        line.push_str(field);
    }
}
