//! Tests a scan's conditions on their own columns first, so that the others are decoded only for the rows that pass.
//!
//! The plan tests each condition again. So one that rules out few rows, or fails, is simply passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;

use super::stand_ins::StandIns;
use crate::common::{BATCH_ROWS, Request, Result, Sieve};
use crate::parquet::{Decoded, ParquetFile, Verdicts, Wanted};

/// So many rows show whether a condition is worth testing.
const TRIAL_ROWS: usize = 256;
/// If more pass, picking them out costs more than it spares.
const MOST_PASSING: f64 = 0.5;

/// Makes the columns of a request from those that a file has.
pub(super) type Assemble<'a> = &'a dyn Fn(&Request, &RecordBatch) -> Result<RecordBatch>;

pub(super) struct Sift<'a> {
    pub file: &'a ParquetFile,
    pub group: usize,
    pub assemble: Assemble<'a>,
    pub stand_ins: &'a StandIns,
}

/// All that is asked of some columns.
struct Condition {
    columns: Request,
    test: Arc<dyn PhysicalExpr>,
    /// If it has one column, and that is in memory.
    kept: Option<Arc<Decoded>>,
    /// For each of that column's codes, if it has few.
    verdicts: Option<Verdicts>,
}

impl Sift<'_> {
    /// `width` is that of the table, without the engine's own columns.
    pub fn narrow(&self, mut wanted: Wanted, request: &Request, width: usize) -> Wanted {
        if wanted.len() == 0 {
            return wanted;
        }
        let mut tried = Vec::new();
        for (columns, tests) in by_columns(request) {
            if columns.iter().any(|&position| self.stand_ins.replace(position)) {
                continue;
            }
            let Ok(condition) = self.prepare(request, &columns, conjunction(tests), &wanted) else {
                continue;
            };
            if condition.columns.columns.iter().any(|&column| column >= width) {
                continue;
            }
            let trial = trial_rows(&wanted, condition.kept.is_some());
            if let Ok(passing) = self.passing(&condition, &trial) {
                tried.push((passing.len() as f64 / trial.len() as f64, condition));
            }
        }
        tried.retain(|(share, _)| *share <= MOST_PASSING);
        tried.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, condition) in tried {
            wanted = self.passing(&condition, &wanted).map_or(wanted, Wanted::from);
        }
        wanted
    }

    fn prepare(
        &self,
        request: &Request,
        positions: &[usize],
        test: Arc<dyn PhysicalExpr>,
        wanted: &Wanted,
    ) -> Result<Condition> {
        let columns = request.narrowed(positions)?;
        let test = test.transform_up(|part| {
            let Some(column) = part.downcast_ref::<Column>() else { return Ok(Transformed::no(part)) };
            let position = positions.partition_point(|&at| at < column.index());
            Ok(Transformed::yes(Arc::new(Column::new(column.name(), position)) as _))
        })?;
        let kept = match columns.columns[..] {
            [column] => self.file.kept(self.group, column, wanted.len())?,
            _ => None,
        };
        let mut condition = Condition { columns, test: test.data, kept, verdicts: None };
        if let Some(Decoded::Coded(coded)) = condition.kept.as_deref() {
            condition.verdicts =
                coded.possible_values(wanted.len()).and_then(|it| condition.judge_values(it));
        }
        Ok(condition)
    }

    fn passing(&self, condition: &Condition, wanted: &Wanted) -> Result<Vec<u32>> {
        let mut passing = Vec::new();
        if let (Some(Decoded::Coded(coded)), Some(verdicts)) =
            (condition.kept.as_deref(), &condition.verdicts)
        {
            for done in (0..wanted.len()).step_by(BATCH_ROWS) {
                coded.add_passing(verdicts, &wanted.batch(done, BATCH_ROWS), &mut passing);
            }
            return Ok(passing);
        }
        let mut done = 0;
        for batch in self.file.read(self.group, wanted.clone(), &condition.columns.columns)? {
            let verdicts = condition.judge(&(self.assemble)(&condition.columns, &batch?)?)?;
            passing.extend(verdicts.set_indices().map(|at| wanted.row(done + at)));
            done += verdicts.len();
        }
        Ok(passing)
    }
}

impl Condition {
    fn judge(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let verdicts = self.test.evaluate(batch)?.into_array(batch.num_rows())?;
        Ok(match (verdicts.as_boolean_opt(), verdicts.nulls()) {
            (Some(verdicts), Some(known)) => verdicts.values() & known.inner(),
            (Some(verdicts), None) => verdicts.values().clone(),
            (None, _) => BooleanBuffer::new_set(batch.num_rows()),
        })
    }

    /// `None` if it fails for one, or if the column has another type by now.
    fn judge_values(&self, values: ArrayRef) -> Option<Verdicts> {
        let field = self.columns.schema.field(0);
        let batch = RecordBatch::try_from_iter_with_nullable([(field.name(), values, true)]).ok()?;
        let is_alike = batch.column(0).data_type() == field.data_type();
        Some(Verdicts::new(is_alike.then(|| self.judge(&batch))?.ok()?.iter().collect()))
    }
}

/// The two halves of a `BETWEEN` rule out many rows only together.
fn by_columns(request: &Request) -> BTreeMap<Vec<usize>, Vec<Arc<dyn PhysicalExpr>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for filter in request.filters.iter().filter(|filter| !is_volatile(filter)) {
        let test = Sieve::strictest(filter);
        let columns: BTreeSet<_> = test.iter().flat_map(collect_columns).map(|it| it.index()).collect();
        if !columns.is_empty() {
            all.entry(columns.into_iter().collect()).or_default().extend(test);
        }
    }
    all
}

/// Neighbours are less telling, but cheaper to decode.
fn trial_rows(wanted: &Wanted, may_spread: bool) -> Wanted {
    // Odd, so that it falls in with no rhythm of the rows.
    let step = if may_spread { (wanted.len() / TRIAL_ROWS) | 1 } else { 1 };
    (0..wanted.len()).step_by(step).take(TRIAL_ROWS).map(|at| wanted.row(at)).collect::<Vec<_>>().into()
}
