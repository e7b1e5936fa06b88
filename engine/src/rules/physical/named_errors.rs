//! Says which of a user's expressions has failed.
//!
//! A function sees only the values of its arguments, so the call that marks an expression is replaced once that can be run.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::{
    self, ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::projection::ProjectionExec;
use serde::{Deserialize, Serialize};

use super::columns::Expr;
use crate::common::Error;
use crate::common::portable;
use crate::operators::Plan;

/// The same value. An error in computing it starts with `context`.
pub(crate) fn naming_errors(value: logical_expr::Expr, context: &str) -> logical_expr::Expr {
    ScalarUDF::from(Mark { context: context.into(), signature: Signature::any(1, Volatility::Immutable) })
        .call(vec![value])
}

pub(super) fn name_errors(plan: Plan) -> Result<Plan> {
    let in_operator = |node: Plan| {
        if let Some(filter) = node.downcast_ref::<FilterExec>().filter(|it| has_mark(it.predicate())) {
            let named = FilterExecBuilder::from(filter).with_predicate(name(filter.predicate())?).build()?;
            return Ok(Transformed::yes(Arc::new(named) as Plan));
        }
        match node
            .downcast_ref::<ProjectionExec>()
            .filter(|it| it.expr().iter().any(|item| has_mark(&item.expr)))
        {
            Some(projection) => {
                let items = projection.expr().iter().map(|item| Ok((name(&item.expr)?, item.alias.clone())));
                let named =
                    ProjectionExec::try_new(items.collect::<Result<Vec<_>>>()?, projection.input().clone())?;
                Ok(Transformed::yes(Arc::new(named) as Plan))
            }
            None => Ok(Transformed::no(node)),
        }
    };
    plan.transform_up(in_operator).data()
}

fn mark_of(part: &Expr) -> Option<&Mark> {
    part.downcast_ref::<ScalarFunctionExpr>()?.fun().inner().downcast_ref()
}

fn has_mark(expr: &Expr) -> bool {
    mark_of(expr).is_some() || expr.children().into_iter().any(has_mark)
}

fn name(expr: &Expr) -> Result<Expr> {
    let named = expr.clone().transform_up(|part| match mark_of(&part) {
        Some(mark) => Ok(Transformed::yes(Arc::new(Named {
            context: mark.context.clone(),
            value: part.children()[0].clone(),
        }) as Expr)),
        None => Ok(Transformed::no(part)),
    });
    named.data()
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mark {
    context: String,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl ScalarUDFImpl for Mark {
    fn name(&self) -> &str {
        "naming_errors"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    /// Keeps the optimiser from computing a part of the value elsewhere.
    fn short_circuits(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(call.args.swap_remove(0))
    }
}

#[derive(Debug, Eq)]
pub(crate) struct Named {
    pub context: String,
    pub value: Expr,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.context == other.context && self.value.eq(&other.value)
    }
}

impl Hash for Named {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.value)
    }
}

impl PhysicalExpr for Named {
    fn return_field(&self, input: &Schema) -> Result<FieldRef> {
        Ok(Arc::new(Arc::unwrap_or_clone(self.value.return_field(input)?).with_nullable(true)))
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        self.value.evaluate(batch).map_err(|cause| Error::from(cause).context(&self.context).into())
    }

    fn children(&self) -> Vec<&Expr> {
        vec![&self.value]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Expr>) -> Result<Expr> {
        Ok(Arc::new(Self { context: self.context.clone(), value: children.swap_remove(0) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt_sql(f)
    }
}
