//! Taking values out of JSON text. Numbers keep their digits, and objects the order of their keys.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringViewBuilder};
use datafusion::common::{Result, exec_datafusion_err};
use struson::reader::{JsonReader, JsonStreamReader, ReaderSettings, ValueType};
use struson::writer::{JsonStreamWriter, JsonWriter};

type Reader<'a> = JsonStreamReader<&'a [u8]>;
type Parsed<T> = Result<T, Box<dyn std::error::Error>>;

enum Step {
    Key(String),
    /// A negative one counts from the end.
    Index(i64),
    /// Of a JSON Pointer, where the value decides which it is.
    Either(String),
}

fn steps(path: &str) -> Option<Vec<Step>> {
    if let Some(pointer) = path.strip_prefix('/') {
        return Some(
            pointer.split('/').map(|key| Step::Either(key.replace("~1", "/").replace("~0", "~"))).collect(),
        );
    }
    let Some(mut rest) = path.strip_prefix('$') else { return Some(vec![Step::Key(path.into())]) };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(quoted) = rest.strip_prefix(".\"") {
            quoted.split_once('"').map(|(key, rest)| (Step::Key(key.into()), rest))?
        } else if let Some(plain) = rest.strip_prefix('.') {
            let (key, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
            (!["", "*", "**"].contains(&key)).then(|| (Step::Key(key.into()), rest))?
        } else {
            let (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
            (Step::Index(index.trim_start_matches('#').parse().ok()?), rest)
        };
        steps.push(step);
    }
    Some(steps)
}

/// Reads the next value, as the result of a call.
type Show = fn(&mut Reader) -> Parsed<Option<String>>;

/// Without spaces.
fn as_json(reader: &mut Reader) -> Parsed<Option<String>> {
    let mut text = Vec::new();
    let mut writer = JsonStreamWriter::new(&mut text);
    reader.transfer_to(&mut writer)?;
    writer.finish_document()?;
    Ok(Some(String::from_utf8(text)?))
}

fn as_text(reader: &mut Reader) -> Parsed<Option<String>> {
    match reader.peek()? {
        ValueType::String => Ok(Some(reader.next_string()?)),
        ValueType::Number => Ok(Some(reader.next_number_as_string()?)),
        ValueType::Null => Ok(reader.next_null().map(|()| None)?),
        _ => as_json(reader),
    }
}

/// Reads all of the next value. The reader bounds the depth.
fn find(reader: &mut Reader, steps: &[Step], show: Show) -> Parsed<Option<String>> {
    let [step, later @ ..] = steps else { return show(reader) };
    let index = match (reader.peek()?, step) {
        (ValueType::Object, Step::Key(key) | Step::Either(key)) => {
            let mut first = None;
            reader.begin_object()?;
            while reader.has_next()? {
                match reader.next_name()? == key && first.is_none() {
                    true => first = Some(find(reader, later, show)?),
                    false => reader.skip_value()?,
                }
            }
            return Ok(reader.end_object().map(|()| first.flatten())?);
        }
        (ValueType::Array, Step::Index(index)) => Some(*index),
        (ValueType::Array, Step::Either(index)) => index.parse::<u32>().ok().map(i64::from),
        _ => None,
    };
    let Some(index) = index else { return Ok(reader.skip_value().map(|()| None)?) };
    let mut found = Vec::new();
    reader.begin_array()?;
    while reader.has_next()? {
        let may_be_meant = index < 0 || index == found.len() as i64;
        found.push(if may_be_meant {
            find(reader, later, show)?
        } else {
            reader.skip_value().map(|()| None)?
        });
    }
    reader.end_array()?;
    let position = usize::try_from(if index < 0 { index + found.len() as i64 } else { index });
    Ok(position.ok().and_then(|position| found.into_iter().nth(position)?))
}

fn find_in(json: &str, steps: &[Step], show: Show) -> Parsed<Option<String>> {
    let settings = ReaderSettings { restrict_number_values: false, track_path: false, ..Default::default() };
    let mut reader = JsonStreamReader::new_custom(json.as_bytes(), settings);
    let found = find(&mut reader, steps, show)?;
    reader.consume_trailing_whitespace()?;
    Ok(found)
}

fn take_out(columns: &[ArrayRef], show: Show) -> Result<ArrayRef> {
    let mut parts = StringViewBuilder::with_capacity(columns[0].len());
    let mut last = (None, Vec::new());
    for row in columns[0].as_string_view().iter().zip(columns[1].as_string_view()) {
        let (Some(json), Some(path)) = row else {
            parts.append_null();
            continue;
        };
        if last.0 != Some(path) {
            let unknown =
                || exec_datafusion_err!("{path:?} is no path to one value; write one such as '$.a[0]'");
            last = (Some(path), steps(path).ok_or_else(unknown)?);
        }
        parts.append_option(find_in(json, &last.1, show).map_err(|_| {
            exec_datafusion_err!(
                "{:?} is not JSON, or is nested too deeply",
                json.chars().take(60).collect::<String>()
            )
        })?);
    }
    Ok(Arc::new(parts.finish()))
}

pub(super) fn extract(columns: &[ArrayRef]) -> Result<ArrayRef> {
    take_out(columns, as_json)
}

pub(super) fn extract_string(columns: &[ArrayRef]) -> Result<ArrayRef> {
    take_out(columns, as_text)
}
