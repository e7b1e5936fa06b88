//! The docs are true: their SQL runs, and the function page is what the registry gives.
//!
//! The `sql` blocks of a page run in order on one database. A `text` block right after one is the last
//! statement's result as a Markdown table. A block that ends with `-- error: fragment` must fail so.
//! A block marked `csv title=name` (or `xml`, `text`) is a file, which the SQL can read by that name.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tpcdi_engine::{Database, FunctionInfo};

use crate::{cells, trial};

/// The other pages show SQL that needs a warehouse.
const PAGES: [&str; 13] = [
    "guide/tutorial.md",
    "reference/sql.md",
    "reference/differences.md",
    "reference/files.md",
    "guide/validation.md",
    "guide/history.md",
    "guide/scd2.md",
    "guide/nightly.md",
    "guide/views.md",
    "reference/views.md",
    "reference/time.md",
    "reference/mending.md",
    "reference/types.md",
];
const OWN_FUNCTIONS: &str = "arg_max arg_min coalesce date_add date_diff day dv_hashdiff dv_hashdiff_text \
    dv_hashkey dv_hashkey_text error first if json_extract json_extract_string last \
    last_day len list list_first_difference list_sort_asc_null_last max_by min_by mod \
    mode month nvl quarter regexp_extract round_div similar_to strftime strptime \
    surrogate_key_int64 to_geography try_to_date try_to_timestamp year";

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)
}

pub fn trials() -> Vec<Trial> {
    let pages = PAGES.map(|name| {
        trial(format!("manual::{name}"), move || run_examples(&fs::read_to_string(page(name)).unwrap()))
    });
    pages
        .into_iter()
        .chain([
            trial("manual::functions.md".into(), the_function_page_is_current),
            trial("manual::links".into(), links_lead_somewhere),
        ])
        .collect()
}

fn links_lead_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().replace(' ', "-").to_lowercase()
    };
    let pages = glob::glob(page("**/*.md").to_str().unwrap()).unwrap().map(Result::unwrap);
    let mut followed = 0;
    for path in pages.chain([page("../README.md")]) {
        for link in
            fs::read_to_string(&path).unwrap().split("](").skip(1).filter(|it| !it.starts_with("http"))
        {
            let link = link.split(')').next().unwrap();
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section =
                |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == section);
            let is_there = if section.is_empty() {
                target.exists()
            } else {
                fs::read_to_string(target).is_ok_and(has_section)
            };
            assert!(is_there, "{} links to {link}", path.display());
            followed += 1;
        }
    }
    assert!(followed > 50);
}

fn run_examples(text: &str) {
    let connection = Database::temporary().unwrap().connect();
    let folder = tempfile::tempdir().unwrap();
    let pieces: Vec<_> = text.split("```").collect();
    let mut ran = 0;
    for at in (1..pieces.len()).step_by(2) {
        let (kind, body) = pieces[at].split_once('\n').unwrap();
        if let Some((_, name)) = kind.split_once(" title=") {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, body).unwrap();
        }
        if kind != "sql" {
            continue;
        }
        ran += 1;
        let sql = body.replace("'data/", &format!("'{}/", folder.path().display()));
        let outcome = connection.query(&sql).and_then(|rows| {
            let names: Vec<_> = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
            Ok([vec![names], cells(rows)?].concat())
        });
        match (outcome, body.trim_end().rsplit_once("-- error: ")) {
            (Err(error), Some((_, fragment))) => {
                assert!(error.to_string().contains(fragment), "{body}\n{error}")
            }
            (Ok(_), Some(_)) => panic!("this should fail:\n{body}"),
            (Err(error), None) => panic!("{body}\n{error}"),
            (Ok(actual), None) => {
                let shown = pieces.get(at + 2).and_then(|next| next.strip_prefix("text\n"));
                if let Some(table) = shown.filter(|_| pieces[at + 1].trim().is_empty()) {
                    assert_eq!(plain(actual), table_cells(table), "{body}");
                }
            }
        }
    }
    assert!(ran > 0);
}

/// Timestamps as the shell prints them, with a space.
fn plain(rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let is_timestamp =
        |cell: &str| cell.len() >= 19 && cell.as_bytes()[10] == b'T' && cell.as_bytes()[4] == b'-';
    let cell = |cell: String| if is_timestamp(&cell) { cell.replacen('T', " ", 1) } else { cell };
    rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect()
}

fn table_cells(table: &str) -> Vec<Vec<String>> {
    let rows = table.lines().enumerate().filter(|(number, _)| *number != 1);
    rows.map(|(_, line)| line[1..line.len() - 1].split('|').map(|cell| cell.trim().to_owned()).collect())
        .collect()
}

fn the_function_page_is_current() {
    let expected = function_page(&Database::temporary().unwrap().functions());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(page("reference/functions.md"), &expected).unwrap();
    }
    assert!(
        fs::read_to_string(page("reference/functions.md")).unwrap() == expected,
        "run this test with UPDATE_DOCS=1"
    );
}

fn function_page(functions: &[FunctionInfo]) -> String {
    let mut page = String::from(
        "# Functions\n\n\
         <!-- Generated from the registry. To renew it: UPDATE_DOCS=1 cargo test --release -- manual::functions -->\n\n\
         In the shell, `.help NAME` shows the manual of any function, and `SHOW FUNCTIONS` lists them all.\n",
    );
    let is_own =
        |f: &&FunctionInfo| f.kind == "table" || OWN_FUNCTIONS.split_whitespace().any(|name| name == f.name);
    for function in functions.iter().filter(is_own) {
        let FunctionInfo { name, kind, syntax, description, .. } = function;
        write!(page, "\n## {name} ({kind})\n\n```\n{syntax}\n```\n\n{description}\n").unwrap();
        let arguments: String =
            function.arguments.iter().map(|(name, meaning)| format!("- `{name}`: {meaning}\n")).collect();
        let example =
            function.example.as_ref().map(|example| format!("{}\n", example.trim())).unwrap_or_default();
        [arguments, example]
            .iter()
            .filter(|part| !part.is_empty())
            .for_each(|part| write!(page, "\n{part}").unwrap());
    }
    page.push_str("\n## From Apache DataFusion\n\nOther names for a function follow it in brackets.\n");
    for kind in ["aggregate", "window", "scalar"] {
        write!(page, "\n**{kind}**\n\n").unwrap();
        let names = functions.iter().filter(|f| f.kind == kind && !is_own(f)).map(|f| match &f.aliases[..] {
            [] => format!("`{}`", f.name),
            aliases => format!("`{}` (`{}`)", f.name, aliases.join("`, `")),
        });
        names.collect::<Vec<_>>().chunks(4).for_each(|line| writeln!(page, "{}", line.join(" · ")).unwrap());
    }
    page
}
