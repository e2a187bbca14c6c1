//! The rules that a command runs: those of a file, or the library that is built in.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use nir_workbench::{Backend, Opcodes, Optimiser, counted, rule_place};
use rules_dsl::{Checked, Diagnostic, Embedded, RuleSet, Severity};

use super::{Purpose, PythonOptions, STANDARD, read_rules};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

/// The library as checked rules, for commands that speak of the rules that generated code only runs.
pub static LIBRARY: LazyLock<RuleSet> = LazyLock::new(|| built_in("rules/library.rules"));

/// The same of the built-in target: its own passes, which run after the library's, and its `select` block.
pub static RDNA2: LazyLock<RuleSet> = LazyLock::new(|| built_in("rules/rdna2.rules"));

fn built_in(path: &str) -> RuleSet {
    rules_dsl::check(&Embedded(nir_library::FILES), path.as_ref(), Some(&STANDARD)).expect("the file is built in").set
}

/// Fails unless that is the name of the built-in target.
pub fn require_built_in(target: &str) -> Outcome {
    if target == "rdna2" {
        return Ok(());
    }
    Err(Failure::Error(format!("only the target `rdna2` is built in; for `{target}`, give its file with `--rules`")))
}

/// The rules of a file, after its errors are shown. A rule of Mesa's that has one is left out.
pub fn load_rules(path: &Path) -> Outcome<RuleSet> {
    let checked = read_rules(path, &PythonOptions::default(), Purpose::Run)?;
    if !super::has_extension(path, "py") {
        return without_errors(checked);
    }
    warn_of_left_out(checked.errors().unique_by(|error| rule_place(&checked.set, error.span)), &checked.set)?;
    Ok(checked.set)
}

/// Shows the errors of a file, and fails if there are any.
pub fn without_errors(checked: Checked) -> Outcome<RuleSet> {
    checked.errors().try_for_each(|error| diagnostics::show(error, &checked.set.sources, FindingFormat::Text))?;
    if checked.errors().next().is_some() { Err(Failure::Findings) } else { Ok(checked.set) }
}

/// The passes of `rules`, or else those that are built in for the target or for none, with an error as a command's failure.
pub fn optimiser<'a, O: Opcodes + 'a>(
    opcodes: O,
    rules: Option<&'a RuleSet>,
    target: Option<&str>,
    passes: &[String],
    settings: &[String],
) -> Outcome<Optimiser<'a, O>> {
    let failure = |error| Failure::configuration(error, rules);
    let interpreted = |set| Optimiser::interpreting(opcodes, set, passes, settings).map_err(failure);
    match (rules, target) {
        (Some(set), _) => {
            let optimiser = interpreted(set)?;
            warn_of_left_out(optimiser.left_out(), set)?;
            Ok(optimiser)
        }
        (None, None) => {
            let compiled = opcodes.adopt(Optimiser::new(None, passes, settings).map_err(failure)?);
            compiled.map_or_else(|| interpreted(&LIBRARY), Ok)
        }
        (None, Some(target)) => {
            require_built_in(target)?;
            let compiled =
                Optimiser::compiled(nir_rdna2::options(), nir_rdna2::passes, passes, settings).map_err(failure)?;
            opcodes.adopt(compiled).ok_or_else(|| Failure::error("the built-in target takes only NIR's opcodes"))
        }
    }
}

/// What selects for a target after those passes. The settings of the built-in one are for the library alone.
pub fn backend<'a, O: Opcodes + 'a>(
    opcodes: O,
    rules: Option<&'a RuleSet>,
    target: &str,
    settings: &[String],
) -> Outcome<Backend<'a, O>> {
    let (set, settings) = rules.map_or_else(|| (&*RDNA2, &[][..]), |set| (set, settings));
    Backend::new(opcodes, set, target, settings).map_err(|error| Failure::configuration(error, Some(set)))
}

/// Shows the first of the rules that do not run for each cause, with their number.
pub fn warn_of_left_out<'a>(faults: impl Iterator<Item = &'a Diagnostic>, set: &RuleSet) -> io::Result<()> {
    let by_cause = faults.into_group_map_by(|fault| &fault.message).into_values();
    for faults in by_cause.sorted_by_key(|faults| faults[0].span) {
        let mut warning = faults[0].clone().note(format!("{} left out", counted(faults.len() as u64, "rule")));
        warning.severity = Severity::Warning;
        diagnostics::show_once(warning.render(&set.sources, true) + "\n")?;
    }
    Ok(())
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
