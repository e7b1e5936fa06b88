//! Takes a sample of a column when the optimiser first asks for one. So a write gathers no statistics.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::{cast, concat, take};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::hash_utils::{RandomState, create_hashes};

use super::error::Result;
use super::samples::{Sample, Samples};
use super::scan::{Piece, Request, Source, read_pieces};

/// A page is decoded whole, so the rows come from a few stretches.
const STRETCHES: u64 = 16;
/// Each takes a request, for each column.
const DISTANT_STRETCHES: u64 = 4;
const STRETCH_ROWS: u64 = 8192;
/// Of each run of so many rows, two neighbours are taken. They show whether equal values lie together.
const RUN_ROWS: usize = 64;
/// A source with no more rows is its own sample.
const FEW_ROWS: u64 = 4096;
const MAX_SAMPLE_BYTES: usize = 512 * 1024;

pub(crate) struct Sampler {
    source: Arc<dyn Source>,
    samples: Arc<Samples>,
    pub rows: f64,
}

impl Sampler {
    pub fn of(source: &Arc<dyn Source>) -> Option<Self> {
        Some(Self {
            samples: source.samples()?,
            rows: *source.rows().get_value()? as f64,
            source: source.clone(),
        })
    }

    /// `None` if its values are long, or cannot be read. The query will say why, if it needs them.
    pub fn sample(&self, column: usize) -> Option<Arc<Sample>> {
        if let Some(known) = self.samples.0.lock().get(&column) {
            return known.clone();
        }
        let values = self.read(column).ok()?;
        let distinct = guess_distinct(&values, self.rows).ok()?;
        let is_small = values.get_array_memory_size() <= MAX_SAMPLE_BYTES;
        let sample =
            is_small.then(|| Arc::new(Sample { distinct, is_in_order: is_in_order(&values), values }));
        self.samples.0.lock().insert(column, sample.clone());
        sample
    }

    fn read(&self, column: usize) -> Result<ArrayRef> {
        let sizes = self.source.part_sizes();
        let all: u64 = sizes.iter().sum();
        let count = if self.source.is_distant() { DISTANT_STRETCHES } else { STRETCHES };
        let run = RUN_ROWS * all.min(count * STRETCH_ROWS) as usize / (STRETCHES * STRETCH_ROWS) as usize;
        let request = Arc::new(Request::new(&*self.source, Some(&vec![column]))?);
        let mut pieces = Vec::new();
        for batch in read_pieces(self.source.clone(), stretches(&sizes, count), request) {
            let values = batch?.column(0).clone();
            let picked =
                if all <= FEW_ROWS { values } else { take(&values, &pairs(values.len(), run), None)? };
            // Or the sample would keep whole pages.
            pieces.push(picked.as_string_view_opt().map_or(picked.clone(), |texts| Arc::new(texts.gc())));
        }
        Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }
}

fn stretches(sizes: &[u64], count: u64) -> Vec<Piece> {
    let all: u64 = sizes.iter().sum();
    let (step, length) =
        if all <= count * STRETCH_ROWS { (all.max(1), all) } else { (all / count, STRETCH_ROWS) };
    let mut pieces = Vec::new();
    let mut first = 0;
    for (part, &size) in sizes.iter().enumerate() {
        for start in (first / step * step..first + size).step_by(step as usize) {
            let range = start.saturating_sub(first)..(start + length).saturating_sub(first).min(size);
            pieces.extend((!range.is_empty()).then_some(Piece { part, range }));
        }
        first += size;
    }
    pieces
}

/// Each pair has its own place in its run, so that no rhythm of the rows misleads.
fn pairs(rows: usize, run: usize) -> UInt32Array {
    let pair = |number: usize| {
        let first = number * run + (number.wrapping_mul(0x9E37_79B1) >> 13) % (run - 1);
        [first as u32, first as u32 + 1]
    };
    UInt32Array::from_iter_values((0..rows / run).flat_map(pair))
}

fn is_in_order(values: &ArrayRef) -> bool {
    let Some(Ok(numbers)) = values.data_type().is_integer().then(|| cast(values, &DataType::Int64)) else {
        return false;
    };
    let numbers = numbers.as_primitive::<Int64Type>().values();
    20 * numbers.windows(2).filter(|pair| pair[0] > pair[1]).count() < numbers.len()
}

fn guess_distinct(values: &ArrayRef, rows: f64) -> Result<f64> {
    let mut hashes = vec![0; values.len()];
    create_hashes([values], &RandomState::with_seed(0), &mut hashes)?;
    if hashes.len() as f64 >= rows || hashes.len() < 2 {
        return Ok(hashes.iter().collect::<HashSet<_, RandomState>>().len().max(1) as f64);
    }
    let pairs = hashes.as_chunks::<2>().0;
    let changes = pairs.iter().filter(|[a, b]| a != b).count();
    let runs = rows * (changes + 1) as f64 / (pairs.len() + 1) as f64;
    let firsts: Vec<_> =
        (0..pairs.len()).filter(|&at| values.is_valid(2 * at)).map(|at| pairs[at][0]).collect();
    let (taken, seen) =
        (firsts.len() as f64, firsts.iter().collect::<HashSet<_, RandomState>>().len() as f64);
    // If each of so many values has as many rows, a sample of this size shows so many of them.
    let shown = |distinct: f64| distinct * (1.0 - (1.0 - taken / rows).powf(rows / distinct));
    let (mut low, mut high) = (seen.max(1.0), rows);
    while high > 1.01 * low {
        let middle = (low * high).sqrt();
        *(if shown(middle) < seen - 0.01 { &mut low } else { &mut high }) = middle;
    }
    Ok(high.min(runs).max(seen).max(1.0))
}
