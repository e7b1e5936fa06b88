//! Subscripts on structs, so that `list(…)[n]` means the same whichever type `list` returns.

use datafusion::arrow::datatypes::{DataType, FieldRef, Fields};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawFieldAccessExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess, lit};

#[derive(Debug)]
pub(crate) struct StructSubscript;

impl ExprPlanner for StructSubscript {
    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        let GetFieldAccess::ListIndex { key } = &access.field_access else {
            return Ok(PlannerResult::Original(access));
        };
        let Ok(DataType::Struct(fields)) = access.expr.get_type(schema) else {
            return Ok(PlannerResult::Original(access));
        };
        let Expr::Literal(ScalarValue::Int64(Some(position)), _) = **key else {
            return plan_err!(
                "the subscript of a struct or a list of mixed types must be an integer constant"
            );
        };
        let name = format!("{}[{position}]", access.expr.schema_name());
        let element = match field_at(&fields, position) {
            Some(field) => get_field(access.expr, field.name().as_str()),
            None => lit(ScalarValue::Null),
        };
        // Two subscripts that pick the same thing must still name two columns.
        let is_named_so = element.schema_name().to_string() == name;
        Ok(PlannerResult::Planned(if is_named_so { element } else { element.alias(name) }))
    }
}

/// Counts as lists do: from 1, or from the end if negative.
fn field_at(fields: &Fields, position: i64) -> Option<&FieldRef> {
    let skip = usize::try_from(position.unsigned_abs()).ok()?.checked_sub(1)?;
    if position > 0 { fields.get(skip) } else { fields.iter().nth_back(skip) }
}
