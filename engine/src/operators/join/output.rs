//! Which rows and columns a join gives. Its left side is the held one.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch, new_null_array};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::FilterBuilder;
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::{JoinSide, JoinType};
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;

use crate::operators::batches::with_columns;

#[derive(Debug)]
pub(super) struct Output {
    kind: JoinType,
    /// Where each comes from. A mark is of neither side.
    pub columns: Vec<(JoinSide, usize)>,
    pub schema: SchemaRef,
}

impl Output {
    pub fn of(join: &dyn ExecutionPlan, kind: JoinType, projection: Option<&[usize]>) -> Self {
        use JoinType as J;
        let sides = match kind {
            J::LeftSemi | J::LeftAnti | J::LeftMark => 0..1,
            J::RightSemi | J::RightAnti | J::RightMark => 1..2,
            _ => 0..2,
        };
        let of_side = |side: usize| {
            (0..join.children()[side].schema().fields().len())
                .map(move |at| ([JoinSide::Left, JoinSide::Right][side], at))
        };
        let mark = matches!(kind, J::LeftMark | J::RightMark).then_some((JoinSide::None, 0));
        let all: Vec<_> = sides.flat_map(of_side).chain(mark).collect();
        let columns = projection.map_or(all.clone(), |kept| kept.iter().map(|&at| all[at]).collect());
        Self { kind, columns, schema: join.schema() }
    }

    pub fn gives_pairs(&self) -> bool {
        matches!(self.kind, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full)
    }

    /// Whether a streamed row with one partner comes out once, and with nothing of that partner.
    pub fn only_checks(&self) -> bool {
        matches!(self.kind, JoinType::Inner | JoinType::Right | JoinType::RightSemi)
            && self.columns.iter().all(|(side, _)| *side == JoinSide::Right)
    }

    pub fn all_streamed(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.columns.iter().map(|&(_, position)| rows.column(position).clone());
        with_columns(self.schema.clone(), columns.collect(), rows.num_rows())
    }

    /// Whether rows of that side come out by themselves.
    pub fn gives_alone(&self, side: JoinSide) -> bool {
        use JoinType as J;
        matches!(
            (side, self.kind),
            (JoinSide::Left, J::Left | J::Full | J::LeftAnti | J::LeftSemi | J::LeftMark)
                | (JoinSide::Right, J::Right | J::Full | J::RightAnti | J::RightSemi | J::RightMark)
        )
    }

    /// Those of a side's `rows` that do.
    pub fn alone(
        &self,
        side: JoinSide,
        rows: &RecordBatch,
        has_partner: BooleanBuffer,
    ) -> Result<RecordBatch> {
        let chosen = match self.kind {
            JoinType::LeftSemi | JoinType::RightSemi => has_partner.clone(),
            JoinType::LeftMark | JoinType::RightMark => BooleanBuffer::new_set(has_partner.len()),
            _ => !&has_partner,
        };
        let chosen = FilterBuilder::new(&chosen.into()).optimize().build();
        let column = |(&(own, position), field): (&(JoinSide, usize), &FieldRef)| match own {
            JoinSide::None => Ok(Arc::new(BooleanArray::from(has_partner.clone())) as ArrayRef),
            _ if own == side => chosen.filter(rows.column(position)),
            _ => Ok(new_null_array(field.data_type(), chosen.count())),
        };
        if chosen.count() == 0 {
            return Ok(self.nothing());
        }
        let columns = self.columns.iter().zip(self.schema.fields()).map(column);
        with_columns(self.schema.clone(), columns.collect::<Result<_, _>>()?, chosen.count())
    }

    pub fn nothing(&self) -> RecordBatch {
        RecordBatch::new_empty(self.schema.clone())
    }
}
