//! What a statement that writes asks of the files that it reads.

use datafusion::sql::sqlparser::ast::{Expr, Ident};

use crate::catalog::Table;
use crate::common::ColumnType;
use crate::formats::{Firmness, Target, Targets};

#[derive(Debug, Clone, Default)]
pub(super) struct Intake {
    pub targets: Targets,
    /// The reader hands on the records that it cannot read. That needs a query that takes one file row by row.
    pub keeps_bad_rows: bool,
}

impl Intake {
    pub fn of(targets: Targets) -> Self {
        Self { targets, keeps_bad_rows: false }
    }

    /// For a query whose first columns are then given these names.
    pub fn before_renaming<'a>(mut self, names: impl Iterator<Item = &'a Ident>) -> Self {
        let target = |(position, name): (usize, &Ident)| {
            self.targets
                .find(position, &name.value)
                .unwrap_or_else(|| Target::new(&name.value, ColumnType::Open))
        };
        let mut by_position: Vec<_> = names.enumerate().map(target).collect();
        if !by_position.is_empty() {
            by_position.extend(self.targets.by_position.into_iter().skip(by_position.len()));
            self.targets = Targets { by_position, ..Targets::default() };
        }
        self
    }
}

/// For a source whose columns go to those of the same names.
pub(super) fn by_name(table: &Table, evolves: bool) -> Targets {
    Targets::named(table.columns.iter().map(|column| Target::of(column, evolves)))
}

pub(super) fn by_position(table: &Table, positions: &[usize]) -> Targets {
    let by_position = positions.iter().map(|&at| Target::of(&table.columns[at], false)).collect();
    Targets { by_position, ..Targets::default() }
}

/// What the columns of a file are read as, on their way into a history.
pub(super) fn for_apply(table: Option<&Table>, keys: &[Ident], sequence: &[Expr], evolves: bool) -> Targets {
    let open = |name: &str| Target::new(name, ColumnType::Open);
    let rules = table.and_then(|table| Some(&table.history.as_ref()?.rules));
    let terms =
        sequence.iter().zip(rules.iter().flat_map(|rules| &rules.sequence)).filter_map(|(written, term)| {
            let Expr::Identifier(name) = written else { return None };
            Some(Target::new(&name.value, term.data_type.clone()))
        });
    let columns = table.iter().flat_map(|table| &table.columns).map(|column| match column.is_guessed {
        true => Target { firmness: Firmness::Guessed, refuses_codes: false, ..Target::of(column, evolves) },
        false => Target::of(column, evolves),
    });
    let mut targets = Targets::named(terms.chain(columns));
    for key in keys {
        targets.by_name.entry(key.value.clone()).or_insert_with(|| open(&key.value)).is_key = true;
    }
    targets
}
