//! JSON and JSON lines. Numbers keep every digit.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::Write;
use std::ops::Range;

use tpcdi_engine::arrow::array::{Array, AsArray, StructArray};
use tpcdi_engine::arrow::datatypes::{ArrowNativeType, DataType, Fields, Schema};
use tpcdi_engine::arrow::error::ArrowError;
use tpcdi_engine::arrow::util::display::ArrayFormatter;

use super::cells::{Batches, FORMAT_OPTIONS};
use super::text;

/// Appends the value at an index of one array.
type Encoder<'a> = Box<dyn Fn(usize, &mut String) -> Result<(), ArrowError> + 'a>;

pub fn print_array(schema: &Schema, batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    let mut any = false;
    each_object(schema, batches, out, |object, out| {
        write!(out, "{}\n{object}", if std::mem::replace(&mut any, true) { "," } else { "[" })
    })?;
    Ok(writeln!(out, "{}", if any { "\n]" } else { "[]" })?)
}

pub fn print_lines(schema: &Schema, batches: Batches, out: &mut dyn Write) -> anyhow::Result<()> {
    each_object(schema, batches, out, |object, out| writeln!(out, "{object}"))
}

fn each_object(
    schema: &Schema,
    batches: Batches,
    out: &mut dyn Write,
    mut write: impl FnMut(&str, &mut dyn Write) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let mut object = String::new();
    for batch in batches {
        let rows = StructArray::from(batch?);
        let encode = object_encoder(schema.fields(), &rows)?;
        for row in 0..rows.len() {
            object.clear();
            encode(row, &mut object)?;
            write(&object, out)?;
        }
        out.flush()?;
    }
    Ok(())
}

fn encoder(array: &dyn Array) -> Result<Encoder<'_>, ArrowError> {
    let encode = match array.data_type() {
        DataType::Struct(fields) => object_encoder(fields, array.as_struct())?,
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            list_encoder(list.values(), between(list.value_offsets()))?
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            list_encoder(list.values(), between(list.value_offsets()))?
        }
        DataType::FixedSizeList(_, size) => {
            let size = size.as_usize();
            list_encoder(array.as_fixed_size_list().values(), move |row| row * size..(row + 1) * size)?
        }
        DataType::Map(..) => map_encoder(array)?,
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let dictionary = array.as_any_dictionary();
            let keys = dictionary.normalized_keys();
            let encode = encoder(dictionary.values())?;
            Box::new(move |row, json: &mut String| encode(keys[row], json))
        }
        _ => scalar_encoder(array)?,
    };
    let Some(nulls) = array.logical_nulls() else { return Ok(encode) };
    Ok(Box::new(move |row, json| {
        if nulls.is_null(row) {
            json.push_str("null");
            return Ok(());
        }
        encode(row, json)
    }))
}

fn scalar_encoder(array: &dyn Array) -> Result<Encoder<'_>, ArrowError> {
    let formatter = ArrayFormatter::try_new(array, &FORMAT_OPTIONS)?;
    let is_bare = array.data_type().is_numeric() || *array.data_type() == DataType::Boolean;
    Ok(Box::new(move |row, json| {
        let value = formatter.value(row).try_to_string()?;
        // JSON has no number for the first three, and null would pass them off as missing.
        match (is_bare, value.as_str()) {
            (true, "NaN") => push_string(json, "NaN"),
            (true, "inf") => push_string(json, "Infinity"),
            (true, "-inf") => push_string(json, "-Infinity"),
            (true, value) => json.push_str(value),
            (false, value) => push_string(json, value),
        }
        Ok(())
    }))
}

fn object_encoder<'a>(fields: &Fields, array: &'a StructArray) -> Result<Encoder<'a>, ArrowError> {
    let keys = distinct_keys(fields);
    let values = array.columns().iter().map(|column| encoder(column)).collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(move |row, json| {
        push_joined(json, ['{', '}'], 0..keys.len(), |index, json| {
            json.push_str(&keys[index]);
            values[index](row, json)
        })
    }))
}

fn list_encoder<'a>(
    values: &'a dyn Array,
    range: impl Fn(usize) -> Range<usize> + 'a,
) -> Result<Encoder<'a>, ArrowError> {
    let encode = encoder(values)?;
    Ok(Box::new(move |row, json| push_joined(json, ['[', ']'], range(row), &encode)))
}

fn map_encoder(array: &dyn Array) -> Result<Encoder<'_>, ArrowError> {
    let map = array.as_map();
    let keys = ArrayFormatter::try_new(map.keys(), &FORMAT_OPTIONS)?;
    let values = encoder(map.values())?;
    let range = between(map.value_offsets());
    Ok(Box::new(move |row, json| {
        push_joined(json, ['{', '}'], range(row), |index, json| {
            push_string(json, &keys.value(index).try_to_string()?);
            json.push(':');
            values(index, json)
        })
    }))
}

fn between(offsets: &[impl ArrowNativeType]) -> impl Fn(usize) -> Range<usize> {
    |row| offsets[row].as_usize()..offsets[row + 1].as_usize()
}

/// Each name as `"name":`. Readers keep one value per key, so a repeated name gets a number.
fn distinct_keys(fields: &Fields) -> Vec<String> {
    let declared: HashSet<_> = fields.iter().map(|field| field.name()).collect();
    let mut used = HashSet::new();
    let mut keys = Vec::new();
    for field in fields {
        let mut name = field.name().clone();
        let mut number = 0;
        while used.contains(&name) || (number > 0 && declared.contains(&name)) {
            number += 1;
            name = format!("{}_{number}", field.name());
        }
        let mut key = String::new();
        push_string(&mut key, &name);
        keys.push(key + ":");
        used.insert(name);
    }
    keys
}

fn push_joined(
    json: &mut String,
    [open, close]: [char; 2],
    indices: Range<usize>,
    push_item: impl Fn(usize, &mut String) -> Result<(), ArrowError>,
) -> Result<(), ArrowError> {
    json.push(open);
    for index in indices.clone() {
        if index > indices.start {
            json.push(',');
        }
        push_item(index, json)?;
    }
    json.push(close);
    Ok(())
}

/// Escapes more than JSON asks for: whatever a terminal would act on.
fn push_string(json: &mut String, value: &str) {
    json.push('"');
    for character in value.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => json.extend(character.escape_default()),
            _ if text::is_control(character) => _ = write!(json, "\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json.push('"');
}
