//! The rules that a command runs: those of a file, or the library that is built in.

use std::path::Path;
use std::sync::LazyLock;

use nir_workbench::Optimiser;
use rules_dsl::{Embedded, RuleSet};

use super::{STANDARD, read_rules};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

/// The library as checked rules, for commands that speak of the rules that generated code only runs.
pub static LIBRARY: LazyLock<RuleSet> = LazyLock::new(|| {
    let checked = rules_dsl::check(&Embedded(nir_library::FILES), "rules/library.rules".as_ref(), Some(&STANDARD));
    checked.expect("the library is built in").set
});

/// The rules of a file, after its errors are shown.
pub fn load_rules(path: &Path) -> Outcome<RuleSet> {
    let checked = read_rules(path)?;
    checked.errors().try_for_each(|error| diagnostics::show(error, &checked.set.sources, FindingFormat::Text))?;
    if checked.errors().next().is_some() { Err(Failure::Findings) } else { Ok(checked.set) }
}

/// [`Optimiser::new`], with its error as a command's failure.
pub fn optimiser<'a>(rules: Option<&'a RuleSet>, pass: Option<&str>, settings: &[String]) -> Outcome<Optimiser<'a>> {
    Optimiser::new(rules, pass, settings).map_err(|error| Failure::configuration(error, rules))
}
