//! The columns that the target of an `APPLY` has, or is given.

use std::collections::HashSet;

use datafusion::arrow::datatypes::{Field, Fields};

use crate::cast::find_field;
use crate::error::{Error, Result};
use crate::statements::evolve::{allow_absent, column_for, evolved};
use crate::storage::{Column, History, Table, fold_case};
use crate::types::{ColumnType, MAX_PRECISION};

/// The table that is there, grown for the source if it `evolves`. Otherwise a column that is only `steering` the
/// load need not be stored.
pub(super) fn fit(
    table: &Table,
    stored: &Fields,
    steering: &HashSet<String>,
    keeps_versions: bool,
    evolves: bool,
) -> Result<Table> {
    let is_own = |name: &str| keeps_versions && History::BOOKKEEPING.contains(&&*fold_case(name));
    stored.iter().try_for_each(|field| check_is_not_own(field, keeps_versions))?;
    let is_absent = |column: &Column| !is_own(&column.name) && find_field(stored, &column.name).is_none();
    if evolves {
        let mut table = evolved(table, &stored.iter().map(|field| Field::clone(field)).collect::<Vec<_>>())?;
        allow_absent(&mut table, is_absent);
        return Ok(table);
    }
    let is_surplus =
        |name: &&String| table.column_position(name).is_err() && !steering.contains(&fold_case(name));
    let table_name = &table.name;
    if let Some(name) = stored.iter().map(|field| field.name()).find(is_surplus) {
        return Err(Error::sql(format!(
            "table {table_name} has no column {name}; leave it out with COLUMNS, or add it WITH SCHEMA EVOLUTION"
        )));
    }
    if let Some(Column { name, .. }) = table.columns.iter().find(|column| is_absent(column)) {
        let is_type_2 = History::BOOKKEEPING.iter().all(|name| table.column_position(name).is_ok());
        return Err(Error::sql(match is_type_2 && !keeps_versions {
            true => format!("table {table_name} is of SCD TYPE 2"),
            false => format!(
                "the source gives no column {name} for table {table_name}; WITH SCHEMA EVOLUTION makes it NULL"
            ),
        }));
    }
    Ok(table.clone())
}

pub(super) fn create(name: String, stored: &Fields, valid_from: Option<&ColumnType>) -> Result<Table> {
    stored.iter().try_for_each(|field| check_is_not_own(field, valid_from.is_some()))?;
    let mut columns = stored.iter().map(|field| column_for(field)).collect::<Result<Vec<_>>>()?;
    if let Some(time) = valid_from {
        // A literal's own digits would soon be too few.
        let time = match *time {
            ColumnType::Decimal { scale, .. } => ColumnType::Decimal { precision: MAX_PRECISION, scale },
            _ => time.clone(),
        };
        let types = [ColumnType::Int64, time.clone(), time, ColumnType::Boolean];
        let required = |(name, kind): (&str, _)| Column { nullable: false, ..Column::new(name.into(), kind) };
        columns.extend(History::BOOKKEEPING.into_iter().zip(types).map(required));
    }
    Table::new(name, columns)
}

fn check_is_not_own(field: &Field, keeps_versions: bool) -> Result<()> {
    let name = field.name();
    if keeps_versions && History::BOOKKEEPING.contains(&&*fold_case(name)) {
        return Err(Error::sql(format!(
            "APPLY fills column {name} itself; rename the source's, or leave it out with COLUMNS"
        )));
    }
    Ok(())
}

pub(super) fn find_bookkeeping(table: &Table) -> Result<[usize; 4]> {
    let kind = |position: usize| &table.columns[position].data_type;
    if let [Ok(key), Ok(from), Ok(to), Ok(current)] =
        History::BOOKKEEPING.map(|name| table.column_position(name))
        && kind(key).to_arrow().is_integer()
        && kind(from) == kind(to)
        && *kind(current) == ColumnType::Boolean
    {
        return Ok([key, from, to, current]);
    }
    Err(Error::sql(format!(
        "for SCD TYPE 2, which is the default, table {} needs an integer sk, valid_from and valid_to of one type, and a \
         boolean is_current",
        table.name
    )))
}
