//! A generated set held in memory, and just enough parsing for the tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use tpcdi_datagen::{Generator, Summary};

/// The smallest set, with the default seed and batches.
pub static SMALLEST: LazyLock<Set> = LazyLock::new(|| Set::new(&generator("0.05")));
/// Runs past the end of a quarter, and past the life of the history's last trade.
static LONG: LazyLock<Set> = LazyLock::new(|| Set::new(&generator("0.05").seed(1).batches(100)));
static LARGER: LazyLock<Set> = LazyLock::new(|| Set::new(&generator("0.2").seed(u64::MAX).batches(4)));

pub fn samples() -> impl Iterator<Item = &'static Set> {
    [&SMALLEST, &LONG, &LARGER].into_iter().map(|set| &**set)
}

pub fn generator(scale: &str) -> Generator {
    Generator::new(scale.parse().unwrap())
}

pub type Row<'a> = Vec<&'a str>;

pub struct Set {
    /// By path within the set, with `/` between the parts.
    pub files: BTreeMap<String, String>,
    pub summary: Summary,
}

impl Set {
    pub fn new(generator: &Generator) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let summary = generator.write(folder.path(), |_| {}).unwrap();
        Self { files: read_tree(folder.path()), summary }
    }

    pub fn batches(&self) -> impl Iterator<Item = usize> + use<> {
        1..=self.summary.rows_per_batch.len()
    }

    pub fn text(&self, batch: usize, name: &str) -> &str {
        self.files
            .get(&format!("Batch{batch}/{name}"))
            .unwrap_or_else(|| panic!("no {name} in batch {batch}"))
    }

    pub fn date(&self, batch: usize) -> &str {
        self.text(batch, "BatchDate.txt").trim_end()
    }

    /// Every field, the change columns included.
    pub fn raw_rows(&self, batch: usize, name: &str) -> Vec<Row<'_>> {
        let delimiter = if name.ends_with(".csv") { ',' } else { '|' };
        self.text(batch, name).lines().map(|line| line.split(delimiter).collect()).collect()
    }

    /// Without the change columns, so that a field has the same position in every batch.
    pub fn rows(&self, batch: usize, name: &str) -> Vec<Row<'_>> {
        let skipped = if batch > 1 && name.ends_with(".txt") { 2 } else { 0 };
        self.raw_rows(batch, name).into_iter().map(|mut row| row.split_off(skipped)).collect()
    }

    /// Each FINWIRE file's name and text, oldest first.
    pub fn finwire(&self) -> impl Iterator<Item = (&str, &str)> {
        let names =
            self.files.iter().filter_map(|(path, text)| Some((path.strip_prefix("Batch1/")?, &**text)));
        names.filter(|(name, _)| name.starts_with("FINWIRE") && !name.contains('.'))
    }

    pub fn actions(&self) -> Vec<Action<'_>> {
        self.text(1, "CustomerMgmt.xml").split("<TPCDI:Action ").skip(1).map(Action).collect()
    }
}

/// The text of one XML action.
pub struct Action<'a>(&'a str);

impl<'a> Action<'a> {
    pub fn kind(&self) -> &'a str {
        self.0.split('"').nth(1).unwrap()
    }

    pub fn day(&self) -> &'a str {
        &self.field("ActionTS").unwrap()[..10]
    }

    /// An attribute or the first leaf of that name: `None` if absent, `""` if empty.
    pub fn field(&self, name: &str) -> Option<&'a str> {
        let mut rests = self.0.match_indices(name).map(|(at, _)| &self.0[at + name.len()..]);
        let rest = rests.find(|rest| rest.starts_with(['=', '>', '/']))?;
        match rest.as_bytes()[0] {
            b'=' => rest.split('"').nth(1),
            b'>' => rest[1..].split('<').next(),
            _ => Some(""),
        }
    }
}

pub fn read_tree(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            let inside = read_tree(&path);
            assert!(!inside.is_empty(), "{name} is empty");
            files.extend(inside.into_iter().map(|(rest, text)| (format!("{name}/{rest}"), text)));
        } else {
            files.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    files
}

/// An integer, or an amount in cents.
pub fn number(text: &str) -> i64 {
    text.trim().replace('.', "").parse().unwrap_or_else(|_| panic!("'{text}' is no number"))
}

/// `1967Q2`, for a text that starts with a date with or without dashes.
pub fn quarter(date: &str) -> String {
    let month = number(&date[4..].trim_start_matches('-')[..2]);
    format!("{}Q{}", &date[..4], (month + 2) / 3)
}

/// The fields by which a prospect matches a customer, in one case.
pub fn match_key(fields: [&str; 5]) -> String {
    fields.concat().to_uppercase()
}

pub fn prospect_key(row: &Row<'_>) -> String {
    match_key([row[2], row[1], row[5], row[6], row[7]])
}
