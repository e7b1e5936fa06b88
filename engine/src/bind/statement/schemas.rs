//! `CREATE SCHEMA` and `DROP SCHEMA`, and the schema that a new entry goes into.

use datafusion::sql::sqlparser::ast::Ident;

use crate::bind::binder::Binder;
use crate::bind::plan::Plan;
use crate::catalog::{Entry, Persistence, keys_in_schema, split_built_in_schema};
use crate::common::{Error, INFORMATION_SCHEMA, MAIN, Result, TEMP, fold_case};
use crate::syntax::is_qualified;

const BUILT_IN: [&str; 3] = [MAIN, TEMP, INFORMATION_SCHEMA];

impl Binder<'_> {
    /// Where a new table, view or macro goes, and its name in the catalog. It is `usual` unless the name says otherwise.
    pub fn new_name(&self, written: &Ident, usual: Persistence) -> Result<(Persistence, String)> {
        let name = self.spellings.of(written);
        let refusal = |message: String| Err(Error::sql(message).at(written.span));
        let (built_in, own) = split_built_in_schema(&name);
        let schema =
            own.split_once('.').and_then(|(schema, own)| Some((self.snapshot.find_schema(schema)?, own)));
        match (built_in, schema) {
            (Some(_), Some((schema, _))) => {
                refusal(format!("the name {own} belongs to schema {}", schema.name()))
            }
            (Some(Persistence::Temporary), None) => Ok((Persistence::Temporary, own.into())),
            (Some(_), None) => Ok((usual, own.into())),
            (None, Some(_)) if usual == Persistence::Temporary => {
                refusal(format!("{name} cannot be temporary, since all that is goes into schema {TEMP}"))
            }
            (None, Some((schema, own))) => Ok((usual, format!("{}.{own}", schema.name()))),
            (None, None) => match written.value.split_once('.') {
                Some((INFORMATION_SCHEMA, _)) => {
                    refusal(format!("nothing can be added to {INFORMATION_SCHEMA}"))
                }
                Some((schema, _)) if is_qualified(written) => Err(self.no_schema(schema).at(written.span)),
                _ => Ok((usual, name)),
            },
        }
    }

    /// A table stays in its schema, unless the new name has one.
    pub(super) fn renamed(&self, persistence: Persistence, old: &str, new: &Ident) -> Result<String> {
        let schema = self.snapshot.split_name(persistence, old).0;
        if !is_qualified(new) && !BUILT_IN.contains(&schema) {
            return Ok(format!("{schema}.{}", self.spellings.of(new)));
        }
        let (moved, name) = self.new_name(new, persistence)?;
        Error::refuse(&[("making a stored table temporary", moved != persistence)]).map(|()| name)
    }

    pub(super) fn no_schema(&self, name: &str) -> Error {
        Error::not_found("schema", name, self.snapshot.schema_names())
    }

    pub(super) fn create_schema(&self, written: &Ident, if_not_exists: bool) -> Result<Plan> {
        let name = self.spellings.of(written);
        let refusal = |message: String| Err(Error::sql(message).at(written.span));
        if BUILT_IN.contains(&&*fold_case(&name)) || self.snapshot.find_schema(&name).is_some() {
            return if if_not_exists {
                Ok(Plan::Nothing)
            } else {
                refusal(format!("schema {name} already exists"))
            };
        } else if name.contains('.') || name.is_empty() {
            return refusal("a schema's name cannot be empty, or have a dot".into());
        }
        for catalog in [&self.snapshot.stored, &self.snapshot.temporary] {
            if let Some(other) = keys_in_schema(catalog, &name).first().map(|&key| &catalog[key]) {
                let kind = other.kind();
                let other = other.name();
                return refusal(format!(
                    "{kind} \"{other}\" would seem to be in schema {name}; rename it first"
                ));
            }
        }
        Ok(Plan::Create { persistence: Persistence::Stored, entry: Entry::Schema(name), replace: false })
    }

    pub(super) fn drop_schemas(&self, names: &[Ident], if_exists: bool, cascade: bool) -> Result<Plan> {
        let mut dropped = Vec::new();
        for Ident { value: name, span, .. } in names {
            let schema = match self.snapshot.find_schema(name) {
                Some(schema) => schema,
                None if BUILT_IN.contains(&&**name) => {
                    return Err(Error::sql(format!("schema {name} cannot be dropped")).at(*span));
                }
                None if if_exists => continue,
                None => return Err(self.no_schema(name).at(*span)),
            };
            let held = keys_in_schema(&self.snapshot.stored, name);
            if let Some(first) = held.first().filter(|_| !cascade).map(|&key| &self.snapshot.stored[key]) {
                return Err(Error::sql(format!(
                    "schema {} holds {} {}; CASCADE drops it with all that it holds",
                    schema.name(),
                    first.kind(),
                    first.name()
                )));
            }
            dropped.extend(held.into_iter().cloned().chain([schema.key()]));
        }
        Ok(Plan::Drop {
            entries: dropped.into_iter().map(|key| (Persistence::Stored, key)).collect(),
            cascade,
        })
    }
}
