//! Finds a struct's field whatever its case, since files name fields with capitals and our parser folds them.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Column, DFSchema, Result, ScalarValue, TableReference};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawFieldAccessExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess};

use crate::common::find_field;

#[derive(Debug)]
pub(super) struct FieldNames;

fn find<'a>(parent: &'a DataType, name: &str) -> Option<&'a FieldRef> {
    let DataType::Struct(fields) = parent else { return None };
    find_field(fields, name).map(|position| &fields[position])
}

impl ExprPlanner for FieldNames {
    fn plan_compound_identifier(
        &self,
        column: &Field,
        qualifier: Option<&TableReference>,
        names: &[String],
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let whole = (Expr::Column(Column::from((qualifier, column))), column.data_type());
        let part = names.iter().try_fold(whole, |(value, kind), name| {
            let field = find(kind, name)?;
            Some((get_field(value, field.name().as_str()), field.data_type()))
        });
        Ok(part.map_or(PlannerResult::Original(Vec::new()), |(value, _)| PlannerResult::Planned(value)))
    }

    fn plan_field_access(
        &self,
        mut access: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        if let GetFieldAccess::NamedStructField { name: ScalarValue::Utf8(Some(name)) } =
            &mut access.field_access
            && let Ok(parent) = access.expr.get_type(schema)
            && let Some(field) = find(&parent, name)
        {
            name.clone_from(field.name());
        }
        Ok(PlannerResult::Original(access))
    }
}
