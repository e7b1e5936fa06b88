//! `WHERE`. It may use window functions, which see every row of `FROM`, and the aliases of the select list.

use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast;

use super::select_list::SelectList;
use super::windows::compute_windows;
use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, extend, filter, hidden};
use crate::bind::scope::{Rank, Scope};
use crate::bind::trees::{
    aliased, collect, column, contains, forbid, is_aggregate, is_unnest, is_window, replace, use_columns,
    with_names,
};
use crate::common::{Error, Result};
use crate::formats::Note;

impl Binder<'_> {
    /// For a statement that has no select list.
    pub(in crate::bind) fn filtered(
        &self,
        rows: &Relation,
        condition: Option<&ast::Expr>,
    ) -> Result<LogicalPlan> {
        self.apply_where(rows.plan.clone(), condition, &mut SelectList::default(), &rows.scope(None))
    }

    pub(super) fn apply_where(
        &self,
        plan: LogicalPlan,
        written: Option<&ast::Expr>,
        list: &mut SelectList,
        scope: &Scope,
    ) -> Result<LogicalPlan> {
        let Some(written) = written else { return Ok(plan) };
        let aliases = list.aliases(|_| Rank::Last, |_| None);
        let mut condition = self.condition(written, &Scope { aliases: &aliases, ..*scope })?;
        if contains(&condition, is_aggregate) {
            return Err(Error::sql("an aggregate cannot stand in WHERE; HAVING filters groups"));
        }
        forbid(&condition, is_unnest, "WHERE")?;
        let plan = compute_once(plan, &mut condition, list)?;
        replace(&mut condition, &mut |part| Ok(is_alias(part).then(|| part.clone().unalias())))?;
        let plan = compute_windows(plan, &mut [&mut condition])?;
        // A record that could not be read has no values to test, and is rejected later.
        if let Some(errors) = hidden(&plan, Note::Errors.name()) {
            condition = errors.is_not_null().or(condition);
        }
        filter(plan, condition)
    }
}

fn is_alias(part: &Expr) -> bool {
    matches!(part, Expr::Alias(_))
}

/// The select list shows the very value that the filter has tested. That matters for a window, and for a random value.
fn compute_once(plan: LogicalPlan, condition: &mut Expr, list: &mut SelectList) -> Result<LogicalPlan> {
    let mut tested = collect(&[&mut *condition], is_alias);
    tested.retain(|alias| contains(alias, is_window) || alias.is_volatile());
    if tested.is_empty() {
        return Ok(plan);
    }
    let windows = collect(&tested.iter_mut().collect::<Vec<_>>(), is_window);
    let mut values: Vec<_> =
        tested.iter().map(|alias| alias.clone().unalias()).chain(windows.clone()).collect();
    let plan = compute_windows(plan, &mut values.iter_mut().collect::<Vec<_>>())?;
    let window_columns = values.split_off(tested.len());
    let values = with_names(values, plan.schema());
    let plan = extend(plan, aliased(&values))?;
    for (alias, (_, name)) in tested.into_iter().zip(values) {
        let (_, written) = alias.qualified_name();
        list.items
            .iter_mut()
            .filter(|item| item.name == written)
            .take(1)
            .for_each(|item| item.value = column(&name));
        use_columns(&mut [&mut *condition], &[(alias, name)])?;
    }
    let mut same_window =
        |part: &Expr| Ok(windows.iter().position(|it| it == part).map(|at| window_columns[at].clone()));
    list.values().try_for_each(|value| replace(value, &mut same_window))?;
    Ok(plan)
}
