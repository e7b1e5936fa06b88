//! What decides the bytes, and what does not.

use std::collections::BTreeMap;
use std::hash::Hasher;

use twox_hash::XxHash3_64;

use crate::set::{SMALLEST, Set, generator};

/// One checksum for each source, over all of its batches or quarters, and one for everything else.
fn checksums(set: &Set) -> BTreeMap<&str, u64> {
    let mut hashers = BTreeMap::<_, XxHash3_64>::new();
    for (path, text) in &set.files {
        let source = match path.split_once('/') {
            Some((_, name)) if !name.contains("_audit") => name.split(|c: char| !c.is_alphabetic()).next(),
            _ => None,
        };
        let hasher = hashers.entry(source.unwrap_or("keys and report")).or_default();
        hasher.write(path.as_bytes());
        hasher.write(text.replace(env!("CARGO_PKG_VERSION"), "").as_bytes());
    }
    hashers.into_iter().map(|(source, hasher)| (source, hasher.finish())).collect()
}

/// Published figures name a scale and a seed, so a change here is a change to the benchmark.
#[test]
fn the_smallest_set_has_the_pinned_checksums() {
    let found: String =
        checksums(&SMALLEST).iter().map(|(name, sum)| format!("{sum:016x} {name}\n")).collect();
    assert!(found.lines().eq(include_str!("checksums.txt").lines()), "checksums.txt would now be:\n{found}");
}

#[test]
fn the_thread_count_changes_no_byte() {
    for threads in [1, 7, usize::MAX] {
        assert_eq!(checksums(&Set::new(&generator("0.05").threads(threads))), checksums(&SMALLEST));
    }
}

#[test]
fn the_seed_changes_all_but_the_reference_data() {
    let other = Set::new(&generator("0.05").seed(1));
    let ours = checksums(&SMALLEST);
    let theirs = checksums(&other);
    let same: Vec<_> = ours.keys().copied().filter(|source| ours[source] == theirs[source]).collect();
    assert_eq!(same, ["BatchDate", "Date", "Industry", "StatusType", "TaxRate", "Time", "TradeType"]);
}

#[test]
fn a_batch_does_not_depend_on_those_after_it() {
    for batches in [1, 2] {
        let shorter = Set::new(&generator("0.05").batches(batches));
        assert_eq!(shorter.summary.rows_per_batch, SMALLEST.summary.rows_per_batch[..batches as usize]);
        for (path, text) in shorter.files.iter().filter(|(path, _)| *path != "digen_report.txt") {
            assert!(*text == SMALLEST.files[path], "{path} differs");
        }
    }
}

#[test]
fn progress_rises_to_the_total_that_it_expects() {
    let mut seen = Vec::new();
    let summary = generator("0.05").write(tempfile::tempdir().unwrap(), |step| seen.push(step)).unwrap();
    assert!(seen.is_sorted_by_key(|step| step.rows));
    assert!(seen.iter().all(|step| step.rows <= step.expected_rows));
    assert_eq!(seen.last().unwrap().rows, summary.rows());
    assert!(seen[0].expected_rows.abs_diff(summary.rows()) < summary.rows() / 50);
}
