//! The parts of a [`Plan`](super::Plan) that describe a load: its history's rules, and where its bad rows go.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::catalog::{Persistence, Rules, Subtable, Table};
use crate::common::ColumnType;
use crate::syntax::Cap;

/// What one `APPLY` or `WITHDRAW` works with: the target as it will be, and the rules.
pub(crate) struct Load {
    pub persistence: Persistence,
    /// `None` if the target is new.
    pub seen: Option<Arc<Table>>,
    pub table: Arc<Table>,
    pub rules: Rules,
    /// A mirror without `AS OF` remembers nothing, and its table stays a plain one.
    pub keeps_record: bool,
    pub is_scoped: bool,
    /// A snapshot's date, unless its rows have their own, or the point that is withdrawn. A mirror's is a constant.
    pub date: Option<ScalarValue>,
    pub withdraws: bool,
    /// It wins over an earlier load for the same point.
    pub replaces: bool,
    /// The table's positions of the columns that come from the source. An event's values are numbered like this list.
    pub values: Vec<usize>,
    /// The positions of `History::BOOKKEEPING`, for type 2.
    pub bookkeeping: Option<[usize; 4]>,
    /// Set if rows are held against rules, or may be rejected.
    pub rejects: Option<Arc<Rejects>>,
    /// `EXPLAIN APPLY`, which writes nothing.
    pub is_preview: bool,
    pub allows_empty: bool,
    pub max_delete: Option<Cap>,
    pub max_change: Option<Cap>,
    /// The table that is taken over marks the end of a current version in its own way.
    pub mends_open_ends: bool,
}

impl Load {
    /// One without any of the clauses.
    pub fn new(
        persistence: Persistence,
        seen: Option<Arc<Table>>,
        table: Arc<Table>,
        rules: Rules,
        bookkeeping: Option<[usize; 4]>,
    ) -> Self {
        Self {
            persistence,
            seen,
            values: table.value_columns(&rules),
            keeps_record: table.history.is_some(),
            table,
            rules,
            is_scoped: false,
            date: None,
            withdraws: false,
            replaces: false,
            bookkeeping,
            rejects: None,
            is_preview: false,
            allows_empty: false,
            max_delete: None,
            max_change: None,
            mends_open_ends: false,
        }
    }

    /// Whether the target has versions that `APPLY` did not write.
    pub fn takes_over(&self) -> bool {
        self.bookkeeping.is_some()
            && self.seen.as_ref().is_some_and(|seen| seen.history.is_none() && seen.live_rows() > 0)
    }

    pub fn subtable(&self, subtable: Subtable) -> Arc<Table> {
        Arc::new(self.table.subtable(subtable, &self.rules))
    }

    /// Where an event has the values of these columns.
    pub fn value_positions<'a>(&self, stored_names: impl IntoIterator<Item = &'a String>) -> Vec<usize> {
        let position =
            |name: &String| self.values.iter().position(|&at| self.table.columns[at].stored_as == *name);
        stored_names.into_iter().filter_map(position).collect()
    }

    pub fn time_type(&self) -> DataType {
        self.rules.sequence[0].data_type.to_arrow()
    }
}

/// Where a current version ends.
pub(crate) fn end_of_time(kind: &ColumnType) -> Option<ScalarValue> {
    match kind {
        ColumnType::Date | ColumnType::Timestamp | ColumnType::TimestampUtc => {
            ScalarValue::from("9999-12-31").cast_to(&kind.to_arrow()).ok()
        }
        ColumnType::Float32 => Some(f32::MAX.into()),
        ColumnType::Float64 => Some(f64::MAX.into()),
        _ => ScalarValue::max(&kind.to_arrow()).filter(|_| kind.to_arrow().is_numeric()),
    }
}

/// A table that is there already needs only the first four.
pub(crate) const REJECT_COLUMNS: [(&str, ColumnType); 6] = [
    ("file", ColumnType::Text),
    ("line", ColumnType::Int64),
    ("raw", ColumnType::Text),
    ("errors", ColumnType::Text),
    ("table_name", ColumnType::Text),
    ("rejected_at", ColumnType::Timestamp),
];

pub(crate) fn takes_rejects(table: &Table) -> bool {
    table.keys.is_empty()
        && table.history.is_none()
        && table.view.is_none()
        && REJECT_COLUMNS[..4].iter().all(|(name, _)| table.column_position(name).is_ok())
}

pub(crate) struct Rejects {
    /// Without one, the first bad row fails the statement.
    pub destination: Option<Destination>,
    pub target: String,
    /// Of the source's columns, by which a row that has no text of its own is shown.
    pub source_names: Vec<String>,
    /// Microseconds since 1970, UTC.
    pub time: i64,
    pub cap: Option<Cap>,
    pub is_preview: bool,
}

impl Rejects {
    /// What is needed to reject a row, from a plan that has been screened. It follows the row's values.
    pub fn notes_of(screened: &LogicalPlan) -> Vec<Expr> {
        let columns = screened.schema().columns().into_iter().enumerate();
        columns.map(|(position, column)| Expr::Column(column).alias(format!("NOTE {position}"))).collect()
    }
}

pub(crate) struct Destination {
    pub persistence: Persistence,
    pub table: Arc<Table>,
    pub is_new: bool,
}
