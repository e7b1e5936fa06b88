//! `MERGE`: one join of target and source, in which each row takes the first clause that fits it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::functions::core::expr_fn::{get_field, named_struct};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, ExprSchemable, JoinType, cast, lit};
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};

use super::evolve::{evolved, evolved_for_inserts};
use super::target::{check_width, positions};
use crate::bind::binder::Binder;
use crate::bind::plan::{Action, Target, Write, numbered};
use crate::bind::relation::{Relation, extend, filter, hidden, join_plans, project};
use crate::bind::scope::Scope;
use crate::bind::trees::{column, forbid, is_computed_over_rows};
use crate::catalog::Table;
use crate::common::{Error, Result, find_field, fold_case};
use crate::storage::ROW_ID;
use crate::syntax::{Match, Merge, MergeAction, MergeClause, quoted};

/// NULL where the join found no source row.
const IN_SOURCE: &str = "IN SOURCE";
/// The number of the clause that a joined row takes.
const CLAUSE: &str = "CLAUSE";

struct Sides<'a> {
    table: &'a Table,
    stored: &'a Relation,
    source: Scope<'a>,
    both: Scope<'a>,
    row_id: Expr,
    /// The source may lack some of the target's columns.
    evolves: bool,
}

struct Clause {
    condition: Expr,
    effect: Effect,
}

enum Effect {
    Nothing,
    Delete,
    /// Inserts this row, or updates to it.
    Write(Vec<Expr>),
}

impl Binder<'_> {
    pub(super) fn merge(&self, merge: &Merge) -> Result<Write> {
        let mut target = self.target(&merge.table.name)?;
        let source = self.source(&merge.source)?;
        if merge.evolves {
            target.table = Arc::new(evolve(&target.seen, source.fields()?, &merge.clauses)?);
            self.tell_of_changes(&target.seen, &target.table);
        }
        self.merge_rows(target, &merge.table.alias, source, &merge.on, &merge.clauses, merge.evolves)
    }

    pub(super) fn merge_rows(
        &self,
        target: Target,
        alias: &Ident,
        source: Relation,
        on: &ast::Expr,
        written: &[MergeClause],
        evolves: bool,
    ) -> Result<Write> {
        let stored = self.stored_rows(&target.table, alias, Some(&source.scope(None)))?;
        let columns = [&stored.columns[..], &source.columns].concat();
        let schema = stored.plan.schema().join(source.plan.schema())?;
        let sides = Sides {
            table: &target.table,
            stored: &stored,
            source: source.scope(None),
            both: Scope::new(&columns, &schema, None),
            row_id: hidden(&stored.plan, ROW_ID).unwrap_or_default(),
            evolves,
        };
        let on = self.row_value(on, &sides.both, "ON")?;
        let key = on
            .column_refs()
            .into_iter()
            .filter_map(|it| stored.plan.schema().maybe_index_of_column(it))
            .collect();
        let clauses =
            written.iter().map(|clause| self.merge_clause(clause, &sides)).collect::<Result<Vec<_>>>()?;

        let marked = extend(source.plan.clone(), [lit(true).alias(IN_SOURCE)].into_iter())?;
        let joined = join_plans(stored.plan.clone(), join_type(written), marked, Some(on))?;
        let number = |clause: &Clause, at| {
            lit(ScalarValue::Int32((!matches!(clause.effect, Effect::Nothing)).then_some(at)))
        };
        let conditions =
            clauses.iter().zip(0..).map(|(clause, at)| (clause.condition.clone(), number(clause, at)));
        let chosen = filter(
            extend(joined, [case(None, conditions).alias(CLAUSE)].into_iter())?,
            column(CLAUSE).is_not_null(),
        )?;

        let by_clause = |value: &dyn Fn(&Effect) -> Expr| {
            case(
                Some(column(CLAUSE)),
                clauses.iter().zip(0..).map(|(clause, at)| (lit::<i32>(at), value(&clause.effect))),
            )
        };
        let mut values = vec![sides.row_id, by_clause(&|effect| lit(matches!(effect, Effect::Write(_))))];
        for (position, declared) in target.table.columns.iter().enumerate() {
            let value = |effect: &Effect| {
                if let Effect::Write(row) = effect { row[position].clone() } else { lit(ScalarValue::Null) }
            };
            values.push(by_clause(&|effect| cast(value(effect), declared.data_type.to_arrow())));
        }
        Ok(Write {
            action: Action::Replace { key, assigned: (0..target.table.columns.len()).collect() },
            target,
            plan: project(chosen, numbered(values))?,
            rejects: None,
        })
    }

    fn merge_clause(&self, clause: &MergeClause, sides: &Sides) -> Result<Clause> {
        let (mut condition, scope) = match clause.rows {
            Match::Both => {
                (sides.row_id.clone().is_not_null().and(column(IN_SOURCE).is_not_null()), sides.both)
            }
            Match::SourceOnly => (sides.row_id.clone().is_null(), sides.source),
            Match::TargetOnly => (column(IN_SOURCE).is_null(), sides.stored.scope(None)),
        };
        if let Some(written) = &clause.condition {
            // CASE, unlike AND, keeps the predicate from being tried on the other kinds of row.
            condition = case(None, [(condition, self.row_value(written, &scope, "WHEN")?)]);
        }
        let row = match &clause.action {
            MergeAction::Nothing => return Ok(Clause { condition, effect: Effect::Nothing }),
            MergeAction::Delete => return Ok(Clause { condition, effect: Effect::Delete }),
            MergeAction::ByName => self.row_by_name(clause.rows == Match::Both, sides)?,
            MergeAction::Update(assignments) => {
                self.assigned_row(sides.table, sides.stored, assignments, &scope)?
            }
            MergeAction::Insert { columns, values } => self.inserted_row(columns, values, sides)?,
        };
        row.iter().try_for_each(|value| forbid(value, is_computed_over_rows, "MERGE"))?;
        Ok(Clause { condition, effect: Effect::Write(row) })
    }

    /// For `*`: each column takes the source's of the same name. The source may have more, such as an operation code.
    fn row_by_name(
        &self,
        is_update: bool,
        Sides { table, stored, source, evolves, .. }: &Sides,
    ) -> Result<Vec<Expr>> {
        let value = |position: usize| {
            let declared = &table.columns[position];
            let old = stored.columns[position].value.clone();
            let Some(given) = source.column(None, &quoted(&declared.name))? else {
                return match (evolves, is_update) {
                    (true, true) => Ok(old),
                    (true, false) => self.default_value(table, position),
                    (false, _) => Err(Error::sql(format!(
                        "* needs one source column for each of {}, and finds none for {}",
                        table.name, declared.name
                    ))),
                };
            };
            let new = self.value_into(given, source.schema, declared)?;
            let kind = new.get_type(source.schema)?;
            Ok(if is_update { overlay(new, &kind, old, &declared.data_type.to_arrow()) } else { new })
        };
        (0..table.columns.len()).map(value).collect()
    }

    fn inserted_row(
        &self,
        columns: &[ObjectName],
        values: &[ast::Expr],
        Sides { table, stored, source, .. }: &Sides,
    ) -> Result<Vec<Expr>> {
        let positions = positions(table, stored.columns[0].table.as_deref(), columns)?;
        check_width(table, positions.len(), values.len())?;
        let value = |position| match positions.iter().position(|&filled| filled == position) {
            Some(index) => self.value_for(table, position, &values[index], source),
            None => self.default_value(table, position),
        };
        (0..table.columns.len()).map(value).collect()
    }
}

/// Keeps unmatched rows only of a side that some clause acts on.
fn join_type(clauses: &[MergeClause]) -> JoinType {
    let has = |rows| clauses.iter().any(|clause| clause.rows == rows);
    match (has(Match::TargetOnly), has(Match::SourceOnly)) {
        (false, false) => JoinType::Inner,
        (true, false) => JoinType::Left,
        (false, true) => JoinType::Right,
        (true, true) => JoinType::Full,
    }
}

/// A field that the source lacks keeps its value, as a column does.
fn overlay(new: Expr, given: &DataType, old: Expr, wanted: &DataType) -> Expr {
    let (DataType::Struct(given), DataType::Struct(wanted)) = (given, wanted) else { return new };
    if given.iter().any(|field| find_field(wanted, field.name()).is_none()) {
        return new;
    }
    let member = |field: &FieldRef| {
        let kept = get_field(old.clone(), field.name().as_str());
        let value = match find_field(given, field.name()).map(|position| &given[position]) {
            Some(own) => {
                overlay(get_field(new.clone(), own.name().as_str()), own.data_type(), kept, field.data_type())
            }
            None => kept,
        };
        [lit(field.name()), cast(value, field.data_type().clone())]
    };
    case(None, [(new.clone().is_not_null(), named_struct(wanted.iter().flat_map(member).collect()))])
}

/// Takes in the source's columns that a clause writes by name: under `*` all, and otherwise those that are new.
fn evolve(table: &Table, mut source: Vec<Field>, clauses: &[MergeClause]) -> Result<Table> {
    let has_star = |clause: &MergeClause| matches!(clause.action, MergeAction::ByName);
    if clauses.iter().any(|clause| has_star(clause) && clause.rows == Match::SourceOnly) {
        return evolved_for_inserts(table, &source);
    } else if !clauses.iter().any(has_star) {
        let written = clauses.iter().flat_map(|clause| match &clause.action {
            MergeAction::Insert { columns, .. } => columns.iter().collect(),
            MergeAction::Update(assignments) => {
                assignments.iter().map(|assignment| &assignment.column).collect()
            }
            _ => Vec::new(),
        });
        let written: Vec<_> = written.filter_map(|name| Some(&name.0.last()?.as_ident()?.value)).collect();
        source.retain(|field| {
            written.contains(&&fold_case(field.name())) && table.column_position(field.name()).is_err()
        });
    }
    evolved(table, &source)
}

fn case(subject: Option<Expr>, branches: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then)));
    Expr::Case(Case::new(subject.map(Box::new), branches.collect(), None))
}
