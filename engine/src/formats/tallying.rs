//! Tallying shared files on a cluster, before they are read. Each task would otherwise pass over all that lies before its share.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{AsArray, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::stats::Precision;

use super::recipe::{FilesRecipe, Reading};
use super::tallies::Tally;
use super::text::{TextFile, WINDOW_BYTES};
use crate::common::portable::{Recipe, garbled, pack, unpack};
use crate::common::{Batches, Piece, Request, Result, Source};

/// So much is passed over in less time than a job takes to start.
const NEAR_BYTES: u64 = 2 << 20;

/// A row has the number of a file, a stretch of it and its tally, as JSON.
pub(crate) static TALLIES: LazyLock<SchemaRef> =
    LazyLock::new(|| Arc::new(Schema::new(vec![Field::new("tally", DataType::Utf8, false)])));

/// The source of a scan's tallies, if several of its pieces start far into one file.
pub(crate) fn tallying<'a>(recipe: &Recipe, pieces: impl Iterator<Item = &'a Piece>) -> Option<Recipe> {
    let Recipe::Files(files) = recipe else { return None };
    let far: Vec<_> = pieces.filter(|piece| piece.range.start > NEAR_BYTES).map(|piece| piece.part).collect();
    far.windows(2).find(|parts| parts[0] == parts[1])?;
    let mut recipe: FilesRecipe = unpack(files).ok()?;
    (recipe.gives_tallies, recipe.partitions) = (true, None);
    let has_lines = matches!(recipe.reading, Reading::Csv | Reading::FixedWidth);
    pack(recipe).filter(|_| has_lines).map(Recipe::Files)
}

/// The batches are in the order of the pieces.
pub(crate) fn add_tallies(recipe: &mut Recipe, batches: &[RecordBatch]) -> Result<()> {
    let Recipe::Files(files) = recipe else { return Ok(()) };
    let mut recipe: FilesRecipe = unpack(files)?;
    for text in batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten() {
        let (part, stretch) = serde_json::from_str(text).map_err(garbled)?;
        recipe.tallies.entry(part).or_default().push(stretch);
    }
    *files = serde_json::to_value(recipe).map_err(garbled)?;
    Ok(())
}

type QuoteOf = dyn Fn(&Arc<TextFile>) -> Result<Option<u8>> + Send + Sync;

pub(super) struct TallySource {
    pub files: Vec<Arc<TextFile>>,
    pub quote: Box<QuoteOf>,
}

impl TallySource {
    /// The stretch ends where the next piece's reader starts to look. A reader meets any failure itself.
    fn tally(&self, Piece { part, range }: Piece) -> Option<(Range<u64>, Tally)> {
        let file = Some(&self.files[part]).filter(|file| range.end < file.size)?;
        let text = file.open().ok().filter(|text| text.is_plain())?;
        let stretch = range.start.saturating_sub(WINDOW_BYTES)..range.end.saturating_sub(WINDOW_BYTES);
        Some((stretch.clone(), text.tally(stretch, (self.quote)(file).ok()?).ok()?))
    }
}

impl fmt::Debug for TallySource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl Source for TallySource {
    fn name(&self) -> String {
        "tallies".into()
    }

    fn schema(&self) -> SchemaRef {
        TALLIES.clone()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Inexact(self.files.len())
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.files.iter().map(|file| file.size).collect()
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let part = piece.part;
        let row = move |stretch| {
            let text = serde_json::to_string(&(part, stretch)).map_err(garbled)?;
            request.batch(vec![Arc::new(StringArray::from(vec![text]))], 1)
        };
        Ok(Box::new(self.tally(piece).map(row).into_iter()))
    }
}
