//! Picking the rules that apply from the rows of their table.

use std::collections::HashSet;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};
use datafusion::common::ScalarValue;

use crate::catalog::key_of;
use crate::common::{Error, OnFailure, Result, TIMESTAMP, cast};

pub(super) struct RuleRow {
    pub name: String,
    /// True for a bad row.
    pub condition: String,
    pub message: Option<String>,
    /// Case-folded.
    pub table: Option<String>,
}

pub(super) struct RuleSource<'a> {
    /// Of a table, a view or a file.
    pub name: String,
    /// By default, now.
    pub as_of: Option<ScalarValue>,
    /// The values of `table_name` that mean the rows at hand.
    pub subjects: &'a [String],
}

impl RuleSource<'_> {
    /// The rules that apply, and whether there are rules for particular tables, on any date, but none for this one.
    pub fn read(&self, all: &RecordBatch, now: i64) -> Result<(Vec<RuleRow>, bool)> {
        let as_of = match &self.as_of {
            Some(date) if date.is_null() || date.data_type().is_numeric() => {
                return Err(Error::sql(format!("as_of must be a date, not {date}")));
            }
            Some(date) => moment(&cast(&date.to_array()?, &TIMESTAMP, OnFailure::Error)?, 0),
            None => None,
        };
        self.pick(all, as_of.unwrap_or(now)).map_err(|it| it.context(format!("rules in {}", self.name)))
    }

    fn pick(&self, all: &RecordBatch, as_of: i64) -> Result<(Vec<RuleRow>, bool)> {
        if let Some(missing) =
            ["name", "condition"].into_iter().find(|name| all.column_by_name(name).is_none())
        {
            return Err(Error::sql(format!("there is no column {missing}")));
        }
        let column = |name: &str, kind: &DataType| match all.column_by_name(name) {
            Some(values) => {
                cast(values, kind, OnFailure::Error).map_err(|it| it.context(format!("column {name}")))
            }
            None => Ok(new_null_array(kind, all.num_rows())),
        };
        let [names, conditions, messages, tables] =
            ["name", "condition", "message", "table_name"].map(|name| column(name, &DataType::Utf8View));
        let names = names?;
        let conditions = conditions?;
        let messages = messages?;
        let tables = tables?;
        let starts = column("valid_from", &TIMESTAMP)?;
        let ends = column("valid_to", &TIMESTAMP)?;

        let mut rules = Vec::new();
        let mut taken = HashSet::new();
        let mut names_others = false;
        let mut names_this = false;
        for row in 0..all.num_rows() {
            let text = |values: &ArrayRef| {
                let value = values.is_valid(row).then(|| values.as_string_view().value(row));
                value.filter(|value| !value.trim().is_empty()).map(str::to_owned)
            };
            let table = text(&tables).map(|name| key_of(name.trim()));
            if table.as_ref().is_some_and(|name| self.subjects.iter().all(|it| key_of(it) != *name)) {
                names_others = true;
                continue;
            }
            names_this |= table.is_some();
            if moment(&starts, row).is_some_and(|start| as_of < start)
                || moment(&ends, row).is_some_and(|end| end <= as_of)
            {
                continue;
            }
            let name = text(&names).ok_or_else(|| Error::data("a rule has no name"))?;
            let condition =
                text(&conditions).ok_or_else(|| Error::data(format!("rule {name} has no condition")))?;
            if !taken.insert(name.clone()) {
                return Err(Error::data(format!("two rules that apply are named {name}")));
            }
            rules.push(RuleRow { name, condition, message: text(&messages), table });
        }
        Ok((rules, names_others && !names_this))
    }
}

fn moment(moments: &ArrayRef, row: usize) -> Option<i64> {
    moments.is_valid(row).then(|| moments.as_primitive::<TimestampMicrosecondType>().value(row))
}
