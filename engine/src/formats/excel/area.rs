//! The option `range`.

use std::ops::RangeInclusive;

const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;

/// Rows and columns count from 0.
pub(super) struct Area {
    pub rows: RangeInclusive<u32>,
    pub columns: RangeInclusive<u32>,
    /// If the first row was given.
    pub rows_above: Option<u32>,
}

impl Area {
    pub const ALL: Self = Self { rows: 0..=ROWS - 1, columns: 0..=COLUMNS - 1, rows_above: None };

    /// A corner may lack its row or its column, as in `A3:F` or `3:90`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let area = || {
            let plain = text.replace(['$', ' '], "").to_ascii_uppercase();
            let (first, last) = plain.split_once(':')?;
            let ([left, top], [right, bottom]) = (corner(first)?, corner(last)?);
            let rows = top.unwrap_or(0)..=bottom.unwrap_or(ROWS - 1);
            let columns = left.unwrap_or(0)..=right.unwrap_or(COLUMNS - 1);
            (!rows.is_empty() && !columns.is_empty()).then_some(Self { rows, columns, rows_above: top })
        };
        area().ok_or_else(|| {
            format!("option range is a first and a last cell, as in 'A3:F90' or 'A3:F', and not '{text}'")
        })
    }

    pub fn has(&self, (row, column): (u32, u32)) -> bool {
        self.rows.contains(&row) && self.columns.contains(&column)
    }
}

/// Its column and row.
fn corner(text: &str) -> Option<[Option<u32>; 2]> {
    let (letters, digits) = text.split_at(text.bytes().take_while(u8::is_ascii_uppercase).count());
    let add_letter = |number: u32, letter: u8| number.checked_mul(26)?.checked_add(u32::from(letter - b'@'));
    let column = letters.bytes().try_fold(0, add_letter).filter(|&column| column <= COLUMNS)?;
    let row = match digits {
        "" => 0,
        _ => digits.parse().ok().filter(|row| (1..=ROWS).contains(row))?,
    };
    (!text.is_empty()).then(|| [column.checked_sub(1), row.checked_sub(1)])
}
