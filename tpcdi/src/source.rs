//! A folder of source files: its batches, and each source's whole file or parts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use tpcdi_engine::{Connection, Params, ScalarValue, files};

use crate::error::{Error, Result};
use crate::listing::Listing;
use crate::pipeline::Phase;
use crate::text_rows::lines_of;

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
    batch_folders: Vec<PathBuf>,
}

/// The files of one batch.
pub(crate) struct Batch {
    pub number: u32,
    pub date: NaiveDate,
    /// The size of its files.
    pub bytes: u64,
    /// Each source's paths in order, by the source's name without its extension.
    pub files: BTreeMap<&'static str, Vec<String>>,
}

impl Source {
    /// Finds the batches, and the files of the first. No file is read until its batch's turn comes.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let top = Listing::read(folder.as_ref())?;
        let batches =
            top.plain_names().filter_map(|name| number_between("batch", name, "")).max().unwrap_or(1);
        let batch_folder = |name: String| match top.find(&name)?.map(PathBuf::from) {
            Some(found) if files::is_folder(&found) => Ok(found),
            _ => Err(top.error(&name, "the batch's folder is missing")),
        };
        let batch_folders =
            (1..=batches.max(1)).map(|batch| batch_folder(format!("Batch{batch}"))).collect::<Result<_>>()?;
        let source = Self { folder: folder.as_ref().into(), batch_folders };
        source.files(1).map(|_| source)
    }

    /// How many batches there are, the historical one included.
    pub fn batches(&self) -> u32 {
        self.batch_folders.len() as u32
    }

    /// Has the operating system drop the files from its cache, so that a load reads them from the disk. Only on Linux.
    pub fn drop_from_cache(&self) -> Result<()> {
        if files::is_url(&self.folder) {
            return Err(Error::in_source(&self.folder, "only local files can be dropped from the cache"));
        }
        for batch in 1..=self.batches() {
            for path in self.files(batch)?.values().flatten().map(Path::new) {
                File::open(path).and_then(|file| drop_from_cache(&file)).map_err(Error::unreadable(path))?;
            }
        }
        Ok(())
    }

    pub(crate) fn top(&self) -> Result<Listing> {
        Listing::read(&self.folder)
    }

    fn listing(&self, batch: u32) -> Result<Listing> {
        Listing::read(&self.batch_folders[batch as usize - 1])
    }

    /// `previous_date` is that of the batch before.
    pub(crate) fn batch(
        &self,
        connection: &Connection,
        number: u32,
        previous_date: Option<NaiveDate>,
    ) -> Result<Batch> {
        let files = self.files(number)?;
        let date = read_date(connection, &self.listing(number)?.require("BatchDate.txt")?, previous_date)?;
        let paths = || files.values().flatten().map(Path::new);
        let sizes =
            files::sizes(paths()).zip(paths()).map(|(size, path)| size.map_err(Error::unreadable(path)));
        Ok(Batch { number, date, bytes: sizes.sum::<Result<_>>()?, files })
    }

    fn files(&self, number: u32) -> Result<BTreeMap<&'static str, Vec<String>>> {
        let listing = self.listing(number)?;
        let own = if Phase::of(number) == Phase::Historical { HISTORICAL } else { INCREMENTAL };
        let stem = |source: &'static str| source.split_once('.').map_or(source, |(stem, _)| stem);
        own.iter().chain(EVERY_BATCH).map(|source| Ok((stem(source), files_of(source, &listing)?))).collect()
    }

    /// The `*_audit.csv` files that there are.
    pub(crate) fn answer_key_files(&self) -> Result<Vec<String>> {
        let top = self.top()?;
        let mut paths = Vec::from_iter(top.find(&format!("Generator{ANSWER_KEY_SUFFIX}"))?);
        for batch in 1..=self.batches() {
            paths.extend(top.find(&format!("Batch{batch}{ANSWER_KEY_SUFFIX}"))?);
            let listing = self.listing(batch)?;
            for name in listing.plain_names().filter(|name| name.ends_with(ANSWER_KEY_SUFFIX)) {
                paths.push(listing.require(name)?);
            }
        }
        Ok(paths)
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

#[cfg(target_os = "linux")]
fn drop_from_cache(file: &File) -> io::Result<()> {
    // Pages that are not yet written would stay. A file system that is read-only has none, and may refuse.
    let _ = file.sync_data();
    Ok(rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?)
}

#[cfg(not(target_os = "linux"))]
fn drop_from_cache(_file: &File) -> io::Result<()> {
    Err(io::Error::other("only Linux can drop a file from its cache"))
}

pub(crate) fn batch_param(batch: u32) -> Params {
    Params::new().with("batch", batch as i32)
}

fn number_between(prefix: &str, name: &str, suffix: &str) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

fn is_finwire_quarter(name: &str) -> bool {
    ["q1", "q2", "q3", "q4"].iter().any(|quarter| number_between("finwire", name, quarter).is_some())
}

/// The paths that make up a source.
fn files_of(source: &str, listing: &Listing) -> Result<Vec<String>> {
    let (stem, extension) = source.split_once('.').unwrap_or((source, ""));
    let prefix = format!("{}_", stem.to_lowercase());
    let suffix = format!(".{extension}");
    let mut parts: Vec<_> = listing
        .plain_names()
        .filter_map(|name| Some((number_between(&prefix, name, &suffix)?, name)))
        .collect();
    parts.sort();
    let is_whole =
        |name: &&str| name.eq_ignore_ascii_case(source) || (source == FINWIRE && is_finwire_quarter(name));
    let whole: Vec<_> = listing.plain_names().filter(is_whole).collect();
    if let Some((_, first_part)) = parts.first() {
        if !whole.is_empty() {
            return Err(listing.error(first_part, "this is a part of a source that is also there whole"));
        }
        return match (1..).zip(&parts).find(|(expected, (number, _))| expected != number) {
            Some((expected, _)) => Err(listing
                .error(&format!("{stem}_{expected}{suffix}"), "this part is missing; parts count from 1")),
            None => parts.iter().map(|(_, name)| listing.require(name)).collect(),
        };
    }
    // The answer key shows which quarters there should be.
    for quarter in
        listing.plain_names().filter_map(|name| name.strip_suffix(ANSWER_KEY_SUFFIX)).filter(is_whole)
    {
        listing.require(&quarter.to_uppercase())?;
    }
    match whole.is_empty() {
        true if source == FINWIRE => Err(listing.error("FINWIRE*", "no file matches")),
        true => Err(listing.error(source, "the file is missing")),
        false => whole.iter().map(|name| listing.require(name)).collect(),
    }
}

fn read_date(connection: &Connection, path: &str, previous: Option<NaiveDate>) -> Result<NaiveDate> {
    let text = lines_of(connection, path)?.join("\n");
    let text = text.trim();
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
    Err(Error::in_source(Path::new(path), format!("line 1: {problem}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names that were found, or the one at fault.
    fn find(source: &str, names: &str) -> Result<String, String> {
        match files_of(source, &Listing::of(Path::new(""), names.split(' ').map(String::from).collect())) {
            Ok(found) => Ok(found.join(" ")),
            Err(error) => Err(error.to_string().split(':').next().unwrap().into()),
        }
    }

    #[test]
    fn case_and_compression_do_not_matter_unless_a_file_is_there_twice() {
        assert_eq!(find("HR.csv", "hr_2.CSV.gz HR_1.csv ._HR_1.csv"), Ok("HR_1.csv hr_2.CSV.gz".into()));
        assert_eq!(find("HR.csv", "HR.csv HR.csv.gz"), Err("HR.csv.gz".into()));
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
