//! What a run knows so far.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder as Plan;

use super::among::Among;
use super::scratch::{Held, Scratch};
use crate::catalog::{Subtable, Table};
use crate::execute::context::Context;
use crate::execute::views::recipe::Recipe;
use crate::execute::views::survey::TableChange;
use crate::storage::Change;

pub(in crate::execute::views) struct Run<'a> {
    pub(super) context: &'a Context,
    pub(super) scratch: Scratch<'a>,
    pub(super) tables: BTreeMap<String, Arc<Table>>,
    /// `None` if every row is computed.
    pub(super) changes: Option<&'a BTreeMap<String, TableChange>>,
    /// The rows that have left and joined each `Op::Changes`, by its id.
    pub(super) changed: HashMap<(usize, Moment), Plan>,
    /// The columns of its track, until its touched keys are asked for.
    pub(super) columns_of_changes: HashMap<usize, Vec<usize>>,
    /// By the ids of the tracks' origins. A track that has none is missing.
    pub(super) touched: HashMap<usize, Held>,
    /// Each has the partitions of both moments, and its next key.
    pub(super) maps: Vec<(Arc<Table>, i64)>,
    /// The rows for which each `Op::Number` has drawn its keys, by its id.
    pub(super) numbered: HashMap<usize, Plan>,
    pub(super) key_changes: Vec<(Change, i64)>,
}

/// Which rows of the tables are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Moment {
    /// Those of the last refresh.
    Old,
    New,
    Deleted,
    Inserted,
}

/// Which of a node's rows are asked for.
#[derive(Clone)]
pub(super) enum Wanted {
    All,
    /// These, and perhaps others.
    Among(Among),
    /// Just those whose key in the track with this origin is touched.
    Touched(usize),
    /// Of those, at least the ones that the other moment lacks.
    Changed(usize),
}

impl Wanted {
    pub fn origin(&self) -> Option<usize> {
        if let Self::Touched(origin) | Self::Changed(origin) = self { Some(*origin) } else { None }
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(
        context: &'a Context,
        recipe: &Recipe,
        view: &Table,
        changes: Option<&'a BTreeMap<String, TableChange>>,
    ) -> Self {
        let maps = view.view.iter().flat_map(|it| it.keys.iter().enumerate());
        Self {
            context,
            scratch: Scratch::new(context),
            tables: recipe.tables.clone(),
            changes,
            changed: HashMap::new(),
            columns_of_changes: HashMap::new(),
            touched: HashMap::new(),
            maps: maps
                .map(|(at, map)| (Arc::new(view.stored_form(Subtable::Keys(at))), map.next_key))
                .collect(),
            numbered: HashMap::new(),
            key_changes: Vec::new(),
        }
    }
}
