//! What DataFusion's SQL planner asks of ours: tables, functions and settings.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::TableFunctionArgs;
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::TableReference;
use datafusion::config::ConfigOptions;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, TypePlanner};
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, TableSource as PlanSource, WindowUDF,
};

use super::planner::Planner;
use super::sql_types::ColumnTypes;
use super::validation::VALIDATORS;
use super::where_aliases::{SELECTED, Selected};
use crate::error::{Error, Result};
use crate::formats::READERS;

impl ContextProvider for Planner<'_> {
    fn get_table_source(&self, reference: TableReference) -> PlanResult<Arc<dyn PlanSource>> {
        Ok(match &reference {
            TableReference::Bare { table } => self.relation(table)?,
            qualified => self.relation(&qualified.to_string())?,
        })
    }

    fn get_table_function_source(&self, name: &str, arguments: Vec<Expr>) -> PlanResult<Arc<dyn PlanSource>> {
        let function = self.session.table_functions().get(name);
        let known = READERS
            .iter()
            .map(|reader| reader.name)
            .chain(VALIDATORS.map(|(name, ..)| name))
            .chain(self.session.table_functions().keys().map(String::as_str));
        let function = function.ok_or_else(|| Error::not_found("table function", name, known))?;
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
