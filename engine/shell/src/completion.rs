//! What Tab offers. Names are looked up when it is pressed, so they are never stale.

use rustyline::completion::{FilenameCompleter, Pair};
use tpcdi_engine::{Connection, Database, keywords, quote_name};

use crate::command::Argument;
use crate::commands;
use crate::lexer::{self, Kind, Token};
use crate::{catalog, help, input};

const BEFORE_A_TABLE: [&str; 9] =
    ["FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "DESCRIBE", "TRUNCATE", "COPY"];

/// The offset in the line from which to replace, and what with.
type Offer = (usize, Vec<Pair>);

pub struct Names {
    pub database: Database,
    pub connection: Connection,
}

impl Names {
    /// `pending` holds the statement's earlier lines.
    pub fn complete(&self, pending: &str, line: &str, cursor: usize) -> Offer {
        if pending.is_empty() && input::is_command(line) {
            return self.complete_command(&line[..cursor]);
        }
        let (start, candidates) = self.complete_sql(&format!("{pending}{line}"), pending.len() + cursor);
        start.checked_sub(pending.len()).map(|start| (start, candidates)).unwrap_or_default()
    }

    fn complete_command(&self, typed: &str) -> Offer {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let Some((name, rest)) = typed[..start].trim_start().split_once(char::is_whitespace) else {
            return (start, matching(word, commands::names().map(Into::into)));
        };
        // Quotes that are still open hold the first argument, which is the only one that can be a path.
        let index = super::arguments::split(&format!("{rest}{word}x")).map_or(0, |given| given.len() - 1);
        let names = match commands::find(name).and_then(|command| command.arguments.get(index)) {
            Some(Argument::Path) => return paths(typed, 0),
            Some(Argument::Table) => self.tables(),
            Some(Argument::Topic) => {
                [self.functions(None), commands::names().map(Into::into).collect()].concat()
            }
            Some(Argument::Mode) => commands::mode_names().collect(),
            Some(Argument::Switch) => vec!["on".into(), "off".into()],
            Some(Argument::Number) | None => Vec::new(),
        };
        (start, matching(word, names))
    }

    fn complete_sql(&self, sql: &str, cursor: usize) -> Offer {
        let (start, typed) = match lexer::tokens(&sql[..cursor]).last() {
            Some(token) if token.kind == Kind::Text => return paths(&sql[..cursor], token.start),
            Some(token) if matches!(token.kind, Kind::Comment | Kind::Number) => return Offer::default(),
            Some(token) if token.is_name() => (token.start, token.text),
            _ => (cursor, ""),
        };
        let tokens: Vec<_> = lexer::tokens(sql).filter(|token| !token.is_blank()).collect();
        let before = &tokens[..tokens.partition_point(|token| token.start < start)];
        let names = match before {
            [] | [.., Token { text: ";", .. }] => keywords_like(typed),
            [.., qualifier, Token { text: ".", .. }] => self.columns(&tokens, Some(&qualifier.name())),
            [.., last] if BEFORE_A_TABLE.iter().any(|word| word.eq_ignore_ascii_case(last.text)) => {
                let readers = if typed.is_empty() { Vec::new() } else { self.functions(Some("table")) };
                let offered = matching(typed, [self.tables(), readers].concat());
                return (
                    start,
                    if offered.is_empty() { matching(typed, keywords_like(typed)) } else { offered },
                );
            }
            _ if typed.is_empty() => self.columns(&tokens, None),
            _ if typed.starts_with('"') => [self.columns(&tokens, None), self.tables()].concat(),
            _ => [self.columns(&tokens, None), self.tables(), keywords_like(typed), self.functions(None)]
                .concat(),
        };
        (start, matching(typed, names))
    }

    fn tables(&self) -> Vec<String> {
        catalog::tables(&self.connection).unwrap_or_default().iter().map(|name| quote_name(name)).collect()
    }

    /// Those of the table that `qualifier` stands for, else of the statement's tables, else of all.
    fn columns(&self, statement: &[Token], qualifier: Option<&str>) -> Vec<String> {
        let all = catalog::tables(&self.connection).unwrap_or_default();
        let is =
            |token: &Token, name: &str| token.is_name() && token.name().to_lowercase() == name.to_lowercase();
        let statement: Vec<_> =
            statement.iter().filter(|token| !token.text.eq_ignore_ascii_case("AS")).collect();
        let is_named = |table: &&String| statement.iter().any(|token| is(token, table));
        let is_qualifier = |table: &&String| {
            qualifier.is_some_and(|qualifier| {
                table.to_lowercase() == qualifier.to_lowercase()
                    || statement.windows(2).any(|pair| is(pair[0], table) && is(pair[1], qualifier))
            })
        };
        let choices: [Vec<_>; 3] = [
            all.iter().filter(is_qualifier).collect(),
            all.iter().filter(is_named).collect(),
            all.iter().collect(),
        ];
        let tables = choices.into_iter().find(|tables| !tables.is_empty()).unwrap_or_default();
        let columns =
            tables.iter().flat_map(|table| catalog::columns(&self.connection, table).unwrap_or_default());
        columns.map(|name| quote_name(&name)).collect()
    }

    fn functions(&self, kind: Option<&str>) -> Vec<String> {
        let functions = self.database.functions();
        let wanted = functions.iter().filter(|function| kind.is_none_or(|kind| function.kind == kind));
        wanted.flat_map(help::names).map(Into::into).collect()
    }
}

/// In the case that the user is typing in.
fn keywords_like(typed: &str) -> Vec<String> {
    let is_lower = typed.ends_with(char::is_lowercase);
    keywords().iter().map(|&word| if is_lower { word.to_lowercase() } else { word.into() }).collect()
}

/// Case and an opening quote do not count. Of names that differ only in case, the first is kept.
fn matching(typed: &str, names: impl IntoIterator<Item = String>) -> Vec<Pair> {
    let key = |name: &str| name.trim_start_matches('"').to_lowercase();
    let prefix = key(typed);
    let is_offered = |name: &String| key(name).starts_with(&prefix) && !name.contains(char::is_control);
    let mut names: Vec<_> = names.into_iter().filter(is_offered).collect();
    names.sort_by_cached_key(|name| key(name));
    names.dedup_by_key(|name| key(name));
    names.into_iter().map(|name| Pair { display: name.clone(), replacement: name }).collect()
}

/// Completes the path at the end of `typed`, looking no further back than `from`.
fn paths(typed: &str, from: usize) -> Offer {
    let found = FilenameCompleter::new().complete_path(&typed[from..], typed.len() - from);
    found.map(|(start, paths)| (from + start, paths)).unwrap_or_default()
}
