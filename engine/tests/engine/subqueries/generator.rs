//! Random tables, and random queries over them.
//!
//! Each piece of a query is generated as SQL together with a closure that evaluates it. Every table and query has
//! the two integer columns `x` and `y`, and a truth value is 0, 1 or NULL.

use std::collections::BTreeSet;
use std::rc::Rc;

use tpcdi_engine::Connection;

pub type Value = Option<i64>;
pub type Row = Vec<Value>;
/// Takes the values of the columns in scope.
type Evaluate<T> = Rc<dyn Fn(&[Value]) -> T>;
type Scalar = (String, Evaluate<Value>);
type Relation = (String, Evaluate<Vec<Row>>);
type Comparison = (&'static str, fn(&i64, &i64) -> bool);

const COMPARISONS: [Comparison; 6] =
    [("=", i64::eq), ("<>", i64::ne), ("<", i64::lt), ("<=", i64::le), (">", i64::gt), (">=", i64::ge)];

fn piece<T>(sql: String, evaluate: impl Fn(&[Value]) -> T + 'static) -> (String, Evaluate<T>) {
    (sql, Rc::new(evaluate))
}

fn compare(test: fn(&i64, &i64) -> bool, left: Value, right: Value) -> Value {
    Some(test(&left?, &right?).into())
}

/// `OR` if `decisive` is 1, and `AND` if it is 0.
fn connect(decisive: i64, truths: impl IntoIterator<Item = Value>) -> Value {
    let truths: Vec<_> = truths.into_iter().collect();
    [Some(decisive), None].into_iter().find(|truth| truths.contains(truth)).unwrap_or(Some(1 - decisive))
}

fn distinct(rows: Vec<Row>) -> Vec<Row> {
    BTreeSet::from_iter(rows).into_iter().collect()
}

pub fn show(value: Value) -> String {
    value.map_or("NULL".into(), |value| value.to_string())
}

pub struct Generator {
    state: u64,
    aliases: usize,
    /// In `t0`, `x` is unique. Any other table may be empty.
    pub tables: Vec<Vec<Row>>,
}

impl Generator {
    pub fn new(seed: u64, connection: &Connection) -> Self {
        let mut this = Self { state: seed, aliases: 0, tables: Vec::new() };
        for table in 0..3 {
            let size = if table == 0 { 3 } else { this.below(6) as i64 };
            let rows: Vec<_> = (0..size)
                .map(|n| vec![if table == 0 { Some(n) } else { this.cell() }, this.cell()])
                .collect();
            let key = if table == 0 { "INT NOT NULL" } else { "BIGINT" };
            connection
                .execute(&format!("CREATE OR REPLACE TEMPORARY TABLE t{table} (x {key}, y INT)"))
                .unwrap();
            let values: Vec<_> =
                rows.iter().map(|row| format!("({}, {})", show(row[0]), show(row[1]))).collect();
            if size > 0 {
                connection.execute(&format!("INSERT INTO t{table} VALUES {}", values.join(", "))).unwrap();
            }
            this.tables.push(rows);
        }
        this
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    fn cell(&mut self) -> Value {
        [None, Some(0), Some(1), Some(2), Some(3)][self.below(5)]
    }

    /// A column among the last `nearest` of the scope.
    fn column(&mut self, scope: &[String], nearest: usize) -> Scalar {
        let position = scope.len() - 1 - self.below(nearest.min(scope.len()));
        piece(scope[position].clone(), move |row| row[position])
    }

    pub fn value(&mut self, scope: &[String], depth: usize) -> Scalar {
        match self.below(if depth == 0 { 4 } else { 8 }) {
            0..=2 => self.column(scope, usize::MAX),
            3 => {
                let (sql, value) = self.column(scope, usize::MAX);
                piece(format!("({sql} - 1)"), move |row| Some(value(row)? - 1))
            }
            4 => {
                let (sql, truth) = self.condition(scope, depth);
                piece(format!("CAST({sql} AS BIGINT)"), move |row| truth(row))
            }
            5 => {
                let (sql, key) = self.value(scope, depth - 1);
                let table = self.tables[0].clone();
                let alias = self.alias();
                piece(format!("(SELECT {alias}.y FROM t0 {alias} WHERE {alias}.x = {sql})"), move |row| {
                    table.iter().find(|found| found[0] == key(row))?[1]
                })
            }
            6 => {
                let (sql, rows) = self.query(scope, depth - 1);
                let alias = self.alias();
                let skip = self.below(2);
                piece(
                    format!("(SELECT x FROM ({sql}) {alias} ORDER BY x NULLS FIRST LIMIT 1 OFFSET {skip})"),
                    move |row| {
                        let mut rows = rows(row);
                        rows.sort();
                        rows.get(skip)?[0]
                    },
                )
            }
            _ => {
                let ((from, rows), inner) = self.filtered(scope, depth - 1);
                let (call, total) = self.aggregate(&inner, scope.len());
                let least = self.below(3);
                let having = if least == 2 { " HAVING count(*) <> 1" } else { "" };
                piece(format!("(SELECT {call} + 1 {from}{having})"), move |row| {
                    let rows = rows(row);
                    Some(total(&rows).filter(|_| least < 2 || rows.len() != 1)? + 1)
                })
            }
        }
    }

    fn aggregate(&mut self, scope: &[String], outer: usize) -> (String, impl Fn(&[Row]) -> Value + use<>) {
        let (sql, value) = self.column(scope, scope.len() - outer);
        let kind = self.below(4);
        (format!("{}({sql})", ["count", "sum", "min", "max"][kind]), move |rows: &[Row]| {
            let values = rows.iter().filter_map(|row| value(row));
            match kind {
                0 => Some(values.count() as i64),
                1 => values.reduce(|sum, value| sum + value),
                2 => values.min(),
                _ => values.max(),
            }
        })
    }

    pub fn condition(&mut self, scope: &[String], depth: usize) -> Scalar {
        let (symbol, test) = COMPARISONS[self.below(10).saturating_sub(4)];
        let kind = self.below(if depth == 0 { 5 } else { 9 });
        match kind {
            0..=3 => {
                let (left_sql, left) = self.column(scope, 2);
                let (right_sql, right) = self.value(scope, depth);
                piece(format!("({left_sql} {symbol} {right_sql})"), move |row| {
                    compare(test, left(row), right(row))
                })
            }
            4 => {
                let (left_sql, left) = self.condition(scope, 0);
                let (right_sql, right) = self.condition(scope, depth);
                let decisive = self.below(2);
                piece(format!("({left_sql} {} {right_sql})", ["AND", "OR"][decisive]), move |row| {
                    connect(decisive as i64, [left(row), right(row)])
                })
            }
            5 | 6 => {
                let (sql, rows) = self.query(scope, depth - 1);
                let negated = kind == 6;
                piece(format!("({}EXISTS ({sql}))", if negated { "NOT " } else { "" }), move |row| {
                    Some((rows(row).is_empty() == negated).into())
                })
            }
            _ => {
                let (left_sql, left) = self.value(scope, 0);
                let (sql, rows) = self.query(scope, depth - 1);
                let (words, test, decisive): (_, fn(&i64, &i64) -> bool, _) = match self.below(4) {
                    0 => ("IN".into(), i64::eq, 1),
                    1 => ("NOT IN".into(), i64::ne, 0),
                    2 => (format!("{symbol} ANY"), test, 1),
                    _ => (format!("{symbol} ALL"), test, 0),
                };
                piece(format!("({left_sql} {words} (SELECT x FROM ({sql}) {}))", self.alias()), move |row| {
                    connect(decisive, rows(row).iter().map(|found| compare(test, left(row), found[0])))
                })
            }
        }
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("r{}", self.aliases)
    }

    /// An item of `FROM`, whose columns are added to `scope`.
    fn item(&mut self, scope: &mut Vec<String>, visible: usize, derived: bool) -> Relation {
        let (sql, rows) = if derived {
            let (sql, rows) = self.query(&scope[..visible], 0);
            piece(format!("({sql})"), move |row| rows(&row[..visible]))
        } else {
            let table = self.below(3);
            let rows = self.tables[table].clone();
            piece(format!("t{table}"), move |_| rows.clone())
        };
        let alias = self.alias();
        scope.extend(["x", "y"].map(|column| format!("{alias}.{column}")));
        (format!("{sql} {alias}"), rows)
    }

    /// `FROM … WHERE …` and its scope. Each row begins with the outer values.
    fn filtered(&mut self, outer: &[String], depth: usize) -> (Relation, Vec<String>) {
        let mut scope = outer.to_vec();
        let derived = self.below(6) == 0;
        let (mut sql, first) = self.item(&mut scope, outer.len(), derived);
        let mut rows: Evaluate<Vec<Row>> =
            Rc::new(move |row| first(row).iter().map(|own| [row, own].concat()).collect());
        if self.below(4) == 0 {
            let kind = ["INNER", "LEFT", "RIGHT", "FULL"][self.below(4)];
            let derived = self.below(3) == 0;
            let lateral = derived && matches!(kind, "INNER" | "LEFT") && self.below(2) == 0;
            let visible = if lateral { scope.len() } else { outer.len() };
            let (right_sql, right) = self.item(&mut scope, visible, derived);
            let (on_sql, on) = self.condition(&scope, if kind == "FULL" { 0 } else { depth });
            sql =
                format!("{sql} {kind} JOIN {}{right_sql} ON {on_sql}", if lateral { "LATERAL " } else { "" });
            rows = Rc::new(move |row| join(kind, row, &rows(row), &right, &on));
        }
        let (test_sql, test) = self.condition(&scope, depth);
        let passing = move |row: &[Value]| rows(row).into_iter().filter(|row| test(row) == Some(1)).collect();
        (piece(format!("FROM {sql} WHERE {test_sql}"), passing), scope)
    }

    pub fn query(&mut self, outer: &[String], depth: usize) -> Relation {
        let ((from, rows), scope) = self.filtered(outer, depth);
        let (key_sql, key) = self.column(&scope, 2);
        let kind = self.below(12);
        if kind < 3 {
            let (call, total) = self.aggregate(&scope, outer.len());
            let sql = match kind {
                0 => format!("SELECT {call} AS x, CAST(0 AS BIGINT) AS y {from}"),
                1 => format!("SELECT {call} AS x, {key_sql} AS y {from} GROUP BY {key_sql}"),
                _ => format!("SELECT {call} OVER (PARTITION BY {key_sql}) AS x, {key_sql} AS y {from}"),
            };
            return piece(sql, move |row| {
                let rows = rows(row);
                let group = |of: Value| rows.iter().filter(|row| key(row) == of).cloned().collect::<Vec<_>>();
                let each = rows.iter().map(|row| vec![total(&group(key(row))), key(row)]).collect();
                [vec![vec![total(&rows), Some(0)]], distinct(Vec::clone(&each)), each][kind].clone()
            });
        }
        let (value_sql, value) = self.value(&scope, depth);
        let list = format!("CAST({value_sql} AS BIGINT) AS x, CAST({key_sql} AS BIGINT) AS y {from}");
        let selected =
            move |row: &[Value]| rows(row).iter().map(|row| vec![value(row), key(row)]).collect::<Vec<_>>();
        match kind {
            3 => piece(format!("SELECT DISTINCT {list}"), move |row| distinct(selected(row))),
            4 => piece(
                format!("SELECT {list} ORDER BY 1 DESC NULLS LAST, 2 DESC NULLS LAST LIMIT 2"),
                move |row| {
                    let mut rows = selected(row);
                    rows.sort();
                    rows.into_iter().rev().take(2).collect()
                },
            ),
            5 | 6 => {
                let (other_sql, other) = self.query(outer, 0);
                let operation = self.below(4);
                let word = ["UNION ALL", "UNION", "INTERSECT", "EXCEPT"][operation];
                piece(
                    format!("SELECT {list} {word} SELECT * FROM ({other_sql}) {}", self.alias()),
                    move |row| {
                        let mut rows = selected(row);
                        let other = other(row);
                        match operation {
                            0 | 1 => rows.extend(other),
                            _ => rows.retain(|row| other.contains(row) == (operation == 2)),
                        }
                        if operation == 0 { rows } else { distinct(rows) }
                    },
                )
            }
            _ => piece(format!("SELECT {list}"), selected),
        }
    }
}

fn join(
    kind: &str,
    outer: &[Value],
    left: &[Row],
    right: &Evaluate<Vec<Row>>,
    on: &Evaluate<Value>,
) -> Vec<Row> {
    let mut joined = Vec::new();
    let nulls = [None, None];
    for row in left {
        let pairs = right(row).into_iter().map(|partner| [&row[..], &partner].concat());
        let pairs: Vec<_> = pairs.filter(|pair| on(pair) == Some(1)).collect();
        let is_padded = pairs.is_empty() && matches!(kind, "LEFT" | "FULL");
        joined.extend(if is_padded { vec![[&row[..], &nulls].concat()] } else { pairs });
    }
    if matches!(kind, "RIGHT" | "FULL") {
        let is_alone = |partner: &Row| left.iter().all(|row| on(&[&row[..], partner].concat()) != Some(1));
        joined.extend(
            right(outer).into_iter().filter(is_alone).map(|partner| [outer, &nulls, &partner].concat()),
        );
    }
    joined
}
