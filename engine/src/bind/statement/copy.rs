//! `COPY`.

use super::target::{positions, positions_of};
use crate::bind::binder::Binder;
use crate::bind::inputs::RuleSet;
use crate::bind::load::Rejects;
use crate::bind::plan::{Action, Write};
use crate::bind::relation::{Relation, notes, project};
use crate::common::{Error, Result};
use crate::formats::{FileKind, Options};
use crate::syntax::{CopyFile, CopyFrom};

impl Binder<'_> {
    pub(super) fn copy_from(&self, copy: &CopyFrom, mut rows: Relation, checks: &RuleSet) -> Result<Write> {
        let target = self.target(&copy.table)?;
        let table = &*target.table;
        let is_screened = copy.screening.is_wanted() || notes(&rows.plan).next().is_some();
        if is_screened {
            rows = self.screen(rows, checks)?;
        }
        let names = rows.names();
        let listed = positions(table, None, &copy.columns)?;
        let given = positions_of(table, &names)?;
        if let Some((surplus, _)) = names.iter().zip(&given).find(|(_, at)| !listed.contains(at)) {
            return Err(Error::sql(format!("the file has column {surplus}, which the column list lacks")));
        }
        for &lacking in listed.iter().filter(|at| !given.contains(at)) {
            self.notice(format!(
                "the file has no column {} for table {}",
                table.columns[lacking].name, table.name
            ));
        }
        let mut values = self.whole_row(table, &rows, &given)?;
        let rejects = is_screened
            .then(|| self.rejects(&copy.screening, (target.persistence, table), names, false))
            .transpose()?;
        if is_screened {
            values.extend(Rejects::notes_of(&rows.plan));
        }
        Ok(Write { plan: project(rows.plan, values)?, target, action: Action::Insert, rejects })
    }

    pub fn copy_options(&self, file: &CopyFile) -> Result<(FileKind, Options)> {
        let mut options = Options::new("COPY", self.constant(&file.path)?);
        options.findings = self.findings.clone();
        let mut kind = None;
        for (name, value) in &file.options {
            let value = self.constant(value)?;
            match &*name.value {
                "format" => {
                    let unknown = || {
                        Error::sql(format!("FORMAT is csv, tsv, parquet, json or xlsx, not {value}"))
                            .at(name.span)
                    };
                    kind = Some(FileKind::named(&value.to_string()).ok_or_else(unknown)?);
                }
                other => options.set(other, value)?,
            }
        }
        Ok((kind.map_or_else(|| FileKind::of_path(&options.paths()?[0]), Ok)?, options))
    }
}
