//! `read_xlsx`, on workbooks that are put together here from their XML.

use std::fs::File;
use std::io::Write;

use libtest_mimic::Trial;
use tempfile::TempDir;
use tpcdi_engine::{Connection, Database, OpenOptions, Planning};
use zip::write::SimpleFileOptions;

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        cells_keep_their_values_in_both_date_systems,
        titles_and_text_follow_the_rules_of_csv,
        a_number_is_never_read_in_the_notation_of_text,
        an_error_names_its_cell_and_can_be_rejected,
        sheets_and_ranges_are_chosen,
        lost_formats_are_noticed,
        threads_share_a_sheet_and_know_its_rows,
        what_is_no_workbook_or_too_large_is_refused,
    ]
}

struct Book {
    folder: TempDir,
    connection: Connection,
}

/// Cells are parted by `|`. One is a number, `'text`, an error, a formula, `true`, or a number and its style, as in `45000@1`.
fn sheet_data(rows: &[&str]) -> String {
    let cell = |(column, value): (u8, &str), row: usize| {
        let (value, style) = value.split_once('@').unwrap_or((value, "0"));
        let content = match value.split_at_checked(1) {
            None => return String::new(),
            Some(("'", text)) => format!(r#"t="inlineStr"><is><t xml:space="preserve">{text}</t></is>"#),
            Some(("#", _)) => format!(r#"t="e"><v>{value}</v>"#),
            Some(("=", formula)) => format!("><f>{formula}</f><v/>"),
            Some(("t", _)) => r#"t="b"><v>1</v>"#.into(),
            _ => format!("><v>{value}</v>"),
        };
        format!(r#"<c r="{}{row}" s="{style}" {content}</c>"#, char::from(column))
    };
    let row = |(row, cells): (usize, &&str)| {
        format!(
            r#"<row r="{row}">{}</row>"#,
            (b'A'..).zip(cells.split('|')).map(|it| cell(it, row)).collect::<String>()
        )
    };
    format!("<sheetData>{}</sheetData>", (1..).zip(rows).map(row).collect::<String>())
}

impl Book {
    fn of(rows: &[&str]) -> Self {
        Self::new(&[("Data", sheet_data(rows))], false)
    }

    /// The styles are a date, a timestamp, a time, and five digits.
    fn new(sheets: &[(&str, String)], counts_from_1904: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut archive = zip::ZipWriter::new(File::create(folder.path().join("book.xlsx")).unwrap());
        let mut add = |name: &str, content: String| {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(content.as_bytes()).unwrap();
        };
        let link = |id: &str, kind: &str, target: &str| {
            let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
            format!(r#"<Relationship Id="{id}" Type="{kind}" Target="{target}"/>"#)
        };
        let (mut listed, mut links) = (String::new(), String::new());
        for (name, content) in sheets {
            listed += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
            links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
            add(&format!("xl/worksheets/{name}.xml"), format!("<worksheet>{content}</worksheet>"));
        }
        let system = format!(r#"<workbookPr date1904="{}"/>"#, u8::from(counts_from_1904));
        add("xl/workbook.xml", format!("<workbook>{system}<sheets>{listed}</sheets></workbook>"));
        add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
        add(
            "_rels/.rels",
            format!("<Relationships>{}</Relationships>", link("1", "officeDocument", "xl/workbook.xml")),
        );
        let styles = [0, 14, 22, 21, 164].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
        let formats = r#"<numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>"#;
        add("xl/styles.xml", format!("<styleSheet>{formats}<cellXfs>{styles}</cellXfs></styleSheet>"));
        archive.finish().unwrap();
        Self { folder, connection: Database::temporary().unwrap().connect() }
    }

    fn sql(&self, sql: &str) -> String {
        sql.replace("BOOK", &format!("'{}/book.xlsx'", self.folder.path().display()))
    }

    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        rows(&self.connection, &self.sql(sql))
    }

    #[track_caller]
    fn says(&self, sql: &str, fragment: &str) {
        let said = self.connection.query(&self.sql(sql)).map(|rows| rows.notices().join("\n")).unwrap();
        assert!(said.contains(fragment), "{said}");
    }

    #[track_caller]
    fn refuses(&self, sql: &str, fragment: &str) {
        let error = self.connection.execute(&self.sql(sql)).unwrap_err().to_string();
        assert!(error.contains(fragment), "{error}");
    }
}

fn cells_keep_their_values_in_both_date_systems() {
    for (shift, counts_from_1904) in [(0, false), (1462, true)] {
        let [leap_day, last_day] = [45351 - shift, 2958465 - shift];
        let data = sheet_data(&[
            "'n|'x|'day|'at|'time|'zip|'ok|'note",
            &format!(
                "9007199254740991|0.30000000000000004|{leap_day}@1|{leap_day}.75@2|0.5@3|1234@4|true|'a \"b\",\nc"
            ),
            &format!("-1|0.3333333333333333|{last_day}@1|{leap_day}@2|0@3|98765@4||'007"),
        ]);
        let expected = [
            "9007199254740991 0.3000000000000000 2024-02-29 2024-02-29T18:00:00 12:00:00 01234 true a \"b\",\nc",
            "-1 0.3333333333333333 9999-12-31 2024-02-29T00:00:00 00:00:00 98765 NULL 007",
        ];
        assert_eq!(Book::new(&[("Data", data)], counts_from_1904).rows("FROM BOOK"), expected);
    }
}

fn titles_and_text_follow_the_rules_of_csv() {
    let data = sheet_data(&[
        "|'Sales of\nMarch",
        "",
        "|'Shop|'Unit\nprice|'Day",
        "|'north|'1.019,90|'31.03.2024",
        "||5.5|45352@1",
        "",
        "|'south|7|'02.03.2024",
    ]) + r#"<mergeCells><mergeCell ref="B1:D2"/><mergeCell ref="B4:B5"/></mergeCells>"#;
    let book = Book::new(&[("Data", data)], false);
    let expected = ["north 1019.90 2024-03-31 4", "north 5.50 2024-03-01 5", "south 7.00 2024-03-02 7"];
    for options in ["", ", dateformat => '%d.%m.%Y'"] {
        assert_eq!(book.rows(&format!("FROM read_xlsx(BOOK, line => true{options})")), expected);
    }
    book.says("FROM BOOK", "merged cells, such as B4");
    assert_eq!(
        book.rows("FROM read_xlsx(BOOK, range => 'B5:C', header => false)"),
        ["north 5.5", "south 7.0"]
    );
    let load = "CREATE TABLE t (day DATE, shop VARCHAR, unit_price DECIMAL(6,2)); COPY t FROM BOOK; SELECT sum(unit_price) FROM t";
    assert_eq!(book.rows(load), ["1032.40"]);
    Book::of(&["'shop|'n", "'a|1", "'Total|1"]).refuses("FROM BOOK", "looks like a total");
}

fn a_number_is_never_read_in_the_notation_of_text() {
    let book = Book::of(&["'a|'b", "1.234|'0,25", "1000|'1.234"]);
    assert_eq!(book.rows("FROM BOOK"), ["1.234 0.25", "1000.000 1234.00"]);
    assert_eq!(
        book.rows("FROM read_xlsx(BOOK, columns => 'a DOUBLE, b DOUBLE')"),
        ["1.234 0.25", "1000.0 1234.0"]
    );
    book.refuses(
        "FROM read_xlsx(BOOK, columns => 'a INT, b DOUBLE')",
        r#""1.234" has more digits than INTEGER"#,
    );
    Book::of(&["'id|'x", "1|1.234", "2|'n/a", "3|'12,75"]).refuses(
        "CREATE TABLE t (x DECIMAL(12,3));
        INSERT INTO t SELECT x FROM read_xlsx(BOOK, decimal_separator => ',') WHERE x <> 'n/a'",
        "1.234",
    );
    Book::of(&["'a|'b", "0.5|'1,234"]).refuses("FROM BOOK", "decimal_separator");
}

fn an_error_names_its_cell_and_can_be_rejected() {
    let book = Book::of(&["|'id|'x|'note", "|1|2|'#N/A", "|2|#DIV/0!", "|3|4|=A1", "|4|5|'fine"]);
    book.refuses("FROM BOOK", "line 3, field x: cell C3 holds the error #DIV/0!");
    book.refuses("FROM read_xlsx(BOOK, nullstr => '#DIV/0!')", "cell D4 has a formula without its result");
    assert_eq!(book.rows("SELECT count(*) FROM read_xlsx(BOOK, columns => 'id INT')"), ["4"]);
    book.rows("APPLY SNAPSHOT INTO t FROM BOOK KEYS (id) STORED AS SCD TYPE 1 REJECTS INTO bad");
    assert_eq!(book.rows("SELECT id, x + 1, note FROM t"), ["1 3 #N/A", "4 6 fine"]);
    assert_eq!(book.rows("SELECT line FROM bad"), ["3", "4"]);
    Book::of(&["'id|'x", "1|=A2", "2|=A3"]).refuses("FROM BOOK", "cell B2 has a formula without its result");
}

fn sheets_and_ranges_are_chosen() {
    let notes = || ("Notes", sheet_data(&["'Read me", "'Made on Monday"]));
    let data = || ("Data", sheet_data(&["'a|'b|'c", "1|'x|'y", "2|10|20", "3|30|40"]));
    let book = Book::new(&[notes(), data()], false);
    book.refuses("FROM BOOK", "give sheet => 'Notes' or sheet => 'Data'");
    book.refuses("FROM read_xlsx(BOOK, sheet => 'Dta')", "has no sheet Dta; its sheets are Notes, Data");
    for (range, expected) in
        [("B2:C3", &["10 20"][..]), ("$b$2:C", &["10 20", "30 40"]), ("A:A", &["1", "2", "3"])]
    {
        assert_eq!(
            book.rows(&format!("FROM read_xlsx(BOOK, sheet => 'data', range => '{range}')")),
            expected
        );
    }
    for range in ["A1", "C3:A1", "A0:B2", "A1:XFE2", ":"] {
        book.refuses(&format!("FROM read_xlsx(BOOK, range => '{range}')"), "a first and a last cell");
    }
    let book = Book::new(&[data(), ("More", sheet_data(&["'a|'b|'c", "4|'z|'z"]))], false);
    book.rows("CREATE TABLE t (a INT, b VARCHAR, c VARCHAR)");
    for sheet in ["Data", "More", "DATA"] {
        book.rows(&format!("INSERT INTO t FROM read_xlsx(BOOK, sheet => '{sheet}', only_new => true)"));
    }
    assert_eq!(book.rows("SELECT a FROM t"), ["1", "2", "3", "4"]);
    let book = Book::new(&[("Empty", sheet_data(&[])), data(), notes()], false);
    book.says("FROM BOOK", "the sheet Data is read; the option sheet picks Notes");
}

fn lost_formats_are_noticed() {
    let book = Book::of(&["'day|'price|'qty", "45351|'$5|1", "45352|'$6.50|'two"]);
    book.says("FROM BOOK", "column day has numbers such as 45351, which may be the serial numbers of dates");
    book.says("FROM BOOK", r#"column price is text, since line 2 has "$5""#);
    book.says("FROM BOOK", r#"column qty is text, since line 3 has "two""#);
    assert_eq!(
        book.rows("SELECT day FROM read_xlsx(BOOK, types => 'day DATE')"),
        ["2024-02-29", "2024-03-01"]
    );
    for number in ["2024", "202401", "1012024"] {
        Book::of(&["'day|'n", &format!("{number}|1")])
            .refuses("FROM read_xlsx(BOOK, types => 'day DATE')", number);
    }
    let end =
        Book::of(&["'day|'n", "2958465|1"]).rows("SELECT day FROM read_xlsx(BOOK, types => 'day DATE')");
    assert_eq!(end, ["9999-12-31"]);
}

fn threads_share_a_sheet_and_know_its_rows() {
    let lines: Vec<_> = (2..3000).map(|row| format!("{row}|'two\nlines")).collect();
    let mut book =
        Book::of(&["'n|'note"].into_iter().chain(lines.iter().map(String::as_str)).collect::<Vec<_>>());
    book.connection = OpenOptions::new().planning(Planning::Stress).open_temporary().unwrap().connect();
    assert_eq!(
        book.rows("SELECT count(DISTINCT n), bool_and(n = line) FROM read_xlsx(BOOK, line => true)"),
        ["2998 true"]
    );
}

fn what_is_no_workbook_or_too_large_is_refused() {
    let wide = |row| format!(r#"<row><c r="A{row}"><v>1</v></c><c r="XFD{row}"><v>1</v></c></row>"#);
    let book = Book::new(
        &[("Data", format!("<sheetData>{}</sheetData>", (1..70_000).map(wide).collect::<String>()))],
        false,
    );
    book.refuses("FROM BOOK", "more than 1 GiB");
    book.refuses("COPY (SELECT 1) TO BOOK", "a workbook can only be read");
    for (content, problem) in
        [(&b"a,b\n"[..], "as a workbook"), (b"\xD0\xCF\x11\xE0", "a password or the older format")]
    {
        std::fs::write(book.folder.path().join("book.xlsx"), content).unwrap();
        book.refuses("FROM BOOK", problem);
    }
}
