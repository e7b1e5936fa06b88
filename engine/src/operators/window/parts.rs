//! A call taken apart, to make one that gives the same values from rows in another form.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{WindowFrame, WindowFunctionDefinition};
use datafusion::physical_expr::expressions::{CastExpr, Column, lit};
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, WindowExpr};
use datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::windows::create_window_expr;

use super::quirks::{function_of, has_filter, ignores_nulls, whole_number};
use super::summaries::States;
use crate::functions::{Excluding, FrameFunction, PICKS_A_ROW};

/// How the names start of the aggregates whose result does not depend on the order of their rows.
const BLIND_TO_ORDER: [&str; 16] = [
    "approx_distinct",
    "avg",
    "bit_",
    "bool_",
    "checked_sum",
    "corr",
    "count",
    "covar",
    "exact_avg",
    "max",
    "median",
    "min",
    "regr_",
    "stddev",
    "sum",
    "var",
];

pub(super) struct Parts {
    function: WindowFunctionDefinition,
    name: String,
    arguments: Vec<Arc<dyn PhysicalExpr>>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    order: Vec<PhysicalSortExpr>,
    frame: WindowFrame,
    ignores_nulls: bool,
    is_distinct: bool,
}

impl Parts {
    /// `None` if it has a part that DataFusion does not show.
    pub fn of(call: &dyn WindowExpr) -> Option<Self> {
        let (function, arguments, ignores_nulls, is_distinct) = match function_of(call) {
            Some(own) => (own.fun().clone().into(), own.args().to_vec(), ignores_nulls(own)?, false),
            None => {
                let plain = call.as_any().downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
                let sliding =
                    call.as_any().downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr);
                let own = plain.or(sliding).filter(|_| !has_filter(call))?;
                (Arc::new(own.fun().clone()).into(), own.expressions(), own.ignore_nulls(), own.is_distinct())
            }
        };
        let (keys, order) = (call.partition_by().to_vec(), call.order_by().to_vec());
        let (name, frame) = (call.name().into(), WindowFrame::clone(call.get_window_frame()));
        Some(Self { function, name, arguments, keys, order, frame, ignores_nulls, is_distinct })
    }

    fn is_blind_to_order(&self) -> bool {
        let WindowFunctionDefinition::AggregateUDF(function) = &self.function else { return false };
        BLIND_TO_ORDER.iter().any(|start| function.name().starts_with(start))
            && !function.name().ends_with("_by")
    }

    /// Whether it is an aggregate whose state may grow with its rows.
    pub fn holds_values(&self) -> bool {
        let is_aggregate = matches!(self.function, WindowFunctionDefinition::AggregateUDF(_));
        let is_large = ["approx_distinct", "median"].contains(&self.function.name());
        is_aggregate && (self.is_distinct || is_large || !self.is_blind_to_order())
    }

    /// For the reversed rows, if it may need all rows further on and would then need none.
    pub fn reversed(self) -> Option<Self> {
        let looks_to_end = !self.frame.start_bound.is_unbounded() && self.frame.end_bound.is_unbounded();
        let order = self.order.iter().map(PhysicalSortExpr::reverse).collect();
        (looks_to_end && self.is_blind_to_order()).then(|| Self {
            order,
            frame: self.frame.reverse(),
            ..self
        })
    }

    /// If each value counts from its first row on: the argument, and the call without `DISTINCT` over a column that has
    /// NULL for each repeat.
    pub fn without_distinct(self, column: Column) -> Option<(Arc<dyn PhysicalExpr>, Self)> {
        let [value] = &self.arguments[..] else { return None };
        (self.is_distinct && self.frame.start_bound.is_unbounded() && self.is_blind_to_order())
            .then(|| value.clone())
            .map(|value| (value, Self { arguments: vec![Arc::new(column)], is_distinct: false, ..self }))
    }

    /// For rows in which the text views of `schema` have another type.
    pub fn making_views(mut self, schema: &SchemaRef) -> Result<Self> {
        let as_view = |part: Arc<dyn PhysicalExpr>| {
            Ok(match part.is::<Column>() && part.data_type(schema)? == DataType::Utf8View {
                true => Transformed::yes(Arc::new(CastExpr::new(part, DataType::Utf8View, None)) as _),
                false => Transformed::no(part),
            })
        };
        let order = self.order.iter_mut().map(|key| &mut key.expr);
        for value in self.arguments.iter_mut().chain(&mut self.keys).chain(order) {
            *value = value.clone().transform_up(as_view).data()?;
        }
        Ok(self)
    }

    /// If it can be computed from summaries of the rows that are further off.
    pub fn states(self, schema: &Schema, result: &DataType) -> Result<Option<States>> {
        let Self { function, mut arguments, ignores_nulls, is_distinct, .. } = self;
        let excluding = match &function {
            WindowFunctionDefinition::WindowUDF(own) => own.inner().downcast_ref::<Excluding>(),
            WindowFunctionDefinition::AggregateUDF(_) => None,
        };
        let is_aggregate = matches!(function, WindowFunctionDefinition::AggregateUDF(_));
        let picks_none =
            function.name() == "nth_value" && whole_number(&arguments[1]).is_none_or(|nth| nth == 0);
        let (function, exclusion) = match excluding {
            Some(own) => (own.function.clone(), Some(own.exclusion)),
            None if is_aggregate || PICKS_A_ROW.contains(&function.name()) && !picks_none => {
                arguments.push(lit(true));
                (FrameFunction { function, is_distinct, ignores_nulls, result: result.clone() }, None)
            }
            None => return Ok(None),
        };
        let fields = arguments.iter().map(|it| it.return_field(schema)).collect::<Result<Vec<_>>>()?;
        let values = function.values(&arguments, &fields, exclusion)?;
        Ok(Some(States { values, columns: arguments }))
    }

    pub fn call(self, schema: &SchemaRef) -> Result<Arc<dyn WindowExpr>> {
        let Self { function, name, arguments, keys, order, frame, ignores_nulls, is_distinct } = self;
        create_window_expr(
            &function,
            name,
            &arguments,
            &keys,
            &order,
            Arc::new(frame),
            schema.clone(),
            ignores_nulls,
            is_distinct,
            None,
        )
    }
}
