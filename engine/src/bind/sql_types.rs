//! Gives `CAST` and typed literals the types that tables have: above all, microsecond timestamps,
//! since DataFusion's nanoseconds end in the year 2262.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::DataType;

use crate::common::ColumnType;

#[derive(Debug)]
pub(super) struct ColumnTypes;

impl TypePlanner for ColumnTypes {
    fn plan_type_field(&self, declared: &DataType) -> PlanResult<Option<FieldRef>> {
        let column_type = match declared {
            // DataFusion would accept nanoseconds.
            DataType::Timestamp(..) => Some(ColumnType::from_sql(declared)?),
            _ => ColumnType::from_sql(declared).ok(),
        };
        Ok(column_type.map(|column_type| Arc::new(Field::new("", column_type.to_arrow(), true))))
    }
}
