//! The table functions that show what a table remembers beside its rows.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::sql::sqlparser::ast::{FunctionArg, FunctionArgExpr};

use super::retired_keys::retired_keys;
use super::table_loads::table_loads;
use crate::bind::{Binder, Input};
use crate::catalog::{Entry, Table};
use crate::common::{Error, OneBatch, Result};
use crate::storage::Store;
use crate::syntax::table_named;

pub(crate) struct Record {
    pub name: &'static str,
    pub syntax: &'static str,
    pub description: &'static str,
    read: fn(&Arc<Store>, &Table) -> Result<RecordBatch>,
}

pub(crate) static RECORDS: [Record; 2] = [
    Record {
        name: "retired_keys",
        syntax: "retired_keys('table')",
        description: "Each `sk` of a history whose version has become part of another, and that one's in `replaced_by`.",
        read: retired_keys,
    },
    Record {
        name: "table_loads",
        syntax: "table_loads('table')",
        description: "Each load or mending that has changed a table, with its version, time, files, `AS OF`, counts and kind.",
        read: table_loads,
    },
];

impl Record {
    pub(super) fn open(&self, binder: &Binder, arguments: &[FunctionArg]) -> Result<Input> {
        let [FunctionArg::Unnamed(FunctionArgExpr::Expr(table))] = arguments else {
            return Err(Error::sql(format!("the call is {}", self.syntax)));
        };
        let name =
            table_named(table).map_or_else(|| binder.constant(table).map(|name| name.to_string()), Ok)?;
        let Some((_, Entry::Table(table))) = binder.snapshot.find(&name) else {
            return Err(binder.snapshot.not_found("table", &name));
        };
        let rows = (self.read)(binder.store, table)?;
        let names = rows.schema_ref().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Input::of(Arc::new(OneBatch(self.name, rows)), names, None, false))
    }
}
