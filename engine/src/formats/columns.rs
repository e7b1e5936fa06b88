//! The `columns` option: `name TYPE [NOT NULL] [place], ...`, where the place's syntax is the format's own.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::datatypes::DataType as ArrowType;
use datafusion::sql::sqlparser::ast::{DataType, EnumMember};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;
use serde::{Deserialize, Serialize};

use crate::common::{ColumnType, Error, Result, fold_case};

pub(super) const MAX_COLUMNS: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FileColumn {
    pub name: String,
    pub data_type: ColumnType,
    pub nullable: bool,
    /// No file has a value in it, so its type is still open.
    pub is_empty: bool,
    /// It was detected as dates that the options' patterns do not describe.
    pub ignores_pattern: bool,
    /// A number with a leading zero is a fault.
    pub refuses_codes: bool,
    /// The only texts that an `ENUM` column accepts.
    pub allowed: Option<Vec<String>>,
    /// The tokens that say where the field is.
    pub place: Vec<String>,
}

impl FileColumn {
    pub fn new(name: &str, data_type: &ColumnType) -> Self {
        Self {
            name: name.into(),
            data_type: data_type.clone(),
            nullable: true,
            is_empty: false,
            ignores_pattern: false,
            refuses_codes: false,
            allowed: None,
            place: Vec::new(),
        }
    }

    pub fn arrow_type(&self) -> ArrowType {
        if self.is_empty { ArrowType::Null } else { self.data_type.to_arrow() }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::sql(format!("column {}: {message}", self.name))
    }

    /// What follows `keywords` in the place, without spaces. `None` if it does not start with them.
    pub fn place_after(&self, keywords: &[&str]) -> Option<String> {
        let (start, rest) = self.place.split_at_checked(keywords.len())?;
        start
            .iter()
            .zip(keywords)
            .all(|(token, keyword)| token.eq_ignore_ascii_case(keyword))
            .then(|| rest.concat())
    }
}

pub(super) fn parse_columns(text: &str) -> Result<Vec<FileColumn>> {
    let mut parser = Parser::new(&GenericDialect).try_with_sql(text).map_err(Error::sql)?;
    let mut columns = vec![parse_column(&mut parser)?];
    while parser.consume_token(&Token::Comma) {
        columns.push(parse_column(&mut parser)?);
        if columns.len() > MAX_COLUMNS {
            return Err(Error::sql(format!("there are more than {MAX_COLUMNS} columns")));
        }
    }
    Ok(columns)
}

fn parse_column(parser: &mut Parser) -> Result<FileColumn> {
    let name = parser.parse_identifier().map_err(Error::sql)?.value;
    let declared = parser.parse_data_type().map_err(Error::sql)?;
    let (data_type, allowed) = match declared {
        DataType::Enum(members, None) => {
            let name = |(EnumMember::Name(name) | EnumMember::NamedValue(name, _))| name;
            (ColumnType::Text, Some(members.into_iter().map(name).collect()))
        }
        other => {
            (ColumnType::from_sql(&other).map_err(|error| error.context(format!("column {name}")))?, None)
        }
    };
    let nullable = !parser.parse_keywords(&[Keyword::NOT, Keyword::NULL]);
    let mut place = Vec::new();
    while !matches!(parser.peek_token_ref().token, Token::Comma | Token::EOF) {
        place.push(match parser.next_token().token {
            Token::SingleQuotedString(quoted) => quoted,
            other => other.to_string(),
        });
    }
    Ok(FileColumn { nullable, allowed, place, ..FileColumn::new(&name, &data_type) })
}

/// A name for each field: `column2` for one that has none, and `a_1` for the second `a`.
pub(crate) fn distinct_names(written: &[String]) -> Vec<String> {
    let mut taken: HashSet<_> = written.iter().map(|name| fold_case(name)).collect();
    let mut met = HashSet::new();
    let mut suffixes = HashMap::new();
    let name = |(position, written): (usize, &String)| {
        let base = if written.is_empty() { format!("column{position}") } else { written.clone() };
        let folded = fold_case(&base);
        let rivals = if written.is_empty() { &mut taken } else { &mut met };
        if rivals.insert(folded.clone()) {
            return base;
        }
        let suffix: &mut usize = suffixes.entry(folded).or_default();
        loop {
            *suffix += 1;
            let name = format!("{base}_{suffix}");
            if taken.insert(fold_case(&name)) {
                return name;
            }
        }
    };
    written.iter().enumerate().map(name).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_made_distinct() {
        let written = ["a", "A", "", "a_1", "column2", "a"].map(String::from);
        assert_eq!(super::distinct_names(&written), ["a", "A_2", "column2_1", "a_1", "column2", "a_3"]);
    }
}
