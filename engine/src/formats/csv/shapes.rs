//! What each column's values look like. By that, a short record shows whether it has lost its start or its end.

use std::collections::HashSet;

use super::sample::Row;

/// No more of a value is looked at.
const MAX_CHARACTERS: usize = 40;
/// Places after the key where the field may be missing. It keeps a wide record from taking quadratic time.
const MAX_TRIED: usize = 32;

#[derive(Debug)]
pub(super) struct Shapes(Vec<HashSet<String>>);

impl Shapes {
    pub fn of(rows: &[Row], width: usize) -> Self {
        let whole = || rows.iter().filter(|row| row.cells.len() == width);
        Self((0..width).map(|column| whole().map(|row| shape(&row.cells[column].text)).collect()).collect())
    }

    /// Whether more of a short record's fields fit their columns if one is missing among the first `leading`.
    pub fn lacks_leading_field<'a>(&self, fields: impl Iterator<Item = &'a str>, leading: usize) -> bool {
        let shapes: Vec<_> = fields.map(shape).collect();
        let fitting = |missing: usize| {
            let column = |field: usize| self.0.get(field + usize::from(field >= missing));
            shapes
                .iter()
                .enumerate()
                .filter(|&(field, shape)| column(field).is_some_and(|it| it.contains(shape)))
                .count()
        };
        let best = |missing: std::ops::Range<usize>| missing.map(fitting).max();
        shapes.len() < self.0.len()
            && best(0..leading) > best(leading..shapes.len().clamp(leading, leading + MAX_TRIED) + 1)
    }
}

/// `A9` for `C0042`, and `Aa Aa` for `New York`.
fn shape(value: &str) -> String {
    let class = |character: char| match character {
        _ if character.is_numeric() => '9',
        _ if character.is_uppercase() => 'A',
        _ if character.is_alphabetic() => 'a',
        other => other,
    };
    let mut classes: Vec<_> = value.trim().chars().take(MAX_CHARACTERS).map(class).collect();
    classes.dedup();
    classes.into_iter().collect()
}
