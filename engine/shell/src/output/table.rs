//! Tables with aligned columns.
//!
//! Rows are measured and printed a page at a time, so a column can widen far down a long result.

use std::io::{self, Write};

use tpcdi_engine::arrow::datatypes::Schema;
use tpcdi_engine::type_name;

use super::cells::{Batches, Cell, each_row};
use super::layout::{self, Slot, Widths};
use super::palette::{Ink, Palette};
use super::screen::Screen;
use super::text;

/// The memory that rows may take while they wait to be printed.
const PAGE_BYTES: usize = 8 << 20;
/// Text is cut to this width before any column is hidden.
const READABLE_WIDTH: usize = 20;

/// The left end, the crossing and the right end of each rule.
struct Borders {
    top: [&'static str; 3],
    middle: [&'static str; 3],
    bottom: [&'static str; 3],
    horizontal: &'static str,
    vertical: &'static str,
}

const BOX: Borders = Borders {
    top: ["┌", "┬", "┐"],
    middle: ["├", "┼", "┤"],
    bottom: ["└", "┴", "┘"],
    horizontal: "─",
    vertical: "│",
};
const ASCII: Borders =
    Borders { top: ["+"; 3], middle: ["+"; 3], bottom: ["+"; 3], horizontal: "-", vertical: "|" };

struct Column {
    name: String,
    /// Empty where types are not shown.
    type_name: String,
    is_numeric: bool,
    widest_value: usize,
}

impl Column {
    fn widths(&self) -> Widths {
        let whole = self.widest_value.max(text::width(&self.name)).max(text::width(&self.type_name));
        // Part of a number is another number.
        let uncut = if self.is_numeric { self.widest_value } else { 0 };
        Widths { least: whole.min(READABLE_WIDTH).max(uncut), whole }
    }
}

struct Table {
    columns: Vec<Column>,
    screen: Option<Screen>,
    borders: &'static Borders,
    /// Empty until the header is printed.
    slots: Vec<Slot>,
    page: Vec<Vec<Cell>>,
    page_bytes: usize,
}

/// Returns a sentence on what was left out to fit the screen's width, if anything was.
pub fn print(
    schema: &Schema,
    batches: Batches,
    screen: Option<Screen>,
    out: &mut dyn Write,
) -> anyhow::Result<Option<String>> {
    let mut table = Table::new(schema, screen);
    for batch in batches {
        each_row(&batch?, |cells| Ok(table.add_row(cells, out)?))?;
    }
    table.write_page(out)?;
    table.write_rule(table.borders.bottom, out)?;
    Ok(table.omission())
}

impl Table {
    fn new(schema: &Schema, screen: Option<Screen>) -> Self {
        let columns = schema.fields().iter().map(|field| Column {
            name: text::printable(field.name()).into(),
            type_name: screen
                .map(|_| text::printable(&type_name(field.data_type()).to_lowercase()).into())
                .unwrap_or_default(),
            is_numeric: field.data_type().is_numeric(),
            widest_value: 0,
        });
        let borders = if screen.is_some() { &BOX } else { &ASCII };
        Self { columns: columns.collect(), screen, borders, slots: vec![], page: vec![], page_bytes: 0 }
    }

    fn add_row(&mut self, cells: &[Cell], out: &mut dyn Write) -> io::Result<()> {
        let mut row = Vec::with_capacity(cells.len());
        for (cell, column) in cells.iter().zip(&mut self.columns) {
            let text = text::printable(&cell.text).into_owned();
            column.widest_value = column.widest_value.max(text::width(&text));
            self.page_bytes += size_of::<Cell>() + text.len();
            row.push(Cell { text, is_null: cell.is_null });
        }
        self.page.push(row);
        if self.page_bytes >= PAGE_BYTES { self.write_page(out) } else { Ok(()) }
    }

    fn write_page(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let widths: Vec<_> = self.columns.iter().map(Column::widths).collect();
        let slots = layout::fit(&widths, self.screen.map(|screen| screen.max_width));
        let is_first = self.slots.is_empty();
        // On a screen, new widths may hide other columns, so the old header will not do.
        let starts_again = !is_first && self.screen.is_some() && slots != self.slots;
        if starts_again {
            self.write_rule(self.borders.bottom, out)?;
        }
        self.slots = slots;
        if is_first || starts_again {
            self.write_header(out)?;
        }
        for row in std::mem::take(&mut self.page) {
            self.write_line(|index| (&row[index].text, row[index].is_null.then_some(Ink::Faint)), out)?;
        }
        self.page_bytes = 0;
        out.flush()
    }

    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_rule(self.borders.top, out)?;
        self.write_line(|index| (&self.columns[index].name, Some(Ink::Strong)), out)?;
        if self.screen.is_some() {
            self.write_line(|index| (&self.columns[index].type_name, Some(Ink::Faint)), out)?;
        }
        if self.page.is_empty() { Ok(()) } else { self.write_rule(self.borders.middle, out) }
    }

    fn write_rule(&self, [left, crossing, right]: [&str; 3], out: &mut dyn Write) -> io::Result<()> {
        let spans: Vec<_> =
            self.slots.iter().map(|slot| self.borders.horizontal.repeat(slot.width + 2)).collect();
        writeln!(out, "{left}{}{right}", spans.join(crossing))
    }

    fn write_line<'a>(
        &self,
        content: impl Fn(usize) -> (&'a str, Option<Ink>),
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let palette = self.screen.map_or(Palette::default(), |screen| screen.palette);
        let mut line = String::from(self.borders.vertical);
        for slot in &self.slots {
            let (value, ink) = slot.column.map_or((text::ELLIPSIS, Some(Ink::Faint)), &content);
            let value = text::shorten(value, slot.width);
            let padding = slot.width.saturating_sub(text::width(&value));
            let is_numeric = slot.column.is_some_and(|index| self.columns[index].is_numeric);
            let before = if is_numeric { padding } else { 0 };
            line.extend(std::iter::repeat_n(' ', before + 1));
            line.push_str(&ink.map_or((&*value).into(), |ink| palette.paint(ink, &value)));
            line.extend(std::iter::repeat_n(' ', padding - before + 1));
            line.push_str(self.borders.vertical);
        }
        line.push('\n');
        out.write_all(line.as_bytes())
    }

    fn omission(&self) -> Option<String> {
        let shown = || self.slots.iter().filter_map(|slot| Some((&self.columns[slot.column?], slot.width)));
        let what = if shown().count() < self.columns.len() {
            format!("{} of {} columns fit", shown().count(), self.columns.len())
        } else if shown().any(|(column, width)| width < column.widest_value) {
            "Long values are cut".into()
        } else {
            return None;
        };
        Some(format!("{what}. To see all: .mode line"))
    }
}
