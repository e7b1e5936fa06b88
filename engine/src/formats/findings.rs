//! What a statement learns on its way that is no row: notices for the user, which files it reads, and which types were guessed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::values::Settled;
use crate::catalog::LoadedFile;
use crate::common::fold_case;

/// Clones share one state.
#[derive(Debug, Clone, Default)]
pub(crate) struct Findings {
    /// The statement gives its notices before its rows, so a reader must look ahead for them.
    pub come_first: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    notices: Vec<String>,
    given: HashSet<String>,
    /// Whether each is respelt.
    guessed: HashMap<String, bool>,
    notations: HashMap<String, Settled>,
    files: BTreeSet<LoadedFile>,
}

impl Findings {
    pub fn new(come_first: bool) -> Self {
        Self { come_first, ..Self::default() }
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

    pub(super) fn note_file(&self, path: &str, bytes: u64) {
        self.state.lock().files.insert(LoadedFile { path: path.into(), bytes });
    }

    /// In the order of their paths.
    pub fn files(&self) -> Vec<LoadedFile> {
        self.state.lock().files.iter().cloned().collect()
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
