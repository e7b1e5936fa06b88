//! A source folder that has been through other hands loads to the same cells.

use std::fs;
use std::io::Write;
use std::path::Path;

use libtest_mimic::Trial;
use tpcdi::{Load, Source, audit};
use tpcdi_engine::Database;

use crate::generated::{assert_same_cells, copy_of, shared};
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        unix_line_ends_with_marks_and_other_case_and_trimmed_finwire,
        gzip_with_blank_lines_and_rewritten_xml,
        names_beyond_ascii,
    ]
}

/// From a file's name and content to its new ones.
type Change<'a> = &'a dyn Fn(&str, String) -> (String, Vec<u8>);

/// Also puts the names of folders in capitals.
fn rewrite(folder: &Path, change: Change) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).collect::<Vec<_>>() {
        let path = entry.path();
        let name = entry.file_name().into_string().unwrap();
        if path.is_dir() {
            rewrite(&path, change);
            fs::rename(&path, folder.join(name.to_uppercase())).unwrap();
        } else {
            let (name, content) = change(&name, fs::read_to_string(&path).unwrap());
            fs::remove_file(path).unwrap();
            fs::write(folder.join(name), content).unwrap();
        }
    }
}

fn load(change: impl Fn(&str, String) -> (String, Vec<u8>)) -> Database {
    let source = copy_of(&shared().source);
    let database = Database::temporary().unwrap();
    rewrite(source.path(), &change);
    let report = Load::new(&Source::open(source.path()).unwrap(), &database).run(&|_| {}).unwrap();
    assert_eq!((report.scale, report.phases[0].rows), (Some(0.05), shared().report.phases[0].rows));
    assert!(audit(&database, &|_| {}).unwrap().is_ok());
    database
}

fn unix_line_ends_with_marks_and_other_case_and_trimmed_finwire() {
    assert_same_cells(&load(|name, text| {
        let lines: Vec<_> = text
            .lines()
            .map(|line| if name.starts_with("FINWIRE") { line.trim_end() } else { line })
            .collect();
        (name.to_lowercase(), format!("\u{FEFF}{}", lines.join("\n")).into())
    }));
}

fn gzip_with_blank_lines_and_rewritten_xml() {
    let rewritten = [
        ("<C_L_NAME>", "<!-- <C_L_NAME>no</C_L_NAME> --><C_L_NAME><![CDATA["),
        ("--><C_L_NAME><![CDATA[", "-->\n<C_L_NAME>\n\t\t<![CDATA["),
        ("</C_L_NAME>\r", "]]>\n\t</C_L_NAME>\r"),
        ("</C_L_NAME>\n", "]]>\n\t</C_L_NAME>\n"),
        ("@", "&#64;"),
        ("\t", "  "),
    ];
    assert_same_cells(&load(|name, text| {
        let text = if name.ends_with(".xml") {
            rewritten.iter().fold(text, |text, (old, new)| text.replace(old, new))
        } else {
            text
        };
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        write!(packer, "{text}\r\n\r\n").unwrap();
        (format!("{name}.gz"), packer.finish().unwrap())
    }));
}

/// In FINWIRE each takes one position and two bytes.
fn names_beyond_ascii() {
    let has_names = |name: &str| (name.starts_with("FINWIRE") || name == "HR.csv") && !name.contains("audit");
    let database =
        load(|name, text| (name.into(), if has_names(name) { text.replace('l', "ł") } else { text }.into()));
    let original = Database::open(&shared().warehouse).unwrap();
    for (column, table) in [("Name || CEO", "DimCompany"), ("LastName", "DimBroker")] {
        let names = |database: &Database| {
            rows(&database.connect(), &format!("SELECT {column} FROM {table}")).join("\n")
        };
        let [mut read, mut expected] = [names(&database), names(&original).replace('l', "ł")]
            .map(|it| it.lines().map(String::from).collect::<Vec<_>>());
        read.sort();
        expected.sort();
        assert!(read == expected && read.concat().contains('ł'), "{table} differs");
    }
}
