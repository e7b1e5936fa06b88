//! Three tables, saved in each way that people and spreadsheets do. Every way in gives the clean file's rows.

use std::fs;
use std::io::Write;

use libtest_mimic::Trial;
use tpcdi_engine::{Database, Params};

use crate::{cells, trial};

/// Column definitions, and the clean rows with `|` between the fields.
const SAMPLES: [(&str, &[&str]); 3] = [
    (
        "id BIGINT, rider VARCHAR, zip VARCHAR, fare DECIMAL(18,2), day DATE, started TIMESTAMP, paid BOOLEAN",
        &[
            "1|Zoë Müller|01234|1234.55|2024-01-02|2024-01-02 08:30:00|true",
            "2|Smith, Ann|98765|-5.25|2024-03-25|2024-03-25 17:05:09|false",
            "3||10001||2024-12-01||true",
            "4|\"Li\"; São Paulo|20002|12000.75||2024-07-04 13:00:00|false",
        ],
    ),
    ("day DATE, amount DECIMAL(18,2)", &["2023-11-30|1000000.01", "2023-12-01|-0.25", "2023-12-02|17.35"]),
    (
        "code VARCHAR, city VARCHAR, note VARCHAR",
        &["007|Besançon|3 € each", "A1|Oslo|two\nlines", "B2|Århus|"],
    ),
];

#[derive(Clone)]
struct Sheet {
    /// The header comes first.
    rows: Vec<Vec<String>>,
    types: Vec<&'static str>,
    delimiter: &'static str,
    line_end: &'static str,
    quotes_all: bool,
    above: &'static str,
    below: &'static str,
    encode: fn(&str) -> Vec<u8>,
    name: &'static str,
}

impl Sheet {
    fn clean((columns, rows): (&'static str, &[&str])) -> Self {
        let (names, types) =
            columns.split(", ").map(|it| it.split_once(' ').unwrap()).map(|(n, t)| (n.into(), t)).unzip();
        let rows = [names]
            .into_iter()
            .chain(rows.iter().map(|row| row.split('|').map(Into::into).collect()))
            .collect();
        let encode = |text: &str| text.into();
        Self {
            rows,
            types,
            delimiter: ",",
            line_end: "\n",
            quotes_all: false,
            above: "",
            below: "",
            encode,
            name: "a.csv",
        }
    }

    fn respell(&mut self, kind: &str, spell: impl Fn(&str) -> String) {
        for row in &mut self.rows[1..] {
            let values = row
                .iter_mut()
                .zip(&self.types)
                .filter(|(value, it)| it.starts_with(kind) && !value.is_empty());
            values.for_each(|(value, _)| *value = spell(value));
        }
    }

    fn dates(&mut self, date: &str, time: &str) {
        self.respell("DATE", |it| it.parse::<chrono::NaiveDate>().unwrap().format(date).to_string());
        let moment = |it: &str| chrono::NaiveDateTime::parse_from_str(it, "%F %T").unwrap();
        self.respell("TIMESTAMP", |it| moment(it).format(&format!("{date}{time}")).to_string());
    }

    fn numbers(&mut self, thousands: &str, mark: &str) {
        self.respell("DECIMAL", |number| {
            let (whole, fraction) = number.split_once('.').unwrap();
            let groups: Vec<_> =
                whole.as_bytes().rchunks(3).rev().map(|it| str::from_utf8(it).unwrap()).collect();
            format!("{}{mark}{fraction}", groups.join(thousands))
        });
    }

    fn negatives(&mut self, spell: fn(&str) -> String) {
        self.respell("DECIMAL", |number| number.strip_prefix('-').map_or(number.into(), spell));
    }

    /// `{}` above or below stands for the delimiters that pad a line to the table's width.
    fn bytes(&self) -> Vec<u8> {
        let field = |value: &String| match self.quotes_all
            || value.contains(['"', '\n', self.delimiter.chars().next().unwrap()])
        {
            true => format!("\"{}\"", value.replace('"', "\"\"")),
            false => value.clone(),
        };
        let line = |row: &Vec<String>| row.iter().map(field).collect::<Vec<_>>().join(self.delimiter);
        let [above, below] =
            [self.above, self.below].map(|it| it.replace("{}", &self.delimiter.repeat(self.types.len() - 1)));
        let table = self.rows.iter().map(line).collect::<Vec<_>>().join(self.line_end);
        (self.encode)(&format!("{above}{table}{}{below}", self.line_end))
    }
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

type Kind = (&'static str, fn(&mut Sheet));

const KINDS: &[Kind] = &[
    ("clean", |_| {}),
    ("semicolons", |it| it.delimiter = ";"),
    ("tabs", |it| it.delimiter = "\t"),
    ("pipes", |it| it.delimiter = "|"),
    ("space_after_the_delimiter", |it| it.delimiter = ", "),
    ("crlf", |it| it.line_end = "\r\n"),
    ("cr", |it| it.line_end = "\r"),
    ("no_final_line_end", |it| it.encode = |text| text.trim_end().into()),
    ("byte_order_mark", |it| it.above = "\u{FEFF}"),
    ("utf_16_le", |it| it.encode = |text| utf16(text, u16::to_le_bytes)),
    ("utf_16_be", |it| it.encode = |text| utf16(text, u16::to_be_bytes)),
    ("windows_1252", |it| it.encode = |text| encoding_rs::WINDOWS_1252.encode(text).0.into()),
    ("gzip", |it| {
        it.name = "a.csv.gz";
        it.encode = |text| gzip(text.as_bytes());
    }),
    ("gzip_in_two_members", |it| it.encode = |text| text.as_bytes().chunks(40).flat_map(gzip).collect()),
    ("zstd", |it| {
        it.name = "a.csv.zst";
        it.encode = |text| zstd::encode_all(text.as_bytes(), 1).unwrap();
    }),
    ("odd_name", |it| it.name = "Données [2] (copy).CSV"),
    ("sep_line", |it| (it.above, it.delimiter) = ("sep=;\n", ";")),
    ("title_and_blank_line", |it| it.above = "Report\n\n"),
    ("plain_title", |it| it.above = "Monthly report\n"),
    ("padded_title", |it| it.above = "Monthly report{}\n{}\n"),
    ("labels_above", |it| it.above = "Exported:,2024-05-06\nBy:,Ann\n\n"),
    ("dos_end_of_file", |it| it.below = "\x1A"),
    ("blank_lines", |it| (it.above, it.line_end, it.below) = ("\n", "\n \n", "\n\n")),
    ("rows_of_delimiters", |it| it.below = "{}\n{}\n"),
    ("all_quoted", |it| it.quotes_all = it.types.contains(&"DATE")),
    ("header_in_capitals", |it| it.rows[0].iter_mut().for_each(|name| *name = name.to_uppercase())),
    ("header_with_spaces", |it| it.rows[0].iter_mut().for_each(|name| *name = format!(" {name} "))),
    ("header_again", |it| it.rows.extend(it.types.contains(&"DATE").then(|| it.rows[0].clone()))),
    ("columns_reversed", |it| it.rows.iter_mut().for_each(|row| row.reverse())),
    ("trailing_delimiter", |it| it.rows.iter_mut().for_each(|row| row.push(String::new()))),
    ("trailing_delimiter_below_the_header", |it| {
        it.rows[1..].iter_mut().for_each(|row| row.push(String::new()))
    }),
    ("trailing_delimiter_in_the_header", |it| it.rows[0].push(String::new())),
    ("decimal_commas", |it| it.numbers("", ",")),
    ("german", |it| {
        it.delimiter = ";";
        it.numbers(".", ",");
        it.dates("%d.%m.%Y", " %T");
    }),
    ("thousands_commas", |it| it.numbers(",", ".")),
    ("thousands_spaces", |it| it.numbers("\u{A0}", ",")),
    ("thousands_apostrophes", |it| it.numbers("'", ".")),
    ("exponents", |it| it.respell("DECIMAL", |number| format!("{:E}", number.parse::<f64>().unwrap()))),
    ("negatives_in_brackets", |it| it.negatives(|number| format!("({number})"))),
    ("trailing_minus", |it| it.negatives(|number| format!("{number}-"))),
    ("typographic_minus", |it| it.negatives(|number| format!("\u{2212}{number}"))),
    ("booleans_in_capitals", |it| it.respell("BOOLEAN", str::to_uppercase)),
    ("day_first", |it| it.dates("%d/%m/%Y", " %T")),
    ("month_first", |it| it.dates("%-m/%-d/%Y", " %-I:%M:%S %p")),
    ("year_first", |it| it.dates("%Y/%m/%d", "T%T")),
    ("month_names", |it| it.dates("%d-%b-%Y", " %T")),
    ("long_month_names", |it| it.dates("%B %-d, %Y", " %T")),
];

pub fn trials() -> Vec<Trial> {
    KINDS.iter().map(|&(name, save)| trial(format!("saved_files::{name}"), move || check(save))).collect()
}

fn check(save: fn(&mut Sheet)) {
    let connection = Database::temporary().unwrap().connect();
    let folder = tempfile::tempdir().unwrap();
    for sample in SAMPLES {
        let mut sheet = Sheet::clean(sample);
        let columns = sample.0;
        let names = sheet.rows[0].join(", ");
        sheet.respell("TIMESTAMP", |moment| moment.replace(' ', "T"));
        let shown = |value: &String| if value.is_empty() { "NULL".into() } else { value.clone() };
        let expected: Vec<Vec<_>> =
            sheet.rows[1..].iter().map(|row| row.iter().map(shown).collect()).collect();

        let mut sheet = Sheet::clean(sample);
        save(&mut sheet);
        let path = folder.path().join(sheet.name).display().to_string();
        fs::write(&path, sheet.bytes()).unwrap();
        for sql in [
            format!("SELECT {names} FROM '{path}'"),
            "FROM read_csv($path, columns => $columns)".into(),
            format!("CREATE OR REPLACE TEMPORARY TABLE t ({columns}); COPY t FROM $path; FROM t"),
            format!("CREATE OR REPLACE EXTERNAL TABLE e ({columns}) STORED AS CSV LOCATION '{path}'; FROM e"),
        ] {
            let read =
                connection.query_with(&sql, &Params::new().with("path", &*path).with("columns", columns));
            let text = String::from_utf8_lossy(&sheet.bytes()).into_owned();
            assert_eq!(
                read.and_then(cells).map_err(|it| it.to_string()),
                Ok(expected.clone()),
                "{sql}\n{text}"
            );
        }
    }
}
