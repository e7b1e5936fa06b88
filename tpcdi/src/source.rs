//! A folder of source files: its batches, and each source's whole file or parts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use tpcdi_engine::{Params, ScalarValue};

use crate::error::{Error, Result};
use crate::pipeline::Phase;

const EVERY_BATCH: &[&str] = &[
    "CashTransaction.txt",
    "DailyMarket.txt",
    "HoldingHistory.txt",
    "Prospect.csv",
    "Trade.txt",
    "WatchHistory.txt",
];
const HISTORICAL: &[&str] = &[
    "CustomerMgmt.xml",
    "Date.txt",
    FINWIRE,
    "HR.csv",
    "Industry.txt",
    "StatusType.txt",
    "TaxRate.txt",
    "Time.txt",
    "TradeHistory.txt",
    "TradeType.txt",
];
const INCREMENTAL: &[&str] = &["Account.txt", "Customer.txt"];
/// Its whole form is one file for each quarter, and only its parts have the extension.
const FINWIRE: &str = "FINWIRE.txt";
const ANSWER_KEY_SUFFIX: &str = "_audit.csv";

/// A folder that holds `Batch1`, `Batch2` and so on, as a TPC-DI data generator writes it.
#[derive(Debug, Clone)]
pub struct Source {
    folder: PathBuf,
    batches: u32,
}

/// The files of one batch.
pub(crate) struct Batch {
    pub number: u32,
    pub date: NaiveDate,
    /// Each source's paths in order, by the source's name without its extension.
    pub files: BTreeMap<&'static str, Vec<String>>,
}

impl Source {
    /// Finds the batches, and the files of the first. No file is read until its batch's turn comes.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let numbers = list(folder)?.into_iter().filter_map(|name| number_between("Batch", &name, ""));
        let source = Self { folder: folder.into(), batches: numbers.max().unwrap_or(1) };
        match (1..=source.batches).map(|batch| source.batch_folder(batch)).find(|batch| !batch.is_dir()) {
            Some(missing) => Err(Error::in_source(&missing, "the batch's folder is missing")),
            None => source.files(1).map(|_| source),
        }
    }

    /// How many batches there are, the historical one included.
    pub fn batches(&self) -> u32 {
        self.batches
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    fn batch_folder(&self, batch: u32) -> PathBuf {
        self.folder.join(format!("Batch{batch}"))
    }

    /// `previous_date` is that of the batch before.
    pub(crate) fn batch(&self, number: u32, previous_date: Option<NaiveDate>) -> Result<Batch> {
        let files = self.files(number)?;
        let date = read_date(&self.batch_folder(number).join("BatchDate.txt"), previous_date)?;
        Ok(Batch { number, date, files })
    }

    fn files(&self, number: u32) -> Result<BTreeMap<&'static str, Vec<String>>> {
        let folder = self.batch_folder(number);
        let names = list(&folder)?;
        let own = if Phase::of(number) == Phase::Historical { HISTORICAL } else { INCREMENTAL };
        let mut files = BTreeMap::new();
        for source in own.iter().chain(EVERY_BATCH) {
            let paths = files_of(source, &names)
                .map_err(|(name, problem)| Error::in_source(&folder.join(name), problem))?;
            let paths = paths.iter().map(|name| path_text(&folder.join(name))).collect::<Result<_>>()?;
            files.insert(source.split_once('.').map_or(*source, |(stem, _)| stem), paths);
        }
        Ok(files)
    }

    /// The `*_audit.csv` files that there are.
    pub(crate) fn answer_key_files(&self) -> Result<Vec<String>> {
        let mut paths = vec![self.folder.join(format!("Generator{ANSWER_KEY_SUFFIX}"))];
        for batch in 1..=self.batches {
            paths.push(self.folder.join(format!("Batch{batch}{ANSWER_KEY_SUFFIX}")));
            let folder = self.batch_folder(batch);
            let names = list(&folder)?.into_iter().filter(|name| name.ends_with(ANSWER_KEY_SUFFIX));
            paths.extend(names.map(|name| folder.join(name)));
        }
        paths.iter().filter(|path| path.is_file()).map(|path| path_text(path)).collect()
    }
}

impl Batch {
    /// `$batch`, `$batch_date`, and a list of paths for each source.
    pub fn params(&self) -> Params {
        let params =
            batch_param(self.number).with("batch_date", ScalarValue::Date32(Some(self.date.to_epoch_days())));
        self.files.iter().fold(params, |params, (source, paths)| params.with_list(source, paths))
    }
}

pub(crate) fn batch_param(batch: u32) -> Params {
    Params::new().with("batch", batch as i32)
}

/// Sorted names.
fn list(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder).and_then(|entries| {
        entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<Result<Vec<_>, _>>()
    });
    let mut names = names.map_err(Error::unreadable(folder))?;
    names.sort();
    Ok(names)
}

fn path_text(path: &Path) -> Result<String> {
    path.to_str().map(Into::into).ok_or_else(|| Error::in_source(path, "the path is not UTF-8"))
}

fn number_between(prefix: &str, name: &str, suffix: &str) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

fn is_finwire_quarter(name: &str) -> bool {
    ["Q1", "Q2", "Q3", "Q4"].iter().any(|quarter| number_between("FINWIRE", name, quarter).is_some())
}

/// The names that make up a source, or the name at fault and why.
fn files_of(source: &str, names: &[String]) -> Result<Vec<String>, (String, &'static str)> {
    let (stem, extension) = source.split_once('.').unwrap_or((source, ""));
    let (prefix, suffix) = (format!("{stem}_"), format!(".{extension}"));
    let mut parts: Vec<_> =
        names.iter().filter_map(|name| Some((number_between(&prefix, name, &suffix)?, name))).collect();
    parts.sort();
    let is_whole = |name: &str| name == source || (source == FINWIRE && is_finwire_quarter(name));
    let whole: Vec<_> = names.iter().filter(|name| is_whole(name)).cloned().collect();
    if let Some((_, first_part)) = parts.first() {
        if !whole.is_empty() {
            return Err(((*first_part).clone(), "this is a part of a source that is also there whole"));
        }
        return match (1..).zip(&parts).find(|(expected, (number, _))| expected != number) {
            Some((expected, _)) => {
                Err((format!("{prefix}{expected}{suffix}"), "this part is missing; parts count from 1"))
            }
            None => Ok(parts.into_iter().map(|(_, name)| name.clone()).collect()),
        };
    }
    // The answer key shows which quarters there should be.
    let keyed = names.iter().filter_map(|name| name.strip_suffix(ANSWER_KEY_SUFFIX));
    let missing = keyed.filter(|name| is_whole(name)).find(|name| !whole.iter().any(|found| found == name));
    match missing {
        Some(quarter) => Err((quarter.into(), "the file is missing")),
        None if whole.is_empty() && source == FINWIRE => Err(("FINWIRE*".into(), "no file matches")),
        None if whole.is_empty() => Err((source.into(), "the file is missing")),
        None => Ok(whole),
    }
}

fn read_date(path: &Path, previous: Option<NaiveDate>) -> Result<NaiveDate> {
    let text = fs::read_to_string(path).map_err(Error::unreadable(path))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    let date = text.parse::<NaiveDate>().ok().filter(|_| text.len() == "YYYY-MM-DD".len());
    let problem = match (date, previous) {
        (None, _) => {
            format!("{:?} is not a date of the form YYYY-MM-DD", text.chars().take(40).collect::<String>())
        }
        (Some(date), Some(previous)) if date <= previous => {
            format!("{date} is not after the previous batch's {previous}")
        }
        (Some(date), _) => return Ok(date),
    };
    Err(Error::in_source(path, format!("line 1: {problem}")))
}

#[cfg(test)]
mod tests {
    use super::files_of;

    fn find(source: &str, names: &str) -> Result<String, String> {
        let names: Vec<_> = names.split(' ').map(String::from).collect();
        files_of(source, &names).map(|found| found.join(" ")).map_err(|(name, _)| name)
    }

    #[test]
    fn names_match_whole() {
        let names =
            "Trade.txt TradeHistory.txt TradeType.txt Trade_audit.csv FINWIRE1967Q1 FINWIRE1967Q1_audit.csv";
        assert_eq!(find("Trade.txt", names), Ok("Trade.txt".into()));
        assert_eq!(find("FINWIRE.txt", names), Ok("FINWIRE1967Q1".into()));
    }

    #[test]
    fn parts_go_by_number() {
        let names: Vec<_> = (1..=10).map(|part| format!("HR_{part}.csv")).collect();
        let mut sorted = names.clone();
        sorted.sort();
        assert_eq!(find("HR.csv", &sorted.join(" ")), Ok(names.join(" ")));
    }

    #[test]
    fn a_gap_or_a_second_form_is_named() {
        assert_eq!(find("HR.csv", "HR_1.csv HR_3.csv"), Err("HR_2.csv".into()));
        assert_eq!(find("HR.csv", "HR.csv HR_1.csv"), Err("HR_1.csv".into()));
        assert_eq!(find("FINWIRE.txt", "FINWIRE1967Q1 FINWIRE1967Q2_audit.csv"), Err("FINWIRE1967Q2".into()));
    }
}
