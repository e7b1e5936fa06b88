//! Daily files that are dirty and drift, loaded in any order and again, against a model that sees them all at once.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::sample::select;
use tpcdi_engine::{Connection, Database};

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![any_order_gives_one_history_that_facts_still_join]
}

const DAYS: usize = 5;
const KEYS: usize = 3;
const VALUES: &str = "name, CAST(qty AS DECIMAL(3,1)), zip, CAST(t.tier AS VARCHAR)";

/// Name, quantity, zip code and tier, as written. By themselves, the files would give these columns different types.
type Row = [&'static str; 4];

#[derive(Debug, Clone, Copy)]
enum Entry {
    Absent,
    Damaged(Damage),
    Present(Row),
}

#[derive(Debug, Clone, Copy)]
enum Damage {
    ExtraField,
    OnlyKey,
    NoKey,
}

#[derive(Debug, Clone)]
struct File {
    /// Those after the first [`KEYS`] are always good, so that the file has a layout to find.
    entries: Vec<Entry>,
    has_tier: bool,
    /// `None` for JSON.
    delimiter: Option<&'static str>,
    has_title: bool,
    shouts: bool,
    turn: usize,
}

fn file() -> impl Strategy<Value = File> {
    let values = [&["Ada", " Ada ", "Bo"][..], &["", "1", "1", "1.5"], &["123", "123", "007"], &["", "gold"]];
    let row = values.map(select).prop_map(Entry::Present);
    let entry = prop_oneof![1 => Just(Entry::Absent), 1 => select(&[Damage::ExtraField, Damage::OnlyKey, Damage::NoKey][..]).prop_map(Entry::Damaged), 5 => row];
    let delimiter = select(vec![Some(","), Some(";"), Some("\t"), None]);
    (prop::collection::vec(entry, KEYS), delimiter, any::<[bool; 3]>(), 0..3_usize).prop_map(
        |(mut entries, delimiter, [has_tier, has_title, shouts], turn)| {
            entries.extend([Entry::Present(["Cy", "", "123", ""]); KEYS]);
            // A line of JSON that is cut short has no key.
            let is_damaged = entries.iter().any(|entry| matches!(entry, Entry::Damaged(_)));
            let delimiter = delimiter.or(is_damaged.then_some(","));
            File { entries, has_tier, delimiter, has_title, shouts, turn }
        },
    )
}

impl File {
    /// The key comes first, and the other columns move about.
    fn fields(&self, key: &str, row: Row) -> Vec<String> {
        let mut values = row[..3 + usize::from(self.has_tier)].to_vec();
        values.rotate_left(self.turn);
        [key].into_iter().chain(values).map(Into::into).collect()
    }

    fn save(&self, path: &Path) -> String {
        let names = self.fields("id", ["name", "qty", "zip", "tier"]);
        let mut lines = Vec::new();
        if let Some(delimiter) = self.delimiter {
            lines.extend(self.has_title.then(|| "Members\n".into()));
            lines.push(names.join(delimiter));
            lines
                .iter_mut()
                .filter(|_| self.shouts)
                .for_each(|line: &mut String| *line = line.to_uppercase());
        }
        for (key, entry) in self.entries.iter().enumerate().map(|(key, entry)| (key.to_string(), entry)) {
            let fields = match *entry {
                Entry::Absent => continue,
                Entry::Damaged(Damage::ExtraField) => {
                    [self.fields(&key, ["9"; 4]), vec!["more".into()]].concat()
                }
                Entry::Damaged(Damage::OnlyKey) => vec![key],
                Entry::Damaged(Damage::NoKey) => vec!["torn".into()],
                Entry::Present(row) => self.fields(&key, row),
            };
            let member = |(name, value): (&String, &String)| match (&**name, &**value) {
                (_, "") => format!("\"{name}\":null"),
                ("id" | "qty", _) => format!("\"{name}\":{value}"),
                _ => format!("\"{name}\":\"{value}\""),
            };
            let object =
                || format!("{{{}}}", names.iter().zip(&fields).map(member).collect::<Vec<_>>().join(","));
            lines.push(self.delimiter.map_or_else(object, |delimiter| fields.join(delimiter)));
        }
        let path = path.with_extension(if self.delimiter.is_some() { "csv" } else { "jsonl" });
        fs::write(&path, lines.join("\n") + "\n").unwrap();
        path.display().to_string()
    }

    fn shown(&self, [name, qty, zip, tier]: Row) -> String {
        let qty = qty.parse().map_or("NULL".into(), |qty: f64| format!("{qty:.1}"));
        format!(
            "{} {qty} {zip} {}",
            name.trim(),
            if self.has_tier && !tier.is_empty() { tier } else { "NULL" }
        )
    }
}

/// Key, values, start and end of each version.
fn model(files: &[File]) -> Vec<String> {
    let mut versions = Vec::new();
    for key in 0..2 * KEYS {
        let states = files.iter().enumerate().filter_map(|(day, file)| match file.entries[key] {
            Entry::Absent if file.entries.iter().any(|it| matches!(it, Entry::Damaged(Damage::NoKey))) => {
                None
            }
            Entry::Absent => Some((day, None)),
            Entry::Damaged(_) => None,
            Entry::Present(row) => Some((day, Some(file.shown(row)))),
        });
        let mut open: Option<(String, usize)> = None;
        for (day, values) in states.chain([(99, None)]) {
            if open.as_ref().map(|(values, _)| values) != values.as_ref() {
                versions.extend(open.map(|(values, start)| format!("{key} {values} {start} {day}")));
                open = values.map(|values| (values, day));
            }
        }
    }
    versions
}

fn load(connection: &Connection, path: &str, day: usize) {
    let sql = format!(
        "APPLY SNAPSHOT WITH SCHEMA EVOLUTION INTO t FROM (SELECT * REPLACE (trim(name) AS name) FROM '{path}')
         KEYS (id) AS OF {day} REJECTS INTO bad"
    );
    if let Err(error) = connection.execute(&sql) {
        assert!(error.to_string().to_uppercase().contains("ALTER COLUMN ZIP TYPE VARCHAR"), "{error}");
        connection.execute(&format!("ALTER TABLE t ALTER COLUMN zip TYPE VARCHAR; {sql}")).unwrap();
    }
}

fn any_order_gives_one_history_that_facts_still_join() {
    let order = Just((0..DAYS).chain([1, 3]).collect::<Vec<_>>()).prop_shuffle();
    check_property(80, (prop::collection::vec(file(), DAYS), order), |(mut files, order)| {
        files[DAYS - 1].has_tier = true;
        let connection = Database::temporary().unwrap().connect();
        let folder = tempfile::tempdir().unwrap();
        connection.execute("CREATE TABLE fact (sk BIGINT, id INT, day INT)").unwrap();
        let mut facts = Vec::new();
        for &day in &order {
            load(&connection, &files[day].save(&folder.path().join(day.to_string())), day);
            for (key, entry) in files[day].entries.iter().enumerate().take(KEYS) {
                let Entry::Present(row) = *entry else { continue };
                let version = format!("FROM t WHERE id = {key} AND valid_from <= {day} AND {day} < valid_to");
                connection.execute(&format!("INSERT INTO fact SELECT sk, id, {day} {version}")).unwrap();
                facts.push(format!("{day} {key} {}", files[day].shown(row)));
            }
        }
        let history =
            format!("SELECT id, {VALUES}, valid_from, least(valid_to, 99) FROM t ORDER BY id, valid_from");
        assert_eq!(rows(&connection, &history), model(&files));

        let joined = format!(
            "SELECT day, t.id, {VALUES} FROM fact LEFT JOIN retired_keys('t') AS retired USING (sk)
             JOIN t ON t.sk = coalesce(retired.replaced_by, fact.sk) ORDER BY day, t.id"
        );
        facts.sort();
        assert_eq!(rows(&connection, &joined), facts);

        let damaged =
            files.iter().flat_map(|file| &file.entries).filter(|it| matches!(it, Entry::Damaged(_)));
        assert_eq!(rows(&connection, "SELECT count(*) FROM bad"), [damaged.count().to_string()]);
    });
}
