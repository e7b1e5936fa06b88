//! One `SELECT`, after its `FROM`.
//!
//! The select list and the later clauses are all bound over the columns of `FROM`. The operators then follow in SQL's order.
//! Each computes some parts of those expressions, such as the aggregates, and puts its own columns in their places.

use datafusion::sql::sqlparser::ast::{Distinct, OrderBy, Select};

use super::grouping::{aggregate, mark_numbers};
use super::ordering::item_name;
use super::set_operations::distinct;
use super::unnest::compute_unnests;
use super::windows::compute_windows;
use crate::bind::binder::Binder;
use crate::bind::expression::named_windows;
use crate::bind::relation::{Relation, filter, notes};
use crate::bind::scope::{Rank, Scope};
use crate::bind::trees::{contains, forbid, is_aggregate, is_unnest, is_window};
use crate::common::{Error, Result};

impl Binder<'_> {
    pub(in crate::bind) fn select(
        &self,
        input: Relation,
        select: &Select,
        order: Option<&OrderBy>,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        let windows = named_windows(&select.named_window)?;
        let scope = Scope { windows: &windows, ..input.scope(outer) };
        let mut list = self.select_list(&select.projection, &scope)?;
        mark_numbers(select, &mut list);
        let as_written: Vec<_> = list.values().map(|value| value.clone()).collect();
        let plan = self.apply_where(input.plan.clone(), select.selection.as_ref(), &mut list, &scope)?;

        let schema = plan.schema().clone();
        let scope = Scope { schema: &schema, ..scope };
        let keys = self.group_keys(select, &list, &scope)?;
        let is_grouped =
            keys.is_some() || select.having.is_some() || list.values().any(|it| contains(it, is_aggregate));
        let keys = keys.unwrap_or_default();
        // What `WHERE` has computed for a row is computed anew for a group, unless it is a key.
        for (value, written) in list.values().zip(as_written).filter(|_| is_grouped) {
            if !keys.values().contains(value) {
                *value = written;
            }
        }
        let rank = |name: &str| {
            if is_grouped && !keys.have_column(name, &scope) {
                Rank::BeforeColumns
            } else {
                Rank::AfterColumns
            }
        };
        let earlier: Vec<_> =
            list.written.iter().map(|(_, written)| *written).chain(keys.written.iter().copied()).collect();
        let scope = Scope { earlier: &earlier, sees_all_columns: false, ..scope };

        let needs_aliases = select.having.is_some() || select.qualify.is_some();
        let aliases = if needs_aliases { list.aliases(rank, |_| None) } else { Vec::new() };
        let condition = |written| self.condition(written, &Scope { aliases: &aliases, ..scope });
        let mut having = select.having.as_ref().map(condition).transpose()?;
        let mut qualify = select.qualify.as_ref().map(condition).transpose()?;

        let is_distinct = matches!(select.distinct, Some(Distinct::Distinct));
        let distinct_on = if let Some(Distinct::On(keys)) = &select.distinct { &keys[..] } else { &[] };
        let depth = scope.chain().count();
        let aliases = match order.is_some() || !distinct_on.is_empty() {
            true => list.aliases(
                |name| if is_distinct { Rank::BeforeColumns } else { rank(name) },
                |at| Some(item_name(depth, at)),
            ),
            false => Vec::new(),
        };
        let mut order = self.ordering(order, distinct_on, &list, &Scope { aliases: &aliases, ..scope })?;

        let mut uses: Vec<_> =
            list.values().chain(order.values()).chain(&mut having).chain(&mut qualify).collect();
        let mut plan = match is_grouped || uses.iter().any(|it| contains(it, is_aggregate)) {
            true => aggregate(plan, keys, &mut uses, scope.columns)?,
            false => plan,
        };
        if let Some(having) = having {
            forbid(&having, |part| is_window(part) || is_unnest(part), "HAVING")?;
            plan = filter(plan, having)?;
        }
        let has_qualify = qualify.is_some();
        let mut uses: Vec<_> = list.values().chain(order.values()).chain(&mut qualify).collect();
        if has_qualify && !uses.iter().any(|it| contains(it, is_window)) {
            return Err(Error::sql(
                "QUALIFY needs a window function, in its condition or in the select list",
            ));
        }
        plan = compute_windows(plan, &mut uses)?;
        if let Some(qualify) = qualify {
            forbid(&qualify, is_unnest, "QUALIFY")?;
            plan = filter(plan, qualify)?;
        }
        plan = compute_unnests(plan, &mut list.values().chain(order.values()).collect::<Vec<_>>())?;

        if !order.is_empty() {
            return order.apply(plan, list.items, is_distinct, depth);
        }
        let notes = notes(&plan).collect();
        let rows = Relation::select(plan, list.items, notes)?;
        Ok(if is_distinct { Relation::new(distinct(rows.plan)?, rows.columns) } else { rows })
    }
}
