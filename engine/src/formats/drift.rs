//! Columns that only some of a reader's files have.

use std::collections::HashSet;

use super::findings::Findings;
use super::targets::Targets;
use crate::common::{Error, Result, fold_case};

#[derive(Default)]
pub(super) struct Drift {
    /// Each one's path, and the case-folded names of its columns.
    files: Vec<(String, HashSet<String>)>,
    columns: Vec<String>,
    known: HashSet<String>,
}

impl Drift {
    pub fn add(&mut self, path: &str, names: Vec<String>) {
        if !names.is_empty() {
            self.files.push((path.into(), names.iter().map(|name| fold_case(name)).collect()));
            self.columns.extend(names.into_iter().filter(|name| self.known.insert(fold_case(name))));
        }
    }

    /// Tells of each such column. A history takes several files as it would take them one by one, so not one that seems to
    /// have renamed a column.
    pub fn check(&self, targets: &Targets, findings: &Findings) -> Result<()> {
        let is_stored = |name: &&String| targets.by_name.contains_key(&fold_case(name));
        for name in &self.columns {
            let folded = fold_case(name);
            let lacking: Vec<_> = self.files.iter().filter(|(_, own)| !own.contains(&folded)).collect();
            let Some((first, _)) = lacking.first() else { continue };
            for (path, own) in lacking.iter().filter(|_| targets.have_keys() && is_stored(&name)) {
                let is_in_its_place = |other: &&String| {
                    let other = fold_case(other);
                    own.contains(&other) && self.files.iter().any(|(_, all)| !all.contains(&other))
                };
                if let Some(new) = self.columns.iter().filter(|it| !is_stored(it)).find(is_in_its_place) {
                    return Err(Error::data(format!(
                        "{path} has {new}, which is new, and lacks {name}; if they are one column, select the coalesce of \
                         both, and otherwise first add {new} with ALTER TABLE"
                    )));
                }
            }
            let others =
                if lacking.len() > 1 { format!(" and {} more", lacking.len() - 1) } else { String::new() };
            findings.notice(format!(
                "column {name} is NULL for the rows of {first}{others}, where it is missing"
            ));
        }
        Ok(())
    }
}
