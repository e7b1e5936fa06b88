//! Plans one statement against one snapshot: resolves its tables, views and parameters.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::RelationPlanner;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableSource as PlanSource};
use datafusion::optimizer::simplify_expressions::{ExprSimplifier, SimplifyContext};
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast::{self, Ident, Statement};
use datafusion::sql::sqlparser::tokenizer::Location;

use super::display_names::DisplayNames;
use super::where_aliases::{compute_once, find_alias_use};
use crate::catalog::{Scope, Snapshot};
use crate::common::{Error, Params, Result};
use crate::formats::{Findings, Note, Targets};
use crate::rules::{
    RelationsWithoutDependencies, check_subqueries, coerce, coerce_expression, keep_floats_in_values,
};
use crate::storage::Store;
use crate::syntax::{Parsed, TableUses};

pub(crate) struct Planner<'a> {
    pub(super) session: &'a SessionState,
    pub(super) store: &'a Arc<Store>,
    pub(super) snapshot: &'a Snapshot,
    pub(super) parsed: &'a Parsed,
    params: &'a Params,
    /// The views that are being expanded, outermost first.
    pub(super) enclosing_views: Vec<(Scope, String)>,
    /// Shared with the planners of those views.
    pub(super) table_uses: Rc<TableUses>,
    /// The snapshot of the statement itself. A view may be read in another.
    pub(super) outermost: &'a Snapshot,
    pub(super) relation_planner: Arc<dyn RelationPlanner>,
    /// The values of the placeholders, which are renumbered from `$1`.
    bound: RefCell<Vec<ScalarValue>>,
    /// Relations that exist for this statement alone.
    pub(super) relations: RefCell<HashMap<String, Arc<dyn PlanSource>>>,
    pub(super) names: RefCell<DisplayNames>,
    pub(super) intake: RefCell<Intake>,
    pub(super) findings: &'a Findings,
}

impl<'a> Planner<'a> {
    pub fn new(
        session: &'a SessionState,
        store: &'a Arc<Store>,
        snapshot: &'a Snapshot,
        parsed: &'a Parsed,
        params: &'a Params,
        findings: &'a Findings,
    ) -> Self {
        let (enclosing_views, table_uses, bound, relations, names, intake) = Default::default();
        Self {
            session,
            store,
            snapshot,
            parsed,
            params,
            enclosing_views,
            table_uses,
            outermost: snapshot,
            relation_planner: Arc::new(RelationsWithoutDependencies::default()),
            bound,
            relations,
            names,
            intake,
            findings,
        }
    }

    /// Plans a query, and gives the names to show its columns under.
    pub fn named_query(&self, query: ast::Query) -> Result<(LogicalPlan, Vec<String>)> {
        let plan = self.query(query, None)?;
        let names =
            plan.schema().fields().iter().map(|field| self.names.borrow().display(field.name())).collect();
        Ok((plan, names))
    }

    /// `values` gives the types that a `VALUES` list is cast to.
    pub fn query(&self, mut query: ast::Query, values: Option<DFSchema>) -> Result<LogicalPlan> {
        self.names.borrow_mut().name_results(&mut query, self.parsed);
        self.rewrite(&mut query)?;
        self.plan(query, values)
    }

    /// Plans a query that has been rewritten.
    pub(super) fn plan(&self, mut query: ast::Query, values: Option<DFSchema>) -> Result<LogicalPlan> {
        self.table_uses.add(&mut query)?;
        let plan = |query| {
            let mut context = self.context();
            context.set_table_schema(values.clone().map(Arc::new));
            let statement = Statement::Query(Box::new(query));
            let plan = SqlToRel::new(self).sql_statement_to_plan_with_context(statement, &mut context)?;
            if values.is_some() { Ok(plan) } else { keep_floats_in_values(plan) }
        };
        if !find_alias_use(&mut query, None)? {
            return self.fill_params(plan(query)?);
        }
        // Each name is tried once, or `SELECT x + 1 AS x WHERE x > 0` without a column x would never end.
        let mut tried = HashSet::new();
        loop {
            let error = match plan(query.clone()) {
                Ok(planned) => return self.fill_params(compute_once(planned)?),
                Err(error) => error,
            };
            let at = error
                .diagnostic()
                .and_then(|known| known.span)
                .map(|at| Location::new(at.start.line, at.start.column));
            if at.is_none() || !tried.insert(at) || !find_alias_use(&mut query, at)? {
                return Err(error.into());
            }
        }
    }

    /// Pass the plan that the expression ends up in to [`Self::fill_params`].
    pub fn expression(&self, mut expr: ast::Expr, schema: &DFSchema) -> Result<Expr> {
        self.rewrite(&mut expr)?;
        Ok(SqlToRel::new(self).sql_to_expr(expr, schema, &mut self.context())?)
    }

    /// A complete expression that refers to no column or parameter, as a column's default is.
    pub fn standalone(&self, expr: ast::Expr) -> Result<Expr> {
        let nothing = DFSchema::empty();
        Ok(coerce_expression(self.expression(expr, &nothing)?, &nothing)?)
    }

    /// Completes a plan: fills in its parameters, and then settles its types.
    pub fn fill_params(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        check_subqueries(&plan)?;
        let bound = self.bound.borrow();
        Ok(coerce(if bound.is_empty() { plan } else { plan.with_param_values(bound.clone())? })?)
    }

    /// Computes an expression that refers to no column.
    pub fn constant(&self, expr: ast::Expr) -> Result<ScalarValue> {
        self.evaluate(self.expression(expr, &DFSchema::empty())?)
    }

    fn evaluate(&self, expr: Expr) -> Result<ScalarValue> {
        let plan =
            self.fill_params(LogicalPlanBuilder::empty(true).project([expr.alias("value")])?.build()?)?;
        let expr = plan.expressions().swap_remove(0).unalias();
        if let Expr::Literal(value, _) = expr {
            return Ok(value);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let one_row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options)?;
        // Only the simplifier can compute `now()` and `coalesce`.
        let start = self.session.execution_props().query_execution_start_time;
        let context = SimplifyContext::builder().with_query_execution_start_time(start).build();
        let expr = ExprSimplifier::new(context).simplify(expr)?;
        let computed = self.session.create_physical_expr(expr, &DFSchema::empty())?.evaluate(&one_row)?;
        Ok(ScalarValue::try_from_array(&computed.into_array(1)?, 0)?)
    }

    pub(super) fn check_function(&self, name: &Ident) -> Result<()> {
        let session = self.session;
        let known = [
            session.scalar_functions().contains_key(&name.value),
            session.aggregate_functions().contains_key(&name.value),
            session.window_functions().contains_key(&name.value),
            session.higher_order_functions().contains_key(&name.value),
        ];
        // Capitals mark the engine's own, and DataFusion's planner knows these two without the registry.
        if known.contains(&true)
            || name.value.contains(char::is_uppercase)
            || ["unnest", "array"].contains(&&*name.value)
        {
            return Ok(());
        }
        let names = session
            .scalar_functions()
            .keys()
            .chain(session.aggregate_functions().keys())
            .chain(session.window_functions().keys());
        Err(Error::not_found("function", &self.parsed.spelling(name), names.map(String::as_str))
            .at(name.span))
    }

    pub(super) fn declare_name(&self, name: &Ident) {
        if !Note::is_name(&name.value) {
            self.names.borrow_mut().declare(&self.parsed.spelling(name));
        }
    }

    /// Looks up a placeholder's value, and renumbers it.
    pub(super) fn bind(&self, placeholder: &mut String) -> Result<()> {
        let value = placeholder.strip_prefix('$').and_then(|name| self.params.get(name));
        let mut bound = self.bound.borrow_mut();
        let value = value.ok_or_else(|| Error::sql(format!("no value is bound to {placeholder}")))?;
        let position = bound.iter().position(|known| known == value).unwrap_or_else(|| {
            bound.push(value.clone());
            bound.len() - 1
        });
        *placeholder = format!("${}", position + 1);
        Ok(())
    }

    fn context(&self) -> PlannerContext {
        let field = |value: &ScalarValue| Some(Arc::new(Field::new("", value.data_type(), value.is_null())));
        PlannerContext::new().with_prepare_param_data_types(self.bound.borrow().iter().map(field).collect())
    }
}

/// What a statement asks of the file that is its source.
#[derive(Debug, Clone, Default)]
pub(super) struct Intake {
    pub targets: Targets,
    pub keeps_bad_rows: bool,
}
