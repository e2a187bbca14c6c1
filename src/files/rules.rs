//! The rules that a command runs: those of a file, or the library that is built in.

use std::path::Path;
use std::sync::LazyLock;

use nir_workbench::{Opcodes, Optimiser};
use rules_dsl::{Checked, Embedded, RuleSet};

use super::{Purpose, PythonOptions, STANDARD, read_rules};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

/// The library as checked rules, for commands that speak of the rules that generated code only runs.
pub static LIBRARY: LazyLock<RuleSet> = LazyLock::new(|| {
    let checked = rules_dsl::check(&Embedded(nir_library::FILES), "rules/library.rules".as_ref(), Some(&STANDARD));
    checked.expect("the library is built in").set
});

/// The rules of a file, after its errors are shown.
pub fn load_rules(path: &Path) -> Outcome<RuleSet> {
    without_errors(read_rules(path, &PythonOptions::default(), Purpose::Run)?)
}

/// Shows the errors of a file, and fails if there are any.
pub fn without_errors(checked: Checked) -> Outcome<RuleSet> {
    checked.errors().try_for_each(|error| diagnostics::show(error, &checked.set.sources, FindingFormat::Text))?;
    if checked.errors().next().is_some() { Err(Failure::Findings) } else { Ok(checked.set) }
}

/// The passes of `rules`, or else of the library, with an error as a command's failure.
pub fn optimiser<'a, O: Opcodes + 'a>(
    opcodes: O,
    rules: Option<&'a RuleSet>,
    pass: Option<&str>,
    settings: &[String],
) -> Outcome<Optimiser<'a, O>> {
    let compiled = if rules.is_none() { opcodes.library(pass, settings) } else { None };
    let interpreted = || Optimiser::interpreting(opcodes, rules.unwrap_or_else(|| &LIBRARY), pass, settings);
    compiled.unwrap_or_else(interpreted).map_err(|error| Failure::configuration(error, rules))
}

/// Evaluates a generic call with the given `Option<Declared>` as `$opcodes`, or else with NIR's.
macro_rules! with_opcodes {
    ($declared:expr, |$opcodes:ident| $call:expr) => {
        match $declared {
            Some($opcodes) => $call,
            None => {
                let $opcodes = nir_workbench::Nir;
                $call
            }
        }
    };
}
pub(crate) use with_opcodes;
