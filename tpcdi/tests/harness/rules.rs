//! Runs the case files of `tests/rules/`, whose README gives their format.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use tpcdi::{Load, Source, audit_checks};
use tpcdi_engine::Database;

use crate::case_sources::write_sources;
use crate::{rows, trial};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rules");

#[derive(Clone)]
pub struct Section {
    pub title: String,
    pub lines: Vec<String>,
}

pub fn trials() -> Vec<Trial> {
    let paths = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let cases = paths.filter(|path| path.extension().is_some_and(|extension| extension == "case"));
    cases
        .map(|path| trial(format!("rules::{}", path.file_stem().unwrap().display()), move || run_case(&path)))
        .collect()
}

/// Writes the source folder of a case.
pub fn write_case(name: &str, folder: &Path) {
    write_sources(
        &sections(&Path::new(FOLDER).join("base.sources")),
        &sections(&Path::new(FOLDER).join(name)),
        folder,
    );
}

fn sections(path: &Path) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in fs::read_to_string(path).unwrap().lines().filter(|line| !line.starts_with('#')) {
        match (line.strip_prefix("=== "), sections.last_mut()) {
            (Some(title), _) => sections.push(Section { title: title.trim().into(), lines: Vec::new() }),
            (None, Some(section)) => section.lines.push(line.into()),
            (None, None) => assert_eq!(line, "", "text before the first section"),
        }
    }
    for section in &mut sections {
        while section.lines.pop_if(|line| line.is_empty()).is_some() {}
    }
    sections
}

fn run_case(path: &Path) {
    let case = sections(path);
    let titled = |title: &'static str| case.iter().filter(move |section| section.title == title);
    let folder = tempfile::tempdir().unwrap();
    write_case(path.to_str().unwrap(), folder.path());
    let database = Database::temporary().unwrap();
    let outcome = Source::open(folder.path()).and_then(|source| Load::new(&source, &database).run(&|_| {}));

    match (outcome, titled("error").next()) {
        (Ok(_), None) => {
            assert!(titled("query").count() > 0, "the case checks nothing");
            // The audit's own reading of the rules must agree.
            let columns =
                audit_checks(&database, &(201..=219).chain([225, 233]).collect::<Vec<_>>()).unwrap();
            assert!(columns.iter().all(|row| row.passed), "{:#?}", columns.iter().find(|row| !row.passed));
        }
        (Ok(_), Some(_)) => panic!("the load should have failed"),
        (Err(error), None) => panic!("{error}"),
        (Err(error), Some(expected)) => {
            // A random folder name could hold a fragment by chance.
            let message = error.to_string().replace(folder.path().to_str().unwrap(), "");
            expected
                .lines
                .iter()
                .for_each(|fragment| assert!(message.contains(fragment), "no {fragment:?} in: {message}"));
        }
    }
    assert_eq!(titled("query").count(), titled("rows").count());
    for (query, expected) in titled("query").zip(titled("rows")) {
        let sql = query.lines.join("\n");
        let expected = expected.lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>();
        let actual = rows(&database.connect(), &sql);
        assert!(
            actual == expected,
            "{sql}\n\nexpected:\n{}\n\nactual:\n{}",
            expected.join("\n"),
            actual.join("\n")
        );
    }
}
