//! `COPY ... TO`.

use datafusion::arrow::datatypes::{Field, Schema};
use futures::TryStreamExt;

use super::context::Context;
use super::outcome::Outcome;
use super::query::Query;
use crate::bind::Output;
use crate::common::{Error, Result, begin_to_finish};
use crate::formats::{FileKind, FileWriter, Options};

pub(super) async fn copy_to(
    context: &Context,
    rows: Output,
    kind: FileKind,
    options: Options,
) -> Result<Outcome> {
    let query = Query::new(context, *rows.plan, rows.names).await?;
    let [path] =
        <[String; 1]>::try_from(options.paths()?).map_err(|_| Error::sql("COPY ... TO takes one path"))?;
    // A plan may call a column NOT NULL and still give NULLs.
    let fields: Vec<_> =
        query.schema.fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect();
    let mut writer = FileWriter::create(path.as_ref(), kind, options, &Schema::new(fields))?;
    let mut batches = query.stream()?;
    let mut rows = 0;
    while let Some(batch) = batches.try_next().await? {
        rows += batch.num_rows() as u64;
        writer.write(&batch)?;
    }
    begin_to_finish()?;
    writer.finish()?;
    Ok(Outcome::Changed(rows))
}
