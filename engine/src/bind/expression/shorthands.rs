//! Functions that are another way to write something that we have. A user's function of the same name comes first.

use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit};
use datafusion::sql::sqlparser::ast::{
    self, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
};

use crate::bind::binder::Binder;
use crate::bind::scope::{Column, Scope};
use crate::common::{Error, Result};
use crate::syntax::parse_expression;

/// The form of a call, and the expression that it stands for.
pub(crate) const SCALAR_SHORTHANDS: [(&str, &str); 16] = [
    ("current_database()", "'tpcdi'"),
    ("current_schema()", "'main'"),
    ("date_add(moment, length)", "moment + length"),
    ("datediff(part, start, finish)", "date_diff(part, start, finish)"),
    ("dayname(moment)", "to_char(moment, '%A')"),
    ("epoch(moment)", "date_part('epoch', moment)"),
    ("if(condition, yes, no)", "CASE WHEN condition THEN yes ELSE no END"),
    ("len(x)", "length(x)"),
    ("mod(x, y)", "x % y"),
    ("monthname(moment)", "to_char(moment, '%B')"),
    ("nvl2(x, yes, no)", "CASE WHEN x IS NOT NULL THEN yes ELSE no END"),
    ("regexp_matches(text, pattern)", "regexp_like(text, pattern)"),
    ("strftime(moment, pattern)", "to_char(moment, pattern)"),
    ("string_split(text, separator)", "string_to_array(text, separator)"),
    ("strptime(text, pattern)", "to_timestamp(text, pattern)"),
    ("try_strptime(text, pattern)", "try_to_timestamp(text, pattern)"),
];

/// The form of a call, the function that computes it, and its manual.
pub(crate) const AGGREGATE_SHORTHANDS: [(&str, &str, &str); 4] = [
    ("arg_max(x, y)", "max_by", "As `max_by`, but it passes over the rows whose `x` is NULL."),
    ("arg_min(x, y)", "min_by", "As `min_by`, but it passes over the rows whose `x` is NULL."),
    ("first(x [ORDER BY ...])", "first_value", "The value of the first row, even if NULL."),
    ("last(x [ORDER BY ...])", "last_value", "The value of the last row, even if NULL."),
];

/// Where DuckDB's `strftime` differs from `to_char`.
const OTHER_PATTERNS: [(&str, &str); 5] =
    [("%f", "%6f"), ("%g", "%3f"), ("%n", "%9f"), ("%x", "%F"), ("%c", "%F %T")];

pub(crate) fn name_in(syntax: &str) -> &str {
    syntax.split('(').next().unwrap_or(syntax)
}

impl Binder<'_> {
    pub(super) fn scalar_shorthand(
        &self,
        (syntax, meaning): (&str, &str),
        mut arguments: Vec<Expr>,
        scope: &Scope,
    ) -> Result<Expr> {
        let parameters: Vec<_> =
            syntax.split(['(', ',', ')']).skip(1).map(str::trim).filter(|it| !it.is_empty()).collect();
        if parameters.len() != arguments.len() {
            return Err(Error::sql(format!("{} is called as {syntax}", name_in(syntax))));
        }
        let is_text = |value: &Expr| value.get_type(scope.schema).is_ok_and(|kind| kind.is_string());
        match name_in(syntax) {
            // DuckDB takes them in either order.
            "strftime" => {
                if is_text(&arguments[0]) && !is_text(&arguments[1]) {
                    arguments.swap(0, 1);
                }
                let pattern = arguments[1]
                    .as_literal()
                    .and_then(|it| it.try_as_str().flatten())
                    .filter(|it| it.contains('%'));
                let pattern = pattern
                    .ok_or_else(|| Error::sql("strftime takes a pattern in quotes, such as '%Y-%m-%d'"))?;
                let respelt = |part: &str| {
                    OTHER_PATTERNS
                        .iter()
                        .fold(part.to_owned(), |part, (theirs, ours)| part.replace(theirs, ours))
                };
                arguments[1] = lit(pattern.split("%%").map(respelt).collect::<Vec<_>>().join("%%"));
            }
            "date_add" if is_text(&arguments[0]) => {
                arguments[0] = cast(arguments[0].clone(), crate::common::TIMESTAMP)
            }
            _ => {}
        }
        let columns: Vec<_> = parameters
            .into_iter()
            .zip(arguments)
            .map(|(name, value)| Column::new(name.into(), value))
            .collect();
        self.expression(&parse_expression(meaning)?, &Scope::new(&columns, scope.schema, None))
    }
}

/// The same call as one of a registered function, if it is another spelling of that.
pub(super) fn aggregate_shorthand(name: &str, call: &Function) -> Option<Function> {
    let FunctionArguments::List(list) = &call.args else { return None };
    let mut list = list.clone();
    let unnamed = |value| FunctionArg::Unnamed(FunctionArgExpr::Expr(value));
    if let ("mode", [], [key]) = (name, &list.args[..], &call.within_group[..])
        && key.options.asc != Some(false)
    {
        list.args.push(unnamed(key.expr.clone()));
        return Some(Function {
            args: FunctionArguments::List(list),
            within_group: Vec::new(),
            ..call.clone()
        });
    }
    if name == "list" {
        // Any of these clauses shows that DuckDB's aggregate is meant, and not our list of the arguments.
        let gathers = call.over.is_some() || call.filter.is_some();
        return (gathers || list.duplicate_treatment.is_some() || !list.clauses.is_empty())
            .then(|| Function { name: Ident::new("array_agg").into(), ..call.clone() });
    }
    let (_, meant, _) = AGGREGATE_SHORTHANDS.into_iter().find(|(syntax, ..)| name_in(syntax) == name)?;
    if let [
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)),
        FunctionArg::Unnamed(FunctionArgExpr::Expr(key)),
    ] = &mut list.args[..]
    {
        let known =
            ast::CaseWhen { condition: ast::Expr::IsNotNull(Box::new(value.clone())), result: key.clone() };
        let token = ast::helpers::attached_token::AttachedToken::empty;
        *key = ast::Expr::Case {
            case_token: token(),
            end_token: token(),
            operand: None,
            conditions: vec![known],
            else_result: None,
        };
    }
    Some(Function { name: Ident::new(meant).into(), args: FunctionArguments::List(list), ..call.clone() })
}

/// A window without an order is sorted by the first argument, and keeps its frame.
pub(super) fn in_some_order(mut window: ast::WindowSpec, arguments: &[FunctionArg]) -> ast::WindowSpec {
    if let (true, [FunctionArg::Unnamed(FunctionArgExpr::Expr(value)), ..]) =
        (window.order_by.is_empty(), arguments)
    {
        use ast::WindowFrameBound::{Following, Preceding};
        let units = ast::WindowFrameUnits::Rows;
        let whole =
            ast::WindowFrame { units, start_bound: Preceding(None), end_bound: Some(Following(None)) };
        window.order_by.push(ast::OrderByExpr { expr: value.clone(), ..Ident::new("").into() });
        window.window_frame = window.window_frame.filter(|frame| frame.units == units).or(Some(whole));
    }
    window
}
