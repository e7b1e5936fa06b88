//! What each kind of statement reads, and asks of its files.

use std::mem;

use datafusion::sql::sqlparser::ast::{Expr, Ident, ObjectName, SelectItem, TableFactor, TableWithJoins};

use super::intake::{Intake, by_name, by_position, for_apply};
use super::macros::expansion;
use super::resolver::{Found, Resolver};
use super::tables::files;
use super::uses::Uses;
use super::validation::names_of;
use crate::bind::{Binder, Resolved, RuleSet, positions};
use crate::catalog::{Entry, Table, split_built_in_schema};
use crate::common::{ColumnType, Result};
use crate::formats::{Target, Targets};
use crate::syntax::{
    Apply, CopyFrom, CreateTable, CreateView, Insert, Merge, MergeAction, Show, Statement, Update, alias,
    select_all, select_from, table, tables_of, unjoined,
};

pub(crate) fn resolve(mut statement: Statement, sql: String, binder: &Binder) -> Result<Resolved> {
    statement.walk(&mut expansion(binder.snapshot))?;
    let mut found = Found::default();
    let (subject, rules) = Resolver::new(binder, &mut found).statement(&mut statement, &sql)?;
    Ok(Resolved { statement, sql, inputs: found.inputs, subject, rules })
}

impl Resolver<'_> {
    fn statement(&mut self, statement: &mut Statement, sql: &str) -> Result<(Option<TableFactor>, RuleSet)> {
        let mut subject = None;
        let mut rules = RuleSet::default();
        match statement {
            Statement::Explain { statement, .. } => return self.statement(statement, sql),
            Statement::CreateMacro(_) => return Ok((subject, rules)),
            Statement::With(head, write) => {
                let outer_definitions = self.define(head.with.as_mut())?;
                (subject, rules) = self.statement(write, sql)?;
                self.end_definitions(outer_definitions, head.with.as_mut());
            }
            Statement::Returning(write, select) => {
                (subject, rules) = self.statement(write, sql)?;
                self.subqueries(select)?;
            }
            Statement::Show(Show::Columns(name))
                if self
                    .binder
                    .snapshot
                    .find(&name.value)
                    .is_some_and(|(_, entry)| entry.kind().ends_with("view")) =>
            {
                *statement = Statement::Describe(Box::new(select_all(table(name.clone().into()))));
                return self.statement(statement, sql);
            }
            Statement::Query(query) | Statement::Describe(query) | Statement::CopyTo { query, .. } => {
                self.query(query, None)?
            }
            Statement::CreateTable(CreateTable { head, query: Some(query), .. })
                if self.binder.claim(head, "table")?.is_some() =>
            {
                self.query(query, None)?
            }
            Statement::CreateView(view) if !view.is_materialized => subject = self.new_view(view, sql)?,
            Statement::Insert(insert) => self.insert(insert)?,
            Statement::Update(update) => self.update(update)?,
            Statement::Delete(delete) => self.tables(&mut delete.using, Vec::new())?,
            Statement::Merge(merge) => self.merge(merge)?,
            Statement::Apply(apply) => rules = self.apply(apply)?,
            Statement::CopyFrom(copy) => {
                subject = Some(self.copied_file(copy)?);
                let target = &self.binder.target(&copy.table)?.table.name;
                rules = self.rules_of_load(copy.screening.rules.as_ref(), target, Vec::new())?;
            }
            _ => {}
        }
        statement.expressions().into_iter().try_for_each(|expr| self.subqueries(expr))?;
        Ok((subject, rules))
    }

    /// It is resolved as it will be used, which also finds a view that would refer to itself.
    fn new_view(&mut self, CreateView { head, .. }: &CreateView, sql: &str) -> Result<Option<TableFactor>> {
        let Some((persistence, name)) = self.binder.claim(head, "view")? else { return Ok(None) };
        let snapshot =
            self.binder.snapshot.with(persistence, self.binder.view_entry(persistence, name.clone(), sql));
        let Some(Entry::View(view)) = snapshot.find_in(persistence, &name) else {
            return Ok(None);
        };
        let input = self.view(&snapshot, persistence, view, None)?;
        Ok(Some(self.add(input, alias(&head.name.value, []))))
    }

    fn insert(&mut self, insert: &mut Insert) -> Result<()> {
        let table = self.binder.target(&insert.table)?.table;
        let targets = match (insert.by_name, insert.evolves) {
            (true, evolves) => by_name(&table, evolves),
            (false, true) => Targets {
                by_position: insert.columns.iter().map(|name| target_of(&table, name, true)).collect(),
                ..Targets::default()
            },
            (false, false) => {
                by_position(&table, &positions(&table, Some(&insert.table.value), &insert.columns)?)
            }
        };
        insert.source.iter_mut().try_for_each(|query| self.query(query, Some(Intake::of(targets.clone()))))
    }

    fn update(&mut self, update: &mut Update) -> Result<()> {
        let table = self.binder.target(&update.table.name)?.table;
        let assigned =
            update.assignments.iter().map(|it| (target_of(&table, &it.column, false), &it.value)).collect();
        let intakes = self.assigned_intakes(&mut update.from, assigned, update.condition.iter().collect())?;
        self.tables(&mut update.from, intakes)
    }

    fn merge(&mut self, merge: &mut Merge) -> Result<()> {
        let table = self.binder.target(&merge.table.name)?.table;
        let target = |name| target_of(&table, name, merge.evolves);
        let mut assigned = Vec::new();
        for clause in &merge.clauses {
            match &clause.action {
                MergeAction::Update(assignments) => {
                    assigned.extend(assignments.iter().map(|it| (target(&it.column), &it.value)))
                }
                MergeAction::Insert { columns, values } if columns.is_empty() => assigned
                    .extend(table.columns.iter().map(|column| Target::of(column, merge.evolves)).zip(values)),
                MergeAction::Insert { columns, values } => {
                    assigned.extend(columns.iter().map(target).zip(values))
                }
                _ => {}
            }
        }
        let conditions = merge.clauses.iter().filter_map(|clause| clause.condition.as_ref()).collect();
        let mut from = [unjoined(mem::replace(&mut merge.source, table_placeholder()))];
        let mut intakes = self.assigned_intakes(&mut from, assigned, conditions)?;
        // A column that has the name of one of the table's is taken for its like, also where it is only compared.
        let same_names = by_name(&table, merge.evolves).by_name;
        for Intake { targets, .. } in intakes.iter_mut().flatten() {
            targets.operands.retain(|name| !same_names.contains_key(name));
            targets.by_name.extend(same_names.clone());
        }
        self.tables(&mut from, intakes)?;
        [TableWithJoins { relation: merge.source, .. }] = from;
        Ok(())
    }

    /// For values that are assigned to columns, as if a query selected them.
    fn assigned_intakes(
        &self,
        from: &mut [TableWithJoins],
        assigned: Vec<(Target, &Expr)>,
        conditions: Vec<&Expr>,
    ) -> Result<Vec<Option<Intake>>> {
        if !tables_of(from).iter().any(|table| self.may_read_file(table)) {
            return Ok(Vec::new());
        }
        let (by_position, values): (_, Vec<_>) = assigned.into_iter().unzip();
        let mut select = select_from(from.to_vec());
        select.projection = values.into_iter().cloned().map(SelectItem::UnnamedExpr).collect();
        select.selection = Some(Expr::Tuple(conditions.into_iter().cloned().collect()));
        self.intakes(
            &mut select,
            Some(Intake::of(Targets { by_position, ..Targets::default() })),
            &Uses::default(),
        )
    }

    /// Those past the end of `intakes` have none.
    fn tables(&mut self, from: &mut [TableWithJoins], intakes: Vec<Option<Intake>>) -> Result<()> {
        let mut intakes = intakes.into_iter();
        tables_of(from).into_iter().try_for_each(|table| self.table(table, intakes.next().flatten()))?;
        from.iter_mut().try_for_each(|item| self.subqueries(item))
    }

    fn apply(&mut self, apply: &mut Apply) -> Result<RuleSet> {
        let seen = self.binder.target(&apply.table).ok().map(|target| target.table);
        let targets = for_apply(seen.as_deref(), &apply.keys, &apply.clauses.sequence, apply.evolves);
        let screening = &apply.clauses.screening;
        let subjects = names_of(&apply.source);
        let mut select = select_from(vec![unjoined(mem::replace(&mut apply.source, table_placeholder()))]);
        let intakes = self.intakes(
            &mut select,
            Some(Intake { targets, keeps_bad_rows: screening.is_wanted() }),
            &Uses::default(),
        )?;
        self.tables(&mut select.from, intakes)?;
        apply.source = select.from.swap_remove(0).relation;
        let target = self.binder.spellings.of(&apply.table);
        self.rules_of_load(screening.rules.as_ref(), split_built_in_schema(&target).1, subjects)
    }

    fn copied_file(&mut self, copy: &CopyFrom) -> Result<TableFactor> {
        let table = self.binder.target(&copy.table)?.table;
        let positions = positions(&table, None, &copy.columns)?;
        let columns = || positions.iter().map(|&position| &table.columns[position]);
        let (kind, mut options) = self.binder.copy_options(&copy.file)?;
        // A reader of text checks each value itself. Those of other files are checked by the reject filter, which rounds none.
        options.keeps_bad_rows = copy.screening.is_wanted() || kind.describes_itself();
        options.targets = Targets::named(columns().map(|column| Target::of(column, false)));
        if !kind.describes_itself() {
            options.declare_table(columns());
        }
        Ok(self.add(files(kind.open(options)?), alias(&copy.table.value, [])))
    }
}

/// The binder reports a column that the table lacks.
fn target_of(table: &Table, column: &ObjectName, evolves: bool) -> Target {
    let name = column.0.last().and_then(|part| part.as_ident()).map_or("", |name| &name.value);
    table
        .column_position(name)
        .map_or_else(|_| Target::new(name, ColumnType::Open), |at| Target::of(&table.columns[at], evolves))
}

fn table_placeholder() -> TableFactor {
    table(Ident::new("").into())
}
