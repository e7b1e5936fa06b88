//! What a statement is resolved with.

use datafusion::sql::sqlparser::ast::{Cte, TableAlias, TableFactor};

use crate::bind::{Binder, Input, handle};
use crate::catalog::{Persistence, Snapshot};
use crate::common::{Result, check_interrupt};
use crate::syntax::{MAX_TABLE_USES, exceeded};

/// Each view has one of its own, since it sees other names.
pub(super) struct Resolver<'a> {
    /// For constants. It also has the snapshot, and the text in hand.
    pub binder: Binder<'a>,
    /// The snapshot of the statement itself. A view may be read in another.
    pub outermost: &'a Snapshot,
    /// The views that are being expanded, outermost first.
    pub enclosing_views: Vec<(Persistence, String)>,
    /// The `WITH` queries in sight, innermost last.
    pub definitions: Vec<Definition>,
    pub found: &'a mut Found,
}

/// What the statement and its views have come to so far.
#[derive(Default)]
pub(super) struct Found {
    pub inputs: Vec<Input>,
    pub table_uses: usize,
    pub file_uses: usize,
    pub copies: usize,
    /// Whether any input is of an earlier version of the database.
    pub reads_past: bool,
}

/// A `WITH` query. It is resolved where it is read, since what it reads its files as depends on that.
pub(super) struct Definition {
    pub written: Cte,
    pub may_recurse: bool,
    /// Resolved, each under a name of its own.
    pub copies: Vec<Cte>,
    pub shared: Option<SharedCopy>,
}

/// A copy that other readers may use too.
#[derive(Clone)]
pub(super) struct SharedCopy {
    pub name: String,
    pub table_uses: usize,
    pub file_uses: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(binder: &Binder<'a>, found: &'a mut Found) -> Self {
        let (enclosing_views, definitions) = Default::default();
        Self { binder: binder.clone(), outermost: binder.snapshot, enclosing_views, definitions, found }
    }

    pub fn add(&mut self, input: Input, alias: TableAlias) -> TableFactor {
        self.found.file_uses += usize::from(matches!(input, Input::Rows { is_file: true, .. }));
        self.found.inputs.push(input);
        handle(self.found.inputs.len() - 1, alias)
    }

    pub fn count_uses(&mut self, uses: usize) -> Result<()> {
        check_interrupt()?;
        self.found.table_uses += uses;
        if self.found.table_uses > MAX_TABLE_USES {
            Err(exceeded("uses of tables", MAX_TABLE_USES))
        } else {
            Ok(())
        }
    }
}
