//! Plans one statement against one snapshot: resolves its tables, views and parameters.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableFunctionArgs;
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::{DFSchema, ScalarValue, TableReference};
use datafusion::config::ConfigOptions;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as PlanResult;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, TypePlanner};
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, LogicalPlanBuilder, ScalarUDF,
    TableSource as PlanSource, WindowUDF,
};
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast::{self, Ident, Statement, TableAlias, TableFactor, VisitMut};
use datafusion::sql::sqlparser::tokenizer::Location;

use super::display_names::DisplayNames;
use super::macros::expand_macros;
use super::parse::{Parsed, parse_statement};
use super::rewrite::rewrite;
use super::sql_types::ColumnTypes;
use super::where_aliases::{SELECTED, Selected, compute_once, find_alias_use};
use crate::error::{Error, Result};
use crate::params::Params;
use crate::scan::{Source, SourceTable};
use crate::storage::{Entry, Scope, Snapshot, Store, TableSource, View, fold_case};

pub(crate) struct Planner<'a> {
    session: &'a SessionState,
    store: &'a Arc<Store>,
    snapshot: &'a Snapshot,
    parsed: &'a Parsed,
    params: &'a Params,
    /// The views that are being expanded, outermost first.
    enclosing_views: Vec<(Scope, String)>,
    /// The values of the placeholders, which are renumbered from `$1`.
    bound: RefCell<Vec<ScalarValue>>,
    /// Relations that exist for this statement alone.
    relations: RefCell<HashMap<String, Arc<dyn PlanSource>>>,
    names: RefCell<DisplayNames>,
}

impl<'a> Planner<'a> {
    pub fn new(
        session: &'a SessionState,
        store: &'a Arc<Store>,
        snapshot: &'a Snapshot,
        parsed: &'a Parsed,
        params: &'a Params,
    ) -> Self {
        let (enclosing_views, bound, relations, names) = Default::default();
        Self { session, store, snapshot, parsed, params, enclosing_views, bound, relations, names }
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
        let plan = |query| {
            let mut context = self.context();
            context.set_table_schema(values.clone().map(Arc::new));
            SqlToRel::new(self)
                .sql_statement_to_plan_with_context(Statement::Query(Box::new(query)), &mut context)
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

    pub fn fill_params(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let bound = self.bound.borrow();
        Ok(if bound.is_empty() { plan } else { plan.with_param_values(bound.clone())? })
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
        let computed = self.session.create_physical_expr(expr, &DFSchema::empty())?.evaluate(&one_row)?;
        Ok(ScalarValue::try_from_array(&computed.into_array(1)?, 0)?)
    }

    /// Makes a source readable in this statement, and gives the item of `FROM` that reads it.
    pub fn add_relation(
        &self,
        source: Arc<dyn Source>,
        column_names: &[String],
        alias: Option<TableAlias>,
        default_alias: Ident,
    ) -> TableFactor {
        column_names.iter().for_each(|name| self.names.borrow_mut().declare(name));
        let mut relations = self.relations.borrow_mut();
        let name = format!("{} #{}", default_alias.value.to_uppercase(), relations.len());
        relations.insert(name.clone(), provider_as_source(Arc::new(SourceTable(source))));
        TableFactor::Table {
            name: Ident::with_quote('"', name).into(),
            alias: alias.or(Some(TableAlias {
                explicit: true,
                name: default_alias,
                columns: Vec::new(),
                at: None,
            })),
            args: None,
            with_hints: Vec::new(),
            version: None,
            with_ordinality: false,
            partitions: Vec::new(),
            json_path: None,
            sample: None,
            index_hints: Vec::new(),
        }
    }

    /// Plans the query of `CREATE VIEW`, under the view's own column names.
    fn view_query(&self, view: ast::CreateView) -> Result<(LogicalPlan, Vec<String>)> {
        let (plan, mut names) = self.named_query(*view.query)?;
        if view.columns.len() > names.len() {
            return Err(Error::sql(format!("view {} names more columns than its query has", view.name)));
        }
        names
            .iter_mut()
            .zip(&view.columns)
            .for_each(|(name, column)| *name = self.parsed.spelling(&column.name));
        let columns = plan.schema().columns().into_iter().zip(&names);
        let renamed: Vec<_> =
            columns.map(|(column, name)| Expr::Column(column).alias(fold_case(name))).collect();
        if plan
            .schema()
            .fields()
            .iter()
            .map(|field| field.name().clone())
            .eq(names.iter().map(|name| fold_case(name)))
        {
            return Ok((plan, names));
        }
        Ok((LogicalPlanBuilder::from(plan).project(renamed)?.build()?, names))
    }

    pub(super) fn declare_name(&self, name: &Ident) {
        self.names.borrow_mut().declare(&self.parsed.spelling(name));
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

    fn rewrite(&self, node: &mut impl VisitMut) -> Result<()> {
        expand_macros(node, self.snapshot)?;
        rewrite(self, node)
    }

    fn context(&self) -> PlannerContext {
        let field = |value: &ScalarValue| Some(Arc::new(Field::new("", value.data_type(), value.is_null())));
        PlannerContext::new().with_prepare_param_data_types(self.bound.borrow().iter().map(field).collect())
    }

    /// A view's query, and its column names. A stored view means the same in every connection, so it sees nothing temporary.
    pub fn expand_view(&self, view: &View, scope: Scope) -> Result<(LogicalPlan, Vec<String>)> {
        let identity = (scope, view.name.clone());
        if self.enclosing_views.contains(&identity) {
            return Err(Error::sql("it refers to itself"));
        }
        let (Statement::CreateView(definition), parsed) = parse_statement(&view.sql)? else {
            return Err(Error::sql("its stored definition is not a view's"));
        };
        let snapshot =
            if scope == Scope::Stored { &self.snapshot.without_temporary() } else { self.snapshot };
        let mut inner = Planner::new(self.session, self.store, snapshot, &parsed, &view.params);
        inner.enclosing_views = self.enclosing_views.iter().cloned().chain([identity]).collect();
        inner.view_query(definition)
    }
}

/// DataFusion puts the plan in the place of each scan.
struct PlannedView(LogicalPlan);

impl PlanSource for PlannedView {
    fn schema(&self) -> SchemaRef {
        self.0.schema().inner().clone()
    }

    fn get_logical_plan(&self) -> Option<Cow<'_, LogicalPlan>> {
        Some(Cow::Borrowed(&self.0))
    }
}

impl ContextProvider for Planner<'_> {
    fn get_table_source(&self, reference: TableReference) -> PlanResult<Arc<dyn PlanSource>> {
        let TableReference::Bare { table: name } = &reference else {
            return Err(self.snapshot.not_found("table", &reference.to_string()).into());
        };
        if let Some(relation) = self.relations.borrow().get(&**name) {
            return Ok(relation.clone());
        }
        match self.snapshot.find(name) {
            Some((_, Entry::Table(table))) => {
                table.columns.iter().for_each(|column| self.names.borrow_mut().declare(&column.name));
                let source = TableSource::new(self.store.clone(), table.clone());
                Ok(provider_as_source(Arc::new(SourceTable(Arc::new(source)))))
            }
            Some((scope, Entry::View(view))) => {
                let expanded = self.expand_view(view, scope);
                let (plan, names) = expanded.map_err(|error| error.context(format!("view {}", view.name)))?;
                names.iter().for_each(|name| self.names.borrow_mut().declare(name));
                Ok(Arc::new(PlannedView(plan)))
            }
            _ => Err(self.snapshot.not_found("table", name).into()),
        }
    }

    fn get_table_function_source(&self, name: &str, arguments: Vec<Expr>) -> PlanResult<Arc<dyn PlanSource>> {
        let function = self.session.table_functions().get(name);
        let function = function.ok_or_else(|| Error::sql(format!("there is no table function {name}")))?;
        let literal = |argument| Ok(Expr::Literal(self.evaluate(argument)?, None));
        let arguments = arguments.into_iter().map(literal).collect::<Result<Vec<_>>>()?;
        Ok(provider_as_source(
            function.create_table_provider_with_args(TableFunctionArgs::new(&arguments, self.session))?,
        ))
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> PlanResult<Arc<dyn PlanSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.session.expr_planners()
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(ColumnTypes))
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        match name {
            SELECTED => Some(Arc::new(Selected::default().into())),
            _ => self.session.scalar_functions().get(name).cloned(),
        }
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.session.higher_order_functions().get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.session.aggregate_functions().get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.session.window_functions().get(name).cloned()
    }

    fn get_variable_type(&self, _names: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.session.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        self.session.scalar_functions().keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.session.higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.session.aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.session.window_functions().keys().cloned().collect()
    }
}
