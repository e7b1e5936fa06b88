//! An operator of a view's query. Its expressions name the columns of its inputs by position.

use std::collections::BTreeSet;
use std::fmt::Write;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, NullEquality, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};

use crate::bind::value_name;
use crate::common::ColumnType;
use crate::execute::plans::position_of;

pub(in crate::execute::views) struct Node {
    pub id: usize,
    pub op: Op,
    pub inputs: Vec<Node>,
    pub columns: Vec<Facts>,
    /// Each row that a change adds or removes has a touched key in one of them.
    pub tracks: Vec<Track>,
    /// The keys of the tables below it.
    pub tables: BTreeSet<String>,
    /// Each row comes of one row of a table, so it needs no tracks yet.
    pub(super) is_row_wise: bool,
    /// Why it may give other rows each time it is computed.
    pub(super) doubt: Option<&'static str>,
    /// Surrogate keys have been drawn for doubtful rows, which therefore can be computed only once.
    pub(super) is_pinned: bool,
}

pub(in crate::execute::views) enum Op {
    Scan {
        table: String,
        columns: Vec<usize>,
    },
    /// The end of a row-wise stretch, whose changes are those of its tables passed through it.
    Changes,
    Filter(Expr),
    Project(Vec<Expr>),
    Sort(Vec<SortExpr>),
    Unnest {
        columns: Vec<usize>,
        options: UnnestOptions,
    },
    Union,
    Join(Join),
    /// Gives the columns `by`, and then the calls. Here and below, `keys` are those that a refresh can go by.
    Group {
        by: Vec<usize>,
        keys: Vec<usize>,
        calls: Vec<Expr>,
    },
    Window {
        keys: Vec<usize>,
        calls: Vec<Expr>,
    },
    /// Adds the surrogate key that the map at this position has for the columns `by`.
    Number {
        by: Vec<usize>,
        keys: Vec<usize>,
        map: usize,
    },
    /// As it was planned. It is always computed whole.
    Other(LogicalPlan),
}

/// None keeps only its right side. A full join also gives each key of whichever side has a row.
pub(in crate::execute::views) struct Join {
    pub kind: JoinType,
    pub on: Vec<[usize; 2]>,
    pub nulls: NullEquality,
    /// The right side's columns are numbered on from the left's.
    pub filter: Option<Expr>,
    /// For each side, the columns in which partners are equal.
    pub keys: [Vec<usize>; 2],
}

/// The columns that hold a key of the node `origin`.
#[derive(Clone)]
pub(in crate::execute::views) struct Track {
    pub origin: usize,
    pub columns: Vec<usize>,
    /// After a union, the column that is true in the rows that have this track.
    pub marker: Option<usize>,
    /// Its origin is [`Op::Changes`].
    pub is_of_rows: bool,
}

#[derive(Clone)]
pub(in crate::execute::views) struct Facts {
    pub kind: DataType,
    /// Its last digits depend on the order in which floats are added.
    pub(super) is_rounded: bool,
    /// The node that has given identities to the rows whose column this is.
    pub(super) of_row: Option<usize>,
    pub(super) is_identity: bool,
}

impl Facts {
    pub(super) fn new(kind: DataType) -> Self {
        Self { kind, is_rounded: false, of_row: None, is_identity: false }
    }

    /// Whether it is the same each time, and is stored and compared as it is.
    pub(super) fn can_be_key(&self) -> bool {
        let is_stored_alike = |it: ColumnType| it.has_one_form() && it.to_arrow() == self.kind;
        let fits = self.kind.is_string() || ColumnType::from_arrow(&self.kind).is_ok_and(is_stored_alike);
        fits && !self.kind.is_nested() && !self.is_rounded && !self.is_identity
    }
}

impl Track {
    /// Whether its touched keys show the values of these columns, so that no row need be computed to learn them.
    pub fn tells(&self, columns: &[usize]) -> bool {
        !self.is_of_rows && columns.iter().all(|at| self.columns.contains(at))
    }

    pub(super) fn moved(&self, mut place: impl FnMut(usize) -> usize) -> Self {
        Self {
            columns: self.columns.iter().map(|&at| place(at)).collect(),
            marker: self.marker.map(place),
            ..*self
        }
    }
}

/// The column that the value is a cast of.
pub(in crate::execute::views) fn cast_column(value: &Expr) -> Option<usize> {
    if let Expr::Cast(cast) = value { cast.expr.try_as_col().and_then(position_of) } else { None }
}

impl Node {
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn has_track(&self, origin: usize) -> bool {
        self.tracks.iter().any(|track| track.origin == origin)
    }

    /// The track that starts here.
    pub fn own_track(&self) -> Option<&Track> {
        self.tracks.iter().find(|track| track.origin == self.id)
    }

    /// A line for each operator, in which `#n` is a column of its input.
    pub fn outline(&self) -> String {
        let mut text = String::new();
        self.add_lines(&mut text, 0);
        text.trim_end().replace(value_name(0).trim_end_matches('0'), "#")
    }

    fn add_lines(&self, text: &mut String, depth: usize) {
        fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
            items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
        }
        let names = |columns: &[usize]| list(columns.iter().map(|&at| value_name(at)));
        let line = match &self.op {
            Op::Scan { table, columns } => format!("Scan: {table}, columns [{}]", names(columns)),
            Op::Changes => "Changed rows".into(),
            Op::Filter(condition) => format!("Filter: {condition}"),
            Op::Project(values) => format!("Project: {}", list(values)),
            Op::Sort(order) => format!("Sort: {}", list(order)),
            Op::Unnest { columns, .. } => format!("Unnest: {}", names(columns)),
            Op::Union => "Union".into(),
            Op::Join(Join { kind, keys, filter, .. }) => {
                let filter = filter.as_ref().map_or(String::new(), |it| format!(" and {it}"));
                format!("{kind} join: [{}] = [{}]{filter}", names(&keys[0]), names(&keys[1]))
            }
            Op::Group { by, calls, .. } => format!("Group: by [{}], {}", names(by), list(calls)),
            Op::Window { calls, .. } => format!("Window: {}", list(calls)),
            Op::Number { by, .. } => format!("Surrogate keys: by [{}]", names(by)),
            Op::Other(plan) => plan.display().to_string(),
        };
        let touched = self.own_track().map(|it| format!(" <- touched by its [{}]", names(&it.columns)));
        _ = writeln!(text, "{}{line}{}", "  ".repeat(depth), touched.unwrap_or_default());
        self.inputs.iter().for_each(|input| input.add_lines(text, depth + 1));
    }
}
