//! Power cuts. Every operation is noted, and after each the folder is rebuilt as the disk might have had it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::{AFTER, BEFORE, CHANGE, Faulty, Operation, SETUP, run, sums};
use crate::api::Database;

/// Writes below `into` what is left of `root` if the power fails after these operations. Content that was not synced is
/// cut in half. Of the changes to a folder that were not synced, those survive for which `survives` says so.
fn rebuild(operations: &[Operation], root: &Path, into: &Path, mut survives: impl FnMut() -> bool) {
    let mut contents = HashMap::<&Path, (Vec<u8>, usize)>::new();
    // Each name, and the name under which its file was created.
    let mut names = HashMap::<&Path, &Path>::new();
    for (position, operation) in operations.iter().enumerate() {
        let mut lasts = |name: &Path| {
            let syncs = |later: &Operation| matches!(later, Operation::SyncDir(folder) if Some(&**folder) == name.parent());
            operations[position..].iter().any(syncs) || survives()
        };
        match operation {
            Operation::Create(path) if lasts(path) => _ = names.insert(path, path),
            Operation::Link(existing, new) if lasts(new) => _ = names.insert(new, existing),
            Operation::Remove(path) if lasts(path) => _ = names.remove(&**path),
            Operation::Write(path, bytes) => contents.entry(path).or_default().0.extend(bytes),
            Operation::Sync(path) => contents.get_mut(&**path).into_iter().for_each(|it| it.1 = it.0.len()),
            _ => {}
        }
    }
    for (name, file) in names {
        let path = into.join(name.strip_prefix(root).unwrap());
        let (content, synced) = contents.get(file).cloned().unwrap_or_default();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &content[..synced.midpoint(content.len())]).unwrap();
    }
}

#[test]
fn after_a_power_cut_at_any_moment_the_database_is_the_old_or_the_new() {
    let fs = Faulty::default();
    let folder = tempfile::tempdir().unwrap();
    let [start, committed, end] = [SETUP, CHANGE, "VACUUM RETAIN 0 HOURS"].map(|sql| {
        run(&fs, folder.path(), sql).unwrap();
        fs.0.lock().operations.len()
    });
    let operations = fs.0.lock().operations.clone();
    let mut seen = HashSet::new();
    for moment in start..=end {
        // None of the unsynced changes, all, and twelve mixes.
        for choices in
            [0, u64::MAX].into_iter().chain((1..=12_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)))
        {
            let disk = tempfile::tempdir().unwrap();
            let mut choices = choices;
            rebuild(&operations[..moment], folder.path(), disk.path(), || {
                choices = choices.rotate_left(1);
                choices & 1 == 1
            });
            let state = sums(disk.path());
            assert!(
                state == AFTER || state == BEFORE && moment < committed,
                "{state} after {:?}",
                operations[moment - 1]
            );
            // `VACUUM` syncs its removals together, so an old version may be left without its successor.
            let mut problems = Database::check(disk.path()).unwrap().problems;
            problems
                .retain(|problem| moment <= committed || !problem.to_string().ends_with(".json is missing"));
            assert!(problems.is_empty(), "{problems:?} after {:?}", operations[moment - 1]);
            seen.insert(state);
        }
    }
    assert_eq!(seen.len(), 2);
}
