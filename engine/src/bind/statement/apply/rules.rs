//! The rules that a statement asks for, held against those by which the table's history was built.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::Ident;

use crate::bind::load::end_of_time;
use crate::catalog::{Column, Rules, Table, Term};
use crate::common::{ColumnType, Error, MAX_PRECISION, Result, fold_case};
use crate::syntax::Clauses;

pub(super) struct Requested<'a> {
    pub is_snapshot: bool,
    pub keeps_record: bool,
    pub keys: &'a [Ident],
    pub clauses: &'a Clauses,
    /// Each term's type, and its name if it is a plain column that the source gives to the table.
    pub sequence: Vec<(ColumnType, Option<String>)>,
    /// The columns that each term reads.
    pub sources: Vec<HashSet<String>>,
    pub valid_from: Option<usize>,
}

pub(super) fn settle(table: &Table, requested: &Requested) -> Result<Rules> {
    let mut rules = Rules {
        from_snapshots: requested.is_snapshot,
        keeps_versions: requested.valid_from.is_some(),
        keys: identifying(table, requested.keys)?,
        sequence: sequence(table, requested)?,
        scope: identifying(table, &requested.clauses.scope)?,
        ignores_nulls: requested.clauses.ignores_nulls,
        tracked: Vec::new(),
        untracked: Vec::new(),
    };
    let named = requested.clauses.tracked.iter().flat_map(|tracked| &tracked.names);
    let named = named.map(|name| find(table, name)).collect::<Result<Vec<_>>>()?;
    let only_named = requested.clauses.tracked.as_ref().is_some_and(|tracked| tracked.only_these);
    let is_tracked = |column: &&Column| match only_named {
        true => named.contains(column),
        // Or every event would start a version, though nothing but its time differs.
        false => {
            !named.contains(column)
                && !requested.sources.iter().any(|it| it.contains(&fold_case(&column.name)))
        }
    };
    if rules.keeps_versions {
        let values = table
            .columns
            .iter()
            .filter(|it| !rules.is_bookkeeping(it) && !rules.keys.contains(&it.stored_as));
        let (tracked, untracked): (Vec<_>, Vec<_>) = values.partition(is_tracked);
        [rules.tracked, rules.untracked] = [tracked, untracked].map(stored_names);
    }
    match &table.history {
        Some(_) if !requested.keeps_record => Err(Error::sql("it has a history, so a snapshot needs AS OF")),
        Some(history)
            if !history.rules.scope.is_empty() && !requested.clauses.has_scope && requested.is_snapshot =>
        {
            Err(Error::sql(
                "its history was built with a SCOPE; give that again, or SCOPE () for a snapshot of the whole table",
            ))
        }
        Some(history) => continuing(table, &history.rules, rules),
        None => Ok(rules),
    }
}

fn find<'a>(table: &'a Table, name: &Ident) -> Result<&'a Column> {
    let position = table.columns.iter().find(|column| fold_case(&column.name) == name.value);
    let known = table.columns.iter().map(|column| column.name.as_str());
    position.ok_or_else(|| Error::not_found("column", &name.value, known).at(name.span))
}

fn stored_names(columns: Vec<&Column>) -> Vec<String> {
    columns.into_iter().map(|column| column.stored_as.clone()).collect()
}

/// For a key or a scope, whose equality must be beyond doubt.
fn identifying(table: &Table, names: &[Ident]) -> Result<Vec<String>> {
    let mut columns = Vec::new();
    for name in names {
        let column = find(table, name)?;
        let kind = column.data_type.to_arrow();
        if kind.is_floating() || kind.is_nested() || !column.data_type.has_one_form() {
            let message =
                format!("column {} is a {}, which cannot identify rows", column.name, column.data_type);
            return Err(Error::sql(message).at(name.span));
        }
        columns.extend(Some(column).filter(|column| !columns.contains(column)));
    }
    Ok(stored_names(columns))
}

fn sequence(table: &Table, requested: &Requested) -> Result<Vec<Term>> {
    let term = |(kind, name): &(ColumnType, Option<String>)| match (
        name.as_ref().and_then(|name| table.column_position(name).ok()),
        kind,
    ) {
        (Some(at), _) => {
            let Column { data_type, stored_as, .. } = table.columns[at].clone();
            Term { data_type, column: Some(stored_as), sources: Vec::new() }
        }
        (None, &ColumnType::Decimal { scale, .. }) => Term {
            data_type: ColumnType::Decimal { precision: MAX_PRECISION, scale },
            column: None,
            sources: Vec::new(),
        },
        (None, _) => Term { data_type: kind.clone(), column: None, sources: Vec::new() },
    };
    let mut terms: Vec<_> = requested.sequence.iter().map(term).collect();
    Error::refuse(&[(
        "an interval in the sequence",
        terms.iter().any(|term| !term.data_type.has_one_form()),
    )])?;
    if let Some(valid_from) = requested.valid_from {
        terms[0] = Term {
            data_type: table.columns[valid_from].data_type.clone(),
            column: None,
            sources: Vec::new(),
        };
        if end_of_time(&terms[0].data_type).is_none() {
            return Err(Error::sql(format!(
                "valid_from would be a {}; cast what it is taken from to a date, a timestamp or a number",
                terms[0].data_type
            )));
        }
    }
    // Snapshots may each be dated in their own way.
    for (term, sources) in terms.iter_mut().zip(&requested.sources).filter(|_| !requested.is_snapshot) {
        // By their stored names where they have any, which outlast a rename.
        let stored = |name: &String| {
            table.column_position(name).map_or(name.clone(), |at| fold_case(&table.columns[at].stored_as))
        };
        term.sources = sources.iter().map(stored).collect();
        term.sources.sort();
    }
    Ok(terms)
}

/// Other rules would give the old events another meaning.
fn continuing(table: &Table, old: &Rules, mut new: Rules) -> Result<Rules> {
    let shown = |stored: &[String]| {
        let columns = table.columns.iter().filter(|column| stored.contains(&column.stored_as));
        columns.map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    };
    if new.scope.is_empty() || shown(&old.scope) == shown(&new.scope) {
        new.scope.clone_from(&old.scope);
    }
    // A column that was added to the table has a suffix to its stored name.
    let sources = |term: &Term| {
        term.sources.iter().flat_map(|name| name.split('#').next()).collect::<Vec<_>>().join(" and ")
    };
    let moved = |(old, new): (&Term, &Term)| {
        old.column.is_some() && old.column != new.column
            || !old.sources.is_empty() && !new.sources.is_empty() && sources(old) != sources(new)
    };
    let overlap = |a: &[String], b: &[String]| a.iter().any(|name| b.contains(name));
    let built = if old.from_snapshots != new.from_snapshots {
        format!("by APPLY {}", if old.from_snapshots { "SNAPSHOT" } else { "CHANGES" })
    } else if old.keeps_versions != new.keeps_versions {
        format!("as SCD TYPE {}", 1 + u8::from(old.keeps_versions))
    } else if shown(&old.keys) != shown(&new.keys) {
        format!("with KEYS ({})", shown(&old.keys))
    } else if old.sequence.len() != new.sequence.len() || old.sequence.iter().zip(&new.sequence).any(moved) {
        let term = |term: &Term| match &term.column {
            Some(name) => shown(std::slice::from_ref(name)),
            None if term.sources.is_empty() => format!("a {}", term.data_type),
            None => sources(term),
        };
        format!("with SEQUENCE BY {}", old.sequence.iter().map(term).collect::<Vec<_>>().join(", "))
    } else if !old.scope.is_empty() && old.scope != new.scope {
        format!("with SCOPE ({})", shown(&old.scope))
    } else if old.ignores_nulls != new.ignores_nulls {
        format!("{} IGNORE NULL UPDATES", if old.ignores_nulls { "with" } else { "without" })
    } else if overlap(&old.tracked, &new.untracked) || overlap(&old.untracked, &new.tracked) {
        format!("with TRACK HISTORY ON ({})", shown(&old.tracked))
    } else {
        new.keys.clone_from(&old.keys);
        for (new, old) in new.sequence.iter_mut().zip(&old.sequence).filter(|(_, old)| old.column.is_none()) {
            let sources = if old.sources.is_empty() { &new.sources } else { &old.sources };
            *new = Term { sources: sources.clone(), ..old.clone() };
        }
        return Ok(new);
    };
    Err(Error::sql(format!("its history was built {built}, and every load must do the same")))
}
