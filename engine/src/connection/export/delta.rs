//! What makes a folder with one Parquet file a Delta Lake table: a log with a single commit.
//!
//! That is three lines of JSON, for which the `deltalake` crate would bring a second DataFusion.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::storage::Table;
use crate::types::ColumnType;

/// The nearest type that Delta has and that loses nothing.
pub(super) fn supported(kind: &ColumnType) -> ColumnType {
    match kind {
        ColumnType::Uint8 => ColumnType::Int16,
        ColumnType::Uint16 => ColumnType::Int32,
        ColumnType::Uint32 => ColumnType::Int64,
        ColumnType::Uint64 => ColumnType::Decimal { precision: 20, scale: 0 },
        ColumnType::Time => ColumnType::Text,
        ColumnType::List(element) => ColumnType::List(Box::new(supported(element))),
        ColumnType::Struct(fields) => {
            ColumnType::Struct(fields.iter().map(|(name, kind)| (name.clone(), supported(kind))).collect())
        }
        other => other.clone(),
    }
}

/// Sets `has_local_time` if there is a timestamp without a zone, which readers must know of.
fn describe(kind: &ColumnType, has_local_time: &mut bool) -> Value {
    match supported(kind) {
        ColumnType::Boolean => "boolean".into(),
        ColumnType::Int8 => "byte".into(),
        ColumnType::Int16 => "short".into(),
        ColumnType::Int32 => "integer".into(),
        ColumnType::Int64 => "long".into(),
        ColumnType::Float32 => "float".into(),
        ColumnType::Float64 => "double".into(),
        ColumnType::Decimal { precision, scale } => format!("decimal({precision},{scale})").into(),
        ColumnType::Binary => "binary".into(),
        ColumnType::Date => "date".into(),
        ColumnType::TimestampUtc => "timestamp".into(),
        ColumnType::Timestamp => {
            *has_local_time = true;
            "timestamp_ntz".into()
        }
        ColumnType::List(element) => {
            json!({"type": "array", "elementType": describe(&element, has_local_time), "containsNull": true})
        }
        ColumnType::Struct(fields) => {
            describe_fields(fields.iter().map(|(name, kind)| (name, kind, true)), has_local_time)
        }
        _ => "string".into(),
    }
}

fn describe_fields<'a>(
    fields: impl Iterator<Item = (&'a String, &'a ColumnType, bool)>,
    has_local_time: &mut bool,
) -> Value {
    let field = |(name, kind, nullable)| json!({"name": name, "type": describe(kind, has_local_time), "nullable": nullable, "metadata": {}});
    json!({"type": "struct", "fields": fields.map(field).collect::<Vec<_>>()})
}

/// `folder` holds the table's rows in the file `data_name`.
pub(super) fn write_log(folder: &Path, data_name: &str, table: &Table) -> Result<()> {
    let (mut has_local_time, now) = (false, chrono::Utc::now().timestamp_millis());
    let schema = describe_fields(
        table.columns.iter().map(|it| (&it.name, &it.data_type, it.nullable)),
        &mut has_local_time,
    );
    let protocol = match has_local_time {
        true => {
            json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["timestampNtz"], "writerFeatures": ["timestampNtz"]})
        }
        false => json!({"minReaderVersion": 1, "minWriterVersion": 2}),
    };
    let data = folder.join(data_name);
    let size = fs::metadata(&data).map_err(|cause| Error::io("read", &data, cause))?.len();
    let actions = [
        json!({"protocol": protocol}),
        json!({"metaData": {
            "id": random_uuid()?, "name": table.name, "format": {"provider": "parquet", "options": {}},
            "schemaString": schema.to_string(), "partitionColumns": [], "configuration": {}, "createdTime": now,
        }}),
        json!({"add": {
            "path": data_name, "partitionValues": {}, "size": size, "modificationTime": now, "dataChange": true,
            "stats": json!({"numRecords": table.live_rows()}).to_string(),
        }}),
    ];
    let log = folder.join("_delta_log");
    let write = || {
        fs::create_dir(&log)?;
        let mut file = File::create_new(log.join(format!("{:020}.json", 0)))?;
        file.write_all(actions.map(|action| format!("{action}\n")).concat().as_bytes())?;
        file.sync_all()
    };
    write().map_err(|cause| Error::io("write in", &log, cause))
}

fn random_uuid() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot draw a random number: {cause}")))?;
    let digits = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok(format!(
        "{}-{}-4{}-8{}-{}",
        &digits[..8],
        &digits[8..12],
        &digits[13..16],
        &digits[17..20],
        &digits[20..]
    ))
}
