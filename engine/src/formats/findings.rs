//! What a statement learns on its way that is no row: notices for the user, which files it reads, and which types were guessed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::purpose::Purpose;
use super::values::Settled;
use crate::catalog::{FieldNames, LoadedFile};
use crate::common::fold_case;

/// Clones share one state.
#[derive(Debug, Clone, Default)]
pub(crate) struct Findings {
    /// The statement gives its notices before its rows, so a reader must look ahead for them.
    pub come_first: bool,
    pub(super) purpose: Purpose,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    notices: Vec<String>,
    given: HashSet<String>,
    /// Whether each is respelt.
    guessed: HashMap<String, bool>,
    notations: HashMap<String, Settled>,
    /// By path and sheet.
    files: BTreeMap<(String, Option<String>), LoadedFile>,
    /// Set once a reader has had `only_new`.
    new_files: Option<usize>,
}

impl Findings {
    pub fn new(come_first: bool, purpose: Purpose) -> Self {
        Self { come_first, purpose, ..Self::default() }
    }

    /// Only once, though a file may be read several times.
    pub fn notice(&self, message: String) {
        let mut state = self.state.lock();
        if state.given.insert(message.clone()) {
            state.notices.push(message);
        }
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().notices)
    }

    pub(super) fn note_file(&self, file: LoadedFile) {
        self.state.lock().files.insert((file.path.clone(), file.sheet.clone()), file);
    }

    pub(super) fn note_fields(&self, path: &str, fields: FieldNames) {
        self.state
            .lock()
            .files
            .get_mut(&(path.into(), None))
            .into_iter()
            .for_each(|file| file.fields = Some(fields.clone()));
    }

    /// Those of a load, in the order of their paths.
    pub fn files(&self) -> Vec<LoadedFile> {
        self.state.lock().files.values().cloned().collect()
    }

    pub(super) fn note_new_files(&self, count: usize) {
        *self.state.lock().new_files.get_or_insert(0) += count;
    }

    /// How many the readers with `only_new` have found, if there is such a reader.
    pub fn new_files(&self) -> Option<usize> {
        self.state.lock().new_files
    }

    /// A nested field goes by its path, as in `after.id`.
    pub fn note_guess(&self, column: &str, is_respelt: bool) {
        *self.state.lock().guessed.entry(fold_case(column)).or_default() |= is_respelt;
    }

    /// Of a file that has this column. Files that disagree settle nothing.
    pub(super) fn note_notation(&self, column: &str, notation: Settled) {
        let mut state = self.state.lock();
        let known = state.notations.entry(fold_case(column)).or_insert(notation);
        *known = if *known == notation { notation } else { Settled::NOTHING };
    }

    pub(super) fn notation(&self, column: &str) -> Option<Settled> {
        self.state.lock().notations.get(&fold_case(column)).copied()
    }

    pub fn has_guesses(&self) -> bool {
        !self.state.lock().guessed.is_empty()
    }

    /// Whether a reader took the type of a column of this name from its values.
    pub fn is_guessed(&self, column: &str) -> bool {
        self.state.lock().guessed.contains_key(&fold_case(column))
    }

    /// Whether its values, in that type, are shown otherwise than they were written.
    pub fn is_respelt(&self, column: &str) -> bool {
        self.state.lock().guessed.get(&fold_case(column)) == Some(&true)
    }
}
