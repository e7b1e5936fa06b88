//! Random tables in random dialects, large enough that blocks and threads' shares end within every kind of field.

use chrono::{Days, NaiveDate};
use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::sample::select;

use crate::readers::read;
use crate::saved_files::gzip;
use crate::{check_property, trials};

pub fn trials() -> Vec<Trial> {
    trials![random_tables_read_back_equal, accepted_and_rejected_rows_add_up_whatever_the_threads]
}

#[derive(Debug, Clone)]
struct Dialect {
    delimiter: u8,
    line_end: &'static str,
    above: &'static str,
    /// Between thousands, and before the fraction.
    marks: (&'static str, char),
    dates: &'static str,
    encoding: &'static str,
    compression: &'static str,
}

fn dialects() -> impl Strategy<Value = Dialect> {
    (
        select(b",;\t|".to_vec()),
        select(vec!["\n", "\r\n", "\r"]),
        select(vec!["", "A title\n\n", "\n\n"]),
        select(vec![("", '.'), ("", ','), (",", '.'), (".", ','), ("\u{A0}", ',')]),
        select(vec!["%F", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%-d %b %Y"]),
        select(vec!["utf-8", "utf-8", "marked", "utf-16", "windows-1252"]),
        select(vec!["", "", "", "gzip", "zstd"]),
    )
        .prop_map(|(delimiter, line_end, above, marks, dates, encoding, compression)| Dialect {
            delimiter,
            line_end,
            above,
            marks,
            dates,
            encoding,
            compression,
        })
}

impl Dialect {
    fn write(&self, rows: &[Vec<String>]) -> Vec<u8> {
        let end = if self.line_end == "\r\n" {
            csv::Terminator::CRLF
        } else {
            csv::Terminator::Any(self.line_end.as_bytes()[0])
        };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(self.delimiter)
            .terminator(end)
            .flexible(true)
            .from_writer(Vec::new());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let text =
            self.above.replace('\n', self.line_end) + str::from_utf8(&writer.into_inner().unwrap()).unwrap();
        let bytes = match self.encoding {
            "marked" => format!("\u{FEFF}{text}").into_bytes(),
            "utf-16" => format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "windows-1252" => encoding_rs::WINDOWS_1252.encode(&text).0.into(),
            _ => text.into_bytes(),
        };
        match self.compression {
            "gzip" => gzip(&bytes),
            "zstd" => zstd::encode_all(&bytes[..], 1).unwrap(),
            _ => bytes,
        }
    }

    /// A row as it is written, and as it must be read.
    fn row(&self, id: usize, (text, cents, day): &Seed) -> (Vec<String>, Vec<String>) {
        let whole = (cents / 100).to_string();
        let day = NaiveDate::from_ymd_opt(1990, 1, 1).unwrap() + Days::new(day + id as u64 % 40);
        let groups: Vec<_> =
            whole.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
        let amount = groups.join(self.marks.0);
        let fraction = format!("{:02}", cents % 100);
        let code = format!("0{id}");
        let written = [
            &id.to_string(),
            text,
            &format!("{amount}{}{fraction}", self.marks.1),
            &day.format(self.dates).to_string(),
            &code,
        ];
        let text = if text.is_empty() { "NULL" } else { text };
        let read = [&id.to_string(), text, &format!("{whole}.{fraction}"), &day.to_string(), &code];
        (written.map(Clone::clone).into(), read.map(Into::into).into())
    }
}

type Seed = (String, u64, u64);

fn seeds() -> impl Strategy<Value = Vec<Seed>> {
    prop::collection::vec(
        ("(x(café|für|[a-c \"\n\r,;|\t]){0,40})?", 0..10_000_000_000_u64, 0..20_000_u64),
        1..30,
    )
}

const COLUMNS: &str = "id BIGINT, note VARCHAR, amount DECIMAL(12,2), day DATE, code VARCHAR";

fn header() -> Vec<String> {
    ["id", "note", "amount", "day", "code"].map(Into::into).into()
}

fn random_tables_read_back_equal() {
    let sizes = prop_oneof![3 => 40..80_usize, 1 => 15_000..45_000_usize];
    check_property(
        96,
        (dialects(), seeds(), sizes, 1..6_usize, 0..5_usize),
        |(dialect, seeds, size, threads, turn)| {
            let (written, expected): (Vec<_>, Vec<_>) =
                (0..size).map(|id| dialect.row(id, &seeds[id % seeds.len()])).unzip();
            let mut written = [vec![header()], written].concat();
            written.iter_mut().for_each(|row| row.rotate_left(turn));
            let content = dialect.write(&written);
            for options in [String::new(), format!(", columns => '{COLUMNS}'")] {
                let sql = format!("SELECT id, note, amount, day, code FROM read_csv($path{options})");
                assert!(read(&content, threads, &sql).unwrap() == expected, "{sql}");
            }
        },
    );
}

fn accepted_and_rejected_rows_add_up_whatever_the_threads() {
    check_property(
        12,
        (dialects(), seeds(), 1..6_usize, 7..3000_usize),
        |(dialect, seeds, threads, every)| {
            let mut rows: Vec<_> =
                (0..30_000).map(|id| dialect.row(id, &seeds[id % seeds.len()]).0).collect();
            let bad: Vec<_> = (every..rows.len()).step_by(every).collect();
            for (turn, &id) in bad.iter().enumerate() {
                match turn % 3 {
                    0 => rows[id][2] = "oops".into(),
                    1 => rows[id].push("extra".into()),
                    _ => rows[id].truncate(3),
                }
            }
            let sql = format!(
                "CREATE TABLE t ({COLUMNS}); COPY t FROM $path (FORMAT csv, REJECTS_TABLE bad);
             SELECT count(*), sum(id) FROM t
             UNION ALL SELECT count(*), sum(CAST(regexp_match(raw, '^[0-9]+')[1] AS BIGINT)) FROM bad"
            );
            let all = (0..rows.len()).sum::<usize>();
            let rejected = bad.iter().sum::<usize>();
            let expected = [[rows.len() - bad.len(), all - rejected], [bad.len(), rejected]]
                .map(|row| row.map(|n| n.to_string()));
            assert_eq!(
                read(dialect.write(&[vec![header()], rows].concat()), threads, &sql).unwrap(),
                expected
            );
        },
    );
}
