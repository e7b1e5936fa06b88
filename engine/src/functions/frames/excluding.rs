//! A function whose frame has an `EXCLUDE`.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::partition;
use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, Volatility, WindowUDFImpl};

use super::frame_values::{FrameFunction, FrameValues, Part};
use super::place::Place;
use crate::syntax::Exclusion;

/// It takes the function's arguments, and then the condition of its `FILTER`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Excluding {
    pub function: FrameFunction,
    pub exclusion: Exclusion,
    name: String,
    signature: Signature,
}

impl Excluding {
    pub fn new(function: FrameFunction, exclusion: Exclusion) -> Self {
        // DataFusion takes two calls for equal by their names.
        let distinct = if function.is_distinct { " DISTINCT" } else { "" };
        let name = format!("{}{distinct} {}", function.function.name(), exclusion.clause());
        Self { function, exclusion, name, signature: Signature::variadic_any(Volatility::Immutable) }
    }
}

impl WindowUDFImpl for Excluding {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(args.name(), self.function.result.clone(), true)))
    }

    fn partition_evaluator(&self, args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        let values = self.function.values(args.input_exprs(), args.input_fields(), Some(self.exclusion))?;
        Ok(Box::new(Evaluator { values, whole: Vec::new(), peers: Vec::new(), row: 0 }))
    }
}

/// It is asked for each row of a whole partition in turn.
#[derive(Debug)]
struct Evaluator {
    values: FrameValues,
    /// Both are empty before the first row.
    whole: Vec<(Range<usize>, Part)>,
    peers: Vec<Range<usize>>,
    row: usize,
}

impl PartitionEvaluator for Evaluator {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        let row = self.row;
        if row == 0 {
            let all = 0..columns[0].len();
            self.peers = match &columns[self.values.arguments + 1..] {
                [] => vec![all.clone()],
                keys => partition(keys)?.ranges(),
            };
            self.whole.push((all, Part::Rows(self.values.rows(columns)?)));
        }
        self.row += 1;
        let peers = self.peers[self.peers.partition_point(|peers| peers.end <= row)].clone();
        self.values.of_row(&mut self.whole, &Place { row, frame: frame.clone(), peers })
    }
}
