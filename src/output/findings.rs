//! What `check` and `prove` find, in the format that was asked for. Some formats are one document, written at the end.

use std::collections::HashMap;
use std::io;

use rules_dsl::{Diagnostic, Severity, Sources, Span};

use super::diagnostics::{self, FindingFormat};
use super::{gitlab, junit};

/// A rule that was judged, or a finding that is about no such rule.
pub struct Case {
    /// What it is called in a list of tests.
    pub name: String,
    /// It differs from that of every other case, and does not change as lines move.
    pub fingerprint: String,
    /// As [`diagnostics::repository_path`].
    pub path: String,
    pub line: usize,
    pub finding: Option<Finding>,
}

pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    /// With its source lines.
    pub text: String,
}

pub struct Findings {
    format: FindingFormat,
    cases: Vec<Case>,
    /// How many cases have each identity.
    counts: HashMap<String, usize>,
}

impl Findings {
    pub fn new(format: FindingFormat) -> Findings {
        Findings { format, cases: Vec::new(), counts: HashMap::new() }
    }

    /// Shows a diagnostic that is no verdict.
    pub fn show(&mut self, diagnostic: &Diagnostic, sources: &Sources) -> io::Result<()> {
        let identity = format!("{} {}", diagnostic.code, sources.text(diagnostic.span));
        self.add(&diagnostic.message, &identity, diagnostic.span, Some(diagnostic), sources)
    }

    /// Adds a case, and shows what is wrong with it.
    pub fn add(
        &mut self,
        name: &str,
        identity: &str,
        span: Span,
        fault: Option<&Diagnostic>,
        sources: &Sources,
    ) -> io::Result<()> {
        if matches!(self.format, FindingFormat::Gitlab | FindingFormat::Junit) {
            let place = sources.location(span);
            let path = diagnostics::repository_path(place.path);
            let count = self.counts.entry(format!("{path} {identity}")).or_default();
            *count += 1;
            let fingerprint = rules_prover::digest((&path, identity, *count as u64));
            let finding = fault.map(|it| Finding {
                severity: it.severity,
                code: it.code,
                message: it.message.clone(),
                text: it.render(sources, false),
            });
            self.cases.push(Case { name: name.to_owned(), fingerprint, path, line: place.line, finding });
        }
        fault.map_or(Ok(()), |fault| diagnostics::show(fault, sources, self.format))
    }

    /// `command` names the suite of tests. With `deny_warnings`, a warning fails its test.
    pub fn finish(self, command: &str, deny_warnings: bool) -> io::Result<()> {
        match self.format {
            FindingFormat::Gitlab => gitlab::write(&self.cases, io::stdout().lock()),
            FindingFormat::Junit => junit::write(command, &self.cases, deny_warnings, io::stdout().lock()),
            _ => Ok(()),
        }
    }
}
