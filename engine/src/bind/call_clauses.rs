//! Refuses the clauses of a function call that DataFusion would drop without a word.

use datafusion::logical_expr::planner::ContextProvider;
use datafusion::sql::sqlparser::ast::{
    DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr, FunctionArgumentClause as Clause,
    FunctionArguments,
};

use super::ordering::is_position;
use crate::common::{Error, Result};

const WINDOWS_THAT_SKIP_NULLS: [&str; 5] = ["lag", "lead", "first_value", "last_value", "nth_value"];
/// How the names start of the aggregates that count a repeated row again, even under `DISTINCT`.
const BLIND_TO_DISTINCT: [&str; 6] =
    ["approx_median", "approx_percentile", "corr", "covar", "nth_value", "regr_"];

pub(crate) fn refuse_ignored_clauses(functions: &dyn ContextProvider, expr: &Expr) -> Result<()> {
    let Expr::Function(call) = expr else { return Ok(()) };
    let [name] = &call.name.0[..] else { return Ok(()) };
    let Some(name) = name.as_ident().map(|name| name.value.as_str()) else { return Ok(()) };
    let (distinct, arguments, clauses) = match &call.args {
        FunctionArguments::List(list) => (
            list.duplicate_treatment == Some(DuplicateTreatment::Distinct),
            &list.args[..],
            &list.clauses[..],
        ),
        _ => (false, &[][..], &[][..]),
    };
    let treats_nulls = call.null_treatment.is_some()
        || clauses.iter().any(|clause| matches!(clause, Clause::IgnoreOrRespectNulls(_)));
    let ordered = clauses.iter().any(|clause| matches!(clause, Clause::OrderBy(_)));
    let refuse = |kind: &str, clauses: &[(&str, bool)]| match clauses.iter().find(|(_, present)| *present) {
        Some((clause, _)) => Err(Error::sql(format!("the {kind} {name} does not take {clause}"))),
        None => Ok(()),
    };
    const NULLS: &str = "IGNORE NULLS or RESPECT NULLS";
    let is_odd_star = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(_))
        | FunctionArg::Named { .. }
        | FunctionArg::ExprNamed { .. } => false,
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => distinct || name != "count",
        FunctionArg::Unnamed(_) => true,
    };
    let by_position = |clause: &Clause| matches!(clause, Clause::OrderBy(keys) if keys.iter().any(|key| is_position(&key.expr)));
    refuse(
        "function",
        &[
            ("two argument lists", call.parameters != FunctionArguments::None),
            ("a query without brackets of its own", matches!(call.args, FunctionArguments::Subquery(_))),
            ("* for whole rows; name the columns", arguments.iter().any(is_odd_star)),
            ("a position in its ORDER BY", clauses.iter().any(by_position)),
        ],
    )?;
    let filter = ("FILTER", call.filter.is_some());
    if functions.get_function_meta(name).is_some()
        || functions.get_higher_order_meta(name).is_some()
        || matches!(name, "unnest" | "unnest_outer" | "make_map")
    {
        let (over, within) = (("OVER", call.over.is_some()), ("WITHIN GROUP", !call.within_group.is_empty()));
        let clauses =
            [over, filter, ("DISTINCT", distinct), ("ORDER BY", ordered), (NULLS, treats_nulls), within];
        return refuse("scalar function", &clauses);
    }
    let skips_nulls = WINDOWS_THAT_SKIP_NULLS.contains(&name);
    match functions.get_aggregate_meta(name) {
        Some(aggregate) if !(skips_nulls && call.over.is_some()) => {
            let blind = BLIND_TO_DISTINCT.iter().any(|start| name.starts_with(start));
            let nulls = (NULLS, treats_nulls && !aggregate.supports_null_handling_clause());
            refuse("aggregate", &[("DISTINCT", distinct && blind), nulls])
        }
        _ if functions.get_window_meta(name).is_some() => refuse(
            "window function",
            &[filter, ("DISTINCT", distinct), (NULLS, treats_nulls && !skips_nulls)],
        ),
        _ => Ok(()),
    }
}
