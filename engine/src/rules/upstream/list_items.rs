//! Keeps the computed items of an `IN` list from being taken for constants.
//!
//! DataFusion tries them on no rows, for which a `CASE` gives just the constant of its `ELSE`.

use crate::common::portable;
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use serde::{Deserialize, Serialize};

/// It comes after the simplifier, which computes the constants.
#[derive(Debug)]
pub(crate) struct ComputeListItems;

impl OptimizerRule for ComputeListItems {
    fn name(&self) -> &str {
        "compute_list_items"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            if !expr
                .exists(|part| Ok(matches!(part, Expr::InList(test) if test.list.iter().any(is_computed))))?
            {
                return Ok(Transformed::no(expr));
            }
            let name = names.save(&expr);
            let marked = expr.transform_up(|mut part| {
                if let Expr::InList(test) = &mut part {
                    for item in test.list.iter_mut().filter(|item| is_computed(item)) {
                        let for_each_row = ForEachRow(Signature::any(1, Volatility::Immutable));
                        *item = ScalarUDF::from(for_each_row).call(vec![std::mem::take(item)]);
                    }
                }
                Ok(Transformed::yes(part))
            })?;
            Ok(marked.update_data(|expr| name.restore(expr)))
        })
    }
}

fn is_computed(item: &Expr) -> bool {
    !matches!(item, Expr::Literal(..) | Expr::Column(_))
}

/// Gives its argument, as an array.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ForEachRow(#[serde(with = "portable::signature")] Signature);

impl ScalarUDFImpl for ForEachRow {
    fn name(&self) -> &str {
        "for_each_row"
    }

    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        Ok(args[0].schema_name().to_string())
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(args.arg_fields[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        call.args.swap_remove(0).into_array(call.number_rows).map(ColumnarValue::Array)
    }
}
