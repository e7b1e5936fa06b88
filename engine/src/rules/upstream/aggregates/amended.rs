//! Stock aggregates with one of their accumulators replaced, or with less demand on the order of their input.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float32Type, Float64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, ExprSchemable, GroupsAccumulator, LogicalPlan,
    Signature,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion_functions_aggregate_common::aggregate::groups_accumulator::prim_op::PrimitiveGroupsAccumulator;
use serde::{Deserialize, Serialize};

use super::distinct_counts::DistinctCounts;
use super::first_values::FirstValues;
use super::keyed_extreme::KeyedExtreme;
use super::middle::Middle;
use super::one_group::OneGroup;
use super::recomputed::Recomputed;
use super::sliding::Sliding;
use super::sliding_floats::SlidingFloats;
use super::sorted_lists::SortedLists;
use crate::functions::Call;
use crate::functions::needs_order_key;

/// How the names start of the aggregates that add up floats.
const FLOAT_TOTALS: [&str; 7] = ["avg", "corr", "covar", "regr_", "stddev", "sum", "var"];

/// These take back the rows that leave a frame.
const RETRACTING: [&str; 7] = ["avg", "checked_sum", "count", "exact_avg", "max", "min", "sum"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Amendment {
    /// Stock gives each group a hash table of some 25 kB, of which it reports little.
    DistinctCounts,
    /// In a group, stock lets the value after a NaN win, and starts from the largest finite float.
    FloatExtreme { is_max: bool },
    /// Stock cannot compare lists of lists, and compares intervals by their parts.
    KeyedExtreme { is_max: bool },
    /// Stock has the input sorted for `string_agg`, so that two calls cannot have different orders, and takes time by
    /// the square of a group's rows.
    SortsItself,
    /// Stock has an accumulator for each group.
    FirstValues,
    /// Stock's accumulator for many groups passes over `DISTINCT` in `bit_xor`.
    GroupByGroup,
    /// Stock subtracts the values that leave a frame, and so never recovers from 1e20 or from infinity. Where it cannot
    /// subtract, it refuses the frame.
    Sliding,
    /// Stock refuses a frame whose start moves.
    Recomputed,
    /// Stock searches the whole frame for each row's median.
    Middle,
}

/// The last rule, since others know aggregates by their names.
#[derive(Debug)]
pub(crate) struct AmendAggregates;

impl OptimizerRule for AmendAggregates {
    fn name(&self) -> &str {
        "amend_aggregates"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)) {
            return Ok(Transformed::no(plan));
        }
        let input = plan.inputs()[0].schema().clone();
        plan.map_expressions(|expr| expr.transform_up(|call| amend(call, &input)))
    }
}

fn amend(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let first_type = |args: &[Expr]| args.first().map_or(Ok(DataType::Null), |value| value.get_type(input));
    let (function, amendment) = match &mut expr {
        Expr::AggregateFunction(call) => {
            let kind = first_type(&call.params.args)?;
            let params = &call.params;
            let amendment = match call.func.name() {
                "count" if params.distinct && params.args.len() == 1 && !kind.is_null() => {
                    Some(Amendment::DistinctCounts)
                }
                name @ ("min" | "max") if matches!(kind, DataType::Float32 | DataType::Float64) => {
                    Some(Amendment::FloatExtreme { is_max: name == "max" })
                }
                "bit_xor" if params.distinct => Some(Amendment::GroupByGroup),
                "string_agg" | "array_agg" if params.distinct || !params.order_by.is_empty() => {
                    Some(Amendment::SortsItself)
                }
                "any_value" | "first_value" if params.order_by.is_empty() => Some(Amendment::FirstValues),
                name => keyed_extreme(name, &kind),
            };
            (&mut call.func, amendment)
        }
        Expr::WindowFunction(call) => {
            let kind = first_type(&call.params.args)?;
            let is_distinct = call.params.distinct;
            let moves = !call.params.window_frame.start_bound.is_unbounded();
            let varies = moves || !call.params.window_frame.end_bound.is_unbounded();
            let WindowFunctionDefinition::AggregateUDF(function) = &mut call.fun else {
                return Ok(Transformed::no(expr));
            };
            let is_total = FLOAT_TOTALS.iter().any(|start| function.name().starts_with(start));
            let is_logical = ["bit_", "bool_"].iter().any(|start| function.name().starts_with(start));
            let slides = !is_distinct && (kind.is_floating() && is_total || is_logical);
            let is_median = function.name() == "median" && varies && !is_distinct && kind.is_numeric();
            let amendment = keyed_extreme(function.name(), &kind)
                .or(slides.then_some(Amendment::Sliding))
                .or(is_median.then_some(Amendment::Middle));
            let retracts = RETRACTING.contains(&function.name())
                && (!is_distinct || !["avg", "sum"].contains(&function.name()));
            (function, amendment.or((moves && !retracts).then_some(Amendment::Recomputed)))
        }
        _ => return Ok(Transformed::no(expr)),
    };
    let Some(amendment) = amendment.filter(|_| !function.inner().is::<Amended>()) else {
        return Ok(Transformed::no(expr));
    };
    *function = Arc::new(Amended { stock: function.clone(), amendment }.into());
    Ok(Transformed::yes(expr))
}

pub(super) fn keyed_extreme(function: &str, kind: &DataType) -> Option<Amendment> {
    let is_extreme = matches!(function, "min" | "max");
    (is_extreme && needs_order_key(kind)).then_some(Amendment::KeyedExtreme { is_max: function == "max" })
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Amended {
    pub stock: Arc<AggregateUDF>,
    pub amendment: Amendment,
}

/// NaN is above every number.
macro_rules! float_extremes {
    ($arrow:ty, $native:ty, $data_type:expr, $is_max:expr) => {{
        let is_max = $is_max;
        let keep_better = move |best: &mut $native, value: $native| {
            if value.total_cmp(best).is_gt() == is_max {
                *best = value;
            }
        };
        let worst = if is_max { <$native>::NEG_INFINITY } else { <$native>::NAN };
        Box::new(
            PrimitiveGroupsAccumulator::<$arrow, _>::new($data_type, keep_better).with_starting_value(worst),
        )
    }};
}

impl AggregateUDFImpl for Amended {
    fn name(&self) -> &str {
        self.stock.name()
    }

    fn signature(&self) -> &Signature {
        self.stock.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.stock.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.stock.return_type(types)
    }

    fn return_field(&self, fields: &[FieldRef]) -> Result<FieldRef> {
        self.stock.return_field(fields)
    }

    fn is_nullable(&self) -> bool {
        self.stock.is_nullable()
    }

    fn default_value(&self, kind: &DataType) -> Result<ScalarValue> {
        self.stock.default_value(kind)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if self.amendment != Amendment::SortsItself || args.is_distinct {
            return self.stock.state_fields(args);
        }
        let list = |(field, position): (&FieldRef, usize)| {
            let kind = DataType::new_list(field.data_type().clone(), true);
            Field::new(format!("{}[{position}]", args.name), kind, true).into()
        };
        Ok(args.input_fields[..1].iter().chain(args.ordering_fields).zip(0..).map(list).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        match self.amendment {
            Amendment::KeyedExtreme { is_max } => {
                Ok(Box::new(KeyedExtreme::new(args.return_type(), is_max)?))
            }
            Amendment::Middle => {
                let kind = args.expr_fields[0].data_type().clone();
                Ok(Box::new(Middle::new(Call::new(self.stock.clone(), args), &kind)?))
            }
            // Stock counts each nested value as large as the batch that it came in.
            Amendment::DistinctCounts if args.expr_fields[0].data_type().is_nested() => {
                let counts = DistinctCounts::new(args.expr_fields[0].data_type().clone())?;
                Ok(Box::new(OneGroup::new(Box::new(counts), &args)?))
            }
            Amendment::SortsItself => match SortedLists::new(&args) {
                Some(lists) => Ok(Box::new(OneGroup::new(Box::new(lists), &args)?)),
                None => self.stock.accumulator(args),
            },
            _ => self.stock.accumulator(args),
        }
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if self.amendment == Amendment::Middle {
            return self.accumulator(args);
        } else if let (Amendment::Sliding, name @ ("sum" | "avg"), DataType::Float64) =
            (self.amendment, self.name(), args.expr_fields[0].data_type())
        {
            return Ok(Box::new(SlidingFloats::new(name == "avg")));
        }
        let call = Call::new(Arc::new(self.clone().into()), args);
        Ok(match self.amendment {
            Amendment::Recomputed => Box::new(Recomputed { call, frame: Vec::new() }),
            _ => Box::new(Sliding::new(call)?),
        })
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        match self.amendment {
            Amendment::DistinctCounts | Amendment::FirstValues | Amendment::FloatExtreme { .. } => true,
            Amendment::SortsItself => SortedLists::new(&args).is_some(),
            _ => false,
        }
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(match (self.amendment, args.expr_fields[0].data_type()) {
            (Amendment::SortsItself, _) => match SortedLists::new(&args) {
                Some(lists) => Box::new(lists),
                None => self.stock.create_groups_accumulator(args)?,
            },
            (Amendment::FirstValues, kind) => {
                Box::new(FirstValues::new(kind.clone(), args.ignore_nulls || self.name() == "any_value"))
            }
            (Amendment::FloatExtreme { is_max }, kind @ DataType::Float32) => {
                float_extremes!(Float32Type, f32, kind, is_max)
            }
            (Amendment::FloatExtreme { is_max }, kind) => float_extremes!(Float64Type, f64, kind, is_max),
            (_, kind) => Box::new(DistinctCounts::new(kind.clone())?),
        })
    }

    /// Such an aggregate is told its order, but does not get its input sorted.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        match self.amendment {
            Amendment::SortsItself => AggregateOrderSensitivity::Beneficial,
            _ => self.stock.order_sensitivity(),
        }
    }
}
