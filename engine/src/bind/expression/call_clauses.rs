//! The clauses of a function call. One that a function cannot heed is refused, where DataFusion would drop it.

use datafusion::sql::sqlparser::ast::{
    DuplicateTreatment, Function, FunctionArg, FunctionArgumentClause, FunctionArguments, NullTreatment,
    OrderByExpr,
};

use crate::common::{Error, Result};
use crate::syntax::is_number;

pub(super) const NULLS: &str = "IGNORE NULLS or RESPECT NULLS";

pub(super) struct Clauses<'a> {
    name: &'a str,
    pub arguments: &'a [FunctionArg],
    pub distinct: bool,
    pub order: &'a [OrderByExpr],
    pub nulls: Option<NullTreatment>,
}

impl<'a> Clauses<'a> {
    pub fn of(name: &'a str, call: &'a Function) -> Result<Self> {
        let mut clauses =
            Self { name, arguments: &[], distinct: false, order: &[], nulls: call.null_treatment };
        if let FunctionArguments::List(list) = &call.args {
            clauses.arguments = &list.args;
            clauses.distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
            for clause in &list.clauses {
                match clause {
                    FunctionArgumentClause::IgnoreOrRespectNulls(nulls) => clauses.nulls = Some(*nulls),
                    FunctionArgumentClause::OrderBy(keys) => clauses.order = keys,
                    other => clauses.refuse("function", &[(&other.to_string(), true)])?,
                }
            }
        }
        clauses.refuse(
            "function",
            &[
                ("two argument lists", call.parameters != FunctionArguments::None),
                ("a query without brackets of its own", matches!(call.args, FunctionArguments::Subquery(_))),
                ("a position in its ORDER BY", clauses.order.iter().any(|key| is_number(&key.expr))),
            ],
        )?;
        Ok(clauses)
    }

    /// Fails on the first that is present.
    pub fn refuse(&self, kind: &str, clauses: &[(&str, bool)]) -> Result<()> {
        match clauses.iter().find(|(_, present)| *present) {
            Some((clause, _)) => Err(Error::sql(format!("the {kind} {} does not take {clause}", self.name))),
            None => Ok(()),
        }
    }
}
