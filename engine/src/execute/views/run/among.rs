//! The condition that some columns have one of a set of values. NULL is a value.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::logical_expr::{LogicalPlanBuilder as Plan, try_cast};

use super::scratch::Held;
use crate::catalog::Table;
use crate::common::{Batches, Result, read_columns};
use crate::execute::context::Context;
use crate::execute::plans::{column, join, pick, row_ids, scan, select};
use crate::execute::views::recipe::Node;
use crate::storage::TableSource;

#[derive(Clone)]
pub(super) struct Among {
    /// No row repeats.
    set: Held,
    /// Each column, and the set's column that it must equal.
    pairs: Vec<(usize, usize)>,
    /// The types that the set's columns are compared in.
    types: Vec<DataType>,
}

impl Among {
    pub fn new(set: Held, columns: &[usize]) -> Self {
        Self { types: set.types.clone(), set, pairs: columns.iter().copied().zip(0..).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    pub fn width(&self) -> usize {
        self.pairs.len()
    }

    /// The weaker condition on those columns that have a place elsewhere, unless none has.
    pub fn moved(&self, place: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let pairs: Vec<_> =
            self.pairs.iter().filter_map(|&(ours, theirs)| Some((place(ours)?, theirs))).collect();
        (!pairs.is_empty()).then(|| Self { pairs, ..self.clone() })
    }

    /// For the columns of a node, if they are narrower integers than the set's. A value that does not fit is taken for NULL.
    pub fn fitted_to(mut self, node: &Node) -> Self {
        self.pairs.iter().for_each(|&(ours, theirs)| self.types[theirs] = node.columns[ours].kind.clone());
        self
    }

    /// For columns that have been stored since they were computed.
    pub fn as_stored(&self) -> Self {
        Self {
            types: self.set.table.columns.iter().map(|column| column.data_type.to_arrow()).collect(),
            ..self.clone()
        }
    }

    pub fn values(&self, context: &Context) -> Result<Plan> {
        let is_as_computed = |at: usize| self.types[at] == self.set.types[at];
        let value = |&(_, at): &(usize, usize)| {
            if is_as_computed(at) { column(at) } else { try_cast(column(at), self.types[at].clone()) }
        };
        let values = select(self.set.rows(context)?, self.pairs.iter().map(value))?;
        let is_distinct = self.width() == self.types.len() && (0..self.width()).all(is_as_computed);
        Ok(if is_distinct { values } else { values.distinct()? })
    }

    /// The rows that meet it. Of the joins, the inner one is the fastest.
    pub fn keep(&self, context: &Context, rows: Plan) -> Result<Plan> {
        let width = rows.schema().fields().len();
        let (ours, theirs): (Vec<_>, Vec<_>) = self.pairs.iter().map(|pair| pair.0).zip(0..).unzip();
        pick(join(rows, &ours, self.values(context)?, &theirs)?, 0..width)
    }

    /// Whether it fails for a row whose columns are all NULL.
    pub fn rules_out_nulls(&self, context: &Context) -> Result<bool> {
        for batch in self.read(context)? {
            if batch?.columns().iter().all(|values| values.null_count() > 0) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A scan of at least the rows that meet it, with their ids. It tests only the column that tells the most rows apart,
    /// and decodes the others that are `needed` only in the rows that pass.
    pub async fn narrow_scan(&self, context: &Context, table: &Arc<Table>, needed: &[usize]) -> Result<Plan> {
        if table.live_rows() <= context.transaction.store().row_group_rows as u64 {
            return scan(context, table, None);
        }
        let best = self.most_telling(context)?;
        let tested = best.pairs[0].0;
        let kind = |at: usize| table.columns[at].data_type.to_arrow();
        let rows = best.keep(context, scan(context, table, None)?)?;
        if needed.len() <= 2 && needed.iter().all(|&at| at == tested || kind(at).is_primitive()) {
            return Ok(rows);
        }
        scan(context, table, Some(&row_ids(context, rows, table.columns.len()).await?))
    }

    /// By the set's first rows.
    fn most_telling(&self, context: &Context) -> Result<Self> {
        let mut seen = vec![HashSet::new(); self.width()];
        for batch in self.read(context)?.take(if self.width() > 1 { 4 } else { 0 }) {
            for (values, seen) in batch?.columns().iter().zip(&mut seen) {
                let mut hashes = vec![0; values.len()];
                seen.extend(
                    create_hashes([values], &RandomState::with_seed(0), &mut hashes)?.iter().copied(),
                );
            }
        }
        let best = (0..self.width()).rev().max_by_key(|&at| seen[at].len()).unwrap_or_default();
        Ok(Self { pairs: vec![self.pairs[best]], ..self.clone() })
    }

    fn read(&self, context: &Context) -> Result<Batches> {
        let source = TableSource::new(context.transaction.store().clone(), self.set.table.clone());
        read_columns(Arc::new(source), self.pairs.iter().map(|pair| pair.1).collect())
    }
}
