//! `INSERT ... ON CONFLICT`, as the `MERGE` that it stands for. Its source is called `excluded`.

use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, ExprFunctionExt, cast, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, Ident};

use super::target::positions;
use crate::bind::binder::Binder;
use crate::bind::plan::Write;
use crate::bind::query::compute_windows;
use crate::bind::relation::{Relation, filter, join_plans};
use crate::bind::scope::Column;
use crate::catalog::{Key, Table};
use crate::common::{Error, Result};
use crate::syntax::{Assignment, Match, MergeAction, MergeClause, OnConflict, quoted};

const EXCLUDED: &str = "excluded";

impl Binder<'_> {
    /// `insert` gives whole rows, of which the statement has filled the columns at `filled`.
    pub(super) fn upsert(
        &self,
        insert: Write,
        filled: &[usize],
        alias: &Ident,
        clause: &OnConflict,
    ) -> Result<Write> {
        let table = insert.target.table.clone();
        let keys = meant_keys(&table, clause)?;
        let typed = table.columns.iter().zip(insert.plan.schema().iter());
        let typed = typed
            .map(|(column, given)| {
                Column::new(column.name.clone(), cast(Expr::from(given), column.data_type.to_arrow()))
            })
            .collect();
        let mut source = Relation::select(insert.plan, typed, Vec::new())?;
        if matches!(clause.action, MergeAction::Nothing) {
            source = first_of_each(source, &keys)?;
        }
        let mut source =
            source.qualified(datafusion::common::TableReference::bare("EXCLUDED"))?.known_as(Some(EXCLUDED));
        source.columns.iter_mut().for_each(|column| column.needs_table = true);

        let name = |position: usize| quoted(&source.columns[position].name);
        let new = |position: usize| ast::Expr::CompoundIdentifier(vec![quoted(EXCLUDED), name(position)]);
        let action = match &clause.action {
            MergeAction::ByName => MergeAction::Update(
                filled.iter().map(|&at| Assignment { column: name(at).into(), value: new(at) }).collect(),
            ),
            MergeAction::Update(assignments) => MergeAction::Update(assignments.clone()),
            _ => MergeAction::Nothing,
        };
        let values = (0..table.columns.len()).map(new).collect();
        let clauses = [
            MergeClause { rows: Match::Both, condition: clause.condition.clone(), action },
            MergeClause {
                rows: Match::SourceOnly,
                condition: None,
                action: MergeAction::Insert { columns: Vec::new(), values },
            },
        ];
        let binary = |op: BinaryOperator| {
            move |left, right| ast::Expr::BinaryOp {
                left: Box::new(left),
                op: op.clone(),
                right: Box::new(right),
            }
        };
        let on = |key: &Key| {
            let equalities = key
                .columns
                .iter()
                .map(|&at| binary(BinaryOperator::Eq)(ast::Expr::Identifier(name(at)), new(at)));
            equalities
                .reduce(binary(BinaryOperator::And))
                .unwrap_or(ast::Expr::value(ast::Value::Boolean(false)))
        };
        let first = source.clone();
        let on_first = on(keys[0]);
        // One join for each key, since a join on either of two would try every pair of rows.
        let source = keys[1..]
            .iter()
            .try_fold(first, |source, key| self.without_partner(source, &table, alias, &on(key)))?;
        self.merge_rows(insert.target, alias, source, &on_first, &clauses, false)
    }

    fn without_partner(
        &self,
        source: Relation,
        table: &std::sync::Arc<Table>,
        alias: &Ident,
        on: &ast::Expr,
    ) -> Result<Relation> {
        let stored = self.stored_rows(table, alias, Some(&source.scope(None)))?;
        let both = self.cross_join(source.clone(), stored.clone())?;
        let on = self.row_value(on, &both.scope(None), "ON")?;
        let plan = join_plans(source.plan, datafusion::common::JoinType::LeftAnti, stored.plan, Some(on))?;
        Ok(Relation { plan, ..source })
    }
}

/// There is at least one.
fn meant_keys<'a>(table: &'a Table, clause: &OnConflict) -> Result<Vec<&'a Key>> {
    let named = positions(table, None, &clause.key)?;
    let is_named =
        |key: &&Key| key.columns.len() == named.len() && named.iter().all(|at| key.columns.contains(at));
    let keys: Vec<_> = if clause.key.is_empty() {
        table.keys.iter().collect()
    } else {
        table.keys.iter().find(is_named).into_iter().collect()
    };
    match keys.len() {
        0 => Err(Error::sql(format!(
            "{} has no such PRIMARY KEY or UNIQUE constraint for rows to conflict on; MERGE needs none",
            table.name
        ))),
        2.. if !matches!(clause.action, MergeAction::Nothing) => {
            Err(Error::sql(format!("{} has several keys; name one, as in ON CONFLICT (id)", table.name)))
        }
        _ => Ok(keys),
    }
}

/// Of the rows that are equal in all the keys. A key with a NULL equals no other.
fn first_of_each(rows: Relation, keys: &[&Key]) -> Result<Relation> {
    let values = |key: &Key| key.columns.iter().map(|&at| rows.columns[at].value.clone()).collect::<Vec<_>>();
    let mut place = row_number();
    let plan = compute_windows(rows.plan.clone(), &mut [&mut place])?;
    let mut rank = row_number()
        .partition_by(keys.iter().flat_map(|key| values(key)).collect())
        .order_by(vec![place.sort(true, false)])
        .build()?;
    let plan = compute_windows(plan, &mut [&mut rank])?;
    let has_null = |key: &&Key| values(key).into_iter().map(Expr::is_null).fold(lit(false), Expr::or);
    let is_kept = rank.eq(lit(1_u64)).or(keys.iter().map(has_null).fold(lit(true), Expr::and));
    Relation::select(filter(plan, is_kept)?, rows.columns.clone(), Vec::new())
}
