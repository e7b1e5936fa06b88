//! `table_loads('t')`, which `SHOW LOADS` reads too.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Int64Array, ListBuilder, RecordBatch, StringViewArray, StringViewBuilder,
    TimestampMicrosecondArray,
};

use crate::catalog::{LoadCounts, Table};
use crate::common::Result;
use crate::storage::Store;

pub(super) fn table_loads(store: &Arc<Store>, table: &Table) -> Result<RecordBatch> {
    let loads = store.read_loads(&table.loads)?;
    let mut files = ListBuilder::new(StringViewBuilder::new());
    loads.iter().for_each(|load| files.append_value(load.files.iter().map(|file| Some(&file.path))));
    let versions: Int64Array = loads.iter().map(|load| load.version.map(|it| it as i64)).collect();
    let times = TimestampMicrosecondArray::from_iter_values(loads.iter().map(|load| load.loaded_at));
    let mut columns: Vec<(_, ArrayRef)> = vec![
        ("version", Arc::new(versions)),
        ("loaded_at", Arc::new(times)),
        ("files", Arc::new(files.finish())),
        ("as_of", Arc::new(loads.iter().map(|load| load.as_of.as_deref()).collect::<StringViewArray>())),
    ];
    for (position, (name, _)) in LoadCounts::default().named().into_iter().enumerate() {
        let counts = loads.iter().map(|load| load.counts.named()[position].1 as i64);
        columns.push((name, Arc::new(Int64Array::from_iter_values(counts))));
    }
    let kinds = loads.iter().map(|load| format!("{:?}", load.kind).to_lowercase());
    columns.push(("kind", Arc::new(StringViewArray::from_iter_values(kinds))));
    Ok(RecordBatch::try_from_iter(columns)?)
}
