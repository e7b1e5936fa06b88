//! Building pieces of a syntax tree, and taking them apart.

use std::slice;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments,
    GroupByExpr, Ident, ObjectName, Query, Select, SelectFlavor, SelectItem, SetExpr, TableAlias,
    TableAliasColumnDef, TableFactor, TableFunctionArgs, TableWithJoins, Value, WildcardAdditionalOptions,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use crate::common::{DATABASE, Error, Result, fold_case};

pub(crate) fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

/// Leaves NULL in its place.
pub(crate) fn take(expr: &mut Expr) -> Expr {
    std::mem::replace(expr, Expr::value(Value::Null))
}

pub(crate) fn alias(name: &str, columns: impl IntoIterator<Item = Ident>) -> TableAlias {
    let columns = columns.into_iter().map(|name| TableAliasColumnDef { name, data_type: None }).collect();
    TableAlias { explicit: true, name: quoted(name), columns, at: None }
}

pub(crate) fn derived(query: Query, alias: TableAlias) -> TableFactor {
    TableFactor::Derived { lateral: false, subquery: Box::new(query), alias: Some(alias), sample: None }
}

pub(crate) fn table(name: ObjectName) -> TableFactor {
    aliased_table(name, None)
}

pub(crate) fn table_call(name: &str, arguments: Vec<FunctionArg>) -> TableFactor {
    let mut call = table(Ident::new(name).into());
    if let TableFactor::Table { args, .. } = &mut call {
        *args = Some(TableFunctionArgs { args: arguments, settings: None });
    }
    call
}

pub(crate) fn aliased_table(name: ObjectName, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Table {
        name,
        alias,
        args: None,
        with_hints: Vec::new(),
        version: None,
        with_ordinality: false,
        partitions: Vec::new(),
        json_path: None,
        sample: None,
        index_hints: Vec::new(),
    }
}

pub(crate) fn unjoined(relation: TableFactor) -> TableWithJoins {
    TableWithJoins { relation, joins: Vec::new() }
}

/// `SELECT values FROM table`, or `SELECT *` without values.
pub(crate) fn select(values: Vec<Expr>, table: TableFactor) -> Query {
    let mut select = select_from(vec![unjoined(table)]);
    if !values.is_empty() {
        select.projection = values.into_iter().map(SelectItem::UnnamedExpr).collect();
    }
    query_of(SetExpr::Select(Box::new(select)))
}

/// `SELECT * FROM`.
pub(crate) fn select_from(from: Vec<TableWithJoins>) -> Select {
    Select {
        select_token: AttachedToken::empty(),
        optimizer_hints: Vec::new(),
        distinct: None,
        select_modifiers: None,
        top: None,
        top_before_distinct: false,
        projection: vec![SelectItem::Wildcard(Default::default())],
        exclude: None,
        into: None,
        from,
        lateral_views: Vec::new(),
        prewhere: None,
        selection: None,
        connect_by: Vec::new(),
        group_by: GroupByExpr::Expressions(Vec::new(), Vec::new()),
        cluster_by: Vec::new(),
        distribute_by: Vec::new(),
        sort_by: Vec::new(),
        having: None,
        named_window: Vec::new(),
        qualify: None,
        window_before_qualify: false,
        value_table_mode: None,
        flavor: SelectFlavor::Standard,
    }
}

pub(crate) fn query_of(body: SetExpr) -> Query {
    Query {
        with: None,
        body: Box::new(body),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    }
}

pub(crate) fn select_all(from: TableFactor) -> Query {
    select(Vec::new(), from)
}

/// The syntax tree of `name(arguments)`.
pub(crate) fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    let args =
        arguments.into_iter().map(|argument| FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))).collect();
    Expr::Function(Function {
        name: Ident::with_quote('"', name).into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

/// `schema.name`, as the one name that the catalog has it under. It may start with the database's.
pub(crate) fn joined_name(parts: &[Ident]) -> Result<Ident> {
    let span = Span::union_iter(parts.iter().map(|part| part.span));
    let written = || parts.iter().map(|part| &*part.value).collect::<Vec<_>>().join(".");
    match parts {
        [only] => Ok(only.clone()),
        [_, _] => Ok(Ident::with_span(span, written())),
        [database, _, _] if database.value == DATABASE => joined_name(&parts[1..]),
        _ => Err(Error::sql(format!("{} is no name: the longest form is {DATABASE}.schema.name", written()))
            .at(span)),
    }
}

pub(crate) fn full_name(name: &ObjectName) -> Result<Ident> {
    joined_name(&name.0.iter().filter_map(|part| part.as_ident().cloned()).collect::<Vec<_>>())
}

/// Whether the name was written with its schema, and not with a dot in quotes.
pub(crate) fn is_qualified(name: &Ident) -> bool {
    name.quote_style.is_none() && name.value.contains('.')
}

/// For the argument of a function that takes a table, if it is written without single quotes.
pub(crate) fn table_named(argument: &Expr) -> Option<String> {
    match argument {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(parts) => joined_name(parts).ok().map(|name| name.value),
        _ => None,
    }
}

/// One that cannot be in a schema, such as a column's.
pub(crate) fn simple_name(name: &ObjectName) -> Result<&Ident> {
    match &name.0[..] {
        [only] => only.as_ident(),
        _ => None,
    }
    .ok_or_else(|| Error::sql(format!("expected a name without a qualifier, found {name}")))
}

pub(crate) fn named(argument: &FunctionArg) -> Option<(&Ident, &Expr)> {
    match argument {
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::ExprNamed {
            name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), ..
        } => Some((name, value)),
        _ => None,
    }
}

/// The name of the column or field that an expression is, if it is one.
pub(crate) fn column_named(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(parts) => parts.last(),
        Expr::Nested(inner) => column_named(inner),
        _ => None,
    }
}

pub(crate) fn is_number(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => is_number(inner),
        _ => matches!(expr, Expr::Value(literal) if matches!(literal.value, Value::Number(..))),
    }
}

pub(crate) fn alias_of(table: &TableFactor) -> Option<&TableAlias> {
    match table {
        TableFactor::MatchRecognize { table, .. } => alias_of(table),
        TableFactor::Table { alias, .. }
        | TableFactor::Derived { alias, .. }
        | TableFactor::NestedJoin { alias, .. }
        | TableFactor::TableFunction { alias, .. }
        | TableFactor::Pivot { alias, .. }
        | TableFactor::Unpivot { alias, .. }
        | TableFactor::UNNEST { alias, .. } => alias.as_ref(),
        _ => None,
    }
}

pub(super) fn alias_slot(table: &mut TableFactor) -> Option<&mut Option<TableAlias>> {
    match table {
        TableFactor::Table { alias, .. }
        | TableFactor::Derived { alias, .. }
        | TableFactor::NestedJoin { alias, .. }
        | TableFactor::UNNEST { alias, .. } => Some(alias),
        _ => None,
    }
}

/// What qualifies the columns of an item of `FROM`. It is empty if nothing does.
pub(crate) fn table_name(table: &TableFactor) -> String {
    match (alias_of(table), table) {
        (Some(alias), _) => fold_case(&alias.name.value),
        (None, TableFactor::Table { name, .. }) => {
            simple_name(name).map(|it| it.value.clone()).unwrap_or_default()
        }
        _ => String::new(),
    }
}

/// The table under a `FOR VALID_TIME`.
pub(crate) fn without_moment(item: &mut TableFactor) -> &mut TableFactor {
    match item {
        TableFactor::MatchRecognize { table, .. } => table,
        other => other,
    }
}

/// The items of `FROM`, with those within a join in brackets.
pub(crate) fn tables_of(from: &mut [TableWithJoins]) -> Vec<&mut TableFactor> {
    let mut tables = Vec::new();
    for TableWithJoins { relation, joins } in from {
        for table in [relation].into_iter().chain(joins.iter_mut().map(|join| &mut join.relation)) {
            match without_moment(table) {
                TableFactor::NestedJoin { table_with_joins, .. } => {
                    tables.extend(tables_of(slice::from_mut(table_with_joins)))
                }
                other => tables.push(other),
            }
        }
    }
    tables
}

/// The names after `EXCLUDE` or `EXCEPT`.
pub(crate) fn excluded(options: &WildcardAdditionalOptions) -> Result<Vec<&Ident>> {
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    let excepted = options
        .opt_except
        .iter()
        .flat_map(|it| [&it.first_element].into_iter().chain(&it.additional_elements));
    excluded.iter().map(simple_name).chain(excepted.map(Ok)).collect()
}
