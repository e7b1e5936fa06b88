//! Readers on files large enough to be cut into blocks and shared among threads.

use std::fmt::Write;
use std::fs;
use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use proptest::prelude::*;
use tpcdi_engine::{Error, OpenOptions, Params};

use crate::{cells, check_property, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        delimited_files_read_back_as_the_csv_crate_wrote_them,
        an_error_deep_in_a_shared_file_has_its_true_line,
        any_text_reads_the_same_on_many_threads_as_on_one,
        a_total_is_found_before_any_number_of_empty_rows,
        fixed_width_lines_are_read_once_each,
        xml_records_are_read_once_each,
        xml_lines_are_counted_whatever_lies_between_tags,
    ]
}

/// `$path` is a file with that content.
pub fn read(content: impl AsRef<[u8]>, threads: usize, sql: &str) -> Result<Vec<Vec<String>>, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    let connection =
        OpenOptions::new().threads(NonZeroUsize::new(threads).unwrap()).open_temporary()?.connect();
    cells(connection.query_with(sql, &Params::new().with("path", file.path().to_str().unwrap()))?)
}

fn delimited_files_read_back_as_the_csv_crate_wrote_them() {
    let fields = prop::collection::vec(["[a-c é\"\n\r,;]{1,90}", "[a-z]{1,40}"], 1..20);
    let line_ends = prop::sample::select(vec![
        csv::Terminator::CRLF,
        csv::Terminator::Any(b'\n'),
        csv::Terminator::Any(b'\r'),
    ]);
    check_property(
        12,
        (fields, line_ends, 1..5_usize, 1..40_usize),
        |(fields, line_end, threads, tricky_every)| {
            let mut writer =
                csv::WriterBuilder::new().delimiter(b';').terminator(line_end).from_writer(Vec::new());
            let row = |id: usize| {
                let [tricky, plain] = &fields[id % fields.len()];
                // Long stretches have no quote at all.
                vec![
                    id.to_string(),
                    if (id / 1000).is_multiple_of(tricky_every) { tricky } else { plain }.clone(),
                    plain.clone(),
                ]
            };
            let expected: Vec<_> = (0..40_000).map(row).collect();
            expected.iter().for_each(|row| writer.write_record(row).unwrap());
            let sql =
                "SELECT * FROM read_csv($path, delim => ';', columns => 'id INT, a VARCHAR, b VARCHAR')";
            assert!(read(writer.into_inner().unwrap(), threads, sql).unwrap() == expected);
        },
    );
}

fn an_error_deep_in_a_shared_file_has_its_true_line() {
    let mut content = String::from("id,note\r\n");
    (0..150_000).for_each(|id| writeln!(content, "{id},\"two\r\nlines\"\r").unwrap());
    content.push_str("\r\noops,x\r\n");
    for threads in [1, 4] {
        let error =
            read(&content, threads, "SELECT note FROM read_csv($path, columns => 'Id INT, note VARCHAR')")
                .unwrap_err();
        let location = error.input_location().unwrap();
        assert_eq!((location.line, location.field.as_deref()), (300_003, Some("Id")));
    }
}

/// Most lines are plain. The others mislead a reader that starts among them.
fn any_text_reads_the_same_on_many_threads_as_on_one() {
    let long_value = format!("\"{}\"", "7,a\n".repeat(40_000));
    let values = [
        "\"\"",
        "\"a\"",
        "\"\n\"",
        "\",\r\n1,\"\"\r2,\"",
        "5\" nail",
        "é",
        "日本語の表",
        "a\\\n3\\,b",
        &long_value,
    ];
    let oddity = (prop::sample::select(values.map(String::from).to_vec()), 0..100_000_usize, 0..4_u32);
    let encodings =
        vec![encoding_rs::UTF_8, encoding_rs::UTF_8, encoding_rs::WINDOWS_1252, encoding_rs::SHIFT_JIS];
    let options = vec!["", "", ", footer => 1", r", escape => '\'", ", quote => ''", ", trim => true"];
    let line_ends = prop::sample::select(vec!["\n", "\r\n", "\r"]);
    let files = (prop::collection::vec(oddity, 0..4), prop::sample::select(encodings), line_ends);
    check_property(
        48,
        (files, prop::sample::select(options), 2..7_usize),
        |((oddities, encoding, line_end), option, threads)| {
            let line = |id: usize| {
                let is_due = |(value, first, rarity): &&(String, usize, u32)| {
                    let every = if value.len() > 100 { 20_000 } else { 60_usize.pow(*rarity) };
                    id >= *first && (id - first).is_multiple_of(every)
                };
                format!(
                    "{id},{}{line_end}",
                    oddities.iter().find(is_due).map_or("some words that are plain", |it| &it.0)
                )
            };
            let content = encoding.encode(&(0..150_000).map(line).collect::<String>()).0.into_owned();
            let sql = format!(
            "SELECT count(*), sum(line), sum(id::BIGINT * line), sum(length(a)) FROM read_csv(
                $path, line => true, header => false, auto_detect => false, null_padding => true, columns => 'id INT, a VARCHAR'{option})"
        );
            let outcome =
                |threads| read(&content, threads, &sql).map_err(|error| error.input_location().is_some());
            assert_eq!(outcome(threads), outcome(1));
        },
    );
}

fn a_total_is_found_before_any_number_of_empty_rows() {
    let rows = format!("{},1\n", "a".repeat(97)).repeat(8000);
    let table = format!("name,n\n{rows}Total,8000\n{}", ",\n".repeat(600_000));
    let sql = "SELECT sum(n) FROM read_csv($path)";
    for threads in [1, 3] {
        let error = read(&table, threads, sql).unwrap_err().to_string();
        assert!(error.contains("line 8002") && error.contains("looks like a total"), "{error}");
        assert_eq!(read(format!("{table}b,1\x1a\x1a"), threads, sql).unwrap(), [["16001"]]);
    }
}

fn fixed_width_lines_are_read_once_each() {
    let content: String = (1..=200_000).map(|id| format!("{}{id:>9}\r\n", ["é", "B"][id % 2])).collect();
    let sql = "SELECT count(*), sum(id), count(*) FILTER (WHERE id = line) FROM read_fixed_width(
        $path, type_column => 'kind', type_value => 'é', line => true, columns => 'kind VARCHAR POSITION(1:1), id INT POSITION(2:)')";
    for threads in [1, 3, 4] {
        assert_eq!(read(&content, threads, sql).unwrap(), [["100000", "10000100000", "100000"]]);
    }
}

fn xml_records_are_read_once_each() {
    let padding = format!("<!-- <r id='0'/> {} -->", "x".repeat(3500));
    let records: String = (1..=10_000).map(|id| format!("<r id='{id}'>{padding}</r>\n")).collect();
    let sql = "SELECT count(*), count(*) FILTER (WHERE id = n AND id + 1 = line)
        FROM read_xml($path, record => 'r', line => true, columns => 'id INT PATH @id, n INT ORDINAL PATH .')";
    assert_eq!(read(format!("<all>\n{records}</all>"), 2, sql).unwrap(), [["10000", "10000"]]);
    assert!(
        read(format!("<all>\n{records}"), 2, sql)
            .unwrap_err()
            .to_string()
            .contains("line 10002: the file is truncated")
    );
}

fn xml_lines_are_counted_whatever_lies_between_tags() {
    let sql = "SELECT count(*), count(*) FILTER (WHERE line = at AND v = ' ')
        FROM read_xml($path, record => 'r', line => true, columns => 'at INT PATH @at, v VARCHAR PATH v')";
    for end in ["\n", "\r\n", "\r"] {
        let mut text = String::from("<all>");
        let mut line = 1;
        // Enough for a line end to fall on the edge of a buffer.
        for record in 0..60_000 {
            let gap = [end, " \t", "<!-- -->", end, "text", end][record % 5..][..record % 3].concat();
            line += gap.matches(end).count();
            write!(text, "{gap}<r at='{line}'{end}>{end}<v> </v><other>{end}</other></r>").unwrap();
            line += 3;
        }
        assert_eq!(read(text + "</all>", 1, sql).unwrap(), [["60000", "60000"]], "{end:?}");
    }
}
