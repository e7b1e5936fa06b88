//! `ASOF JOIN`, `TEMPORAL JOIN` and `FOR VALID_TIME AS OF`.
//!
//! `sqlparser`'s tree has no place for them, so they are kept in two nodes that our grammar has no other use for.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, MatchRecognizePattern, TableFactor, Value,
};
use datafusion::sql::sqlparser::parser::Parser;

use super::errors::Parse;
use super::words::take_words;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TimedJoin {
    AsOf,
    AsOfLeft,
    Temporal,
    LeftTemporal,
}

impl TimedJoin {
    /// The usual spelling of each comes first.
    const SPELLINGS: [(&str, Self); 11] = [
        ("asof join", Self::AsOf),
        ("asof left join", Self::AsOfLeft),
        ("temporal join", Self::Temporal),
        ("left temporal join", Self::LeftTemporal),
        ("asof inner join", Self::AsOf),
        ("asof left outer join", Self::AsOfLeft),
        ("left asof join", Self::AsOfLeft),
        ("inner temporal join", Self::Temporal),
        ("left outer temporal join", Self::LeftTemporal),
        ("temporal left join", Self::LeftTemporal),
        ("temporal inner join", Self::Temporal),
    ];

    pub(super) fn take(parser: &mut Parser) -> Option<Self> {
        Self::SPELLINGS.into_iter().find(|(words, _)| take_words(parser, words)).map(|(_, kind)| kind)
    }

    pub(super) fn words(self) -> String {
        Self::SPELLINGS[self as usize].0.to_uppercase()
    }

    pub(super) fn with(self, constraint: JoinConstraint) -> JoinOperator {
        JoinOperator::AsOf { match_condition: Expr::value(Value::Number(self.words(), false)), constraint }
    }

    pub fn of(operator: &JoinOperator) -> Option<(Self, &JoinConstraint)> {
        let JoinOperator::AsOf { match_condition, constraint } = operator else { return None };
        let words = match_condition.to_string();
        Some((Self::SPELLINGS.into_iter().find(|(_, kind)| kind.words() == words)?.1, constraint))
    }
}

/// `table FOR VALID_TIME AS OF moment`. The alias stays with the table.
pub(super) fn valid_at(table: TableFactor, moment: Expr) -> TableFactor {
    TableFactor::MatchRecognize {
        table: Box::new(table),
        partition_by: vec![moment],
        order_by: Vec::new(),
        measures: Vec::new(),
        rows_per_match: None,
        after_match_skip: None,
        pattern: MatchRecognizePattern::Concat(Vec::new()),
        symbols: Vec::new(),
        alias: None,
    }
}

/// The table and the moment.
pub(crate) fn as_valid_at(item: &TableFactor) -> Option<(&TableFactor, &Expr)> {
    let TableFactor::MatchRecognize { table, partition_by, .. } = item else { return None };
    Some((table, partition_by.first()?))
}

/// Refuses `2024-03-02`, which is 2019.
pub(super) fn parse_moment(parser: &mut Parser) -> Parse<Expr> {
    let is_number = |part: &Expr| matches!(part, Expr::Value(it) if matches!(it.value, Value::Number(..)));
    let start = parser.peek_token();
    let moment = parser.parse_expr()?;
    match &moment {
        Expr::BinaryOp { left, op: BinaryOperator::Minus | BinaryOperator::Divide, right }
            if is_number(right)
                && matches!(&**left, Expr::BinaryOp { left, right, .. } if is_number(left) && is_number(right)) =>
        {
            parser.expected("a date in quotes, as in DATE '2024-03-02'", start)
        }
        _ => Ok(moment),
    }
}
