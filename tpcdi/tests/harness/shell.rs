//! `tpcdi sql` off a terminal: scripts, pipes and output formats.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::commands::{PROGRAM, Ran, assert_holds, tpcdi};
use crate::trials;

/// More rows than any test could wait for.
pub const ENDLESS: &str = "SELECT * FROM range(1000000000000)";

pub fn trials() -> Vec<Trial> {
    trials![
        csv_and_tsv_tell_null_from_empty_text,
        json_is_exact_nested_and_always_valid,
        markdown_and_line_keep_a_value_on_its_line,
        tables_align_and_spell_out_control_characters,
        tables_are_whole_off_a_terminal,
        plans_are_printed_as_text,
        errors_point_into_the_line_of_the_script,
        a_long_line_is_quoted_around_the_fault,
        dot_commands_work_between_statements,
        bad_dot_commands_stop_a_script_with_advice,
        help_explains_commands_and_functions,
        import_creates_or_appends_and_takes_names_as_text,
        open_switches_database_and_keeps_read_only,
        a_script_that_leaves_a_transaction_open_fails,
        piped_statements_run_as_they_arrive,
        a_closed_pipe_ends_every_format_quietly,
        a_closed_pipe_does_not_skip_a_write,
        a_signal_leaves_no_temporary_database_or_draft,
    ]
}

fn script(folder: &Path, text: &str) -> Ran {
    tpcdi(folder, &["sql", "--format", "csv", "-c", text])
}

#[track_caller]
fn printed(format: &str, sql: &str) -> String {
    let ran = tpcdi(Path::new("."), &["sql", "--format", format, "-c", sql]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
    ran.stdout
}

/// With all three streams piped, and its temporary files in `folder`.
fn spawn(folder: &Path, args: &[&str]) -> Child {
    let mut command = Command::new(PROGRAM);
    command.arg("sql").args(args).current_dir(folder).env("TMPDIR", folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> (Option<i32>, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn csv_and_tsv_tell_null_from_empty_text() {
    let sql = r#"SELECT NULL AS a, '' AS b, 'x,"y"' AS c, 'l' || chr(10) AS d, TIMESTAMP '2024-01-02 03:04:05' AS e"#;
    assert_eq!(printed("csv", sql), "a,b,c,d,e\n,\"\",\"x,\"\"y\"\"\",\"l\n\",2024-01-02 03:04:05\n");
    assert_eq!(printed("tsv", "SELECT 'x,y' AS a, NULL AS b, chr(9) AS c"), "a\tb\tc\nx,y\t\t\"\t\"\n");
    assert_eq!(printed("csv", "SELECT 1 AS a WHERE false"), "a\n");
}

fn json_is_exact_nested_and_always_valid() {
    let exact = "SELECT 9007199254740993 AS i, CAST('12345678901234567890.10' AS DECIMAL(30,2)) AS d";
    assert_eq!(printed("jsonl", exact), "{\"i\":9007199254740993,\"d\":12345678901234567890.10}\n");

    let parsed = |sql| serde_json::from_str::<Value>(&printed("json", sql)).unwrap();
    assert_eq!(parsed("SELECT 1 AS a WHERE false"), json!([]));
    assert_eq!(parsed("SELECT value AS n FROM range(2)"), json!([{"n": 0}, {"n": 1}]));
    assert_eq!(
        parsed(
            "SELECT [1, NULL] AS l, named_struct('k', ['v'], 'b', true) AS s, NULL AS n, map(['a'], [1]) AS m"
        ),
        json!([{"l": [1, null], "s": {"k": ["v"], "b": true}, "n": null, "m": {"a": 1}}])
    );
    assert_eq!(
        parsed(r#"SELECT 'NaN'::DOUBLE AS f, '-inf'::DOUBLE AS g, '"\' || chr(27) || chr(10) AS t"#),
        json!([{"f": "NaN", "g": "-Infinity", "t": "\"\\\u{1b}\n"}])
    );
    assert_eq!(
        parsed("SELECT a.x, b.x, 3 AS x_1 FROM (SELECT 1 AS x) a, (SELECT 2 AS x) b"),
        json!([{"x": 1, "x_2": 2, "x_1": 3}])
    );
}

fn markdown_and_line_keep_a_value_on_its_line() {
    let sql = "SELECT 'a|b' || chr(10) || 'c' AS t, 1 AS num FROM range(2)";
    let row = "| a\\|b<br>c | 1 |\n";
    assert_eq!(printed("markdown", sql), format!("| t | num |\n| --- | ---: |\n{row}{row}"));
    assert!(printed("markdown", "SELECT '![i](z)' AS t").ends_with("| !\\[i](z) |\n"));
    assert_eq!(printed("line", sql), ["  t = a|b\\nc\nnum = 1\n"; 2].join("\n"));
}

fn tables_align_and_spell_out_control_characters() {
    let sql = "SELECT * FROM (VALUES ('日本語', 5), (chr(27) || '[2J', 1000), (NULL, NULL)) v(word, n)";
    let expected = [
        r"+-----------+------+",
        r"| word      |    n |",
        r"+-----------+------+",
        r"| 日本語    |    5 |",
        r"| \u{1b}[2J | 1000 |",
        r"| NULL      | NULL |",
        r"+-----------+------+",
    ];
    assert_eq!(printed("table", sql), expected.join("\n") + "\n");
}

fn tables_are_whole_off_a_terminal() {
    let table = printed("table", "SELECT value, repeat('x', 1000) AS t FROM range(20000)");
    assert_eq!(table.lines().count(), 20_004);
    assert_holds(&table, &[&format!("| 19999 | {} |", "x".repeat(1000))]);
}

fn plans_are_printed_as_text() {
    let plan = printed("table", "EXPLAIN SELECT value + 1 FROM range(9) WHERE value > 2");
    assert_holds(&plan, &["-- physical_plan\n", "\n  "]);
    assert!(!plan.contains("\\n"), "{plan}");
}

fn errors_point_into_the_line_of_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        "-- Two rows\nSELECT 1 AS a;\nSELECT 2 AS a,\n\t'日本' AS b; SELECT missing;\nSELECT 'unreached'";
    let excerpt = "  4 |     '日本' AS b; SELECT missing;\n    |                         ^^^^^^^\n";
    fs::write(folder.path().join("s.sql"), text).unwrap();
    for args in [["-f", "s.sql"], ["-c", ".read s.sql"]] {
        let ran = tpcdi(folder.path(), &["sql", "--format", "csv", args[0], args[1]]);
        assert_eq!((ran.code, &*ran.stdout), (1, "a\n1\na,b\n2,日本\n"));
        assert_holds(&ran.stderr, &["error: s.sql:4: ", excerpt]);
    }

    let mut child = spawn(folder.path(), &[]);
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let (code, stderr) = finish(child);
    assert_eq!(code, Some(1));
    assert_holds(&stderr, &["error: stdin:4: ", excerpt]);

    let ran = script(folder.path(), "SELECT 1,\n  missing");
    assert_holds(&ran.stderr, &["  2 |   missing\n    |   ^^^^^^^\n"]);
}

fn a_long_line_is_quoted_around_the_fault() {
    let filler = "é".repeat(500);
    let ran = script(Path::new("."), &format!("SELECT '{filler}' AS a, missing, '{filler}' AS b"));
    let [carets, quoted] = [0, 1].map(|back| ran.stderr.lines().nth_back(back).unwrap());
    assert!(quoted.chars().count() < 130, "{quoted}");
    assert!(quoted.chars().skip(carets.find('^').unwrap()).take(7).eq("missing".chars()), "{}", ran.stderr);
}

fn dot_commands_work_between_statements() {
    let folder = tempfile::tempdir().unwrap();
    let text = "CREATE TABLE Pet (Name VARCHAR); -- A comment
/* and
another */
.tables
.output 'a file.json'
.mode jsonl
SELECT
.5::DOUBLE AS n, ';
.quit' AS t;
.output
.mode csv
\\d pet
.schema
.timer on
.versions
.exit
SELECT 'unreached';";
    let ran = script(folder.path(), text);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert_holds(
        &ran.stdout,
        &["name,kind\nPet,table\ncolumn_name,", "CREATE TABLE Pet", "version,committed_at"],
    );
    assert!(!ran.stdout.contains("unreached"));
    assert!(ran.stderr.starts_with("Time: ") && ran.stderr.lines().count() == 1, "{}", ran.stderr);
    let written = fs::read_to_string(folder.path().join("a file.json")).unwrap();
    assert_eq!(written, "{\"n\":0.5,\"t\":\";\\n.quit\"}\n");
}

fn bad_dot_commands_stop_a_script_with_advice() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("loop.sql"), ".read loop.sql").unwrap();
    for (command, advice) in [
        (".tabels", "did you mean .tables?"),
        (".zzzzzz", ".help lists them"),
        (".import only.csv", "usage: .import FILE TABLE"),
        (".mode xml", "one of table, csv"),
        (".maxrows -1", "a number of rows"),
        (".timer maybe", "on or off"),
        (".read 'open", "not closed"),
        (".read nowhere.sql", "cannot read nowhere.sql"),
        (".read loop.sql", "loop.sql:1: scripts are nested"),
        (".output no/folder", "cannot write no/folder"),
        (".help max_bi", "did you mean max_by?"),
        ("BEGIN;\n.open", "a transaction is open"),
    ] {
        let ran = script(folder.path(), &format!("{command}\nSELECT 'unreached'"));
        assert_eq!((ran.code, &*ran.stdout), (1, ""), "{command}");
        assert_holds(&ran.stderr, &[advice]);
    }
}

fn help_explains_commands_and_functions() {
    assert_holds(&printed("table", "\\?"), &[".import FILE TABLE", "Ctrl-C"]);
    assert_holds(&printed("table", ".help insert"), &["ON CONFLICT", "RETURNING"]);
    assert_holds(&printed("table", ".help import"), &[".import FILE TABLE"]);
    assert_holds(&printed("table", "\\h MAX_BY"), &["max_by(", "Arguments:", "Example:"]);
    assert_holds(&printed("table", ".functions"), &["window functions:", "row_number"]);
}

fn import_creates_or_appends_and_takes_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("o'dd [1].csv"), "id,code\n1,a\n2,b\n").unwrap();
    fs::write(folder.path().join("more"), "id,code\n3,007\n").unwrap();
    let text = r#".import "o'dd [1].csv" 'a"; b'
.import "o'dd [1].csv" 'A"; B'
.import more 'a"; b'
COPY "a""; b" TO 'it''s.parquet';
.import it's.parquet twice
.import it's.parquet twice
SELECT sum(id) AS total, min(code) AS least FROM twice"#;
    let ran = script(folder.path(), text);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("total,least\n18,007\n", ""));
}

fn open_switches_database_and_keeps_read_only() {
    let folder = tempfile::tempdir().unwrap();
    let ran =
        script(folder.path(), ".open one\nCREATE TABLE t (n INT);\n.open two\n.tables\n.open one\n.tables");
    assert_eq!(ran.stdout, "name,kind\nname,kind\nt,table\n");
    let ran = tpcdi(folder.path(), &["sql", "two", "--read-only", "-c", ".open one\nDROP TABLE t"]);
    assert_eq!(ran.code, 1);
    assert_holds(&ran.stderr, &["read-only"]);
}

fn a_script_that_leaves_a_transaction_open_fails() {
    let ran = script(Path::new("."), "BEGIN; CREATE TABLE t (n INT);\n.quit");
    assert_eq!(ran.code, 1);
    assert_holds(&ran.stderr, &["rolled back"]);
}

fn piped_statements_run_as_they_arrive() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = spawn(folder.path(), &["--format", "jsonl"]);
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for number in 1..3 {
        writeln!(child.stdin.as_ref().unwrap(), "SELECT {number}\nAS n; -- It's sent").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), format!("{{\"n\":{number}}}"));
    }
    assert_eq!(finish(child), (Some(0), String::new()));
}

fn a_closed_pipe_ends_every_format_quietly() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["table", "csv", "tsv", "json", "jsonl", "markdown", "line"] {
        let mut child = spawn(folder.path(), &["--format", format, "-c", ENDLESS]);
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        assert_eq!(finish(child), (Some(0), String::new()), "{format}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

fn a_closed_pipe_does_not_skip_a_write() {
    let folder = tempfile::tempdir().unwrap();
    let copy = format!("COPY (SELECT 1 AS n) TO '{}/done.csv'", folder.path().display());
    let mut child = spawn(folder.path(), &["--format", "csv", "-c", ENDLESS, "-c", &copy]);
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert_eq!(finish(child), (Some(0), String::new()));
    assert!(folder.path().join("done.csv").is_file());
}

fn a_signal_leaves_no_temporary_database_or_draft() {
    let computing = format!("SELECT sum(value % 7) FROM ({ENDLESS});");
    let stuck_on_a_full_pipe = format!("{ENDLESS};");
    let copying = format!("COPY ({ENDLESS} WHERE value % 1000 = 0) TO '$DIR/a.csv';");
    for then in [&computing, &stuck_on_a_full_pipe, &copying, "-- Waits for input"] {
        for (signal, code) in [("INT", 130), ("TERM", 143)] {
            let folder = tempfile::tempdir().unwrap();
            let files = || fs::read_dir(folder.path()).unwrap().count();
            let mut child = spawn(folder.path(), &["--format", "csv"]);
            let script = format!("CREATE TABLE t AS SELECT 1 AS n; FROM t; {then}");
            writeln!(
                child.stdin.as_ref().unwrap(),
                "{}",
                script.replace("$DIR", folder.path().to_str().unwrap())
            )
            .unwrap();
            child.stdout.as_mut().unwrap().read_exact(&mut [0; 4]).unwrap();
            while files() <= usize::from(then == copying) {
                assert_eq!(child.try_wait().unwrap(), None);
                std::thread::yield_now();
            }

            let _open_input = child.stdin.take();
            let kill = format!("kill -{signal} {}", child.id());
            assert!(Command::new("sh").arg("-c").arg(kill).status().unwrap().success());
            assert_eq!((child.wait().unwrap().code(), files()), (Some(code), 0), "{then}");
        }
    }
}
