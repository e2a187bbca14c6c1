//! `nir-rules check`.

use std::collections::HashSet;
use std::hash::Hash;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nir_workbench::{counted, lint};
use rules_dsl::{Checked, Diagnostic, Disk, Files, Severity, Sources, Span};

use crate::files::{self, Purpose, PythonOptions};
use crate::output::diagnostics::FindingFormat;
use crate::output::failure::{Failure, Outcome};
use crate::output::findings::Findings;

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` files, or Mesa's `.py` files, which are executed
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    python: PythonOptions,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// How to print what is found
    #[arg(long, value_enum, default_value_t)]
    format: FindingFormat,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (mut errors, mut warnings, mut rules) = (0, 0, 0);
    let (mut outcome, mut findings) = (Ok(()), Findings::new(arguments.format));
    // Two of the files may include a third.
    let mut shown = HashSet::new();
    for path in &arguments.files {
        let Ok(checked) = read_and_lint(path, &arguments.python).map_err(|failure| failure.record(&mut outcome)) else {
            continue;
        };
        rules += checked.set.rules().count();
        for diagnostic in &checked.diagnostics {
            if shown.insert(identity(diagnostic, &checked.set.sources)) {
                errors += u64::from(diagnostic.severity == Severity::Error);
                warnings += u64::from(diagnostic.severity == Severity::Warning);
                findings.show(diagnostic, &checked.set.sources)?;
            }
        }
    }
    findings.finish("check", arguments.deny_warnings)?;
    if arguments.format != FindingFormat::Json && outcome.is_ok() {
        let (errors, warnings) = (counted(errors, "error"), counted(warnings, "warning"));
        writeln!(io::stderr(), "{errors}, {warnings}; {} accepted", counted(rules as u64, "rule"))?;
    }
    let has_findings = errors > 0 || arguments.deny_warnings && warnings > 0;
    if has_findings { outcome.and(Err(Failure::Findings)) } else { outcome }
}

/// What tells a finding from another, by whichever path its file was reached.
fn identity(diagnostic: &Diagnostic, sources: &Sources) -> impl Hash + Eq + use<> {
    let place = |span: Span| (Disk::default().identity(&sources.file(span.file).path), span.range());
    let labels: Vec<_> = diagnostic.labels.iter().map(|(span, _)| place(*span)).collect();
    (place(diagnostic.span), diagnostic.message.clone(), labels, diagnostic.notes.clone())
}

/// A file with its errors and all its warnings.
fn read_and_lint(path: &Path, python: &PythonOptions) -> Outcome<Checked> {
    let mut checked = files::read_rules(path, python, Purpose::Run)?;
    lint(&mut checked).map_err(|error| Failure::cannot("lint", path, &error))?;
    Ok(checked)
}
