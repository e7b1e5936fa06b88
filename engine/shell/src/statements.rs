//! The forms of the statements, for `.help`.

const FORMS: &str = include_str!("statements.txt");

/// Those that start with the words. Others may stand between them. Failing that, those that have such a clause.
pub fn forms_of(topic: &str) -> Vec<&'static str> {
    let wanted = topic.to_uppercase();
    let starts_so = |form: &&str| {
        let mut words =
            form.lines().next().unwrap_or_default().split([' ', '[', ']']).filter(|word| !word.is_empty());
        let mut wanted = wanted.split_whitespace();
        wanted.next() == words.next() && wanted.all(|word| words.any(|own| own == word))
    };
    let forms = || FORMS.split("\n\n").map(str::trim_end);
    let found: Vec<_> = forms().filter(starts_so).collect();
    let has_clause =
        |form: &&str| form.contains(&format!("[{wanted} ")) || form.contains(&format!("[{wanted}]"));
    if found.is_empty() { forms().filter(has_clause).collect() } else { found }
}

/// Each once.
pub fn verbs() -> Vec<&'static str> {
    let mut verbs: Vec<_> = FORMS.split("\n\n").filter_map(|form| form.split_whitespace().next()).collect();
    verbs.dedup();
    verbs
}
