//! What a statement has beside its shape, and putting that into a plan.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchemaRef, Result, ScalarValue, internal_datafusion_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, TableScan, TableSource, lit};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use crate::rules::row_counts::LookUpRowCounts;

/// Its capitals keep it apart from users' names, which are case-folded.
const VARIABLE: &str = "VARIABLE ";

/// Stand-ins and variables go by their positions in these.
#[derive(Default)]
pub(super) struct Filling {
    tables: Vec<Arc<dyn TableSource>>,
    values: Vec<ScalarValue>,
}

/// A table without its rows, so that a kept plan holds on to no file and no memory.
struct StandIn {
    position: usize,
    schema: SchemaRef,
}

impl TableSource for StandIn {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Filling {
    pub fn stand_in_for(&mut self, table: Arc<dyn TableSource>) -> Arc<dyn TableSource> {
        let stand_in = StandIn { position: self.tables.len(), schema: table.schema() };
        self.tables.push(table);
        Arc::new(stand_in)
    }

    /// No placeholder, which a rule would move into a column of its own if it came twice.
    pub fn variable_for(&mut self, value: ScalarValue, is_nullable: bool) -> Expr {
        let field = Field::new("", value.data_type(), is_nullable);
        self.values.push(value);
        Expr::ScalarVariable(Arc::new(field), vec![format!("{VARIABLE}{}", self.values.len() - 1)])
    }

    /// Undoes the taking apart.
    pub fn put_back(&self, shape: LogicalPlan) -> Result<LogicalPlan> {
        shape.transform_up_with_subqueries(|node| self.fill(node)).data()
    }

    /// For an optimised shape. It also does the little that the rules would have done with the rows and the values.
    pub fn complete(&self, plan: LogicalPlan, session: &SessionState) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|node| {
            let filled = self.fill(node)?;
            match &filled.data {
                LogicalPlan::Aggregate(_) => filled.transform_data(|it| LookUpRowCounts.rewrite(it, session)),
                LogicalPlan::Filter(filter) if filled.transformed => {
                    let simplifier = simplifier(session, filter.input.schema().clone());
                    filled.transform_data(|it| it.map_expressions(|it| compared_uncast(it, &simplifier)))
                }
                _ => Ok(filled),
            }
        })
        .data()
    }

    fn fill(&self, mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::TableScan(scan) = &mut node {
            let table = stand_in(scan).and_then(|it| self.tables.get(it.position));
            scan.source =
                table.ok_or_else(|| internal_datafusion_err!("a kept plan has another table"))?.clone();
            return Ok(Transformed::yes(node));
        } else if self.values.is_empty() {
            return Ok(Transformed::no(node));
        }
        let put_in = |part: Expr| match self.value_of(&part) {
            Some(value) => Ok(Transformed::yes(lit(value.clone()))),
            None => Ok(Transformed::no(part)),
        };
        let has_variable = |expr: &Expr| expr.exists(|part| Ok(self.value_of(part).is_some()));
        with_names_kept(node, has_variable, |expr| expr.transform_up(put_in))
    }

    fn value_of(&self, part: &Expr) -> Option<&ScalarValue> {
        let Expr::ScalarVariable(_, names) = part else { return None };
        self.values.get(names.first()?.strip_prefix(VARIABLE)?.parse::<usize>().ok()?)
    }
}

/// Changes some of an operator's expressions, to whose names the operators above may refer.
pub(super) fn with_names_kept(
    node: LogicalPlan,
    is_meant: impl Fn(&Expr) -> Result<bool>,
    mut change: impl FnMut(Expr) -> Result<Transformed<Expr>>,
) -> Result<Transformed<LogicalPlan>> {
    // Those of `VALUES` name nothing, and would only bring the values back into the shape.
    let names = (!matches!(node, LogicalPlan::Values(_))).then(|| NamePreserver::new(&node));
    node.map_expressions(|expr| match (is_meant(&expr)?, &names) {
        (false, _) => Ok(Transformed::no(expr)),
        (true, None) => change(expr),
        (true, Some(names)) => {
            let name = names.save(&expr);
            Ok(change(expr)?.update_data(|expr| name.restore(expr)))
        }
    })
}

fn stand_in(scan: &TableScan) -> Option<&StandIn> {
    scan.source.downcast_ref()
}

/// Not so if a rule has hidden a part of the plan in a source of its own.
pub(super) fn has_only_stand_ins(plan: &LogicalPlan) -> bool {
    let look = |node: &LogicalPlan| match node {
        LogicalPlan::TableScan(scan) if stand_in(scan).is_none() => Ok(TreeNodeRecursion::Stop),
        _ => Ok(TreeNodeRecursion::Continue),
    };
    matches!(plan.apply_with_subqueries(look), Ok(TreeNodeRecursion::Continue))
}

pub(super) fn simplifier(session: &SessionState, schema: DFSchemaRef) -> ExprSimplifier {
    let context = SimplifyContext::builder()
        .with_schema(schema)
        .with_config_options(session.config_options().clone())
        .with_query_execution_start_time(session.execution_props().query_execution_start_time);
    ExprSimplifier::new(context.build())
}

/// A scan skips row groups better if a column is compared in its own type.
fn compared_uncast(condition: Expr, simplifier: &ExprSimplifier) -> Result<Transformed<Expr>> {
    let is_cast_column = |side: &Expr| matches!(side, Expr::Cast(cast) if cast.expr.try_as_col().is_some());
    let is_meant = |cast: &Expr, value: &Expr| is_cast_column(cast) && value.as_literal().is_some();
    condition.transform_up(|part| match &part {
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if op.negate().is_some() && (is_meant(left, right) || is_meant(right, left)) =>
        {
            simplifier.simplify(part).map(Transformed::yes)
        }
        _ => Ok(Transformed::no(part)),
    })
}
