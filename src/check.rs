//! `nir-rules check`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use rules_dsl::Severity;

use crate::diagnostics::{self, Format};
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// How to print what is found
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (mut errors, mut warnings, mut rules) = (0, 0, 0);
    let mut unreadable = None;
    // Two of the files may include a third.
    let mut shown = HashSet::new();
    for path in &arguments.files {
        let checked = match files::read_rules(path) {
            Ok(checked) => checked,
            Err(failure) => {
                unreadable = Some(failure.show());
                continue;
            }
        };
        rules += checked.set.rules().count();
        for diagnostic in &checked.diagnostics {
            if shown.insert(diagnostic.render(&checked.set.sources, false)) {
                *(if diagnostic.severity == Severity::Error { &mut errors } else { &mut warnings }) += 1;
                diagnostics::show(diagnostic, &checked.set.sources, arguments.format)?;
            }
        }
    }
    if arguments.format == Format::Text && unreadable.is_none() {
        let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        writeln!(
            io::stderr(),
            "{}, {}; {} accepted",
            count(errors, "error"),
            count(warnings, "warning"),
            count(rules, "rule")
        )?;
    }
    let has_findings = errors > 0 || arguments.deny_warnings && warnings > 0;
    unreadable.or(has_findings.then_some(Failure::Findings)).map_or(Ok(()), Err)
}
