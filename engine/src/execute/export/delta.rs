//! What makes a folder with one Parquet file a Delta Lake table: a log with a single commit.
//!
//! That is three lines of JSON, for which the `deltalake` crate would bring a second DataFusion.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::catalog::Table;
use crate::common::{ColumnType, Error, Result, fold_case};
use crate::io::file_system_of;

/// The nearest type that Delta has and that loses nothing.
pub(super) fn supported(kind: &ColumnType) -> ColumnType {
    match kind {
        ColumnType::Uint8 => ColumnType::Int16,
        ColumnType::Uint16 => ColumnType::Int32,
        ColumnType::Uint32 => ColumnType::Int64,
        ColumnType::Uint64 => ColumnType::Decimal { precision: 20, scale: 0 },
        ColumnType::Time => ColumnType::Text,
        ColumnType::Interval => kind.in_parquet(),
        ColumnType::List(element) => ColumnType::List(Box::new(supported(element))),
        ColumnType::Struct(fields) => {
            ColumnType::Struct(fields.iter().map(|(name, kind)| (name.clone(), supported(kind))).collect())
        }
        other => other.clone(),
    }
}

/// What a table's columns ask of its readers.
#[derive(Default)]
struct Needs {
    /// A timestamp without a zone.
    has_local_time: bool,
    /// Some name has a character that Delta allows only under a mapping. Each is mapped to itself.
    maps_names: bool,
    has_odd_name: bool,
    fields: u64,
}

impl Needs {
    fn describe(&mut self, kind: &ColumnType) -> Result<Value> {
        Ok(match supported(kind) {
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
                self.has_local_time = true;
                "timestamp_ntz".into()
            }
            ColumnType::List(element) => {
                json!({"type": "array", "elementType": self.describe(&element)?, "containsNull": true})
            }
            ColumnType::Struct(fields) => {
                self.describe_fields(fields.iter().map(|(name, kind)| (name, kind, true)))?
            }
            _ => "string".into(),
        })
    }

    fn describe_fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a String, &'a ColumnType, bool)>,
    ) -> Result<Value> {
        let mut described = Vec::new();
        let mut names = HashSet::new();
        for (name, kind, nullable) in fields {
            if !names.insert(fold_case(name)) {
                return Err(Error::data(format!(
                    "Delta Lake cannot tell field {name} from one that differs only in case"
                )));
            }
            self.fields += 1;
            self.has_odd_name |= name.contains([' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '=']);
            let mapping =
                json!({"delta.columnMapping.id": self.fields, "delta.columnMapping.physicalName": name});
            let metadata = if self.maps_names { mapping } else { json!({}) };
            described.push(json!({"name": name, "type": self.describe(kind)?, "nullable": nullable, "metadata": metadata}));
        }
        Ok(json!({"type": "struct", "fields": described}))
    }

    fn protocol(&self, has_invariants: bool) -> Value {
        if !self.has_local_time {
            let (reader, writer) = if self.maps_names { (2, 5) } else { (1, 2) };
            return json!({"minReaderVersion": reader, "minWriterVersion": writer});
        }
        let for_readers: Vec<_> =
            ["timestampNtz"].into_iter().chain(self.maps_names.then_some("columnMapping")).collect();
        let for_writers: Vec<_> =
            for_readers.iter().copied().chain(has_invariants.then_some("invariants")).collect();
        json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": for_readers, "writerFeatures": for_writers})
    }
}

/// `folder` holds the table's rows in the file `data_name`.
pub(super) fn write_log(folder: &Path, data_name: &str, table: &Table) -> Result<()> {
    let describe = |maps_names| {
        let mut needs = Needs { maps_names, ..Needs::default() };
        let schema =
            needs.describe_fields(table.columns.iter().map(|it| (&it.name, &it.data_type, it.nullable)));
        schema.map(|schema| (schema, needs)).map_err(|error| error.context(format!("table {}", table.name)))
    };
    let (schema, needs) = describe(describe(false)?.1.has_odd_name)?;
    let protocol = needs.protocol(table.columns.iter().any(|column| !column.nullable));
    let configuration = match needs.maps_names {
        true => {
            json!({"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": needs.fields.to_string()})
        }
        false => json!({}),
    };
    let now = chrono::Utc::now().timestamp_millis();
    let data = folder.join(data_name);
    let fs = file_system_of(folder);
    let (size, _) = fs.facts(&data).map_err(|cause| Error::io("read", &data, cause))?;
    let actions = [
        json!({"protocol": protocol}),
        json!({"metaData": {
            "id": Uuid::new_v4().to_string(), "name": table.name, "format": {"provider": "parquet", "options": {}},
            "schemaString": schema.to_string(), "partitionColumns": [], "configuration": configuration, "createdTime": now,
        }}),
        json!({"add": {
            "path": data_name, "partitionValues": {}, "size": size, "modificationTime": now, "dataChange": true,
            "stats": json!({"numRecords": table.live_rows()}).to_string(),
        }}),
    ];
    let log = folder.join("_delta_log");
    let write = || {
        fs.create_dir(&log)?;
        let mut file = fs.create(&log.join(format!("{:020}.json", 0)))?;
        file.write_all(actions.map(|action| format!("{action}\n")).concat().as_bytes())?;
        file.sync().and_then(|()| fs.sync_dir(&log)).and_then(|()| fs.sync_dir(folder))
    };
    write().map_err(|cause| Error::io("write in", &log, cause))
}
