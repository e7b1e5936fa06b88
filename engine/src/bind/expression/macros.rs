//! A macro's argument means what it does at the call, also where it stands within a subquery of the macro.

use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{Function, FunctionArg, FunctionArgExpr, FunctionArguments};

use crate::bind::binder::Binder;
use crate::bind::scope::Scope;
use crate::common::Result;

/// `resolve` puts calls of these around such a macro's body, and around each argument in it.
pub(crate) const MACRO_CALL: &str = "macro call";
pub(crate) const MACRO_ARGUMENT: &str = "macro argument";

impl Binder<'_> {
    /// `None` for any other call.
    pub(super) fn part_of_macro(&self, name: &str, call: &Function, scope: &Scope) -> Result<Option<Expr>> {
        let (MACRO_CALL | MACRO_ARGUMENT, FunctionArguments::List(list)) = (name, &call.args) else {
            return Ok(None);
        };
        let [FunctionArg::Unnamed(FunctionArgExpr::Expr(part))] = &list.args[..] else { return Ok(None) };
        let mut binder = self.clone();
        let depth = scope.chain().count();
        if name == MACRO_CALL {
            binder.macro_depths.push(depth);
            return binder.expression(part, scope).map(Some);
        }
        match binder.macro_depths.pop().and_then(|of_call| depth.checked_sub(of_call)) {
            Some(levels @ 1..) => {
                binder.expression(part, &Scope::new(&[], scope.schema, scope.chain().nth(levels)))
            }
            _ => binder.expression(part, scope),
        }
        .map(Some)
    }
}
