//! The interactive shell, in a pseudo-terminal.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::commands::{PROGRAM, assert_holds};
use crate::shell::ENDLESS;
use crate::trials;

const TIMEOUT_MS: u64 = 60_000;
/// The editor turns bracketed paste on while it reads a line, and off afterwards.
const EDITING_STARTS: &str = "\x1b[?2004h";
const EDITING_ENDS: &str = "\x1b[?2004l";
const UP: &str = "\x1b[A";
/// That of a terminal which reports no size.
const WIDTH: usize = 80;

pub fn trials() -> Vec<Trial> {
    trials![
        prompts_show_continuation_and_transactions,
        an_error_points_at_the_fault_and_the_shell_goes_on,
        long_results_are_shortened_and_say_so,
        wide_results_fit_the_terminal,
        data_cannot_send_escape_codes,
        ctrl_c_cancels_or_clears_and_keeps_the_session,
        tab_completes_names_commands_and_paths,
        history_keeps_whole_statements_between_runs,
        pasted_lines_run_until_the_first_error,
        lines_that_arrive_at_once_all_run,
        colour_can_be_turned_off,
        quiet_prints_only_results,
    ]
}

struct Terminal {
    session: PtySession,
    banner: String,
    prompt: String,
}

fn command(folder: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("sql").current_dir(folder).env("TPCDI_HISTORY", folder.join("history"));
    command.env("TERM", "xterm").env("NO_COLOR", "1");
    command
}

/// rexpect reads each byte as a character.
fn decode(read: &str) -> String {
    String::from_utf8_lossy(&read.chars().map(|byte| byte as u8).collect::<Vec<_>>()).replace('\r', "")
}

impl Terminal {
    fn start(command: Command) -> Self {
        let session = spawn_command(command, Some(TIMEOUT_MS)).unwrap();
        let mut terminal = Self { session, banner: String::new(), prompt: String::new() };
        terminal.banner = terminal.until_prompt();
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.session.send(keys).unwrap();
        self.session.flush().unwrap();
    }

    fn until(&mut self, text: &str) -> String {
        decode(&self.session.exp_string(text).unwrap())
    }

    fn until_prompt(&mut self) -> String {
        let printed = self.until(EDITING_STARTS);
        self.prompt = self.until("> ");
        printed.trim().into()
    }

    /// Returns what the editor drew.
    fn submit(&mut self, line: &str) -> String {
        self.press(&format!("{line}\r"));
        self.until(EDITING_ENDS)
    }

    /// Returns what was printed before the next prompt.
    fn enter(&mut self, line: &str) -> String {
        self.submit(line);
        self.until_prompt()
    }

    fn interrupt(&mut self) -> String {
        self.press("\x03");
        self.until_prompt()
    }

    /// Returns the last words.
    fn leave(mut self, keys: &str) -> String {
        self.press(keys);
        let printed = self.session.exp_eof().unwrap();
        assert!(matches!(self.session.process().wait().unwrap(), WaitStatus::Exited(_, 0)), "{printed}");
        printed
    }
}

fn prompts_show_continuation_and_transactions() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    assert_holds(&terminal.banner, &[".help", "temporary"]);
    for (line, printed, prompt) in [
        ("-- Only a comment", "", "tpcdi"),
        ("CREATE TABLE t (s VARCHAR);", "", "tpcdi"),
        ("BEGIN;", "", "tpcdi*"),
        ("INSERT INTO t VALUES ('a;", "", "...'"),
        ("b'), ('c') -- ;", "", "..."),
        (";", "2 rows inserted", "tpcdi*"),
    ] {
        assert_eq!(terminal.enter(line), printed);
        assert!(terminal.prompt.ends_with(prompt), "{line}: {:?}", terminal.prompt);
    }
    let table = "┌─────────┐\n│ s       │\n│ varchar │\n├─────────┤\n│ a;\\nb   │\n│ c       │\n└─────────┘";
    assert_eq!(terminal.enter("FROM t;"), format!("{table}\n2 rows"));
    assert_holds(&terminal.leave("\x04"), &["rolled back"]);
}

fn an_error_points_at_the_fault_and_the_shell_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    terminal.enter("CREATE TABLE pet (legs INT);");
    terminal.enter("SELECT lgs");
    assert_holds(
        &terminal.enter("FROM pet;"),
        &["error: ", "did you mean", "1 | SELECT lgs\n    |        ^^^"],
    );
    assert_holds(&terminal.enter(".shema"), &["did you mean .schema?"]);
    assert_holds(&terminal.enter("\\d"), &["pet"]);
    terminal.enter("DROP TABLE pet");
    assert_holds(&terminal.leave("\\q\r"), &["no semicolon"]);
}

fn long_results_are_shortened_and_say_so() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    assert_holds(&terminal.enter(&format!("{ENDLESS};")), &[" 39 │\n└", "First 40 of ", " or more rows"]);
    // Only a filter that never ends could tell that there are no more.
    assert_holds(&terminal.enter(&format!("{ENDLESS} WHERE value < 9000 OR value % 7 = 8;")), &["or more"]);
    terminal.enter(".maxrows 3");
    assert_holds(&terminal.enter("FROM range(50);"), &[" 2 │\n└", "First 3 of 50 "]);
    terminal.enter(".mode csv");
    assert_eq!(terminal.enter("FROM range(50);").lines().count(), 51);
    terminal.enter(".mode table");
    terminal.enter(".maxrows 0");
    assert_holds(&terminal.enter("FROM range(50);"), &[" 49 │\n└", "\n50 rows"]);
}

fn wide_results_fit_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    let numbers: Vec<_> = (0..30).map(|n| format!("{} AS c{n}", 1_000_000_000 + n)).collect();
    for (columns, fragments) in [
        (numbers.join(","), ["│ 1000000000 │", "│ … │", "│ 1000000029 │", "5 of 30 columns fit"]),
        ("repeat('語', 99) AS t, 7 AS n".into(), ["語…", " 7 │", "Long values are cut", ".mode line"]),
    ] {
        let table = terminal.enter(&format!("SELECT {columns};"));
        assert_holds(&table, &fragments);
        let width = |line: &str| line.chars().count() + line.matches('語').count();
        let widths: Vec<_> = table.lines().take(6).map(width).collect();
        assert!(widths.iter().all(|&width| width == widths[0] && width <= WIDTH), "{table}");
    }
}

fn data_cannot_send_escape_codes() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    let text = "chr(27) || '[2J' || chr(155)";
    let mut printed = vec![terminal.enter(&format!("SELECT error({text});"))];
    for mode in ["table", "csv", "json", "markdown", "line"] {
        terminal.enter(&format!(".mode {mode}"));
        printed.push(terminal.enter(&format!("SELECT {text} AS t;")));
    }
    for text in printed {
        assert!(text.contains("[2J") && !text.contains(['\x1b', '\u{9b}']), "{text:?}");
    }
}

fn ctrl_c_cancels_or_clears_and_keeps_the_session() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    terminal.enter(".mode csv");
    terminal.enter("BEGIN; CREATE TEMPORARY TABLE t AS SELECT 1::BIGINT AS n;");

    terminal.submit(&format!("SELECT 'started'; INSERT INTO t {ENDLESS}; DROP TABLE t;"));
    terminal.until("started");
    assert_holds(&terminal.interrupt(), &["interrupted"]);

    terminal.submit(&format!("{ENDLESS};"));
    terminal.until("100");
    assert_holds(&terminal.interrupt(), &["interrupted"]);

    terminal.enter("DELETE FROM t");
    terminal.interrupt();
    assert!(terminal.prompt.ends_with("tpcdi*"));
    assert_eq!(terminal.enter("; FROM t;"), "n\n1");
}

fn tab_completes_names_commands_and_paths() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("some numbers.csv"), "n\n5\n").unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    terminal.enter(".mod\t cs\t");
    terminal.enter("CREATE TABLE Zoo AS SELECT 4 AS Quadrupeds, 2 AS \"Big birds\";");
    terminal.enter("CREATE TABLE Map AS SELECT 1 AS Quadrants;");
    assert_eq!(terminal.enter("sele\t quadru\t, \"big\t FROM zo\t;"), "Quadrupeds,Big birds\n4,2");
    terminal.enter("SELECT 1 AS one FROM Zoo AS z, Map m");
    assert_eq!(terminal.enter("WHERE z.q\t = 4 AND m.q\t = character_len\t('a');"), "one\n1");
    assert_eq!(terminal.enter(".import som\t numbers"), "1 row written");
    assert_eq!(terminal.enter("FROM read_cs\t('som\t');"), "n\n5");
    assert_holds(&terminal.enter(".help round_d\t"), &["round_div("]);
    assert_holds(&terminal.submit(".t\t"), &[".tables", ".timer"]);
}

fn history_keeps_whole_statements_between_runs() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    terminal.enter("SELECT 6 -- times");
    terminal.enter("* 7 AS answer;");
    terminal.leave("\x04");
    assert!(folder.path().join("history").is_file());
    assert_holds(&Terminal::start(command(folder.path())).enter(UP), &["answer", " 42 │"]);
}

fn pasted_lines_run_until_the_first_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    let printed =
        terminal.enter("\x1b[200~.mode csv\nSELECT\t1 AS a;\nSELECT x;\nSELECT 'unreached';\x1b[201~");
    assert!(printed.starts_with("a\n1\nerror: ") && !printed.contains("unreached"), "{printed}");
    assert_holds(&printed, &["the lines after it were not run"]);
    assert_holds(&terminal.enter(UP), &["unreached"]);
}

/// As from a terminal that does not mark what is pasted.
fn lines_that_arrive_at_once_all_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start(command(folder.path()));
    let inserts: String = (1..=60).map(|n| format!("INSERT INTO t\rVALUES ({n});\r")).collect();
    terminal
        .press(&format!(".mode csv\rCREATE TABLE t (n INT);\r{inserts}SELECT sum(n) || ' in all' FROM t;\r"));
    terminal.until("1830 in all");
}

fn colour_can_be_turned_off() {
    let folder = tempfile::tempdir().unwrap();
    let mut colourful = command(folder.path());
    colourful.env_remove("NO_COLOR");
    let drawn = Terminal::start(colourful).submit("SELECT 'a';");
    assert_holds(&drawn, &["\x1b[32mSELECT\x1b[0m", "\x1b[33m'a'\x1b[0m"]);
    assert!(!Terminal::start(command(folder.path())).submit("SELECT 'a';").contains("\x1b[0m"));

    let mut dumb = command(folder.path());
    dumb.env_remove("NO_COLOR").env("TERM", "dumb");
    let mut session = spawn_command(dumb, Some(TIMEOUT_MS)).unwrap();
    session.send_line("SELECT NULL AS n;\n.quit").unwrap();
    let printed = session.exp_eof().unwrap();
    assert!(printed.contains("NULL") && !printed.contains('\x1b'), "{printed:?}");
}

fn quiet_prints_only_results() {
    let folder = tempfile::tempdir().unwrap();
    let mut quiet = command(folder.path());
    quiet.args(["--quiet", "--format", "csv"]);
    let mut terminal = Terminal::start(quiet);
    assert_eq!(terminal.banner, "");
    assert_eq!(terminal.enter("CREATE TABLE t AS SELECT 1 AS n; FROM t;"), "n\n1");
}
