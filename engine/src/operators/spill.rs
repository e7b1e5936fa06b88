//! The batches that an operator has set aside, in sections.

use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;

use crate::io::{Place, SpillFile};

#[derive(Debug, Default)]
pub(super) struct Spill {
    file: SpillFile,
    /// For each section: a shuffle's bucket, or a sort's run.
    places: Vec<Vec<Place>>,
}

impl Spill {
    pub fn places(&self, section: usize) -> impl Iterator<Item = Place> {
        self.places.get(section).into_iter().flatten().copied()
    }

    pub fn batch_count(&self, section: usize) -> usize {
        self.places.get(section).map_or(0, Vec::len)
    }

    pub fn batch(&self, section: usize, at: usize) -> Result<RecordBatch> {
        self.read(self.places[section][at])
    }

    pub async fn write(&mut self, section: usize, batch: &RecordBatch) -> Result<()> {
        self.places.resize(self.places.len().max(section + 1), Vec::new());
        self.places[section].push(self.file.add(batch)?);
        // So that an interrupt need not wait for all that is being spilled.
        tokio::task::coop::consume_budget().await;
        Ok(())
    }

    pub fn read(&self, place: Place) -> Result<RecordBatch> {
        Ok(self.file.read(place)?)
    }
}
