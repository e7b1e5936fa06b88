//! `WITH` queries.

use std::mem;

use datafusion::sql::sqlparser::ast::{Cte, Ident, SetExpr, SetOperator, TableFactor, With};

use super::intake::Intake;
use super::queries::of_right_side;
use super::resolver::{Definition, Resolver, SharedCopy};
use super::uses::Uses;
use crate::common::{Error, Result, fold_case};
use crate::syntax::{Node, simple_name, walk};

impl Resolver<'_> {
    /// Brings the queries into sight, and tells how many were there before.
    pub fn define(&mut self, with: Option<&mut With>) -> Result<usize> {
        let before = self.definitions.len();
        let Some(with) = with else { return Ok(before) };
        for written in mem::take(&mut with.cte_tables) {
            let name = &written.alias.name;
            if self.definition_of(name).is_some_and(|position| position >= before) {
                return Err(Error::sql(format!("WITH has two queries named {name}")).at(name.span));
            }
            self.definitions.push(Definition {
                written,
                may_recurse: with.recursive,
                copies: Vec::new(),
                shared: None,
            });
        }
        Ok(before)
    }

    /// Takes them out of sight again, and gives `with` the copies that have been read.
    pub fn end_definitions(&mut self, before: usize, with: Option<&mut With>) {
        let copies = self.definitions.drain(before..).flat_map(|definition| definition.copies).collect();
        if let Some(with) = with {
            with.cte_tables = copies;
        }
    }

    pub fn definition_of(&self, name: &Ident) -> Option<usize> {
        let name = fold_case(&name.value);
        self.definitions
            .iter()
            .rposition(|definition| fold_case(&definition.written.alias.name.value) == name)
    }

    /// Gives the name of the resolved copy to read.
    pub fn read_definition(&mut self, position: usize, intake: Option<Intake>) -> Result<String> {
        // All its readers must get the same rows, so none has a say in their types.
        let intake = intake.filter(|_| self.definitions[position].written.materialized.is_none());
        if let Some(shared) =
            self.definitions[position].shared.clone().filter(|it| intake.is_none() || it.file_uses == 0)
        {
            self.found.file_uses += shared.file_uses;
            return self.count_uses(shared.table_uses).map(|()| shared.name);
        }
        let table_uses = self.found.table_uses;
        let file_uses = self.found.file_uses;
        let has_intake = intake.is_some();
        // It sees only those before it.
        let mut hidden = self.definitions.split_off(position);
        let mut copy = hidden[0].written.clone();
        self.found.copies += 1;
        let name = format!("WITH {}", self.found.copies);
        let intake =
            intake.map(|intake| intake.before_renaming(copy.alias.columns.iter().map(|column| &column.name)));
        if hidden[0].may_recurse && reads_itself(&mut copy)? {
            self.recursion(&mut copy, &name, intake)?;
        } else {
            self.query(&mut copy.query, intake)?;
        }
        copy.alias.name.value.clone_from(&name);
        hidden[0].copies.push(copy);
        let shared = SharedCopy {
            name: name.clone(),
            table_uses: self.found.table_uses - table_uses,
            file_uses: self.found.file_uses - file_uses,
        };
        if !has_intake || shared.file_uses == 0 {
            hidden[0].shared = Some(shared);
        }
        self.definitions.append(&mut hidden);
        Ok(name)
    }

    /// Only the second part sees the query itself.
    fn recursion(&mut self, copy: &mut Cte, name: &str, intake: Option<Intake>) -> Result<()> {
        let shared = Some(SharedCopy { name: name.into(), table_uses: 0, file_uses: 0 });
        let itself = Definition { written: copy.clone(), may_recurse: false, copies: Vec::new(), shared };
        let query = &mut *copy.query;
        let SetExpr::SetOperation { left, right, set_quantifier, .. } = &mut *query.body else {
            return Ok(());
        };
        let refused = Error::refuse(&[
            ("UNION BY NAME in a recursive query", set_quantifier.to_string().ends_with("NAME")),
            (
                "ORDER BY, LIMIT or OFFSET at the end of a recursive query",
                query.order_by.is_some() || query.limit_clause.is_some(),
            ),
            ("WITH around a recursive union", query.with.is_some()),
        ]);
        refused.map_err(|error| error.at(copy.alias.name.span))?;
        // Each round may work on any column of the one before.
        let targets = intake.map(|intake| Uses::of_any_column().over(intake.targets));
        let of_step = targets.as_ref().map(|targets| of_right_side(left, *set_quantifier, targets));
        self.body(left, targets.map(Intake::of), &Uses::default())?;
        self.definitions.push(itself);
        self.body(right, of_step.map(Intake::of), &Uses::default())?;
        self.definitions.pop();
        Ok(())
    }
}

fn reads_itself(Cte { alias, query, .. }: &mut Cte) -> Result<bool> {
    let SetExpr::SetOperation { op: SetOperator::Union, right, .. } = &mut *query.body else {
        return Ok(false);
    };
    let mut found = false;
    walk(right, &mut |node| {
        if let Node::Table(TableFactor::Table { name, args: None, .. }) = node {
            found |= simple_name(name).is_ok_and(|name| name.value == alias.name.value);
        }
        Ok(())
    })?;
    Ok(found)
}
