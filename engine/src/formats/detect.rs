//! What `read_csv` finds out by itself: the delimiter, the header, and the columns' types.
//!
//! Types are taken from every row and not from a sample, and a column stays text unless all its values
//! survive the conversion: `007` is no number. That costs one more pass over the files.

use datafusion::arrow::array::AsArray;

use super::OpenedFiles;
use super::columns::FileColumn;
use super::delimited::{Delimited, first_record};
use super::file_source::FileSource;
use super::options::Options;
use super::paths::files;
use super::seen::Seen;
use crate::error::{Error, Result};
use crate::scan::read_all;
use crate::storage::fold_case;
use crate::types::ColumnType;

const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];

pub(super) fn open(mut options: Options) -> Result<OpenedFiles> {
    let (path, _) = files(&options)?.swap_remove(0);
    match options.declared.as_ref().map(Vec::len) {
        Some(width) => {
            let fitting =
                DELIMITERS.into_iter().find(|delimiter| count_fields(&options, &path, delimiter) == width);
            options.set_default("delim", fitting.unwrap_or(DELIMITERS[0]).into());
        }
        None if options.has("columns") => {}
        None => detect(&mut options, path)?,
    }
    FileSource::<Delimited>::open(options)
}

fn detect(options: &mut Options, path: String) -> Result<()> {
    if !options.has("delim") {
        let delimiter = detect_delimiter(options, &path)?;
        options.set_default("delim", delimiter.into());
    }
    let first = first_record(options.clone(), &path)?;
    if first.is_empty() {
        return Err(Error::data(format!(
            "{path} is empty, so its columns must be given by the option columns"
        )));
    }
    // A header is the rule. Only a line with a number or a date in it is taken for data.
    let is_typed = |field: &String| Seen::default().with(field).column_type() != ColumnType::Text;
    let is_year = |field: &String| field.parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
    let looks_like_data = first.iter().any(is_typed);
    if looks_like_data
        && !options.has("header")
        && first.iter().all(|field| !is_typed(field) || is_year(field))
    {
        return Err(Error::input(
            &path,
            1,
            None,
            "the line may be a header with years, or data; give the option header",
        ));
    }
    options.set_default("header", (!looks_like_data).into());
    let has_header = options.clone().flag("header")? == Some(true);
    let name = |(position, field): (usize, &String)| match has_header {
        true if field.is_empty() => Err(Error::input(
            &path,
            1,
            None,
            format!(
                "field {} of the header has no name; give the option columns, with skip => 1",
                position + 1
            ),
        )),
        true => Ok(field.clone()),
        false => Ok(format!("column{position}")),
    };
    let mut names = first.iter().enumerate().map(name).collect::<Result<Vec<_>>>()?;
    if let Some(twice) = names
        .iter()
        .enumerate()
        .find(|(at, name)| names[..*at].iter().any(|n| fold_case(n) == fold_case(name)))
    {
        return Err(Error::input(
            &path,
            1,
            Some(twice.1),
            "the header has it twice; give the option columns, with skip => 1",
        ));
    }

    for (path, _) in files(options)?.iter().skip(1).filter(|_| has_header) {
        for name in first_record(options.clone(), path)? {
            if !name.is_empty() && !names.iter().any(|known| fold_case(known) == fold_case(&name)) {
                names.push(name);
            }
        }
    }
    options.may_lack_columns = true;

    let mut as_text = options.clone();
    as_text.declared = Some(names.iter().map(|name| FileColumn::new(name, &ColumnType::Text)).collect());
    let mut seen = vec![Seen::default(); names.len()];
    for batch in read_all(FileSource::<Delimited>::open(as_text)?.source)? {
        for (seen, column) in seen.iter_mut().zip(batch?.columns()) {
            *seen = column.as_string_view().iter().flatten().fold(*seen, Seen::with);
        }
    }
    let column = |(name, seen): (&String, &Seen)| match options.text_columns.contains(&fold_case(name)) {
        true => FileColumn::new(name, &ColumnType::Text),
        false => FileColumn { is_empty: seen.is_empty(), ..FileColumn::new(name, &seen.column_type()) },
    };
    options.declared = Some(names.iter().zip(&seen).map(column).collect());
    Ok(())
}

fn count_fields(options: &Options, path: &str, delimiter: &str) -> usize {
    let mut trial = options.clone();
    trial.set_default("delim", delimiter.into());
    first_record(trial, path).map_or(0, |fields| fields.len())
}

/// The one that cuts the first record into the most fields.
fn detect_delimiter(options: &Options, path: &str) -> Result<&'static str> {
    let counts = DELIMITERS.map(|delimiter| count_fields(options, path, delimiter));
    let most = counts.iter().copied().max().unwrap_or(0);
    match DELIMITERS.iter().zip(counts).filter(|(_, count)| *count == most).collect::<Vec<_>>()[..] {
        [(first, _), (second, _), ..] if most > 1 => Err(Error::input(
            path,
            1,
            None,
            format!("the delimiter may be {first:?} or {second:?}; give the option delim"),
        )),
        [(first, _), ..] => Ok(first),
        [] => Ok(DELIMITERS[0]),
    }
}
