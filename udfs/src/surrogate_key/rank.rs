//! The window function behind the keys: `dense_rank() - 1`, in one pass and without a `ScalarValue` per row.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{Expr, PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl};

/// `key_rank() OVER (ORDER BY keys)`.
pub(super) fn rank_by(keys: impl IntoIterator<Item = Expr>) -> Expr {
    let mut call = WindowFunction::new(Arc::new(key_rank()), vec![]);
    call.params.order_by = keys.into_iter().map(|key| key.sort(true, false)).collect();
    call.into()
}

/// The function that a call of `surrogate_key_int64` becomes.
pub fn key_rank() -> WindowUDF {
    KeyRank { signature: Signature::nullary(Volatility::Immutable) }.into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct KeyRank {
    signature: Signature,
}

impl WindowUDFImpl for KeyRank {
    fn name(&self) -> &str {
        "key_rank"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(args.name(), DataType::Int64, false)))
    }

    fn partition_evaluator(&self, _args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(KeyRankEvaluator))
    }
}

#[derive(Debug)]
struct KeyRankEvaluator;

impl PartitionEvaluator for KeyRankEvaluator {
    fn include_rank(&self) -> bool {
        true
    }

    fn evaluate_all_with_rank(&self, rows: usize, peer_groups: &[Range<usize>]) -> Result<ArrayRef> {
        let mut keys = Vec::with_capacity(rows);
        for (peers, key) in peer_groups.iter().zip(0_i64..) {
            keys.extend(repeat_n(key, peers.len()));
        }
        Ok(Arc::new(Int64Array::from(keys)))
    }
}
