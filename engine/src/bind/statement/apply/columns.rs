//! The columns that the target of an `APPLY` has, or is given.

use std::collections::HashSet;

use datafusion::arrow::datatypes::{DataType, Field, Fields};

use crate::bind::binder::Binder;
use crate::bind::statement::evolve::{allow_absent, evolved};
use crate::catalog::{Column, History, Table, merge_ignoring_case};
use crate::common::{ColumnType, Error, MAX_PRECISION, Result, as_sql, find_field, fold_case};
use crate::formats::Target;

/// How a load takes in its source's columns.
pub(super) struct Fitting<'a> {
    pub binder: &'a Binder<'a>,
    /// The statement says `WITH SCHEMA EVOLUTION`.
    pub evolves: bool,
    pub stored: &'a Fields,
    /// Only `APPLY` will write to the table, so a type can wait for the first value.
    pub keeps_record: bool,
}

impl Fitting<'_> {
    fn new_column(&self, field: &Field) -> Result<Column> {
        let mut column = self.binder.column_from(field)?;
        if self.keeps_record {
            let open = ColumnType::from_open_arrow(field.data_type())?;
            column.is_guessed |= open != column.data_type;
            column.data_type = open;
        }
        Ok(column)
    }

    /// A guessed type becomes the one that all files together would have had.
    fn revise_guesses(&self, table: &Table) -> Result<Table> {
        let mut table = table.clone();
        for column in table.columns.iter_mut().filter(|column| column.is_guessed) {
            let Some(given) = find_field(self.stored, &column.name).map(|at| &self.stored[at]) else {
                continue;
            };
            let known = Field::new(given.name(), column.data_type.to_open_arrow(), true);
            match merge_ignoring_case(&vec![known].into(), &vec![given.clone()].into()) {
                Ok(merged) => {
                    let revised = self.new_column(&merged[0])?;
                    let is_widened = ![&revised.data_type, &ColumnType::Open].contains(&&column.data_type);
                    column.is_respelt |= revised.is_respelt || is_widened;
                    column.data_type = revised.data_type;
                }
                Err(_)
                    if column.data_type == ColumnType::Text
                        || !self.binder.findings.is_guessed(given.name()) => {}
                Err(_) => return Err(Target::of(column, false).wrong_guess(given.data_type())),
            }
        }
        Ok(table)
    }

    /// The table that is there, grown for the source if the statement says so. Otherwise a column that is only
    /// `steering` the load need not be stored.
    pub fn fit(&self, seen: &Table, steering: &HashSet<String>, keeps_versions: bool) -> Result<Table> {
        let Self { binder, stored, .. } = self;
        let mut table = self.revise_guesses(seen)?;
        stored.iter().try_for_each(|field| check_is_not_own(field, keeps_versions))?;
        let is_own = |name: &str| keeps_versions && History::BOOKKEEPING.contains(&&*fold_case(name));
        let is_absent = |column: &Column| !is_own(&column.name) && find_field(stored, &column.name).is_none();
        for column in &seen.columns {
            if let Some(at) = find_field(stored, &column.name) {
                self.check_fields(
                    &seen.name,
                    &column.name,
                    &column.data_type.to_open_arrow(),
                    stored[at].data_type(),
                )?;
            }
        }
        if self.evolves {
            table = evolved(&table, &stored.iter().map(|field| Field::clone(field)).collect::<Vec<_>>())?;
            for column in &mut table.columns[seen.columns.len()..] {
                if let Some(lacking) = seen.columns.iter().find(|old| is_absent(old)) {
                    return Err(may_be_renamed(&seen.name, &lacking.name, column));
                }
                let given =
                    find_field(stored, &column.name).map(|at| self.new_column(&stored[at])).transpose()?;
                given
                    .into_iter()
                    .for_each(|given| *column = Column { stored_as: column.stored_as.clone(), ..given });
            }
            allow_absent(&mut table, is_absent);
            binder.tell_of_absent(&table, is_absent);
        } else {
            check_same_columns(&table, stored, steering, is_absent, keeps_versions)?;
        }
        binder.tell_of_changes(seen, &table);
        Ok(table)
    }

    /// A struct's fields can go missing or be renamed, as columns can.
    fn check_fields(&self, table: &str, path: &str, old: &DataType, new: &DataType) -> Result<()> {
        match (old, new) {
            (DataType::List(old), DataType::List(new)) => self.check_fields(table, path, old.data_type(), new.data_type()),
            (DataType::Struct(old), DataType::Struct(new)) => old.iter().try_for_each(|field| {
                let inner = format!("{path}.{}", field.name());
                if let Some(at) = find_field(new, field.name()) {
                    return self.check_fields(table, &inner, field.data_type(), new[at].data_type());
                } else if let Some(added) = new.iter().find(|it| find_field(old, it.name()).is_none())
&& self.binder.findings.is_guessed(&format!("{path}.{}", added.name())) {
                    return Err(Error::sql(format!(
                        "the source has {path}.{}, which is new to table {table}, and lacks {inner}; if they are one field, \
                         give it the old name, and otherwise first add it with ALTER TABLE ... ALTER COLUMN ... TYPE",
                        added.name()
                    )));
                }
                self.binder.notice(format!("the source has no field {inner} for table {table}"));
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    pub fn create(&self, name: String, valid_from: Option<&ColumnType>) -> Result<Table> {
        self.stored.iter().try_for_each(|field| check_is_not_own(field, valid_from.is_some()))?;
        let mut columns =
            self.stored.iter().map(|field| self.new_column(field)).collect::<Result<Vec<_>>>()?;
        if let Some(time) = valid_from {
            // A literal's own digits would soon be too few.
            let time = match *time {
                ColumnType::Decimal { scale, .. } => ColumnType::Decimal { precision: MAX_PRECISION, scale },
                _ => time.clone(),
            };
            let types = [ColumnType::Int64, time.clone(), time, ColumnType::Boolean];
            let required =
                |(name, kind): (&str, _)| Column { nullable: false, ..Column::new(name.into(), kind) };
            columns.extend(History::BOOKKEEPING.into_iter().zip(types).map(required));
        }
        Table::new(name, columns)
    }
}

/// Taken as it stands, a renamed header would empty a column and change every row.
fn may_be_renamed(table: &str, old: &str, Column { name, data_type, .. }: &Column) -> Error {
    let [table, old, name] = [table, old, name].map(as_sql);
    Error::sql(format!(
        "the source has {name}, which is new to table {table}, and lacks {old}; if they are one column, select {name} AS {old}, \
         and otherwise first run ALTER TABLE {table} ADD COLUMN {name} {data_type}"
    ))
}

fn check_same_columns(
    table: &Table,
    stored: &Fields,
    steering: &HashSet<String>,
    is_absent: impl Fn(&Column) -> bool,
    keeps_versions: bool,
) -> Result<()> {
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
    Ok(())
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
