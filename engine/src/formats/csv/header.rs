//! Matches a header's names with columns.

use std::collections::{HashMap, HashSet};

use super::expected::{Expected, loosely};
use super::layout::Layout;
use crate::common::{Error, Result, fold_case};
use crate::formats::columns::FileColumn;
use crate::formats::records::quote;
use crate::formats::text::TextFile;

/// The field of each column. Detected columns are those of all files together, so one file need not have each.
pub(super) fn match_columns(
    file: &TextFile,
    layout: &Layout,
    columns: &[FileColumn],
    expected: Option<&Expected>,
) -> Result<Vec<Option<usize>>> {
    let index = |form: fn(&str) -> String| -> HashMap<_, _> {
        layout.names.iter().enumerate().rev().map(|(field, name)| (form(name), field)).collect()
    };
    let exact = index(fold_case);
    let mut order: Vec<_> =
        columns.iter().map(|column| exact.get(&fold_case(&column.name)).copied()).collect();
    let Some(header) = &layout.header else { return Ok(order) };
    let loose = index(loosely);
    let mut used = order.iter().flatten().copied().collect::<HashSet<_>>();
    for (field, column) in order.iter_mut().zip(columns).filter(|(field, _)| field.is_none()) {
        *field = loose.get(&loosely(&column.name)).copied().filter(|&field| used.insert(field));
    }
    let Some(expected) = expected else { return Ok(order) };
    // A header that has none of the names says nothing against the declared order.
    if used.is_empty() && layout.names.len() == columns.len() {
        file.notice(format!(
            "the header {} has none of the columns' names, so its fields go by position",
            quote(&header.names.join(", "))
        ));
        return Ok((0..columns.len()).map(Some).collect());
    }
    let error = |field: &str, problem: &str| Err(Error::input(&file.path, header.line, Some(field), problem));
    if let Some((_, lacking)) = order.iter().zip(columns).find(|(field, _)| field.is_none()) {
        let by_position = match layout.names.len() == columns.len() {
            true => format!("; skip => {} with header => false goes by position", layout.first_data_line - 1),
            false => String::new(),
        };
        let written = quote(&header.names.join(", "));
        return error(&lacking.name, &format!("the header {written} lacks it{by_position}"));
    }
    for surplus in (0..layout.names.len()).filter(|field| !used.contains(field)) {
        let written = &header.names[surplus];
        if !written.is_empty() && exact.get(&fold_case(written)).is_some_and(|first| used.contains(first)) {
            return error(
                written,
                &format!("the header has it twice; name the second {}", layout.names[surplus]),
            );
        } else if expected.is_all && !layout.spacers.contains(&surplus) {
            let advice = "there is no column for it; INSERT ... SELECT from read_csv can leave it out";
            return error(&layout.names[surplus], advice);
        }
    }
    Ok(order)
}
