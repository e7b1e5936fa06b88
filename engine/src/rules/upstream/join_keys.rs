//! Makes the keys of a join from its equalities.
//!
//! A DataFusion join has one rule for NULL in all its keys. It makes keys of `IS NOT DISTINCT FROM` early, and then adds
//! keys from `=` to the same join, where NULL matches NULL. So the former wait here until no other can come.
//! It also finds a computed key by its name, which leaves out casts and so may be that of another key or of a column.

use std::mem;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, JoinType, NullEquality, Result, ScalarValue};
use datafusion::logical_expr::utils::{
    can_hash, conjunction, find_valid_equijoin_key_pair, split_binary, split_conjunction,
    split_conjunction_owned,
};
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, Join, LogicalPlan, Operator, binary_expr, cast, lit, when,
};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// Makes keys of `=` alone.
#[derive(Debug)]
pub(crate) struct ExtractEqualKeys;

impl OptimizerRule for ExtractEqualKeys {
    fn name(&self) -> &str {
        "extract_equal_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(&plan, LogicalPlan::Join(join) if join.filter.is_some()) {
            return Ok(Transformed::no(plan));
        }
        let extracted = ExtractEquijoinPredicate::new().rewrite(plan.clone(), config)?;
        Ok(if nulls_match(&extracted.data) { Transformed::no(plan) } else { extracted })
    }
}

/// The last rule to add keys.
#[derive(Debug)]
pub(crate) struct SettleJoinKeys;

impl OptimizerRule for SettleJoinKeys {
    fn name(&self) -> &str {
        "settle_join_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Join(Join { filter: Some(filter), .. }) = &mut plan {
            *filter = conjunction(split_conjunction_owned(mem::take(filter)).into_iter().map(as_null_safe))
                .unwrap_or_default();
        }
        if !nulls_match(&plan) {
            plan = ExtractEquijoinPredicate::new().rewrite(plan, config)?.data;
        }
        let LogicalPlan::Join(join) = &mut plan else { return Ok(Transformed::no(plan)) };
        add_null_safe_keys(join)?;
        add_one_sided_key(join);
        Ok(Transformed::yes(plan))
    }
}

/// It must be the last rule of all: a join loses these names whenever a rule changes the schema of an input.
#[derive(Debug)]
pub(crate) struct NameJoinKeys;

impl OptimizerRule for NameJoinKeys {
    fn name(&self) -> &str {
        "name_join_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(join) = &mut plan else { return Ok(Transformed::no(plan)) };
        for key in join.on.iter_mut().flat_map(|(left, right)| [left, right]) {
            *key = match mem::take(key).unalias() {
                column @ Expr::Column(_) => column,
                computed => computed.alias(config.alias_generator().next("__join_key")),
            };
        }
        Ok(Transformed::yes(plan))
    }
}

/// In a join's condition, `a = b OR a IS NULL AND b IS NULL` is `a IS NOT DISTINCT FROM b`.
fn as_null_safe(condition: Expr) -> Expr {
    let is_both_null = |test: &Expr, a: &Expr, b: &Expr| {
        [[a, b], [b, a]].iter().any(|[a, b]| *test == (*a).clone().is_null().and((*b).clone().is_null()))
    };
    if let [x, y] = split_binary(&condition, Operator::Or)[..] {
        for (equality, other) in [(x, y), (y, x)] {
            if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = equality
                && is_both_null(other, left, right)
                && !condition.is_volatile()
            {
                return binary_expr(*left.clone(), Operator::IsNotDistinctFrom, *right.clone());
            }
        }
    }
    condition
}

/// Beside keys from `=`, the sides of an `IS NOT DISTINCT FROM` are keys once a value stands in for NULL. The condition
/// stays, and tells the two apart.
fn add_null_safe_keys(join: &mut Join) -> Result<()> {
    let schemas = [join.left.schema(), join.right.schema()];
    for part in join.filter.iter().flat_map(split_conjunction).filter(|part| !part.is_volatile()) {
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) = part
            && let Some((a, b)) = find_valid_equijoin_key_pair(left, right, schemas[0], schemas[1])?
            && is_stored_value(&a, schemas[0])
            && is_stored_value(&b, schemas[1])
            && let kind = a.get_type(schemas[0])?
            && (kind.is_numeric() || kind.is_string() || kind.is_temporal() || kind == DataType::Boolean)
            && can_hash(&kind)
            && kind == b.get_type(schemas[1])?
        {
            let filler = lit(ScalarValue::new_default(&kind)?);
            let filled = |value: Expr| when(value.clone().is_null(), filler.clone()).otherwise(value);
            join.on.push((filled(a)?, filled(b)?));
        }
    }
    Ok(())
}

/// A key is computed for every row, so it must not be one that fails for rows which no other key would match.
fn is_stored_value(value: &Expr, input: &DFSchema) -> bool {
    match value {
        Expr::Cast(cast) => {
            let is_widened = |from: DataType| {
                from.is_numeric() && from.primitive_width() < cast.field.data_type().primitive_width()
            };
            cast.expr.get_type(input).is_ok_and(is_widened) && is_stored_value(&cast.expr, input)
        }
        Expr::ScalarFunction(call) => call.name() == "unified_float" && is_stored_value(&call.args[0], input),
        other => other.try_as_col().is_some(),
    }
}

/// An anti join cannot drop the rows that fail a condition of their own, but as a key it spares them every pair.
fn add_one_sided_key(join: &mut Join) {
    let is_of_left = |part: &&Expr| {
        let columns = part.column_refs();
        !columns.is_empty()
            && columns.iter().all(|it| join.left.schema().has_column(it))
            && is_null_test(part, &join.left)
    };
    if join.on.is_empty() && join.join_type == JoinType::LeftAnti {
        let test = join.filter.iter().flat_map(split_conjunction).find(is_of_left);
        join.on.extend(test.map(|test| (cast(test.clone(), DataType::Int8), lit(1_i8))));
    }
}

/// Such a condition cannot fail.
fn is_null_test(condition: &Expr, input: &LogicalPlan) -> bool {
    let is_safe = |value: &Expr| value.try_as_col().is_some() || is_key_of_anti_join(value, input);
    split_binary(condition, Operator::Or).iter().all(|it| matches!(it, Expr::IsNull(value) if is_safe(value)))
}

/// Then it has been computed for each of these rows already, as under `(a, b + 1) NOT IN`.
fn is_key_of_anti_join(value: &Expr, rows: &LogicalPlan) -> bool {
    match rows {
        LogicalPlan::Join(join) if join.join_type == JoinType::LeftAnti && !value.is_volatile() => {
            join.on.iter().any(|(key, _)| computes(key, value)) || is_key_of_anti_join(value, &join.left)
        }
        _ => false,
    }
}

fn computes(whole: &Expr, part: &Expr) -> bool {
    let found = whole.apply(|it| {
        Ok(match it {
            _ if it == part => TreeNodeRecursion::Stop,
            _ if it.short_circuits() => TreeNodeRecursion::Jump,
            _ => TreeNodeRecursion::Continue,
        })
    });
    matches!(found, Ok(TreeNodeRecursion::Stop))
}

fn nulls_match(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull)
}
