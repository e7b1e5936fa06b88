//! `ORDER BY` and `DISTINCT ON`.
//!
//! The select list is computed first, together with any other column that a key needs. A last projection leaves those out.

use std::sync::Arc;

use datafusion::logical_expr::{Distinct, DistinctOn, Expr, LogicalPlan, Sort, SortExpr};
use datafusion::sql::sqlparser::ast::{self, OrderBy, OrderByKind};

use super::select_list::SelectList;
use super::set_operations::distinct;
use crate::bind::binder::Binder;
use crate::bind::expression::sorted;
use crate::bind::relation::{Relation, project, settle};
use crate::bind::scope::{Column, Scope};
use crate::bind::trees::{column, described, has_subquery, replace};
use crate::common::{Error, Result};
use crate::rules::outer_columns_of;

/// It has the depth of the query, so that no subquery has a column of the same name.
pub(super) fn item_name(depth: usize, position: usize) -> String {
    format!("ITEM {depth}.{position}")
}

enum Key {
    /// At this position in the select list.
    Item(usize),
    Value(Expr),
}

#[derive(Default)]
pub(super) struct Ordering {
    distinct_on: Vec<Key>,
    sort: Vec<(Key, ast::OrderByOptions)>,
}

impl Binder<'_> {
    pub(super) fn ordering(
        &self,
        order: Option<&OrderBy>,
        distinct_on: &[ast::Expr],
        list: &SelectList,
        scope: &Scope,
    ) -> Result<Ordering> {
        let terms = match order.map(|order| &order.kind) {
            Some(OrderByKind::Expressions(terms)) => &terms[..],
            _ => &[],
        };
        let sort =
            terms.iter().map(|term| Ok((self.key(&term.expr, list, scope, "ORDER BY")?, term.options)));
        let all = if let Some(OrderByKind::All(options)) = order.map(|order| &order.kind) {
            Some(*options)
        } else {
            None
        };
        let sort =
            sort.chain((0..list.items.len()).filter_map(|position| Some(Ok((Key::Item(position), all?)))));
        Ok(Ordering {
            distinct_on: distinct_on
                .iter()
                .map(|key| self.key(key, list, scope, "DISTINCT ON"))
                .collect::<Result<_>>()?,
            sort: sort.collect::<Result<_>>()?,
        })
    }

    /// A name by itself is an item of the select list before it is a column.
    fn key(&self, key: &ast::Expr, list: &SelectList, scope: &Scope, clause: &str) -> Result<Key> {
        if let Some(position) = list.position(key, clause)? {
            return Ok(Key::Item(position));
        } else if let ast::Expr::Nested(inner) = key {
            return self.key(inner, list, scope, clause);
        } else if let ast::Expr::Identifier(name) = key {
            let is_named = |position: &usize| list.items[*position].name == name.value;
            let written = list.written.iter().map(|(position, _)| *position).find(is_named);
            let all: Vec<_> = (0..list.items.len()).filter(is_named).collect();
            if let Some(position) = written.or(all.first().copied().filter(|_| all.len() == 1)) {
                return Ok(Key::Item(position));
            }
        }
        self.expression(key, scope).map(Key::Value)
    }
}

impl Ordering {
    pub fn is_empty(&self) -> bool {
        self.distinct_on.is_empty() && self.sort.is_empty()
    }

    pub fn values(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.distinct_on.iter_mut().chain(self.sort.iter_mut().map(|(key, _)| key));
        keys.filter_map(|key| if let Key::Value(value) = key { Some(value) } else { None })
    }

    pub fn apply(
        self,
        input: LogicalPlan,
        mut items: Vec<Column>,
        is_distinct: bool,
        depth: usize,
    ) -> Result<Relation> {
        let names: Vec<_> = (0..items.len()).map(|position| item_name(depth, position)).collect();
        let mut others = Vec::new();
        let mut drawn = Vec::new();
        let mut over_items = |key: Key| {
            let mut value = match key {
                Key::Item(position) => return Ok(column(&names[position])),
                Key::Value(value) => value,
            };
            // A sort would have no column to go by, if no item is needed above it.
            if value.is_volatile()
                && !value.any_column_refs()
                && !has_subquery(&value)
                && !is_distinct
                && items.iter().all(|item| item.value != value)
            {
                let name = item_name(depth, names.len() + drawn.len());
                drawn.push(value.alias(&name));
                return Ok(column(&name));
            }
            let mut is_whole = true;
            replace(&mut value, &mut |part| {
                // Computed apart, a quotient within `round` would be rounded twice.
                let may_be_item = std::mem::take(&mut is_whole)
                    || matches!(part, Expr::Column(_))
                    || part.is_volatile()
                    || is_distinct && (part.any_column_refs() || has_subquery(part));
                let position = items.iter().position(|item| item.value == *part).filter(|_| may_be_item);
                Ok(position.map(|position| column(&names[position])))
            })?;
            let needed = value.column_refs().into_iter().cloned().chain(outer_columns_of(&value)?);
            others.extend(needed.filter(|needed| input.schema().has_column(needed)));
            Ok(value)
        };
        let distinct_on = self.distinct_on.into_iter().map(&mut over_items).collect::<Result<Vec<_>>>()?;
        let sort = self.sort.into_iter().map(|(key, options)| Ok(sorted(over_items(key)?, options)));
        let sort = sort.collect::<Result<Vec<_>>>()?;
        others.sort();
        others.dedup();
        if let Some(other) = others.first().filter(|_| is_distinct) {
            return Err(Error::sql(format!(
                "with DISTINCT, ORDER BY can use only the select list, and not {}",
                described(&other.name)
            )));
        }

        let computed = items
            .iter_mut()
            .zip(&names)
            .map(|(item, name)| std::mem::replace(&mut item.value, column(name)).alias(name));
        let plan =
            project(input, computed.chain(drawn).chain(others.into_iter().map(Expr::Column)).collect())?;
        let input = Arc::new(if is_distinct { distinct(plan)? } else { plan });
        let plan = match distinct_on.is_empty() {
            true => LogicalPlan::Sort(Sort { expr: sort, input, fetch: None }),
            false => first_of_each(distinct_on, sort, &names, input)?,
        };
        Relation::select(settle(plan)?, items, Vec::new())
    }
}

fn first_of_each(
    keys: Vec<Expr>,
    sort: Vec<SortExpr>,
    items: &[String],
    input: Arc<LogicalPlan>,
) -> Result<LogicalPlan> {
    if !sort.is_empty() && !keys.iter().eq(sort.iter().map(|key| &key.expr).take(keys.len())) {
        return Err(Error::sql("ORDER BY must start with the keys of DISTINCT ON"));
    }
    let items = items.iter().map(|name| column(name)).collect();
    let sort = Some(sort).filter(|sort| !sort.is_empty());
    Ok(LogicalPlan::Distinct(Distinct::On(DistinctOn::try_new(keys, items, sort, input)?)))
}
