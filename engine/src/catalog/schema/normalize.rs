//! Field names in snake case, in sorted order.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, GenericListArray, OffsetSizeTrait, RecordBatch, RecordBatchOptions, StructArray,
};
use datafusion::arrow::compute::is_not_null;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::datatypes::{DataType, Field, Fields, Schema};

use crate::common::{Error, Result, cast_exactly};

/// Splits camel case with `_`, lowers the case, turns all but ASCII letters and digits into `_`, and puts `_` before a
/// leading digit.
///
/// ```
/// assert_eq!(tpcdi_engine::schema::normalize_name("HTTPCode"), "http_code");
/// ```
pub fn normalize_name(name: &str) -> String {
    let characters: Vec<char> = name.chars().collect();
    let mut normal = String::new();
    for (position, &character) in characters.iter().enumerate() {
        let starts_word = match position.checked_sub(1).map(|before| characters[before]) {
            None => character.is_ascii_digit(),
            Some(_) if !character.is_ascii_uppercase() => false,
            Some('A'..='Z') => characters.get(position + 1).is_some_and(char::is_ascii_lowercase),
            Some(before) => before.is_ascii_alphanumeric(),
        };
        normal.extend(starts_word.then_some('_'));
        normal.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '_' });
    }
    normal
}

/// The schema that [`normalize_batch`] gives rows of this one.
pub fn normalize(schema: &Schema) -> Result<Schema> {
    Ok(Schema::clone(&normalize_batch(&RecordBatch::new_empty(Arc::new(schema.clone())))?.schema()))
}

/// Gives each field its [normal name](normalize_name) and sorts the fields by it, at every depth.
///
/// Fields that come to the same name become one, which takes its value from any of them, and its type and
/// nullability from the one whose original name sorts first.
///
/// # Errors
///
/// Fails if two such fields hold a value in one row, or if a value does not fit that type.
pub fn normalize_batch(batch: &RecordBatch) -> Result<RecordBatch> {
    let (fields, columns) = normalize_fields("", batch.schema_ref().fields(), batch.columns())?;
    let schema = Schema::new_with_metadata(fields, batch.schema_ref().metadata().clone());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(schema), columns, &options)?)
}

fn normalize_fields(parent: &str, fields: &Fields, columns: &[ArrayRef]) -> Result<(Fields, Vec<ArrayRef>)> {
    let mut originals: Vec<_> = fields.iter().zip(columns).collect();
    originals.sort_by_key(|(field, _)| field.name());
    let mut normal = BTreeMap::<String, (&Field, ArrayRef)>::new();
    for (field, column) in originals {
        let name = normalize_name(field.name());
        let path = format!("{parent}{}", field.name());
        let column = normalize_values(&path, column)?;
        let Some((first, values)) = normal.get_mut(&name) else {
            normal.insert(name, (field, column));
            continue;
        };
        let had = is_not_null(values)?;
        let has = is_not_null(&column)?;
        if let Some(row) = (had.values() & has.values()).set_indices().next() {
            let first = first.name();
            let row = row + 1;
            return Err(Error::data(format!(
                "{parent}{first} and {path} would both become {name}, and both hold a value in row {row}"
            )));
        }
        if has.true_count() > 0 {
            let column = cast_exactly(&column, values.data_type()).map_err(|error| error.context(path))?;
            *values = zip(&has, &column, values)?;
        }
    }
    let renamed = |(name, (field, values)): (String, (&Field, ArrayRef))| {
        (field.clone().with_name(name).with_data_type(values.data_type().clone()), values)
    };
    let (fields, columns): (Vec<_>, Vec<_>) = normal.into_iter().map(renamed).unzip();
    Ok((fields.into(), columns))
}

fn normalize_values(path: &str, values: &ArrayRef) -> Result<ArrayRef> {
    match values.data_type() {
        DataType::Struct(fields) => {
            let (fields, columns) =
                normalize_fields(&format!("{path}."), fields, &values.as_struct().flatten().1)?;
            Ok(Arc::new(StructArray::try_new_with_length(
                fields,
                columns,
                values.nulls().cloned(),
                values.len(),
            )?))
        }
        DataType::List(element) => normalize_lists::<i32>(path, element, values.as_list()),
        DataType::LargeList(element) => normalize_lists::<i64>(path, element, values.as_list()),
        _ => Ok(values.clone()),
    }
}

fn normalize_lists<O: OffsetSizeTrait>(
    path: &str,
    element: &Field,
    lists: &GenericListArray<O>,
) -> Result<ArrayRef> {
    let values = normalize_values(&format!("{path}[]"), lists.values())?;
    let element = Arc::new(element.clone().with_data_type(values.data_type().clone()));
    Ok(Arc::new(GenericListArray::try_new(element, lists.offsets().clone(), values, lists.nulls().cloned())?))
}
