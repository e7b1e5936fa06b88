//! What a statement is bound with.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::Schema;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::Expr;
use datafusion::optimizer::simplify_expressions::{ExprSimplifier, SimplifyContext};
use datafusion::sql::sqlparser::ast;

use super::inputs::Input;
use super::relation::Relation;
use super::scope::Scope;
use super::trees::has_subquery;
use crate::catalog::Snapshot;
use crate::common::{Error, Params, Result};
use crate::formats::Findings;
use crate::rules::coerce_expression;
use crate::storage::Store;
use crate::syntax::Spellings;

#[derive(Clone)]
pub(crate) struct Binder<'a> {
    pub session: &'a SessionState,
    pub store: &'a Arc<Store>,
    pub snapshot: &'a Snapshot,
    pub findings: &'a Findings,
    /// Of the text in hand, which may be a view's.
    pub spellings: &'a Spellings,
    pub params: &'a Params,
    pub is_in_view: bool,
    /// Of the scope at each call of a macro that is being bound.
    pub macro_depths: Vec<usize>,
    pub inputs: &'a [Input],
    /// The `WITH` queries that have been bound, by names that `resolve` has made unique.
    pub defined: Rc<RefCell<HashMap<String, Relation>>>,
}

impl<'a> Binder<'a> {
    /// It has no inputs yet, which is enough for constants.
    pub fn new(
        session: &'a SessionState,
        store: &'a Arc<Store>,
        snapshot: &'a Snapshot,
        findings: &'a Findings,
        spellings: &'a Spellings,
        params: &'a Params,
    ) -> Self {
        Self {
            session,
            store,
            snapshot,
            findings,
            spellings,
            params,
            is_in_view: false,
            macro_depths: Vec::new(),
            inputs: &[],
            defined: Rc::default(),
        }
    }

    pub fn notice(&self, message: String) {
        self.findings.notice(message);
    }

    /// A call of a function that every session has.
    pub(super) fn builtin(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        Ok(self.session.udf(name)?.call(arguments))
    }

    /// An expression that refers to no column, with its types settled.
    pub(super) fn standalone(&self, expr: &ast::Expr) -> Result<Expr> {
        let nothing = DFSchema::empty();
        let value = self.row_value(expr, &Scope::new(&[], &nothing, None), "a constant")?;
        Error::refuse(&[("a subquery in the place of a constant", has_subquery(&value))])?;
        Ok(coerce_expression(value, &nothing)?)
    }

    /// Computes an expression that refers to no column.
    pub fn constant(&self, expr: &ast::Expr) -> Result<ScalarValue> {
        self.computed(self.standalone(expr)?)
    }

    pub(super) fn computed(&self, expr: Expr) -> Result<ScalarValue> {
        if let Expr::Literal(value, _) = expr {
            return Ok(value);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let one_row = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options)?;
        // Only the simplifier can compute `now()` and `coalesce`.
        let expr = self.simplifier(Arc::new(DFSchema::empty())).simplify(expr)?;
        let computed = self.session.create_physical_expr(expr, &DFSchema::empty())?.evaluate(&one_row)?;
        Ok(ScalarValue::try_from_array(&computed.into_array(1)?, 0)?)
    }

    pub(super) fn simplifier(&self, schema: Arc<DFSchema>) -> ExprSimplifier {
        let start = self.session.execution_props().query_execution_start_time;
        ExprSimplifier::new(
            SimplifyContext::builder().with_schema(schema).with_query_execution_start_time(start).build(),
        )
    }
}
