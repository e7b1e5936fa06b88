//! Gives floats one zero and one NaN wherever they are compared, sorted or grouped.
//!
//! Arrow compares their bits, by which -0.0 is below 0.0, and the NaN of `0.0 / 0.0` is below every number while that of
//! `'NaN'` is above. DataFusion mends the zeros in some operators only, so that its answer depends on the plan.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    ColumnarValue, Distinct, Expr, ExprSchemable, LogicalPlan, Operator, Projection, ReturnFieldArgs,
    ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, SortExpr, Volatility,
};
use datafusion::optimizer::AnalyzerRule;
use serde::{Deserialize, Serialize};

use crate::common::portable;
use crate::functions::{COMPARING, has_floats, unify_floats};

/// It expects coerced types, and that subqueries have become joins.
#[derive(Debug)]
pub(crate) struct UnifyFloats;

impl AnalyzerRule for UnifyFloats {
    fn name(&self) -> &str {
        "unify_floats"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|node| match may_have_floats(&node)? {
            true => in_operator(node).map(Transformed::yes),
            false => Ok(Transformed::no(node)),
        })
        .data()
    }
}

/// Most operators have none, and this is far quicker than finding each operand's type.
fn may_have_floats(node: &LogicalPlan) -> Result<bool> {
    let has_any = |schema: &DFSchema| schema.fields().iter().any(|field| has_floats(field.data_type()));
    if node.inputs().iter().any(|input| has_any(input.schema())) {
        return Ok(true);
    }
    let may_make_float = |part: &Expr| match part {
        Expr::Literal(value, _) => has_floats(&value.data_type()),
        Expr::Cast(cast) => has_floats(cast.field.data_type()),
        Expr::TryCast(cast) => has_floats(cast.field.data_type()),
        other => matches!(other, Expr::ScalarFunction(_) | Expr::ScalarSubquery(_)),
    };
    let search = node.apply_expressions(|expr| {
        Ok(if expr.exists(|part| Ok(may_make_float(part)))? {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    })?;
    Ok(search == TreeNodeRecursion::Stop)
}

fn in_operator(node: LogicalPlan) -> Result<LogicalPlan> {
    let schema = merge_schema(&node.inputs());
    let names = NamePreserver::new(&node);
    let keeps_names = matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_));
    let unify_key = |key: &mut Expr| -> Result<()> {
        let name = names.save(key);
        unify(key, &schema)?;
        *key = name.restore(mem::take(key));
        Ok(())
    };
    let in_parts = |expr: Expr| {
        // The name of a call shows the keys of its `ORDER BY` in full.
        let name = names.save(&expr);
        let unified =
            expr.transform_up(|mut part| in_expression(&mut part, &schema).map(|()| Transformed::yes(part)));
        Ok(unified?.update_data(|expr| if keeps_names { name.restore(expr) } else { expr }))
    };
    let mut node = node.map_expressions(in_parts)?.data;
    match &mut node {
        LogicalPlan::Sort(sort) => unify_all(sorted_by(&mut sort.expr), &schema)?,
        LogicalPlan::Join(join) => {
            for (left, right) in &mut join.on {
                unify(left, join.left.schema())?;
                unify(right, join.right.schema())?;
            }
        }
        LogicalPlan::Aggregate(aggregate) => {
            for key in &mut aggregate.group_expr {
                if let Expr::GroupingSet(_) = key {
                    let unified = |mut key| unify_key(&mut key).map(|()| Transformed::yes(key));
                    *key = mem::take(key).map_children(unified)?.data;
                } else {
                    unify_key(key)?;
                }
            }
        }
        LogicalPlan::Distinct(Distinct::On(distinct)) => {
            let order = distinct.sort_expr.iter_mut().flat_map(|order| sorted_by(order));
            unify_all(distinct.on_expr.iter_mut().chain(order), &schema)?
        }
        LogicalPlan::Distinct(Distinct::All(input)) => {
            let mut columns: Vec<_> = schema.columns().into_iter().map(Expr::Column).collect();
            columns.iter_mut().try_for_each(unify_key)?;
            *input = Arc::new(LogicalPlan::Projection(Projection::try_new(columns, input.clone())?));
        }
        _ => {}
    }
    Ok(node)
}

fn in_expression(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    use Operator as O;
    let compared: Vec<&mut Expr> = match expr {
        Expr::BinaryExpr(binary) => match binary.op {
            O::Eq
            | O::NotEq
            | O::Lt
            | O::LtEq
            | O::Gt
            | O::GtEq
            | O::IsDistinctFrom
            | O::IsNotDistinctFrom => {
                vec![&mut binary.left, &mut binary.right]
            }
            _ => return Ok(()),
        },
        Expr::Between(range) => vec![&mut range.expr, &mut range.low, &mut range.high],
        Expr::InList(test) if has_floats(&test.expr.get_type(schema)?) => {
            [&mut *test.expr].into_iter().chain(&mut test.list).collect()
        }
        Expr::Case(case) => match &mut case.expr {
            Some(subject) => {
                case.when_then_expr.iter_mut().map(|(when, _)| &mut **when).chain([&mut **subject]).collect()
            }
            None => return Ok(()),
        },
        Expr::ScalarFunction(call) if COMPARING.contains(&call.name()) => call.args.iter_mut().collect(),
        Expr::AggregateFunction(call) => {
            let compares = call.params.distinct || COMPARING.contains(&call.func.name());
            let values = call.params.args.iter_mut().filter(|_| compares);
            values.chain(sorted_by(&mut call.params.order_by)).collect()
        }
        Expr::WindowFunction(call) => {
            let compares = call.params.distinct || COMPARING.contains(&call.fun.name());
            let params = &mut call.params;
            let values = params.args.iter_mut().filter(|_| compares);
            values.chain(&mut params.partition_by).chain(sorted_by(&mut params.order_by)).collect()
        }
        _ => return Ok(()),
    };
    unify_all(compared.into_iter(), schema)
}

fn sorted_by(order: &mut [SortExpr]) -> impl Iterator<Item = &mut Expr> {
    order.iter_mut().map(|key| &mut key.expr)
}

fn unify_all<'a>(mut values: impl Iterator<Item = &'a mut Expr>, schema: &DFSchema) -> Result<()> {
    values.try_for_each(|value| unify(value, schema))
}

fn unify(value: &mut Expr, schema: &DFSchema) -> Result<()> {
    if let Expr::Alias(alias) = value {
        return unify(&mut alias.expr, schema);
    }
    let is_unified = matches!(value, Expr::ScalarFunction(call) if call.func.inner().is::<Unified>());
    if !is_unified && has_floats(&value.get_type(schema)?) {
        *value =
            ScalarUDF::from(Unified(Signature::any(1, Volatility::Immutable))).call(vec![mem::take(value)]);
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Unified(#[serde(with = "portable::signature")] Signature);

impl ScalarUDFImpl for Unified {
    fn name(&self) -> &str {
        "unified_float"
    }

    /// Its argument's, by which the nodes above refer to the column.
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

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = call.args.swap_remove(0).into_array(call.number_rows)?;
        Ok(ColumnarValue::Array(unify_floats(&values)?))
    }
}
