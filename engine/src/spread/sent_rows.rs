//! Rows that only the caller can compute, on their way to the tasks. A few go within the stage, and more as files.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::DataFusionError;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::cluster::Partitions;
use super::wire::{arriving, to_wire, wire_schema};
use crate::catalog::StoredFile;
use crate::common::portable::Blob;
use crate::common::{Result, Tuning, bytes_of};
use crate::operators::{Plan, partitions};
use crate::storage::{PendingFile, Store};

/// Each task gets its own copy of the stage.
const MOST_INLINE_BYTES: usize = 64 << 10;
const FILE_BYTES: usize = 8 << 20;

/// The pieces of each partition.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SentRows(Vec<Vec<Piece>>);

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Piece {
    Inline(Blob),
    File(StoredFile),
}

impl SentRows {
    /// The files must be kept for as long as the job runs.
    pub async fn of(
        plan: &Plan,
        task: &Arc<TaskContext>,
        store: &Arc<Store>,
    ) -> Result<(Self, Vec<PendingFile>)> {
        let start = |partition| {
            let packing = SpawnedTask::spawn(pack(plan.clone(), partition, task.clone(), store.clone()));
            async { packing.await? }
        };
        let lanes = Tuning::of(task.session_config()).lanes();
        let packed: Vec<_> =
            stream::iter(0..partitions(plan)).map(start).buffered(lanes).try_collect().await?;
        let (pieces, files): (Vec<_>, Vec<_>) = packed.into_iter().unzip();
        Ok((Self(pieces), files.into_iter().flatten().collect()))
    }

    pub fn bytes(&self) -> u64 {
        let bytes = |piece: &Piece| match piece {
            Piece::Inline(rows) => rows.0.len() as u64,
            Piece::File(file) => file.bytes,
        };
        self.0.iter().flatten().map(bytes).sum()
    }

    pub fn into_plan(self, schema: SchemaRef, store: Arc<Store>) -> Result<Plan> {
        let (count, wire) = (self.0.len(), wire_schema(&schema));
        let rows: Partitions = Arc::new(move |partition| {
            let store = store.clone();
            let read = move |piece| match piece {
                Piece::Inline(rows) => rows.rows(),
                Piece::File(file) => Blob(store.folder.read_verified(&file)?).rows(),
            };
            let pieces = stream::iter(self.0[partition].clone()).map(read).err_into::<DataFusionError>();
            let batches = pieces.map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten();
            Box::pin(RecordBatchStreamAdapter::new(wire.clone(), batches))
        });
        Ok(arriving(&rows, schema, count)?)
    }
}

async fn pack(
    plan: Plan,
    partition: usize,
    task: Arc<TaskContext>,
    store: Arc<Store>,
) -> Result<(Vec<Piece>, Vec<PendingFile>)> {
    let wire = wire_schema(&plan.schema());
    let (mut pieces, mut files, mut waiting, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut put = |batches: Vec<RecordBatch>| -> Result<()> {
        let rows = Blob::of_rows(&wire, &batches)?;
        if rows.0.len() <= MOST_INLINE_BYTES || store.check_writable().is_err() {
            pieces.push(Piece::Inline(rows));
        } else {
            let mut output = store.new_data_file("rows")?;
            output.write_content(&rows.0)?;
            let (file, pending) = output.finish(0)?;
            pieces.push(Piece::File(file));
            files.push(pending);
        }
        Ok(())
    };
    let mut batches = plan.execute(partition, task)?;
    while let Some(batch) = batches.try_next().await? {
        let batch = to_wire(&batch, &wire, None)?;
        bytes += bytes_of(batch.columns());
        waiting.push(batch);
        if bytes >= FILE_BYTES {
            put(mem::take(&mut waiting))?;
            bytes = 0;
        }
    }
    put(waiting)?;
    Ok((pieces, files))
}
