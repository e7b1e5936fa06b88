//! Goes through the cells of one worksheet.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Cursor;

use calamine::{DataRef, Style, Xlsx, XlsxError};

use super::area::Area;
use super::grid::Grid;
use super::values::write_value;
use crate::common::{Error, Result, check_interrupt};
use crate::formats::convert::GivenForms;
use crate::formats::worksheet::UNCOMPUTED;

pub(super) type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// So many values show whether a sheet has a table.
const TOP_CELLS: usize = 200;

pub(super) fn unreadable(path: &str, cause: impl Display) -> Error {
    Error::data(format!("cannot read {path} as a workbook: {cause}"))
}

/// How many columns its first values stand in.
pub(super) fn width_at_top(book: &mut Workbook, sheet: &str) -> Result<usize, XlsxError> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let cells = std::iter::from_fn(|| cells.next_cell_with_formula_metadata().transpose());
    let filled = cells
        .filter(|cell| !cell.as_ref().is_ok_and(|it| it.value == DataRef::Empty && it.formula.is_none()));
    Ok(filled.take(TOP_CELLS).map(|cell| Ok(cell?.pos.1)).collect::<Result<HashSet<_>, XlsxError>>()?.len())
}

pub(super) fn read_cells(
    book: &mut Workbook,
    sheet: &str,
    area: &Area,
    forms: &GivenForms,
    grid: &mut Grid,
) -> Result<()> {
    let path = grid.path;
    let damaged = |cause: XlsxError| unreadable(path, format!("sheet {sheet}: {cause}"));
    let mut merged = book.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
    // The value of merged cells that start above the area moves down to its first row.
    let (top, mut moved) = (*area.rows.start(), HashSet::new());
    for cells in merged.iter_mut().filter(|cells| cells.start.0 < top && top <= cells.end.0) {
        moved.insert(cells.start);
        cells.start.0 = top;
    }
    let placed = |place: (u32, u32)| if moved.contains(&place) { (top, place.1) } else { place };
    let mut has_empty_cells = false;
    let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let least_digits: Vec<_> = cells.styles().iter().map(least_digits).collect();
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
        check_interrupt()?;
        let (place, value) = (placed(cell.get_position()), cell.get_value());
        if !Area::ALL.has(place) {
            return Err(unreadable(path, format!("sheet {sheet} has a cell beyond XFD1048576")));
        } else if area.has(place) {
            has_empty_cells |= *value == DataRef::Empty;
            let digits = least_digits.get(style).copied().unwrap_or(0);
            grid.add(place, |text| write_value(value, digits, forms, text))?;
        }
    }
    drop(cells);
    if has_empty_cells {
        // Programs other than spreadsheets write a formula without its result.
        let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            check_interrupt()?;
            if cell.value == DataRef::Empty && cell.formula.is_some() && area.has(placed(cell.pos)) {
                grid.add(placed(cell.pos), |text| text.push_str(UNCOMPUTED))?;
            }
        }
    }
    grid.fill_down(&merged, area)
}

/// A format such as `00000` or `00000-0000` is how a spreadsheet keeps the zeros of a postal code.
fn least_digits(style: &Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    let code = code.split(';').next().unwrap_or(code);
    let is_code = code.len() <= 40 && code.chars().all(|sign| r#"0-\" "#.contains(sign));
    if is_code { code.matches('0').count() } else { 0 }
}
