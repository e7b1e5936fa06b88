//! The forms of the statements, for `.help`.

const FORMS: &str = include_str!("statements.txt");

/// Those that start with the words. Others may stand between them.
pub fn forms_of(topic: &str) -> Vec<&'static str> {
    let wanted = topic.to_uppercase();
    let starts_so = |form: &&str| {
        let mut words =
            form.lines().next().unwrap_or_default().split([' ', '[', ']']).filter(|word| !word.is_empty());
        let mut wanted = wanted.split_whitespace();
        wanted.next() == words.next() && wanted.all(|word| words.any(|own| own == word))
    };
    FORMS.split("\n\n").map(str::trim_end).filter(starts_so).collect()
}

/// Each once.
pub fn verbs() -> Vec<&'static str> {
    let mut verbs: Vec<_> = FORMS.split("\n\n").filter_map(|form| form.split_whitespace().next()).collect();
    verbs.dedup();
    verbs
}
