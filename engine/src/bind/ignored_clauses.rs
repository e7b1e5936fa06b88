//! Refuses the clauses of a query that the parser accepts, and DataFusion's planner would pass over.

use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Join, JoinConstraint, JoinOperator, OrderByOptions, PipeOperator, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, TableAlias, TableFactor,
};

use crate::common::{Error, Result};
use crate::syntax::simple_name;

pub(super) fn refuse_in_query(query: &Query) -> Result<()> {
    let definitions = || query.with.iter().flat_map(|with| &with.cte_tables);
    definitions().try_for_each(|cte| refuse_in_alias(&cte.alias))?;
    for step in &query.pipe_operators {
        match step {
            PipeOperator::Join(join) => refuse_in_join(join)?,
            PipeOperator::Select { exprs } | PipeOperator::Extend { exprs } => {
                exprs.iter().try_for_each(refuse_in_star)?
            }
            PipeOperator::Aggregate { full_table_exprs, group_by_expr } => {
                let mut items = full_table_exprs.iter().chain(group_by_expr);
                let is_ordered = items.any(|item| item.order_by != OrderByOptions::default());
                Error::refuse(&[("an order within AGGREGATE", is_ordered)])?
            }
            _ => {}
        }
    }
    Error::refuse(&[
        ("FOR", !query.locks.is_empty() || query.for_clause.is_some()),
        ("SETTINGS", query.settings.is_some()),
        ("FORMAT", query.format_clause.is_some()),
        ("FROM and a name after a WITH query", definitions().any(|cte| cte.from.is_some())),
    ])
}

pub(super) fn refuse_in_select(select: &Select) -> Result<()> {
    if select.into.is_some() {
        return Err(Error::sql("write CREATE TABLE ... AS SELECT instead of SELECT ... INTO"));
    }
    let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = &select.group_by;
    if let Some(modifier) = modifiers.first() {
        return Err(Error::unsupported(format!("{modifier} after the keys of GROUP BY")));
    }
    select.projection.iter().try_for_each(refuse_in_star)?;
    select.from.iter().flat_map(|item| &item.joins).try_for_each(refuse_in_join)?;
    Error::refuse(&[
        ("PREWHERE", select.prewhere.is_some()),
        ("CONNECT BY", !select.connect_by.is_empty()),
        ("DISTRIBUTE BY", !select.distribute_by.is_empty()),
        ("EXCLUDE after the select list", select.exclude.is_some()),
        ("SELECT AS", select.value_table_mode.is_some()),
        ("a modifier of SELECT", select.select_modifiers.is_some()),
    ])
}

fn refuse_in_star(item: &SelectItem) -> Result<()> {
    if let SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) = item {
        simple_name(table)?;
    }
    let (SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options)) = item else {
        return Ok(());
    };
    Error::refuse(&[("ILIKE after *", options.opt_ilike.is_some())])
}

fn refuse_in_join(join: &Join) -> Result<()> {
    use JoinOperator as J;
    match &join.join_operator {
        J::Join(on)
        | J::Inner(on)
        | J::Left(on)
        | J::LeftOuter(on)
        | J::Right(on)
        | J::RightOuter(on)
        | J::FullOuter(on)
        | J::LeftSemi(on)
        | J::RightSemi(on)
        | J::LeftAnti(on)
        | J::RightAnti(on)
            if *on == JoinConstraint::None =>
        {
            Err(Error::sql("a JOIN needs ON or USING; write CROSS JOIN to pair all rows"))
        }
        _ => Error::refuse(&[("GLOBAL JOIN", join.global)]),
    }
}

pub(super) fn refuse_in_table(table: &TableFactor) -> Result<()> {
    let alias = match table {
        TableFactor::Table {
            name: _,
            alias,
            args,
            with_hints,
            version,
            with_ordinality,
            partitions,
            json_path,
            sample,
            index_hints,
        } => {
            Error::refuse(&[
                ("SETTINGS", args.as_ref().is_some_and(|call| call.settings.is_some())),
                ("a hint after a table", !with_hints.is_empty() || !index_hints.is_empty()),
                ("this form of time travel", version.is_some()),
                ("WITH ORDINALITY", *with_ordinality),
                ("PARTITION", !partitions.is_empty()),
                ("a path after a table", json_path.is_some()),
                ("TABLESAMPLE", sample.is_some()),
            ])?;
            alias
        }
        TableFactor::Derived { alias, sample, .. } => {
            Error::refuse(&[("TABLESAMPLE", sample.is_some())]).map(|()| alias)?
        }
        TableFactor::Function { alias, with_ordinality, .. }
        | TableFactor::UNNEST { alias, with_ordinality, .. } => {
            Error::refuse(&[("WITH ORDINALITY", *with_ordinality)]).map(|()| alias)?
        }
        TableFactor::NestedJoin { table_with_joins, alias } => {
            table_with_joins.joins.iter().try_for_each(refuse_in_join).map(|()| alias)?
        }
        TableFactor::Pivot { .. } => return Err(Error::unsupported("PIVOT")),
        TableFactor::Unpivot { .. } => return Err(Error::unsupported("UNPIVOT")),
        TableFactor::MatchRecognize { .. } => return Err(Error::unsupported("MATCH_RECOGNIZE")),
        other => return Err(Error::unsupported(format!("{other} in FROM"))),
    };
    alias.iter().try_for_each(refuse_in_alias)
}

fn refuse_in_alias(alias: &TableAlias) -> Result<()> {
    Error::refuse(&[
        ("a type after a column's alias", alias.columns.iter().any(|column| column.data_type.is_some())),
        ("AT after an alias", alias.at.is_some()),
    ])
}

pub(super) fn refuse_in_expression(expr: &Expr) -> Result<()> {
    match expr {
        Expr::SimilarTo { .. } => Err(Error::unsupported("SIMILAR TO")),
        Expr::Trim { trim_characters: Some(lists), .. } if lists.len() > 1 => {
            Err(Error::sql("trim takes its characters as one text"))
        }
        _ => Ok(()),
    }
}
