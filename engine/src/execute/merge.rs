//! `MERGE`: one join of target and source, in which each row takes the first clause that fits it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::functions::core::expr_fn::{get_field, named_struct};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::{
    self, AssignmentTarget, Merge, MergeAction, MergeClause, MergeClauseKind as Kind, MergeInsertExpr,
    MergeInsertKind, ObjectName,
};

use super::context::{Context, refuse_clauses};
use super::evolve::{evolved, evolved_for_inserts};
use super::target::{Target, value_name};
use super::write::{Action, Write};
use crate::bind::Planner;
use crate::catalog::{Snapshot, Table};
use crate::common::{Error, Result, find_field, fold_case};
use crate::storage::ROW_ID;
use crate::syntax::{BY_NAME, NOTHING, is_marker, select_all};

/// NULL where the join found no source row.
const IN_SOURCE: &str = "IN SOURCE";
/// The number of the clause that a joined row takes.
const CLAUSE: &str = "CLAUSE";

/// What each kind of clause can refer to.
struct Sides<'a> {
    target: &'a DFSchema,
    source: &'a DFSchema,
    both: &'a DFSchema,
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

pub(super) fn compile(context: &Context, snapshot: &Snapshot, merge: Merge) -> Result<Write> {
    refuse_clauses(
        "MERGE",
        &[("RETURNING", merge.output.is_some()), ("no WHEN clause", merge.clauses.is_empty())],
    )?;
    let mut target = Target::from_factor(context, snapshot, &merge.table)?;
    let planner = context.planner(snapshot);
    let (mut source, evolves) = (select_all(merge.source), context.parsed.evolves_schema);
    planner.bind_for(&mut source, target.by_name(evolves))?;
    let (source, names) = planner.named_query(source)?;
    if evolves {
        target.table =
            Arc::new(evolve(&target.table, context.named_fields(&source, &names)?, &merge.clauses)?);
        context.tell_of_changes(&target.seen, &target.table);
    }
    let stored = planner.query(select_all(target.with_row_ids(context, &planner)), None)?;
    let source = add_column(source, lit(true).alias(IN_SOURCE))?.build()?;

    let both = stored.schema().join(source.schema())?;
    let sides = Sides { target: stored.schema(), source: source.schema(), both: &both, evolves };
    let on = planner.expression(*merge.on, &both)?;
    let key = on
        .column_refs()
        .into_iter()
        .filter_map(|column| sides.target.maybe_index_of_column(column))
        .collect();
    let join_type = join_type(&merge.clauses);
    let clauses = merge.clauses.into_iter().map(|clause| compile_clause(clause, &target, &planner, &sides));
    let clauses = clauses.collect::<Result<Vec<_>>>()?;

    let joined = LogicalPlanBuilder::from(stored).join_on(source, join_type, [on])?.build()?;
    let number = |clause: &Clause, number| {
        lit(ScalarValue::Int32((!matches!(clause.effect, Effect::Nothing)).then_some(number)))
    };
    let conditions =
        clauses.iter().zip(0..).map(|(clause, at)| (clause.condition.clone(), number(clause, at)));
    let chosen =
        add_column(joined, case(None, conditions).alias(CLAUSE))?.filter(column(CLAUSE).is_not_null())?;

    let by_clause = |value: &dyn Fn(&Effect) -> Expr| {
        case(
            Some(column(CLAUSE)),
            clauses.iter().zip(0..).map(|(clause, at)| (lit::<i32>(at), value(&clause.effect))),
        )
    };
    let mut values = vec![column(ROW_ID), by_clause(&|effect| lit(matches!(effect, Effect::Write(_))))];
    for (position, declared) in target.table.columns.iter().enumerate() {
        let value = |effect: &Effect| {
            if let Effect::Write(row) = effect { row[position].clone() } else { lit(ScalarValue::Null) }
        };
        values.push(by_clause(&|effect| cast(value(effect), declared.data_type.to_arrow())));
    }
    let values = values.into_iter().enumerate().map(|(position, value)| value.alias(value_name(position)));
    let plan = planner.fill_params(chosen.project(values)?.build()?)?;
    Ok(Write { target, action: Action::Replace { key }, plan })
}

/// Keeps unmatched rows only of a side that some clause acts on.
fn join_type(clauses: &[MergeClause]) -> JoinType {
    let has = |kind| clauses.iter().any(|clause| clause.clause_kind == kind);
    match (has(Kind::NotMatchedBySource), has(Kind::NotMatched) || has(Kind::NotMatchedByTarget)) {
        (false, false) => JoinType::Inner,
        (true, false) => JoinType::Left,
        (false, true) => JoinType::Right,
        (true, true) => JoinType::Full,
    }
}

fn compile_clause(clause: MergeClause, target: &Target, planner: &Planner, sides: &Sides) -> Result<Clause> {
    let (mut condition, visible) = match clause.clause_kind {
        Kind::Matched => (column(ROW_ID).is_not_null().and(column(IN_SOURCE).is_not_null()), sides.both),
        Kind::NotMatched | Kind::NotMatchedByTarget => (column(ROW_ID).is_null(), sides.source),
        Kind::NotMatchedBySource => (column(IN_SOURCE).is_null(), sides.target),
    };
    if let Some(predicate) = clause.predicate.clone() {
        // CASE, unlike AND, keeps the predicate from being tried on the other kinds of row.
        condition = case(None, [(condition, planner.expression(predicate, visible)?)]);
    }
    let marked = |marker| written_columns(&clause.action).into_iter().any(|name| is_marker(name, marker));
    if marked(NOTHING) {
        return Ok(Clause { condition, effect: Effect::Nothing });
    }
    if marked(BY_NAME) {
        refuse_clauses(
            "MERGE",
            &[("SET * for rows that have no source", clause.clause_kind == Kind::NotMatchedBySource)],
        )?;
        return Ok(Clause {
            condition,
            effect: Effect::Write(row_by_name(&clause, target, planner, sides)?),
        });
    }
    let row: Vec<_> = match clause.action {
        MergeAction::Delete { .. } => return Ok(Clause { condition, effect: Effect::Delete }),
        MergeAction::Update(update) => {
            let has_where = update.update_predicate.is_some() || update.delete_predicate.is_some();
            refuse_clauses("MERGE", &[("WHERE after UPDATE", has_where)])?;
            let assigned = target.assigned_values(update.assignments)?.into_iter().enumerate();
            assigned
                .map(|(position, value)| value.unwrap_or_else(|| target.current_value(position)))
                .collect()
        }
        MergeAction::Insert(insert) => inserted_row(insert, target)?,
    };
    let row = row.into_iter().map(|value| planner.expression(value, visible)).collect::<Result<_>>()?;
    Ok(Clause { condition, effect: Effect::Write(row) })
}

/// For `*`: each column takes the source's of the same name. The source may have more, such as an operation code.
fn row_by_name(clause: &MergeClause, target: &Target, planner: &Planner, sides: &Sides) -> Result<Vec<Expr>> {
    let value = |position: usize| {
        let name = &target.table.columns[position].name;
        match sides.source.qualified_field_with_unqualified_name(&fold_case(name)) {
            Ok(field) if clause.clause_kind == Kind::Matched => {
                let (old, kind) = (
                    planner.expression(target.current_value(position), sides.both)?,
                    &target.table.columns[position].data_type,
                );
                Ok(overlay(Expr::Column(field.into()), field.1.data_type(), old, &kind.to_arrow()))
            }
            Ok(field) => Ok(Expr::Column(field.into())),
            Err(_) if !sides.evolves => Err(Error::sql(format!(
                "* needs one source column for each of {}, and finds none for {name}",
                target.table.name
            ))),
            Err(_) if clause.clause_kind == Kind::Matched => {
                planner.expression(target.current_value(position), sides.both)
            }
            Err(_) => planner.standalone(target.default_value(position)?),
        }
    };
    (0..target.table.columns.len()).map(value).collect()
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

fn written_columns(action: &MergeAction) -> Vec<&ObjectName> {
    match action {
        MergeAction::Insert(insert) => insert.columns.iter().collect(),
        MergeAction::Update(update) => {
            let names = update.assignments.iter().flat_map(|assignment| match &assignment.target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            });
            names.collect()
        }
        MergeAction::Delete { .. } => Vec::new(),
    }
}

/// Takes in the source's columns that a clause writes by name: under `*` all, and otherwise those that are new.
fn evolve(table: &Table, mut source: Vec<Field>, clauses: &[MergeClause]) -> Result<Table> {
    let has_star = |clause: &MergeClause| {
        written_columns(&clause.action).into_iter().any(|name| is_marker(name, BY_NAME))
    };
    if clauses.iter().any(|clause| has_star(clause) && matches!(clause.action, MergeAction::Insert(_))) {
        return evolved_for_inserts(table, &source);
    }
    if !clauses.iter().any(has_star) {
        let written = clauses.iter().flat_map(|clause| written_columns(&clause.action));
        let written: Vec<_> = written.filter_map(|name| Some(&name.0.last()?.as_ident()?.value)).collect();
        source.retain(|field| {
            written.contains(&&fold_case(field.name())) && table.column_position(field.name()).is_err()
        });
    }
    evolved(table, &source)
}

fn inserted_row(insert: MergeInsertExpr, target: &Target) -> Result<Vec<ast::Expr>> {
    refuse_clauses("MERGE", &[("WHERE after INSERT", insert.insert_predicate.is_some())])?;
    let values = match &insert.kind {
        MergeInsertKind::Values(values) if values.rows.len() == 1 => &values.rows[0],
        _ => return Err(Error::sql("the INSERT of a MERGE takes one row of VALUES")),
    };
    let positions = target.positions(&insert.columns)?;
    target.check_width(positions.len(), values.len())?;
    let value = |position| match positions.iter().position(|&filled| filled == position) {
        Some(index) => target.or_default(position, values[index].clone()),
        None => target.default_value(position),
    };
    (0..target.table.columns.len()).map(value).collect()
}

fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

fn case(subject: Option<Expr>, branches: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then)));
    Expr::Case(Case::new(subject.map(Box::new), branches.collect(), None))
}

fn add_column(plan: LogicalPlan, value: Expr) -> Result<LogicalPlanBuilder> {
    let columns = plan.schema().columns().into_iter().map(Expr::Column);
    Ok(LogicalPlanBuilder::from(plan).project(columns.chain([value]))?)
}
