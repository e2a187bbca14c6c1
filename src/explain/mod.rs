//! `nir-rules explain`.

use rules_dsl::nearest_name;

use crate::files;
use crate::output::failure::{Failure, Outcome};

/// An entry is a heading with its code, a line that sums it up, and the rest.
const ENTRIES: &str = include_str!("codes.md");

#[derive(clap::Args)]
pub struct Arguments {
    /// What stands in brackets after `error` or `warning`, such as `size-pinned`. Without it, all codes are listed
    code: Option<String>,
}

fn entries() -> impl Iterator<Item = (&'static str, &'static str)> {
    let entries = ENTRIES.split("\n## ").skip(1).filter_map(|entry| entry.split_once('\n'));
    entries.map(|(code, text)| (code.trim(), text.trim()))
}

fn entry(code: &str) -> Option<&'static str> {
    entries().find(|(known, _)| *known == code).map(|(_, text)| text)
}

pub fn codes() -> impl Iterator<Item = &'static str> {
    entries().map(|(code, _)| code)
}

/// What a code means, in one line.
pub fn summary(code: &str) -> &'static str {
    entry(code).and_then(|text| text.lines().next()).unwrap_or_default()
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Some(code) = &arguments.code else {
        return files::print(|out| codes().try_for_each(|code| writeln!(out, "{code:<20} {}", summary(code))));
    };
    let text = entry(code).ok_or_else(|| {
        let advice = nearest_name(code, codes()).map(|code| format!("did you mean `{code}`?"));
        let advice = advice.unwrap_or_else(|| "`nir-rules explain` lists them".to_owned());
        Failure::Error(format!("there is no code `{}`; {advice}", files::printable(code)))
    })?;
    files::print(|out| writeln!(out, "{text}"))
}
