//! Calls of scalar, aggregate and window functions.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::arguments::{ArgumentName, resolve_function_arguments};
use datafusion::logical_expr::expr::{
    AggregateFunction, NullTreatment, Unnest, WindowFunction, WindowFunctionParams,
};
use datafusion::logical_expr::{
    AggregateUDF, Expr, ExprSchemable, Signature, SortExpr, WindowFrame, WindowFunctionDefinition, cast, lit,
    when,
};
use datafusion::sql::sqlparser::ast::{
    self, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, OrderByExpr, WindowType,
};

use super::call_clauses::{Clauses, NULLS};
use super::month_frames::by_days;
use super::named_windows::{frame_of, window_of};
use super::shorthands::{SCALAR_SHORTHANDS, aggregate_shorthand, in_some_order, name_in};
use super::time_offsets::read_time_offsets;
use crate::bind::binder::Binder;
use crate::bind::scope::Scope;
use crate::bind::trees::{forbid, is_computed_over_rows, is_unnest, is_window};
use crate::catalog::Entry;
use crate::common::{Error, INTERVAL, Result, type_name};
use crate::functions::{PICKS_A_ROW, round_average_once};
use crate::rules::exclusion_key;
use crate::syntax::{Exclusion, WINDOWS_THAT_SKIP_NULLS, full_name, named};

/// How the names start of the aggregates that count a repeated row again, even under `DISTINCT`.
const BLIND_TO_DISTINCT: [&str; 6] =
    ["approx_median", "approx_percentile", "corr", "covar", "nth_value", "regr_"];
/// DataFusion's are unsigned, and so can neither be negated nor given to most functions.
const RANKS: [&str; 4] = ["row_number", "rank", "dense_rank", "ntile"];

/// How the names start of the aggregates that pass over a row whose first argument is NULL.
const BLIND_TO_NULLS: [&str; 14] = [
    "approx_", "avg", "bit_", "bool_", "corr", "count", "covar", "max", "median", "min", "regr_", "stddev",
    "sum", "var",
];
const BLIND_TO_FRAME: [&str; 8] =
    ["row_number", "rank", "dense_rank", "ntile", "percent_rank", "cume_dist", "lag", "lead"];

/// In an interval's epoch a month has 30 days, and a year 365¼. DataFusion gives it 360.
const SECONDS_BEYOND_TWELVE_MONTHS: f64 = 5.25 * 86_400.0;

/// NULL is the greatest value.
pub(in crate::bind) fn sorted(value: Expr, options: ast::OrderByOptions) -> SortExpr {
    let ascends = options.asc.unwrap_or(true);
    value.sort(ascends, options.nulls_first.unwrap_or(!ascends))
}

impl Binder<'_> {
    pub(super) fn call(&self, call: &Function, scope: &Scope) -> Result<Expr> {
        let written = &full_name(&call.name)?;
        let name = &*written.value;
        if let Some(value) = self.part_of_macro(name, call, scope)? {
            return Ok(value);
        }
        let clauses = Clauses::of(name, call)?;
        let aggregate = self.session.aggregate_functions().get(name);
        let window = self.session.window_functions().get(name);
        let is_scalar = self.session.scalar_functions().contains_key(name);
        if (name == "mode" || name == "list" || !is_scalar && aggregate.is_none() && window.is_none())
            && let Some(mut meant) = aggregate_shorthand(name, call)
        {
            // The window function `max_by` needs an order to settle ties.
            if let Some(over) = meant.over.as_mut().filter(|_| name.starts_with("arg_")) {
                *over =
                    WindowType::WindowSpec(in_some_order(window_of(over, scope.windows)?, clauses.arguments));
            }
            return self.call(&meant, scope);
        } else if is_scalar
            || aggregate.is_none() && window.is_none() && shorthand(name).is_some()
            || ["unnest", "unnest_outer", "make_map"].contains(&name)
        {
            return self.scalar_call(name, call, &clauses, scope);
        }
        let (function, over) = match (aggregate, window, &call.over) {
            (_, Some(window), Some(over)) => {
                let nulls = (NULLS, clauses.nulls.is_some() && !WINDOWS_THAT_SKIP_NULLS.contains(&name));
                clauses.refuse(
                    "window function",
                    &[("FILTER", call.filter.is_some()), ("DISTINCT", clauses.distinct), nulls],
                )?;
                (WindowFunctionDefinition::WindowUDF(window.clone()), over)
            }
            (Some(aggregate), ..) => {
                let is_blind = BLIND_TO_DISTINCT.iter().any(|start| name.starts_with(start));
                let nulls = (NULLS, clauses.nulls.is_some() && !aggregate.supports_null_handling_clause());
                let within = (
                    "WITHIN GROUP",
                    !call.within_group.is_empty() && !aggregate.supports_within_group_clause(),
                );
                clauses.refuse("aggregate", &[("DISTINCT", clauses.distinct && is_blind), nulls, within])?;
                let Some(over) = &call.over else {
                    return self.aggregate_call(
                        aggregate.clone(),
                        call,
                        &clauses,
                        &Scope { sees_all_columns: true, ..*scope },
                    );
                };
                (WindowFunctionDefinition::AggregateUDF(aggregate.clone()), over)
            }
            (None, Some(_), None) => {
                return Err(Error::sql(format!("the window function {name} needs OVER")).at(written.span));
            }
            // A column may be called `session_user`.
            _ if call.args == FunctionArguments::None => {
                return self.name(std::slice::from_ref(written), scope);
            }
            _ => return Err(self.unknown_function(written)),
        };
        let value = self.window_call(function, call, over, &clauses, scope)?;
        Ok(if RANKS.contains(&name) { cast(value, DataType::Int64) } else { value })
    }

    fn unknown_function(&self, name: &Ident) -> Error {
        let session = self.session;
        if session.higher_order_functions().contains_key(&name.value) {
            return Error::unsupported(format!("{name}, which takes a lambda,")).at(name.span);
        }
        if matches!(self.snapshot.find(&name.value), Some((_, Entry::Macro(_)))) {
            return Error::unsupported(format!("the macro {name} in a DEFAULT or a CHECK")).at(name.span);
        }
        let known = session.scalar_functions().keys().chain(session.aggregate_functions().keys());
        let known = known.chain(session.window_functions().keys()).map(String::as_str);
        let known = known.chain(SCALAR_SHORTHANDS.map(|(syntax, _)| name_in(syntax)));
        Error::not_found("function", &self.spellings.of(name), known).at(name.span)
    }

    fn scalar_call(&self, name: &str, call: &Function, clauses: &Clauses, scope: &Scope) -> Result<Expr> {
        clauses.refuse(
            "scalar function",
            &[
                ("OVER", call.over.is_some()),
                ("FILTER", call.filter.is_some()),
                ("DISTINCT", clauses.distinct),
                ("ORDER BY", !clauses.order.is_empty()),
                (NULLS, clauses.nulls.is_some()),
                ("WITHIN GROUP", !call.within_group.is_empty()),
            ],
        )?;
        let signature = self.session.scalar_functions().get(name).map(|function| function.signature());
        let mut arguments = self.arguments(clauses, signature, scope)?;
        // DataFusion's `nvl2` wants its first argument to have the type of the others.
        if let Some(shorthand) = shorthand(name).filter(|_| signature.is_none() || name == "nvl2") {
            return self.scalar_shorthand(shorthand, arguments, scope);
        }
        let holds_list = |value: &Expr| value.get_type(scope.schema).is_ok_and(|kind| is_list(&kind));
        match (name, &mut arguments[..]) {
            ("unnest" | "unnest_outer", [_]) => {
                return self.unnest(arguments.swap_remove(0), name == "unnest_outer", scope);
            }
            ("unnest" | "unnest_outer", _) => return Err(Error::sql(format!("{name} takes one argument"))),
            ("map", [keys, values]) if holds_list(keys) && holds_list(values) => {}
            ("map" | "make_map", _) => return self.make_map(arguments),
            ("json_extract" | "json_extract_string", [_, index])
                if index.get_type(scope.schema)?.is_integer() =>
            {
                *index = self.builtin("concat", vec![lit("$["), index.clone(), lit("]")])?
            }
            ("list", [value]) if value.any_column_refs() => self.notice(
                "list(x) is a list of that one value; array_agg(x) gathers those of many rows".into(),
            ),
            ("date_part", [part, value]) => return self.date_part(part.clone(), value.clone(), scope),
            ("round", [value]) => round_average_once(value, 0),
            ("round", [value, Expr::Literal(ScalarValue::Int64(Some(places)), _)]) => {
                round_average_once(value, *places)
            }
            _ => {}
        }
        self.builtin(name, arguments)
    }

    pub(super) fn date_part(&self, part: Expr, value: Expr, scope: &Scope) -> Result<Expr> {
        let name = part.as_literal().and_then(|it| it.try_as_str().flatten());
        if name.is_some_and(|name| name.eq_ignore_ascii_case("epoch"))
            && value.get_type(scope.schema).is_ok_and(|kind| kind == INTERVAL)
        {
            let [seconds, years] =
                [part, lit("year")].map(|part| self.builtin("date_part", vec![part, value.clone()]));
            return Ok(seconds? + cast(years?, DataType::Float64) * lit(SECONDS_BEYOND_TWELVE_MONTHS));
        }
        self.builtin("date_part", vec![part, value])
    }

    pub(in crate::bind) fn unnest(&self, value: Expr, outer: bool, scope: &Scope) -> Result<Expr> {
        match value.get_type(scope.schema)? {
            kind if is_list(&kind) || matches!(kind, DataType::Struct(_)) => {
                Ok(Expr::Unnest(Unnest { expr: Box::new(value), outer }))
            }
            kind => Err(Error::sql(format!("unnest takes a list or a struct, not {}", type_name(&kind)))),
        }
    }

    fn aggregate_call(
        &self,
        function: Arc<AggregateUDF>,
        call: &Function,
        clauses: &Clauses,
        scope: &Scope,
    ) -> Result<Expr> {
        let mut arguments =
            self.aggregate_arguments(function.name(), clauses, function.signature(), scope)?;
        clauses.refuse(
            "aggregate",
            &[("both ORDER BY and WITHIN GROUP", !clauses.order.is_empty() && !call.within_group.is_empty())],
        )?;
        let order = self.sort_keys(
            if call.within_group.is_empty() { clauses.order } else { &call.within_group },
            scope,
        )?;
        // A percentile is of the values that it sorts.
        if let (true, [key, more @ ..]) = (function.supports_within_group_clause(), &order[..]) {
            clauses.refuse("aggregate", &[("several keys", !more.is_empty())])?;
            let replaced = usize::from(call.within_group.is_empty() && arguments.len() > 1);
            arguments.splice(..replaced, [key.expr.clone()]);
        }
        let filter =
            call.filter.as_deref().map(|filter| self.expression(filter, scope).map(Box::new)).transpose()?;
        for part in arguments.iter().chain(filter.as_deref()).chain(order.iter().map(|key| &key.expr)) {
            forbid(part, is_computed_over_rows, "an aggregate")?;
        }
        let nulls = clauses.nulls.map(Into::into);
        Ok(Expr::AggregateFunction(AggregateFunction::new_udf(
            function,
            arguments,
            clauses.distinct,
            filter,
            order,
            nulls,
        )))
    }

    fn window_call(
        &self,
        fun: WindowFunctionDefinition,
        call: &Function,
        over: &WindowType,
        clauses: &Clauses,
        scope: &Scope,
    ) -> Result<Expr> {
        let ordered = [
            ("ORDER BY beside OVER", !clauses.order.is_empty()),
            ("WITHIN GROUP beside OVER", !call.within_group.is_empty()),
        ];
        clauses.refuse("function", &ordered)?;
        let mut window = window_of(over, scope.windows)?;
        let exclusion = Exclusion::take(&mut window).filter(|_| !BLIND_TO_FRAME.contains(&fun.name()));
        let keys = window.partition_by.iter().filter(|key| !matches!(key, ast::Expr::Value(_)));
        let mut order_by = self.sort_keys(&window.order_by, scope)?;
        let window_frame = match window.window_frame {
            Some(frame) => frame_of(frame)?,
            None => WindowFrame::new((!order_by.is_empty()).then_some(false)),
        };
        window_frame.regularize_order_bys(&mut order_by)?;
        let mut params = WindowFunctionParams {
            args: self.aggregate_arguments(fun.name(), clauses, &fun.signature(), scope)?,
            partition_by: keys.map(|key| self.expression(key, scope)).collect::<Result<_>>()?,
            order_by,
            window_frame,
            filter: call
                .filter
                .as_deref()
                .map(|filter| self.expression(filter, scope).map(Box::new))
                .transpose()?,
            null_treatment: clauses.nulls.map(Into::into),
            distinct: clauses.distinct,
        };
        let keys = params.partition_by.iter().chain(params.order_by.iter().map(|key| &key.expr));
        for part in params.args.iter().chain(params.filter.as_deref()).chain(keys) {
            forbid(part, |part| is_window(part) || is_unnest(part), "a window function")?;
        }
        read_time_offsets(&mut params, scope.schema)?;
        // DataFusion hides a window's filter, so that with one it could neither spill nor go to a cluster.
        let is_blind =
            BLIND_TO_NULLS.iter().any(|start| fun.name().starts_with(start)) && !fun.name().ends_with("_by");
        if let Some(value) = params.args.first_mut()
            && let Some(filter) = params.filter.take_if(|_| is_blind)
        {
            *value = when(*filter, std::mem::take(value)).end()?;
        }
        let has_offset = ["lag", "lead", "nth_value"].contains(&fun.name());
        clauses.refuse(
            "window function",
            &[(
                "a column as its offset",
                has_offset && params.args.get(1).is_some_and(Expr::any_column_refs),
            )],
        )?;
        if let Some(exclusion) = exclusion {
            params.partition_by.push(exclusion_key(exclusion));
            let aggregate = self
                .session
                .aggregate_functions()
                .get(fun.name())
                .filter(|_| !PICKS_A_ROW.contains(&fun.name()));
            clauses.refuse(
                "window function",
                &[("EXCLUDE", aggregate.is_none() && !PICKS_A_ROW.contains(&fun.name()))],
            )?;
            let fun = aggregate.cloned().map_or(fun, WindowFunctionDefinition::AggregateUDF);
            return by_days(WindowFunction { fun, params }, scope.schema);
        }
        match params.args.get(2) {
            Some(default) if ["lag", "lead"].contains(&fun.name()) && default.as_literal().is_none() => {
                with_computed_default(fun, params)
            }
            _ if BLIND_TO_FRAME.contains(&fun.name()) => Ok(WindowFunction { fun, params }.into()),
            _ => by_days(WindowFunction { fun, params }, scope.schema),
        }
    }

    fn sort_keys(&self, keys: &[OrderByExpr], scope: &Scope) -> Result<Vec<SortExpr>> {
        keys.iter().map(|key| Ok(sorted(self.expression(&key.expr, scope)?, key.options))).collect()
    }

    fn aggregate_arguments(
        &self,
        name: &str,
        clauses: &Clauses,
        signature: &Signature,
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        match clauses.arguments {
            [] | [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]
                if name == "count" && !clauses.distinct =>
            {
                Ok(vec![each_row()])
            }
            _ => {
                let mut values = self.arguments(clauses, Some(signature), scope)?;
                if let ("count", [Expr::Literal(value, _)], false) = (name, &values[..], clauses.distinct)
                    && !value.is_null()
                {
                    return Ok(vec![each_row()]);
                }
                // A bare NULL has no type to add up.
                if let ("sum" | "avg", [value]) = (name, &mut values[..])
                    && value.get_type(scope.schema).is_ok_and(|kind| kind.is_null())
                {
                    *value = cast(value.clone(), DataType::Int64);
                }
                if let ("string_agg", [_]) = (name, &values[..]) {
                    values.push(lit(","));
                }
                Ok(values)
            }
        }
    }

    /// Those that are given by name are put in their places.
    fn arguments(
        &self,
        clauses: &Clauses,
        signature: Option<&Signature>,
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        let mut values = Vec::new();
        let mut names = Vec::new();
        for argument in clauses.arguments {
            let (name, value) = match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => (None, Some(value)),
                other => named(other).unzip(),
            };
            clauses.refuse("function", &[("* for whole rows; name the columns", value.is_none())])?;
            values.extend(value.map(|value| self.expression(value, scope)).transpose()?);
            names.push(name.map(|name| ArgumentName { value: name.value.clone(), is_quoted: false }));
        }
        match signature.and_then(|signature| signature.parameter_names.as_ref()) {
            _ if names.iter().all(Option::is_none) => Ok(values),
            Some(parameters) => Ok(resolve_function_arguments(parameters, values, names)?),
            None => clauses.refuse("function", &[("arguments by name", true)]).map(|()| values),
        }
    }
}

fn shorthand(name: &str) -> Option<(&'static str, &'static str)> {
    SCALAR_SHORTHANDS.into_iter().find(|(syntax, _)| name_in(syntax) == name)
}

fn is_list(kind: &DataType) -> bool {
    use DataType as T;
    matches!(kind, T::List(_) | T::LargeList(_) | T::FixedSizeList(..) | T::ListView(_) | T::LargeListView(_))
}

/// DataFusion's `lag` and `lead` take only a literal for it.
fn with_computed_default(fun: WindowFunctionDefinition, mut params: WindowFunctionParams) -> Result<Expr> {
    let default = params.args.remove(2);
    let value: Expr = WindowFunction { fun: fun.clone(), params: params.clone() }.into();
    if params.null_treatment != Some(NullTreatment::IgnoreNulls) {
        params.args[0] = lit(true);
    }
    let other_row: Expr = WindowFunction { fun, params }.into();
    Ok(when(other_row.is_null(), default).otherwise(value)?)
}

/// What `count(*)` counts. DataFusion spreads it over each batch, where a number would take 64 times the bits.
fn each_row() -> Expr {
    lit(true)
}
