//! The items of `FROM`.

use std::sync::Arc;

use datafusion::common::{JoinType, Spans, TableReference};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, Subquery};
use datafusion::sql::sqlparser::ast::{Ident, TableAlias, TableFactor, TableWithJoins};

use crate::bind::binder::Binder;
use crate::bind::inputs::{Input, ViewQuery, position_of};
use crate::bind::relation::{Relation, join_plans};
use crate::bind::scope::{Scope, unique_qualifier};
use crate::common::{Error, Result};
use crate::rules::outer_columns;
use crate::syntax::{MAX_JOINED, PIPE_STEP, alias_of, as_valid_at, exceeded, table_name};

/// What an item of `FROM` may refer to.
#[derive(Clone, Copy)]
pub(in crate::bind) struct Place<'a> {
    /// The enclosing queries.
    pub outer: Option<&'a Scope<'a>>,
    /// The items to its left, which lead on to `outer`. Only a lateral item sees them.
    pub left: Option<&'a Scope<'a>>,
}

impl<'a> Place<'a> {
    pub fn around(self) -> Option<&'a Scope<'a>> {
        self.left.or(self.outer)
    }

    /// DataFusion knows a lateral item by its being a subquery.
    pub(super) fn marked_if_lateral(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if self.left.is_none() || outer_columns(&plan)?.is_empty() {
            return Ok(plan);
        }
        let outer_ref_columns = plan.all_out_ref_exprs();
        Ok(LogicalPlan::Subquery(Subquery {
            subquery: Arc::new(plan),
            outer_ref_columns,
            spans: Spans::new(),
        }))
    }
}

impl Binder<'_> {
    /// `first` stands before the items, as the target of an `UPDATE` does.
    pub(in crate::bind) fn from(
        &self,
        first: Option<Relation>,
        items: &[TableWithJoins],
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        if items.iter().map(|item| 1 + item.joins.len()).sum::<usize>() > MAX_JOINED {
            return Err(exceeded("tables in one FROM", MAX_JOINED));
        }
        let mut all = first;
        for item in items {
            if let (Some(left), []) = (&all, &item.joins[..])
                && let Some((right, in_force)) =
                    self.history_beside(left, &item.relation, Place { outer, left: None })?
            {
                let plan = join_plans(left.plan.clone(), JoinType::Inner, right.plan, Some(in_force))?;
                all = Some(Relation { plan, columns: [&left.columns[..], &right.columns].concat() });
                continue;
            }
            let left = all.as_ref().map(|left| left.scope(outer));
            let right = self.joined_tables(item, Place { outer, left: left.as_ref() })?;
            all = Some(match all {
                Some(left) => self.cross_join(left, right)?,
                None => right,
            });
        }
        all.map_or_else(|| Ok(Relation::new(LogicalPlanBuilder::empty(true).build()?, Vec::new())), Ok)
    }

    /// An item that stands by itself, as the source of a load does.
    pub(in crate::bind) fn source(&self, item: &TableFactor) -> Result<Relation> {
        self.table(item, Place { outer: None, left: None })
    }

    pub fn fields_of_item(&self, item: &TableFactor) -> Result<Vec<datafusion::arrow::datatypes::Field>> {
        self.source(item)?.fields()
    }

    pub(super) fn table(&self, item: &TableFactor, place: Place) -> Result<Relation> {
        if let Some((history, moment)) = as_valid_at(item) {
            return self.history_alone(history, moment, place);
        }
        let mut rows = match item {
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.joined_tables(table_with_joins, place);
            }
            TableFactor::NestedJoin { table_with_joins, .. } => {
                self.joined_tables(table_with_joins, place)?.select_all()?
            }
            TableFactor::Derived { subquery, lateral: true, .. } => self.query(subquery, place.around())?,
            TableFactor::Derived { subquery, .. } => self.query(subquery, place.outer)?,
            TableFactor::UNNEST { array_exprs, .. } => self.unnested_table(array_exprs, place.around())?,
            TableFactor::Pivot { .. } | TableFactor::Unpivot { .. } => self.reshaped(item, place)?,
            TableFactor::Table { name, .. } => {
                let definition =
                    name.0[0].as_ident().and_then(|name| self.defined.borrow().get(&name.value).cloned());
                definition.ok_or_else(|| Error::sql(format!("{name} cannot be read here")))?
            }
            handle => {
                match position_of(handle).and_then(|position| Some((position, self.inputs.get(position)?))) {
                    Some((position, input)) => self.input(input, position)?,
                    None => return Err(Error::unsupported(format!("{handle} in FROM"))),
                }
            }
        };
        if let Some(alias) = alias_of(item) {
            rows = self.rename_columns(rows, alias)?;
        }
        let may_be_lateral =
            matches!(item, TableFactor::Derived { lateral: true, .. } | TableFactor::UNNEST { .. });
        if may_be_lateral {
            rows.plan = place.marked_if_lateral(rows.plan)?;
        }
        let name = Some(table_name(item)).filter(|name| !name.is_empty());
        let qualifier = unique_qualifier(name.as_deref().unwrap_or("UNNAMED"), place.around());
        let rows = rows.qualified(qualifier)?;
        Ok(if name.as_deref() == Some(PIPE_STEP) { rows } else { rows.known_as(name.as_deref()) })
    }

    pub(in crate::bind) fn input(&self, input: &Input, position: usize) -> Result<Relation> {
        match input {
            Input::Rows { source, names, table, is_file } => {
                let scan_name =
                    TableReference::bare(table.clone().unwrap_or_else(|| format!("SOURCE {position}")));
                let plan = LogicalPlanBuilder::scan(scan_name, source.clone(), None)?.build()?;
                let mut rows = Relation::named(plan, names.iter().cloned());
                for (column, field) in
                    rows.columns.iter_mut().zip(source.schema().fields()).filter(|_| *is_file)
                {
                    column.origin = self.origin(column.name.clone(), field.data_type());
                }
                Ok(rows)
            }
            Input::View(view) => self.view(view).map_err(|error| match self.is_in_view {
                true => error,
                false => error.without_position().context(format!("view {}", view.name)),
            }),
            Input::Validation(call) => self.validation(call),
            Input::Summary(query) => self.summary(query),
        }
    }

    fn view(&self, view: &ViewQuery) -> Result<Relation> {
        let binder =
            Binder { spellings: &view.spellings, params: &view.params, is_in_view: true, ..self.clone() };
        let rows = binder.with_names(binder.query(&view.query, None)?, &view.columns, "it")?;
        for (position, column) in rows.columns.iter().enumerate() {
            if rows.columns[..position].iter().any(|earlier| earlier.name == column.name) {
                return Err(Error::sql(format!("it has two columns named {}", column.shown)));
            }
        }
        Ok(rows)
    }

    pub(super) fn rename_columns(&self, rows: Relation, alias: &TableAlias) -> Result<Relation> {
        let names: Vec<_> = alias.columns.iter().map(|column| column.name.clone()).collect();
        self.with_names(rows, &names, "the alias").map_err(|error| error.at(alias.name.span))
    }

    /// Renames the first columns. `owner` has given the names.
    fn with_names(&self, mut rows: Relation, names: &[Ident], owner: &str) -> Result<Relation> {
        if names.len() > rows.columns.len() {
            return Err(Error::sql(format!("{owner} names more columns than its query has")));
        }
        rows.columns.iter_mut().zip(names).for_each(|(column, name)| column.rename(self.spellings.of(name)));
        Ok(rows)
    }
}
