//! The rule library as checked rules, for commands that speak of the rules that generated code only runs.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use rules_dsl::{Embedded, RuleSet};

use crate::files::STANDARD;
use crate::optimiser::load_rules;
use crate::output::failure::Outcome;

/// The path and text of each file under `rules/` that is not of the prelude.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rule_files.rs"));

pub static LIBRARY: LazyLock<RuleSet> = LazyLock::new(|| {
    let checked = rules_dsl::check(&Embedded(FILES), "rules/library.rules".as_ref(), Some(&STANDARD));
    checked.expect("the library is built in").set
});

/// The rules of a file, or else the library's.
pub fn unless_given(file: Option<&Path>) -> Outcome<Cow<'static, RuleSet>> {
    file.map_or_else(|| Ok(Cow::Borrowed(&*LIBRARY)), |file| load_rules(file).map(Cow::Owned))
}
