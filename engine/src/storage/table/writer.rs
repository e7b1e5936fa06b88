//! Turning batches into new parts of a table.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};

use super::fresh_texts::FreshTexts;
use crate::catalog::{DataFile, Part, SpilledRows, Table, conform};
use crate::common::{Result, Tuning, bytes_of};
use crate::io::SpillFile;
use crate::parquet::ParquetWriter;
use crate::storage::log::{NewFile, PendingFile, Store};

/// Fewer rows than this wait in memory, so that a small write makes one file however many threads computed it.
pub(crate) const SMALL_WRITE_ROWS: usize = 32 * 1024;
/// Bounds the size of a deletion vector.
const FILE_ROWS: u64 = 16 * 1024 * 1024;

/// New parts that no table holds yet. Dropping them removes their files.
#[derive(Debug, Default)]
pub(crate) struct Written {
    pub parts: Vec<Part>,
    pub files: Vec<PendingFile>,
}

impl Written {
    /// Makes the files durable, and leaves them to the process that will commit them.
    pub fn hand_over(mut self) -> Result<Vec<Part>> {
        self.files.iter_mut().try_for_each(PendingFile::wait_until_synced)?;
        self.files.iter_mut().for_each(|file| file.keep = true);
        Ok(self.parts)
    }

    /// The rows as a table of that definition, which can be read for as long as they are kept.
    pub fn as_table(&self, definition: &Table) -> Arc<Table> {
        Arc::new(Table { parts: self.parts.clone(), ..definition.emptied() })
    }
}

/// Takes the rows of one partition, in order.
pub(crate) struct TableWriter {
    store: Arc<Store>,
    table: Arc<Table>,
    /// Set for a temporary table, whose rows go to no file of the database.
    temporary: Option<Temporary>,
    only_checks: bool,
    schema: SchemaRef,
    waiting: Vec<RecordBatch>,
    open: Option<ParquetWriter<NewFile>>,
    fresh: FreshTexts,
    written: Written,
}

struct Temporary {
    pool: Arc<dyn MemoryPool>,
    room: usize,
    memory: Arc<MemoryReservation>,
    spill: Arc<SpillFile>,
}

impl Temporary {
    /// Rows stay in memory while most of it is free, since they cannot be moved out when a later statement needs it.
    fn keep(&self, batch: RecordBatch) -> Result<Part> {
        let bytes = bytes_of(batch.columns());
        if self.pool.reserved() + bytes <= self.room && self.memory.try_grow(bytes).is_ok() {
            return Ok(Part::Memory(batch, self.memory.clone()));
        }
        SpilledRows::new(&self.spill, &batch).map(Part::Spilled)
    }
}

impl TableWriter {
    pub fn stored(store: Arc<Store>, table: Arc<Table>) -> Self {
        let schema = table.schema(|column| column.stored_as.clone());
        let (temporary, waiting, open, fresh, written) = Default::default();
        Self { store, table, temporary, only_checks: false, schema, waiting, open, fresh, written }
    }

    /// Also for rows that a statement sets aside.
    pub fn temporary(store: Arc<Store>, table: Arc<Table>, session: &SessionState) -> Self {
        let pool = session.runtime_env().memory_pool.clone();
        let memory = Arc::new(MemoryConsumer::new(format!("temporary table {}", table.name)).register(&pool));
        let room = Tuning::of(session.config()).planned_memory() / 4;
        let temporary = Temporary { pool, room, memory, spill: store.spill_file() };
        Self { temporary: Some(temporary), ..Self::stored(store, table) }
    }

    /// Holds rows against the columns' constraints, and keeps none.
    pub fn only_checking(self) -> Self {
        Self { only_checks: true, ..self }
    }

    /// Takes one array for each column, of any type that can be cast to the column's.
    pub fn write(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        if arrays.iter().all(|array| array.is_empty()) {
            return Ok(());
        }
        let batch = RecordBatch::try_new(self.schema.clone(), conform(&self.table, arrays)?)?;
        if self.only_checks {
            return Ok(());
        }
        if let Some(temporary) = &self.temporary {
            self.written.parts.push(temporary.keep(batch)?);
            return Ok(());
        }
        self.waiting.push(batch);
        if self.open.is_some()
            || self.waiting.iter().map(RecordBatch::num_rows).sum::<usize>()
                >= SMALL_WRITE_ROWS.min(self.store.row_group_rows)
        {
            self.encode_waiting()?;
        }
        if self.open.as_ref().is_some_and(|open| open.rows() >= FILE_ROWS) {
            self.close_file()?;
        }
        Ok(())
    }

    /// Takes what another process has handed over, and makes sure that it wrote to the same folder.
    pub fn take_over(&mut self, parts: Vec<Part>) -> Result<()> {
        let folder = &self.store.folder;
        let files = || {
            parts
                .iter()
                .filter_map(|part| if let Part::Parquet(data) = part { Some(&data.file) } else { None })
        };
        self.written.files.extend(
            files().map(|file| PendingFile::of(folder.fs.clone(), folder.data_path(file), &file.name)),
        );
        files().try_for_each(|file| folder.open(file).map(drop))?;
        self.written.parts.extend(parts);
        Ok(())
    }

    /// Ends the partition. Call it on the partition's own thread, as it encodes the last row group.
    pub fn close_file(&mut self) -> Result<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let rows = open.rows();
        let (file, pending) = open.finish_with(NewFile::start_footer)?.finish(rows)?;
        mem::take(&mut self.fresh).keep(&self.store, &file.name);
        self.written.parts.push(Part::Parquet(Arc::new(DataFile::new(file))));
        self.written.files.push(pending);
        Ok(())
    }

    /// Puts the rows of a later partition after this one's.
    pub fn extend(&mut self, mut later: Self) -> Result<()> {
        later.close_file()?;
        if !later.written.parts.is_empty() {
            self.append(later.written)?;
        }
        self.waiting.append(&mut later.waiting);
        Ok(())
    }

    /// Puts finished files after the rows so far.
    pub(super) fn append(&mut self, mut later: Written) -> Result<()> {
        self.encode_waiting()?;
        self.close_file()?;
        self.written.parts.append(&mut later.parts);
        self.written.files.append(&mut later.files);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Written> {
        self.encode_waiting()?;
        self.close_file()?;
        Ok(self.written)
    }

    fn encode_waiting(&mut self) -> Result<()> {
        for batch in mem::take(&mut self.waiting) {
            let open = match &mut self.open {
                Some(open) => open,
                closed => {
                    let file = self.store.new_data_file("parquet")?;
                    closed.insert(
                        ParquetWriter::new(file.path().into(), file, &batch)?
                            .with_first_group(self.store.row_group_rows),
                    )
                }
            };
            open.write(&batch)?;
            self.fresh.add(&self.store, &batch);
        }
        Ok(())
    }
}
