//! The texts of rejected rows, cut into fields as far as they allow, and searched.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use serde_json::Value;

use crate::catalog::{Column, FieldNames};
use crate::common::{OnFailure, cast};

/// A shorter text says nothing of whose row it is in.
pub(super) const LEAST_TELLING: usize = 3;

#[derive(Default)]
pub(super) struct Traces {
    rejects: Vec<Reject>,
    by_field: HashMap<String, Vec<usize>>,
    by_word: HashMap<String, Vec<usize>>,
}

pub(super) struct Reject {
    pub id: u64,
    /// In lower case, and followed by its fields, which may have been escaped in it.
    text: String,
    /// Each with its name, if that is certain.
    fields: Vec<(Option<String>, String)>,
}

impl Traces {
    pub fn is_empty(&self) -> bool {
        self.rejects.is_empty()
    }

    pub fn add(&mut self, id: u64, raw: &str, layout: Option<&FieldNames>) {
        let fields =
            json_fields(raw).or_else(|| delimited_fields(raw, layout?)).unwrap_or_else(|| pieces(raw));
        let text = fields.iter().fold(raw.to_owned(), |text, (_, field)| text + "\n" + field).to_lowercase();
        let fields: Vec<_> =
            fields.into_iter().map(|(name, text)| (name.as_deref().map(loosely), plain(&text))).collect();
        let position = self.rejects.len();
        let list = |list: &mut Vec<usize>| list.extend((list.last() != Some(&position)).then_some(position));
        fields.iter().for_each(|(_, text)| list(self.by_field.entry(text.clone()).or_default()));
        words(&text).for_each(|word| list(self.by_word.entry(word.into()).or_default()));
        self.rejects.push(Reject { id, text, fields });
    }

    /// The ids of those that have each value: in the field of its name, or in any if none has that name. NULLs are left out.
    pub fn with_all<'a>(&self, values: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Vec<u64> {
        let values: Vec<_> = values.filter_map(|(name, text)| Some((loosely(name), plain(text?)))).collect();
        let has_all = |reject: &&Reject| {
            values.iter().all(|(name, value)| match reject.named(name).next() {
                Some(_) => reject.named(name).any(|text| text == value),
                None => reject.fields.iter().any(|(_, text)| text == value),
            })
        };
        self.fewest(values.iter().map(|(_, value)| self.by_field.get(value)))
            .filter(has_all)
            .map(|it| it.id)
            .collect()
    }

    pub fn containing(&self, text: &str) -> Vec<&Reject> {
        let text = text.trim().to_lowercase();
        let lists =
            words(&text).filter(|_| text.chars().count() >= LEAST_TELLING).map(|word| self.by_word.get(word));
        self.fewest(lists).filter(|reject| reject.text.contains(&text)).collect()
    }

    fn fewest<'a>(
        &'a self,
        lists: impl Iterator<Item = Option<&'a Vec<usize>>>,
    ) -> impl Iterator<Item = &'a Reject> {
        let shortest = lists.map(|list| list.map_or(&[][..], Vec::as_slice)).min_by_key(|list| list.len());
        shortest.unwrap_or_default().iter().map(|&position| &self.rejects[position])
    }
}

impl Reject {
    fn named(&self, name: &str) -> impl Iterator<Item = &String> {
        self.fields.iter().filter(move |(own, _)| own.as_deref() == Some(name)).map(|(_, text)| text)
    }

    /// Whether it has a legible value for each of the columns.
    pub fn is_identified_by(&self, columns: &[&Column]) -> bool {
        let fits = |text: &String, column: &Column| {
            let value = ScalarValue::from(text.as_str()).to_array();
            !text.is_empty()
                && value
                    .is_ok_and(|value| cast(&value, &column.data_type.to_arrow(), OnFailure::Error).is_ok())
        };
        !columns.is_empty()
            && columns.iter().all(|column| self.named(&loosely(&column.name)).any(|text| fits(text, column)))
    }
}

fn loosely(name: &str) -> String {
    name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "")
}

/// So that `007`, `7.0` and ` 7` are one value.
fn plain(text: &str) -> String {
    let text = text.trim();
    let whole = text
        .split_once('.')
        .filter(|(_, fraction)| fraction.bytes().all(|it| it == b'0'))
        .map_or(text, |it| it.0);
    whole.parse::<i128>().map_or_else(|_| text.to_lowercase(), |number| number.to_string())
}

/// Runs of letters, and runs of digits, since fields of a fixed width may touch.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = |test: fn(char) -> bool| text.split(move |it| !test(it)).filter(|run| !run.is_empty());
    runs(char::is_alphabetic).chain(runs(char::is_numeric))
}

fn json_fields(raw: &str) -> Option<Vec<(Option<String>, String)>> {
    let mut fields = Vec::new();
    let mut open = vec![(None, serde_json::from_str::<Value>(raw).ok().filter(Value::is_object)?)];
    while let Some((name, value)) = open.pop() {
        match value {
            Value::Object(members) => {
                open.extend(members.into_iter().map(|(name, value)| (Some(name), value)))
            }
            Value::Array(items) => open.extend(items.into_iter().map(|item| (name.clone(), item))),
            Value::String(text) => fields.push((name, text)),
            Value::Null => fields.push((name, String::new())),
            other => fields.push((name, other.to_string())),
        }
    }
    Some(fields)
}

/// With a field too many or too few, any of them may have moved.
fn delimited_fields(
    raw: &str,
    FieldNames { delimiter, names }: &FieldNames,
) -> Option<Vec<(Option<String>, String)>> {
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(*delimiter).from_reader(raw.as_bytes());
    let record =
        reader.records().next()?.ok().filter(|it| it.len() == names.len() && !raw.contains(['\n', '\r']))?;
    Some(names.iter().cloned().map(Some).zip(record.iter().map(Into::into)).collect())
}

fn pieces(raw: &str) -> Vec<(Option<String>, String)> {
    let mut pieces: Vec<_> =
        raw.split([',', ';', '\t', '|', '"', '<', '>', '\n', '\r']).flat_map(|it| it.split("  ")).collect();
    if !raw.contains([',', ';', '\t', '|', '<']) {
        pieces.extend(raw.split(' ').chain(words(raw)));
    }
    pieces.into_iter().filter(|it| !it.trim().is_empty()).map(|piece| (None, piece.into())).collect()
}
