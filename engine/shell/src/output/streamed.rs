//! CSV, TSV, JSON and JSON lines, which the engine spells.

use std::io::Write;

use tpcdi_engine::TextFormat;
use tpcdi_engine::arrow::datatypes::Schema;

use super::cells::Batches;
use super::text;

pub fn print_delimited(
    schema: &Schema,
    batches: Batches,
    delimiter: char,
    on_terminal: bool,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let format = TextFormat::delimited(delimiter, "").shown();
    for lines in [Ok(format.header(schema))].into_iter().chain(batches.map(|batch| format.lines(&batch?))) {
        let lines = lines?;
        match on_terminal {
            true => out.write_all(text::printable_lines(&lines).as_bytes())?,
            false => out.write_all(lines.as_bytes())?,
        }
        out.flush()?;
    }
    Ok(())
}

pub fn print_json_array(batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut any = false;
    each_object(batches, out, |object, out| {
        write!(out, "{}\n{object}", if std::mem::replace(&mut any, true) { "," } else { "[" })
    })?;
    Ok(writeln!(out, "{}", if any { "\n]" } else { "[]" })?)
}

pub fn print_json_lines(batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    each_object(batches, out, |object, out| writeln!(out, "{object}"))
}

fn each_object(
    batches: Batches,
    out: &mut dyn Write,
    mut write: impl FnMut(&str, &mut dyn Write) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let format = TextFormat::json_lines().shown();
    for batch in batches {
        for object in format.lines(&batch?)?.lines() {
            match object.contains(text::is_control) {
                true => write(&without_controls(object), out)?,
                false => write(object, out)?,
            }
        }
        out.flush()?;
    }
    Ok(())
}

/// Escapes more than JSON asks for: whatever a terminal would act on.
fn without_controls(json: &str) -> String {
    let escaped =
        |it: char| if text::is_control(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    json.chars().map(escaped).collect()
}
