//! Which of the usual delimiters a file has.

use super::doubt::Doubt;
use super::expected::Expected;
use super::sample::{Cell, Kind, Sample};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// What Excel's first line `sep=;` names.
pub(super) fn announced(line: &str) -> Option<u8> {
    let line = line.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(line);
    match line.as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ ..=0x7F, padding @ ..] => {
            padding.iter().all(|byte| byte == delimiter || *byte == b' ').then_some(*delimiter)
        }
        _ => None,
    }
}

/// Takes a sample for each of [`DELIMITERS`], and gives the one in which the most rows agree.
pub(super) fn choose(mut samples: Vec<Sample>, expected: Option<&Expected>) -> Result<Sample, Doubt> {
    let commas_are_marks = samples[1..].iter().any(|it| cuts_a_table(it) && has_commas_only_in_numbers(it));
    let rank = |sample: &Sample| {
        let named = expected.and_then(|it| it.find_header(&sample.rows)).map_or(0, |(_, named)| named);
        let cuts = cuts_a_table(sample) && !(sample.delimiter == b',' && commas_are_marks);
        let fits = expected.is_some_and(|it| it.len() == sample.width && (cuts || named > 0));
        (
            named,
            fits,
            if cuts { sample.agreeing().count() } else { 0 },
            if cuts { sample.typed_share() } else { 0 },
        )
    };
    let ranks: Vec<_> = samples.iter().map(rank).collect();
    let best = ranks.iter().max().copied().unwrap_or_default();
    let mut leaders = (0..samples.len()).filter(|&at| ranks[at] == best);
    let chosen = match (leaders.next().unwrap_or(0), leaders.next()) {
        _ if is_column_of_numbers(&samples[1], expected) => 1,
        (first, Some(second)) if best.2 > 0 => {
            let [first, second] = [first, second].map(|at| char::from(DELIMITERS[at]).to_string());
            let message = format!("the delimiter may be {first:?} or {second:?}; give the option delim");
            return Err(Doubt { line: samples[0].rows.first().map_or(1, |row| row.line), message });
        }
        (first, _) => first,
    };
    Ok(samples.swap_remove(chosen))
}

/// A title may lack the delimiter, but then the rest must have it. Otherwise it is only part of some values.
fn cuts_a_table(sample: &Sample) -> bool {
    let first_cut = sample.rows.iter().position(|row| row.cells.len() > 1);
    match first_cut.filter(|_| sample.width > 1) {
        Some(0) => true,
        Some(first) => {
            let rest = sample.rows[first..].iter().skip_while(|row| row.cells.len() != sample.width).count();
            5 * sample.agreeing().count() >= 4 * (rest - usize::from(rest > 2))
        }
        None => false,
    }
}

fn has_commas_only_in_numbers(sample: &Sample) -> bool {
    let is_explained = |cell: &Cell| cell.kind == Kind::Number || !cell.text.contains(',');
    sample.rows.iter().all(|row| row.fault.is_none() && row.cells.iter().all(is_explained))
}

/// A spreadsheet that separates by semicolons saves one column with bare decimal commas.
fn is_column_of_numbers(by_semicolon: &Sample, expected: Option<&Expected>) -> bool {
    let Some((first, rest)) = by_semicolon.rows.split_first() else { return false };
    let has_one_name = first.is_all_text() && !first.text.contains([',', '\t', '|']);
    expected.map_or(has_one_name, |it| it.len() == 1)
        && first.cells.len() == 1
        && (has_one_name || first.kind(0) == Kind::Number)
        && rest.iter().all(|row| row.cells.len() == 1 && row.kind(0) == Kind::Number)
}
