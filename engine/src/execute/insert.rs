//! `INSERT`.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::DFSchema;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, Ident, Insert, SetExpr, TableObject, Value, Values};

use super::context::{Context, Intent, refuse_clauses};
use super::evolve::evolved_for_inserts;
use super::outcome::Outcome;
use super::target::{Target, value_name};
use super::write::{Action, Write};
use crate::bind::Planner;
use crate::catalog::Snapshot;
use crate::common::{Error, Result, find_field, fold_case};
use crate::functions::round_quotients_for;
use crate::syntax::{BY_NAME, is_marker, simple_name};

pub(super) fn compile(context: &Context, snapshot: &Snapshot, insert: Insert) -> Result<Write> {
    refuse_clauses(
        "INSERT",
        &[
            (
                "ON CONFLICT",
                insert.on.is_some() || insert.or.is_some() || insert.ignore || insert.replace_into,
            ),
            ("OVERWRITE", insert.overwrite),
            ("RETURNING", insert.returning.is_some() || insert.output.is_some()),
            ("PARTITION", insert.partitioned.is_some() || !insert.after_columns.is_empty()),
            ("SET", !insert.assignments.is_empty()),
            ("a priority", insert.priority.is_some()),
            ("an alias", insert.table_alias.is_some() || insert.insert_alias.is_some()),
            ("SETTINGS or FORMAT", insert.settings.is_some() || insert.format_clause.is_some()),
            ("several tables", insert.multi_table_insert_type.is_some()),
        ],
    )?;
    let TableObject::TableName(name) = &insert.table else {
        return Err(Error::sql(format!("expected the name of a table to fill, found {}", insert.table)));
    };
    let target = Target::named(context, snapshot, name)?;
    let planner = context.planner(snapshot);
    let Some(mut query) = insert.source else {
        // DEFAULT VALUES
        return fill(&planner, target, LogicalPlanBuilder::empty(true).build()?, &[]);
    };
    let by_name = insert.columns.first().is_some_and(|column| is_marker(column, BY_NAME));
    if by_name {
        planner.bind_for(&mut query, target.by_name(context.parsed.evolves_schema))?;
    }
    if context.parsed.evolves_schema {
        refuse_clauses(
            "INSERT",
            &[("SCHEMA EVOLUTION but neither BY NAME nor a column list", insert.columns.is_empty())],
        )?;
        let (source, mut names) = planner.named_query(*query)?;
        if !by_name {
            target.check_width(insert.columns.len(), names.len())?;
            let spelling = |name| Ok(context.parsed.spelling(simple_name(name)?));
            names = insert.columns.iter().map(spelling).collect::<Result<_>>()?;
        }
        let fields = context.named_fields(&source, &names)?;
        let table = Arc::new(evolved_for_inserts(&target.table, &fields)?);
        context.tell_of_changes(&target.table, &table);
        context.tell_of_absent(&table, |column| {
            by_name && find_field(&fields.clone().into(), &column.name).is_none()
        });
        return fill_by_name(&planner, Target { table, ..target }, source, &names);
    }
    if by_name {
        let (source, names) = planner.named_query(*query)?;
        return fill_by_name(&planner, target, source, &names);
    }
    let positions = target.positions(&insert.columns)?;
    planner.bind_for(&mut query, target.by_position(&positions))?;
    let types = match &mut *query.body {
        SetExpr::Values(values) => Some(prepare_values(values, &target, &positions)?),
        _ => None,
    };
    fill(&planner, target, planner.query(*query, types)?, &positions)
}

/// Adds Arrow batches to a table, by the names of their columns.
pub(crate) async fn append(context: &Context, table: &str, batches: Vec<RecordBatch>) -> Result<Outcome> {
    let name = Ident::new(fold_case(table));
    let (snapshot, _turn) = context.take_turn([(&name, Intent::Append)]).await?;
    let target = Target::named(context, &snapshot, &name.into())?;
    let Some(schema) = batches.first().map(RecordBatch::schema) else { return Ok(Outcome::Changed(0)) };
    if batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields()) {
        return Err(Error::data("the batches to append differ in their columns"));
    }
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let rows = provider_as_source(Arc::new(MemTable::try_new(schema, vec![batches])?));
    let source = LogicalPlanBuilder::scan("batches", rows, None)?.build()?;
    let write = fill_by_name(&context.planner(&snapshot), target, source, &names)?;
    write.count(context).await
}

fn fill_by_name(planner: &Planner, target: Target, source: LogicalPlan, names: &[String]) -> Result<Write> {
    let positions = target.positions_of(names)?;
    fill(planner, target, source, &positions)
}

pub(super) fn fill(
    planner: &Planner,
    target: Target,
    source: LogicalPlan,
    positions: &[usize],
) -> Result<Write> {
    target.check_width(positions.len(), source.schema().fields().len())?;
    let source = round_quotients_for(
        source,
        positions.iter().map(|&at| target.table.columns[at].data_type.to_arrow()),
    )?;
    let values = row_values(planner, &target, &source, positions)?;
    Ok(Write {
        target,
        action: Action::Insert,
        plan: LogicalPlanBuilder::from(source).project(values)?.build()?,
    })
}

/// The source's first columns at `positions`, and defaults in the others.
pub(super) fn row_values(
    planner: &Planner,
    target: &Target,
    source: &LogicalPlan,
    positions: &[usize],
) -> Result<Vec<Expr>> {
    let given = source.schema().columns();
    let value = |position: usize| -> Result<Expr> {
        let value = match positions.iter().position(|&filled| filled == position) {
            Some(index) => Expr::Column(given[index].clone()),
            None => planner.standalone(target.default_value(position)?)?,
        };
        Ok(value.alias(value_name(position)))
    };
    (0..target.table.columns.len()).map(value).collect()
}

/// Fills in `DEFAULT`. Returns the columns' types, so that each value is cast on its own and
/// not first to a type that the whole list has in common.
fn prepare_values(values: &mut Values, target: &Target, positions: &[usize]) -> Result<DFSchema> {
    for row in &mut values.rows {
        target.check_width(positions.len(), row.len())?;
        for (value, &position) in row.iter_mut().zip(positions) {
            *value = target.or_default(position, mem::replace(value, ast::Expr::value(Value::Null)))?;
        }
    }
    let field = |&position: &usize| {
        Field::new(value_name(position), target.table.columns[position].data_type.to_arrow(), true)
    };
    Ok(Schema::new(positions.iter().map(field).collect::<Vec<_>>()).try_into()?)
}
