//! Finds the columns of files, and their types.
//!
//! Types are taken from every row and not from a sample, and a column stays text unless all its values
//! survive the conversion: `007` is no number. That costs one more pass over the files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;

use super::dialect::Dialect;
use super::expected::loosely;
use super::lost_formats::Tally;
use super::readings::{Ambiguity, Readings, Verdict};
use super::rows::Sheet;
use crate::common::{ColumnType, Error, Result, fold_case};
use crate::formats::columns::{FileColumn, MAX_COLUMNS, parse_columns};
use crate::formats::convert::GivenForms;
use crate::formats::drift::Drift;
use crate::formats::options::Options;
use crate::formats::records::Records;
use crate::formats::targets::{Target, Targets};
use crate::formats::text::TextFile;
use crate::formats::values::{Mark, Marking, Order, Settled};
use crate::formats::worksheet::{is_error, is_typed};

pub(super) struct Detected {
    pub columns: Vec<FileColumn>,
    pub sheets: Vec<Arc<Sheet>>,
}

/// A column of all files together.
struct Found {
    name: String,
    verdict: Verdict,
    /// It has no name, and so is left out if it has no value either.
    is_padding: bool,
}

/// The types that are not to be detected, by case-folded name.
struct GivenTypes {
    all_text: bool,
    by_name: HashMap<String, FileColumn>,
}

/// Takes the options that only detection has.
pub(super) fn detect(options: &mut Options) -> Result<Detected> {
    let mut types = GivenTypes::new(options)?;
    let dialect = Arc::new(Dialect::new(&mut options.clone())?);
    let given = GivenForms::new(&mut options.clone())?;
    let open = |file| Sheet::open(file, &dialect, None, options.keeps_bad_rows);
    let sheets = TextFile::all(options, dialect.encoding)?.iter().map(open).collect::<Result<Vec<_>>>()?;
    let mut filled = sheets.iter().filter(|sheet| !sheet.layout.names.is_empty()).peekable();
    let Some(&first) = filled.peek() else {
        let path = &sheets[0].file.path;
        return Err(Error::data(format!(
            "{path} is empty, so its columns must be given by the option columns"
        )));
    };
    options.targets.lay_out(first.layout.names.iter().map(String::as_str));
    let mut found = Vec::<Found>::new();
    let mut positions = HashMap::new();
    let mut by_loose_name = HashMap::new();
    let mut drift = Drift::default();
    for sheet in filled {
        let layout = &sheet.layout;
        if layout.header.is_some() != first.layout.header.is_some() {
            let message = format!(
                "of this file and {}, only one has a header; give the option columns",
                first.file.path
            );
            return Err(Error::input(&sheet.file.path, 1, None, message));
        }
        let mut own_columns = Vec::new();
        let own_names: HashSet<_> = layout.names.iter().map(|name| fold_case(name)).collect();
        for (field, (name, verdict)) in
            layout.names.iter().zip(judge(sheet, &given, &types, &options.targets)?).enumerate()
        {
            let is_last = field + 1 == layout.names.len() && field > 0;
            let is_padding = layout.header.as_ref().map_or(is_last, |header| header.names[field].is_empty());
            // Another spelling is the same column, unless this file has that one too.
            let is_absent = |&&known: &&usize| !own_names.contains(&fold_case(&found[known].name));
            let alike = by_loose_name.get(&loosely(name)).filter(is_absent).copied();
            let position = *positions.entry(fold_case(name)).or_insert(alike.unwrap_or(found.len()));
            by_loose_name.entry(loosely(name)).or_insert(position);
            match found.get_mut(position) {
                Some(known) => known.verdict = known.verdict.merge(verdict),
                None => found.push(Found { name: name.clone(), verdict, is_padding }),
            }
            own_columns.extend((!is_padding).then(|| found[position].name.clone()));
        }
        let marking = sheet.marking.get().copied().unwrap_or(sheet.default_marking());
        // As text, a worksheet's numbers have a point whatever its other cells have.
        let is_mixed = sheet.file.worksheet.is_some() && marking == Marking::Known(Mark::Comma);
        let marking = if is_mixed { Marking::Open } else { marking };
        let notation = Settled(marking, sheet.order.get().copied().flatten());
        own_columns.iter().for_each(|name| options.findings.note_notation(name, notation));
        drift.add(&sheet.file.path, own_columns);
    }
    drift.check(&options.targets, &options.findings)?;
    // The values of a field that has a target were not looked at.
    let mut has_target = (0..).map(|position| position < options.targets.by_position.len());
    found.retain(|column| {
        has_target.next() == Some(true) || !(column.is_padding && column.verdict.seen.is_blank())
    });
    if found.len() > MAX_COLUMNS {
        return Err(options.error(format!("the files have more than {MAX_COLUMNS} columns")));
    }
    let settle = |(position, column): (usize, &Found)| {
        let is_guessed = !types.all_text && !types.by_name.contains_key(&fold_case(&column.name));
        let target = options.targets.find(position, &column.name);
        let mut settled =
            types.settle(column, target.as_ref()).map_err(|error| error.context(&first.file.path))?;
        if is_guessed {
            let is_own = settled.data_type == column.verdict.column_type();
            let is_respelt =
                settled.data_type != ColumnType::Text && (!is_own || column.verdict.is_respelt());
            options.findings.note_guess(&column.name, is_respelt && !column.verdict.seen.is_blank());
            settled.refuses_codes = target.is_some_and(|it| it.refuses_codes);
        }
        Ok(settled)
    };
    let columns = found.iter().enumerate().map(settle).collect::<Result<Vec<_>>>()?;
    if let Some(unused) = types.by_name.values().map(|column| &column.name).min() {
        let names = columns.iter().map(|column| column.name.as_str());
        return Err(options.error(Error::not_found("column", unused, names).context("option types")));
    }
    Ok(Detected { columns, sheets })
}

impl GivenTypes {
    fn new(options: &mut Options) -> Result<Self> {
        let columns = options.text("types")?.map(|text| parse_columns(&text)).transpose();
        let columns = columns.map_err(|error| options.error(error.context("option types")))?;
        let by_name = columns.into_iter().flatten().map(|column| (fold_case(&column.name), column)).collect();
        Ok(Self { all_text: options.flag("all_varchar")?.unwrap_or(false), by_name })
    }

    fn settle(&mut self, found: &Found, target: Option<&Target>) -> Result<FileColumn> {
        let name = &found.name;
        let is_empty = found.verdict.seen.is_empty();
        if let Some(given) = self.by_name.remove(&fold_case(name)) {
            return Ok(FileColumn { name: name.clone(), ..given });
        } else if let Some(dictated) = target.and_then(Target::dictated) {
            return Ok(FileColumn::new(name, &dictated));
        } else if self.all_text {
            return Ok(FileColumn::new(name, &ColumnType::Text));
        }
        let detected = if is_empty { DataType::Null } else { found.verdict.column_type().to_arrow() };
        // As numbers, the keys 1.1 and 1.10 would be one.
        let is_code = matches!(detected, DataType::Decimal128(_, 1..))
            && target
                .is_some_and(|it| it.is_key && matches!(it.data_type, ColumnType::Open | ColumnType::Int64));
        let detected = if is_code { ColumnType::Text.to_arrow() } else { detected };
        let kind = target
            .map_or(Ok(detected.clone()), |target| target.settle(&detected, found.verdict.is_respelt()))?;
        Ok(FileColumn {
            is_empty: kind.is_null(),
            ignores_pattern: !found.verdict.by_pattern && !detected.is_string(),
            ..FileColumn::new(name, &ColumnType::from_arrow(&kind)?)
        })
    }
}

/// Reads a file, settles its notation, and says what each of its fields comes to.
fn judge(
    sheet: &Arc<Sheet>,
    given: &GivenForms,
    types: &GivenTypes,
    targets: &Targets,
) -> Result<Vec<Verdict>> {
    let names = &sheet.layout.names;
    let is_open = |&field: &usize| {
        let is_dictated = targets.find(field, &names[field]).and_then(|it| it.dictated()).is_some();
        !is_dictated && !types.by_name.contains_key(&fold_case(&names[field]))
    };
    let open: Vec<_> = (0..names.len()).filter(is_open).collect();
    let mut readings = vec![Readings::new(given); names.len()];
    let mut tallies = vec![
        Tally::default();
        if sheet.file.worksheet.is_some() && !types.all_text { names.len() } else { 0 }
    ];
    let mut scratch = String::new();
    let mut add = |text: &str, records: &Records| {
        for &field in &open {
            let is_whole = |row| records.faults.binary_search_by_key(&row, |fault| fault.row).is_err();
            let values = records.column(field).zip(&records.lines).enumerate();
            for (_, (span, &line)) in values.filter(|(row, (span, _))| !span.is_null() && is_whole(*row)) {
                if sheet.file.worksheet.is_some() && is_error(span, text) {
                    continue;
                }
                let value = &text[span.range()];
                let value = if types.all_text && !value.is_empty() { "text" } else { value };
                let is_plain = sheet.file.worksheet.is_some() && is_typed(span);
                readings[field].add(value, is_plain, line, given, &mut scratch);
                if let Some(tally) = tallies.get_mut(field) {
                    tally.add(value, is_plain, line, &mut scratch);
                }
            }
        }
        Ok(())
    };
    let mut rows = sheet.rows(0..u64::MAX)?;
    while !open.is_empty() && rows.next(&mut add)?.is_some() {}

    let demanded =
        |demands: fn(&Readings) -> [bool; 2]| [0, 1].map(|at| readings.iter().any(|it| demands(it)[at]));
    let marks = demanded(Readings::demands_mark);
    let orders = demanded(Readings::demands_order);
    let mark = given.mark.or(match marks {
        [false, false] => None,
        [true, true] if sheet.default_marking() == Marking::Open => Some(Mark::Comma),
        [true, _] => Some(Mark::Point),
        [false, true] => Some(Mark::Comma),
    });
    let order = given.order().or(orders.iter().position(|&demanded| demanded).map(|at| Order::BOTH[at]));
    // What stays open may yet be settled by the columns whose types are given.
    mark.into_iter().for_each(|mark| _ = sheet.marking.set(Marking::Known(mark)));
    order.into_iter().for_each(|order| _ = sheet.order.set(Some(order)));
    let marking = mark.map_or(sheet.default_marking(), Marking::Known);
    let shows_comma = |it: &Readings| it.demands_mark()[1] && it.may_be_lists().is_none();
    let commas_are_doubted =
        given.mark.is_none() && !sheet.layout.may_have_decimal_commas && !readings.iter().any(shows_comma);
    let verdict = |(readings, name): (&Readings, &String)| {
        let verdict = match readings.may_be_lists().filter(|_| commas_are_doubted) {
            Some(ambiguity) => Err(ambiguity),
            None => readings.verdict((marking, marks == [true; 2]), (order, orders == [true; 2])),
        };
        verdict.map_err(|Ambiguity { line, value, problem }| {
            let message = problem.describe(&value, &ColumnType::Text, "");
            let message = format!("{message}; types => '\"{name}\" VARCHAR' keeps it as text");
            Error::input(&sheet.file.path, line, Some(name), message)
        })
    };
    let verdicts = readings.iter().zip(names).map(verdict).collect::<Result<Vec<_>>>()?;
    for ((tally, name), verdict) in tallies.iter().zip(names).zip(&verdicts) {
        tally
            .notice(name, verdict.column_type() == ColumnType::Text)
            .into_iter()
            .for_each(|it| sheet.file.notice(it));
    }
    Ok(verdicts)
}
