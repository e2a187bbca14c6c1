//! Showing verdicts, and telling whether the run fails.

use std::io::{self, Write};

use nir_workbench::counted;
use rules_dsl::internal::model::Rule;
use rules_dsl::{Diagnostic, RuleSet};
use rules_prover::{Deviation, Doubt, Gate, Prover, Verdict, rule_id, worst_error};

use super::{Job, json};
use crate::files;
use crate::output::diagnostics::FindingFormat;
use crate::output::findings::Findings;

pub struct Judged {
    pub verdict: Verdict,
    /// If its search is always undefined.
    pub warning: Option<Diagnostic>,
    /// The worst error, if it is inexact or would be with a mark.
    pub deviation: Option<Deviation>,
}

impl Judged {
    pub fn of(prover: &Prover, set: &RuleSet, rule: &Rule) -> Judged {
        let verdict = prover.prove(set, rule);
        let deviation = match &verdict {
            Verdict::Inexact => worst_error(set, rule),
            Verdict::Refuted(refutation) => refutation.deviation.clone(),
            _ => None,
        };
        Judged { verdict, warning: prover.always_undefined(set, rule), deviation }
    }
}

pub struct Printer {
    format: FindingFormat,
    findings: Findings,
    /// One for each file.
    gates: Vec<Gate>,
    counts: [(&'static str, u64); 6],
    /// How many rules and declarations fail, and how many of the rules only for lack of a solver.
    failures: u64,
    lack_solver: u64,
}

impl Printer {
    pub fn new(format: FindingFormat, allowed: &[String], files: usize) -> Printer {
        let (gates, counts) = (vec![Gate::new(allowed); files], Verdict::NAMES.map(|name| (name, 0)));
        // JSON records are verdicts alone.
        let findings = Findings::new(if format == FindingFormat::Json { FindingFormat::Text } else { format });
        Printer { format, findings, gates, counts, failures: 0, lack_solver: 0 }
    }

    pub fn show(&mut self, diagnostic: &Diagnostic, set: &RuleSet) -> io::Result<()> {
        self.findings.show(diagnostic, &set.sources)
    }

    pub fn property(&mut self, file: usize, set: &RuleSet, error: &Diagnostic) -> io::Result<()> {
        if self.gates[file].admits_property(error) {
            return Ok(());
        }
        self.failures += 1;
        self.show(error, set)
    }

    pub fn rule(
        &mut self,
        Job { file, set, pass, rule }: Job<'_>,
        judged @ Judged { verdict, warning, deviation }: &Judged,
    ) -> io::Result<()> {
        let passes = self.gates[file].admits(rule, verdict);
        self.counts.iter_mut().filter(|(name, _)| *name == verdict.name()).for_each(|(_, count)| *count += 1);
        self.failures += u64::from(!passes);
        warning.iter().try_for_each(|warning| self.show(warning, set))?;
        if self.format == FindingFormat::Json {
            return writeln!(io::stdout(), "{}", json::record(set, pass, rule, judged, passes));
        }
        if let Some(deviation) = deviation.as_ref().filter(|_| passes && *verdict == Verdict::Inexact) {
            let place = set.sources.location(rule.origin.span);
            writeln!(io::stderr(), "{}:{}: inexact; {}", files::shown(place.path), place.line, deviation.measured())?;
        }
        // That there is no solver is shown at the first rule, and counted for the rest.
        let lacks_solver = !passes && *verdict == Verdict::Tested(Doubt::NoSolver);
        self.lack_solver += u64::from(lacks_solver);
        let is_counted = lacks_solver
            && self.lack_solver > 1
            && !matches!(self.format, FindingFormat::Gitlab | FindingFormat::Junit);
        let (name, error) = (
            format!("{pass}: {}", rule.display(set)),
            verdict.diagnostic(set, rule).filter(|_| !passes && !is_counted),
        );
        self.findings.add(&name, &rule_id(set, rule), rule.origin.span, error.as_ref(), &set.sources)
    }

    pub fn unneeded_allows(&mut self, sets: &[RuleSet]) -> io::Result<()> {
        let mut files = self.gates.iter().zip(sets);
        files.try_for_each(|(gate, set)| {
            gate.unneeded_allows().try_for_each(|warning| self.findings.show(&warning, &set.sources))
        })
    }

    /// Sums up, and returns whether everything passes. `unchanged` rules were in the base.
    pub fn finish(self, unchanged: Option<usize>) -> io::Result<bool> {
        self.findings.finish("prove", false)?;
        if self.lack_solver > 1 {
            let more = counted(self.lack_solver - 1, "more rule");
            writeln!(io::stderr(), "error: the same goes for {more}; `--allow tested` passes them all")?;
        }
        if self.format != FindingFormat::Json {
            let rules = counted(self.counts.iter().map(|(_, count)| count).sum(), "rule");
            let base = unchanged.map(|count| format!("; {count} more as in the base")).unwrap_or_default();
            writeln!(
                io::stderr(),
                "{rules}: {}{base}",
                self.counts.map(|(name, count)| format!("{count} {name}")).join(", ")
            )?;
        }
        Ok(self.failures == 0)
    }
}
