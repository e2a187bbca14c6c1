//! What the codes of errors and warnings mean.

/// An entry is a heading with its code, a line that sums it up, and the rest.
const ENTRIES: &str = include_str!("codes.md");

fn entries() -> impl Iterator<Item = (&'static str, &'static str)> {
    let entries = ENTRIES.split("\n## ").skip(1).filter_map(|entry| entry.split_once('\n'));
    entries.map(|(code, text)| (code.trim(), text.trim()))
}

/// Every code.
pub fn all() -> impl Iterator<Item = &'static str> {
    entries().map(|(code, _)| code)
}

/// What a code means, in Markdown, with a wrong and a right example.
pub fn explanation(code: &str) -> Option<&'static str> {
    entries().find(|(known, _)| *known == code).map(|(_, text)| text)
}

/// What a code means, in one line.
pub fn summary(code: &str) -> &'static str {
    explanation(code).and_then(|text| text.lines().next()).unwrap_or_default()
}
