//! Taking values out of JSON text. Numbers keep their digits, and objects the order of their keys.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringViewArray};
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

fn reader(json: &str) -> Reader<'_> {
    JsonStreamReader::new_custom(
        json.as_bytes(),
        ReaderSettings { restrict_number_values: false, track_path: false, ..Default::default() },
    )
}

/// Without spaces.
fn next_value(reader: &mut Reader) -> Parsed<String> {
    let mut text = Vec::new();
    let mut writer = JsonStreamWriter::new(&mut text);
    reader.transfer_to(&mut writer)?;
    writer.finish_document()?;
    Ok(String::from_utf8(text)?)
}

fn child(parent: &str, step: &Step) -> Parsed<Option<String>> {
    let mut reader = reader(parent);
    let index = match (reader.peek()?, step) {
        (ValueType::Object, Step::Key(key) | Step::Either(key)) => {
            reader.begin_object()?;
            while reader.has_next()? {
                if reader.next_name()? == key {
                    return next_value(&mut reader).map(Some);
                }
                reader.skip_value()?;
            }
            None
        }
        (ValueType::Array, Step::Index(index)) => Some(*index),
        (ValueType::Array, Step::Either(index)) => index.parse::<u32>().ok().map(i64::from),
        _ => None,
    };
    let Some(index) = index else { return Ok(None) };
    let mut elements = Vec::new();
    reader.begin_array()?;
    while reader.has_next()? {
        elements.push(next_value(&mut reader)?);
    }
    let position = usize::try_from(if index < 0 { index + elements.len() as i64 } else { index });
    Ok(position.ok().and_then(|position| elements.into_iter().nth(position)))
}

fn find(json: &str, steps: &[Step]) -> Parsed<Option<String>> {
    let mut whole = reader(json);
    let root = next_value(&mut whole)?;
    whole.consume_trailing_whitespace()?;
    steps.iter().try_fold(Some(root), |found, step| found.map_or(Ok(None), |parent| child(&parent, step)))
}

fn take_out(columns: &[ArrayRef], show: fn(String) -> Parsed<Option<String>>) -> Result<ArrayRef> {
    let part = |row: (Option<&str>, Option<&str>)| {
        let (Some(json), Some(path)) = row else { return Ok(None) };
        let steps = steps(path).ok_or_else(|| {
            exec_datafusion_err!("{path:?} is no path to one value; write one such as '$.a[0]'")
        })?;
        let found = find(json, &steps).and_then(|found| found.map_or(Ok(None), show));
        found.map_err(|_| {
            exec_datafusion_err!(
                "{:?} is not JSON, or is nested too deeply",
                json.chars().take(60).collect::<String>()
            )
        })
    };
    let rows = columns[0].as_string_view().iter().zip(columns[1].as_string_view());
    Ok(Arc::new(rows.map(part).collect::<Result<StringViewArray>>()?))
}

pub(super) fn extract(columns: &[ArrayRef]) -> Result<ArrayRef> {
    take_out(columns, |json| Ok(Some(json)))
}

pub(super) fn extract_string(columns: &[ArrayRef]) -> Result<ArrayRef> {
    take_out(columns, |json| {
        Ok(if json.starts_with('"') || json == "null" { serde_json::from_str(&json)? } else { Some(json) })
    })
}
