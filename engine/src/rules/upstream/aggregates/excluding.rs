//! `EXCLUDE` in a window's frame, which DataFusion lacks.
//!
//! The call becomes a window function of our own. DataFusion gives that each row's frame, of which at most three ranges
//! remain: the rows before the excluded ones, the row itself, and those after.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use datafusion::arrow::compute::{filter, is_not_null, partition};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, PartitionEvaluator, Signature, Volatility, WindowFunctionDefinition,
    WindowUDFImpl, lit,
};
use datafusion::physical_expr::expressions::Literal;

use super::amended::{Amended, keyed_extreme};
use super::block_tree::BlockTree;
use super::sliding::Call;
use crate::functions::unify_floats;
use crate::syntax::Exclusion;

/// The window functions that give the value of one row of the frame.
pub(crate) const PICKS_A_ROW: [&str; 3] = ["first_value", "last_value", "nth_value"];

/// Stands as the last key of `PARTITION BY` until the call's types are settled, as for any other call.
pub(crate) fn exclusion_key(exclusion: Exclusion) -> Expr {
    lit(ScalarValue::LargeUtf8(Some(exclusion.clause().into())))
}

/// Takes a settled window.
pub(crate) fn exclude_from_frames(window: LogicalPlan) -> Result<LogicalPlan> {
    let input = window.inputs()[0].schema().clone();
    let replaced = window.map_expressions(|expr| expr.transform_up(|call| replace(call, &input)))?;
    replaced.transform_data(|window| window.recompute_schema().map(Transformed::yes)).data()
}

fn replace(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let last_key =
        if let Expr::WindowFunction(call) = &expr { call.params.partition_by.last() } else { None };
    let Some(exclusion) = Exclusion::ALL.into_iter().find(|&it| last_key == Some(&exclusion_key(it))) else {
        return Ok(Transformed::no(expr));
    };
    let result = expr.get_type(input)?;
    let Expr::WindowFunction(call) = &mut expr else { return Ok(Transformed::no(expr)) };
    let mut function = call.fun.clone();
    if let WindowFunctionDefinition::AggregateUDF(stock) = &mut function
        && let Some(amendment) = keyed_extreme(stock.name(), &result)
    {
        *stock = Arc::new(Amended { stock: stock.clone(), amendment }.into());
    }
    let params = &mut call.params;
    params.partition_by.pop();
    params.args.push(params.filter.take().map_or(lit(true), |condition| *condition));
    let is_distinct = std::mem::take(&mut params.distinct);
    let excluding = Excluding {
        // DataFusion takes two calls for equal by their names.
        name: format!(
            "{}{} {}",
            function.name(),
            if is_distinct { " DISTINCT" } else { "" },
            exclusion.clause()
        ),
        function,
        exclusion,
        is_distinct,
        ignores_nulls: params.null_treatment == Some(NullTreatment::IgnoreNulls),
        result,
        signature: Signature::variadic_any(Volatility::Immutable),
    };
    call.fun = WindowFunctionDefinition::WindowUDF(Arc::new(excluding.into()));
    Ok(Transformed::yes(expr))
}

/// It takes the function's arguments, and then the condition of its `FILTER`.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Excluding {
    name: String,
    function: WindowFunctionDefinition,
    exclusion: Exclusion,
    is_distinct: bool,
    ignores_nulls: bool,
    result: DataType,
    signature: Signature,
}

impl WindowUDFImpl for Excluding {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(args.name(), self.result.clone(), true)))
    }

    fn partition_evaluator(&self, args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        let arguments = args.input_exprs().len() - 1;
        let task = match (&self.function, self.function.name()) {
            (WindowFunctionDefinition::AggregateUDF(function), _) => Task::Aggregate(Call::over(
                function.clone(),
                (&args.input_exprs()[..arguments], &args.input_fields()[..arguments]),
                &self.result,
                self.is_distinct,
                self.ignores_nulls,
            )),
            (_, "first_value") => Task::Nth(1),
            (_, "last_value") => Task::Nth(-1),
            _ => match args.input_exprs()[1]
                .downcast_ref::<Literal>()
                .map(|n| n.value().cast_to(&DataType::Int64))
            {
                Some(Ok(ScalarValue::Int64(Some(place)))) if place != 0 => Task::Nth(place),
                _ => return plan_err!("nth_value takes a whole number other than 0"),
            },
        };
        Ok(Box::new(Evaluator {
            task,
            arguments,
            exclusion: self.exclusion,
            skips_nulls: self.ignores_nulls && PICKS_A_ROW.contains(&self.function.name()),
            compares: self.is_distinct || ["min", "max"].contains(&self.function.name()),
            row: 0,
            peer_ends: Vec::new(),
            counted: Vec::new(),
            tree: None,
        }))
    }
}

#[derive(Debug)]
enum Task {
    Aggregate(Call),
    /// Counted from 1, or from the end if it is negative.
    Nth(i64),
}

/// It is asked for each row of a whole partition in turn.
#[derive(Debug)]
struct Evaluator {
    task: Task,
    arguments: usize,
    exclusion: Exclusion,
    skips_nulls: bool,
    /// So `-0.0` must be `0.0` to it.
    compares: bool,
    row: usize,
    /// Where each run of peers ends.
    peer_ends: Vec<usize>,
    /// The rows that pass `FILTER` or `IGNORE NULLS`.
    counted: Vec<usize>,
    tree: Option<BlockTree>,
}

impl Evaluator {
    /// `columns` are the arguments, the condition, and the keys of `ORDER BY`.
    fn start(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (arguments, rest) = columns.split_at(self.arguments);
        self.peer_ends = match &rest[1..] {
            [] => vec![rest[0].len()],
            keys => partition(keys)?.ranges().into_iter().map(|peers| peers.end).collect(),
        };
        let counts = match rest[0].as_boolean_opt() {
            _ if self.skips_nulls => is_not_null(&arguments[0])?,
            Some(condition) => condition.clone(),
            None => BooleanArray::new_null(rest[0].len()),
        };
        self.counted = (0..counts.len()).filter(|&row| counts.is_valid(row) && counts.value(row)).collect();
        if let Task::Aggregate(call) = &self.task {
            let kept = |values: &ArrayRef| {
                let values = filter(values, &counts)?;
                if self.compares { unify_floats(&values) } else { Ok(values) }
            };
            self.tree =
                Some(BlockTree::new(call.clone(), arguments.iter().map(kept).collect::<Result<_>>()?));
        }
        Ok(())
    }

    /// What is left of the frame, as positions in `counted`.
    fn remaining(&self, frame: &Range<usize>) -> [Range<usize>; 3] {
        let run = self.peer_ends.partition_point(|&end| end <= self.row);
        let peers = run.checked_sub(1).map_or(0, |before| self.peer_ends[before])..self.peer_ends[run];
        let own = self.row..self.row + 1;
        let parts = match self.exclusion {
            Exclusion::CurrentRow => [0..own.start, 0..0, own.end..usize::MAX],
            Exclusion::Group => [0..peers.start, 0..0, peers.end..usize::MAX],
            Exclusion::Ties => [0..peers.start, own, peers.end..usize::MAX],
        };
        let position = |row: usize| self.counted.partition_point(|&counted| counted < row);
        parts.map(|part| position(part.start.max(frame.start))..position(part.end.min(frame.end)))
    }
}

impl PartitionEvaluator for Evaluator {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        if self.row == 0 {
            self.start(columns)?;
        }
        let remaining = self.remaining(frame);
        self.row += 1;
        let position = match (&mut self.tree, &self.task) {
            (Some(tree), _) => return tree.aggregate(&remaining),
            (None, &Task::Nth(place)) => nth(remaining, place),
            (None, _) => None,
        };
        match position {
            Some(position) => ScalarValue::try_from_array(&columns[0], self.counted[position]),
            None => ScalarValue::try_from(columns[0].data_type()),
        }
    }
}

fn nth([before, own, after]: [Range<usize>; 3], place: i64) -> Option<usize> {
    let mut positions = before.chain(own).chain(after);
    let skipped = place.unsigned_abs() as usize - 1;
    if place > 0 { positions.nth(skipped) } else { positions.nth_back(skipped) }
}
