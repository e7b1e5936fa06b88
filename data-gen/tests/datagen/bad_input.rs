//! Bad arguments, failing writes, and the program's exit codes.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::tempdir;
use tpcdi_datagen::{ErrorKind, Scale};

use crate::set::{SMALLEST, generator, read_tree};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tpcdi-datagen");

fn run(args: &[&str], out: &Path) -> Output {
    Command::new(PROGRAM).args(args).arg("--out").arg(out).output().unwrap()
}

fn assert_fails(output: &Output, code: i32, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    assert!(stderr.contains(message), "{stderr}");
}

#[test]
fn a_scale_is_a_plain_decimal_in_range() {
    for (text, shown) in [("0.05", "0.05"), (".5", "0.5"), ("3.", "3"), ("010.00000", "10"), ("1000", "1000")]
    {
        assert_eq!(text.parse::<Scale>().unwrap().to_string(), shown);
    }
    for text in [
        "", ".", "0", "0.049", "0.0501", "1000.001", "-1", "+1", " 1", "1e2", "NaN", "1.2.3", "1.é",
        "4294968",
    ] {
        let error = text.parse::<Scale>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(
            error.to_string().contains("from 0.05 to 1000") && error.to_string().contains(text),
            "{error}"
        );
    }
}

#[test]
fn options_out_of_range_create_nothing() {
    let parent = tempdir().unwrap();
    for (generator, message) in [
        (generator("1").batches(0), "from 1 to 1274"),
        (generator("1").batches(1275), "from 1 to 1274"),
        (generator("1").threads(0), "at least 1"),
    ] {
        let error = generator.write(parent.path().join("set"), |_| {}).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(fs::read_dir(parent).unwrap().count(), 0);
}

#[test]
fn a_path_in_use_is_left_alone() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "mine").unwrap();
    for (path, message) in
        [(folder.path(), "is not empty"), (&file, "is not a folder"), (Path::new(""), "is empty")]
    {
        let error = generator("0.05").write(path, |_| {}).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(read_tree(folder.path()), [("notes.txt".to_owned(), "mine".to_owned())].into());
}

#[test]
fn a_folder_being_written_has_no_batch_and_admits_no_second_writer() {
    let folder = tempdir().unwrap();
    let mut checks = 0;
    let check = |_| {
        assert!(!folder.path().join("Batch1").exists());
        let error = generator("0.05").write(folder.path(), |_| {}).unwrap_err();
        assert!(error.to_string().contains("unfinished set"), "{error}");
        checks += 1;
    };
    generator("0.05").write(folder.path(), check).unwrap();
    assert!(checks > 100 && read_tree(folder.path()) == SMALLEST.files);
}

#[test]
fn a_failure_at_any_stage_removes_what_was_written() {
    for obstacle in ["Batch1/Trade.txt", "Batch1/Trade_audit.csv", "Batch3", "digen_report.txt"] {
        let parent = tempdir().unwrap();
        let folder = parent.path().join("set");
        let obstruct = |_| fs::create_dir_all(folder.join("unfinished").join(obstacle)).unwrap();
        let error = generator("0.05").write(&folder, obstruct).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Io(_)), "{error}");
        assert!(error.to_string().contains(obstacle.rsplit('/').next().unwrap()), "{error}");
        assert!(!folder.exists(), "{obstacle}");
    }
}

#[test]
fn a_failure_while_publishing_takes_back_what_was_moved() {
    let folder = tempdir().unwrap();
    let obstruct = |_| fs::write(folder.path().join("Batch1"), "in the way").unwrap();
    let error = generator("0.05").write(folder.path(), obstruct).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Io(_)), "{error}");
    assert_eq!(read_tree(folder.path()), [("Batch1".to_owned(), "in the way".to_owned())].into());
}

#[test]
fn the_program_writes_what_the_library_does() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("new/set");
    let output = run(&["--scale", "0.05"], &folder);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && output.stdout.is_empty(), "{stderr}");
    assert!(
        stderr.starts_with("Wrote ") && stderr.lines().count() == 1,
        "a pipe gets no progress bar: {stderr}"
    );
    assert!(read_tree(&folder) == SMALLEST.files);
    assert_fails(&run(&["--scale", "0.05"], &folder), 2, "is not empty");
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = tempdir().unwrap();
    assert_fails(&run(&[], folder.path()), 2, "--scale");
    assert_fails(&run(&["--scale", "-3"], folder.path()), 2, "from 0.05 to 1000");
    assert_fails(&run(&["--scale", "1", "--batches", "5000"], folder.path()), 2, "from 1 to 1274");
}

/// A limit on file size stands in for a full disk. Unless the signal is ignored, it kills the writer.
#[cfg(unix)]
fn run_with_small_files(setup: &str, out: &Path) -> Output {
    let script = format!("{setup} ulimit -c 0; ulimit -f 1000; exec \"$0\" --scale 0.05 --out \"$1\"");
    Command::new("sh").args(["-c", &script, PROGRAM]).arg(out).output().unwrap()
}

#[cfg(unix)]
#[test]
fn a_refused_write_exits_with_1_and_leaves_the_folder_empty() {
    let folder = tempdir().unwrap();
    assert_fails(&run_with_small_files("trap '' XFSZ;", folder.path()), 1, "cannot write");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn a_killed_run_leaves_nothing_that_looks_like_a_set() {
    let folder = tempdir().unwrap();
    assert_eq!(run_with_small_files("", folder.path()).status.code(), None);
    let left: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["unfinished"]);
    assert_fails(&run(&["--scale", "0.05"], folder.path()), 2, "unfinished set");
}

#[test]
fn a_folder_that_should_exist_is_not_made() {
    let parent = tempdir().unwrap();
    let (generator, gone) = (generator("0.05").into_existing_folder(), parent.path().join("gone"));
    assert!(generator.write(&gone, |_| {}).is_err());
    assert!(!gone.exists());
    generator.write(parent.path(), |_| {}).unwrap();
}
