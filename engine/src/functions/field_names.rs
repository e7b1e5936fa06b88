//! Finds a struct's field whatever its case, since files name fields with capitals and our parser folds them.

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawFieldAccessExpr};
use datafusion::logical_expr::{ExprSchemable, GetFieldAccess};

use crate::common::find_field;

#[derive(Debug)]
pub(super) struct FieldNames;

fn find<'a>(parent: &'a DataType, name: &str) -> Option<&'a FieldRef> {
    let DataType::Struct(fields) = parent else { return None };
    find_field(fields, name).map(|position| &fields[position])
}

impl ExprPlanner for FieldNames {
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
