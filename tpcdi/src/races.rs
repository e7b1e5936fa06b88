//! A step that read a table while another was writing it would get a result that depends on timing.

use std::collections::HashSet;

use crate::script::Step;

/// The words of a step's SQL, without comments, texts, and the queries of views, which read nothing yet.
fn words<'a>(step: &Step<'a>) -> Vec<&'a str> {
    let of_statement = |sql: &'a str| {
        let code = sql.lines().flat_map(|line| line.split("--").take(1));
        let unquoted = code.flat_map(|line| line.split('\'').step_by(2));
        let all = unquoted.flat_map(|part| part.split(|it: char| !it.is_alphanumeric() && it != '_'));
        let mut words: Vec<_> = all.filter(|word| !word.is_empty()).collect();
        if let Some(view) = words.iter().take(5).position(|word| is_any(word, &["VIEW"])) {
            words.truncate(view + 2);
        }
        words
    };
    step.script.statements().iter().flat_map(|statement| of_statement(statement.sql)).collect()
}

fn is_any(word: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
}

/// The words that follow one of the keywords.
fn named<'a>(words: &[&'a str], keywords: &[&str]) -> Vec<&'a str> {
    words.windows(2).filter(|pair| is_any(pair[0], keywords)).map(|pair| pair[1]).collect()
}

fn awaited_by(steps: &[Step], step: usize) -> HashSet<usize> {
    let (mut found, mut open) = (HashSet::new(), vec![step]);
    while let Some(next) = open.pop() {
        open.extend(steps[next].after.iter().filter(|&&earlier| found.insert(earlier)));
    }
    found
}

/// Has a step wait for those that write what it reads, unless their headers have them wait for it.
pub(crate) fn await_writers(steps: &mut [Step]) {
    let words: Vec<_> = steps.iter().map(words).collect();
    let written: Vec<_> =
        words.iter().map(|words| named(words, &["INTO", "UPDATE", "TABLE", "VIEW"])).collect();
    for (reader, own) in words.iter().enumerate() {
        let read = named(own, &["FROM", "JOIN", "UPDATE"]).into_iter().filter(|word| !is_any(word, &["SET"]));
        let read: Vec<_> = read.collect();
        for writer in (0..steps.len())
            .filter(|&it| it != reader && read.iter().any(|table| is_any(table, &written[it])))
        {
            if !awaited_by(steps, writer).contains(&reader) {
                steps[reader].after.push(writer);
            }
        }
    }
}
