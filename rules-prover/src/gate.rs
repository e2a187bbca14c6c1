//! Which verdicts fail a run.

use std::collections::BTreeMap;

use rules_dsl::internal::model::Rule;
use rules_dsl::{Diagnostic, Span};

use crate::verdict::{Doubt, Verdict};

/// Lets through the rules of one set that are `proved` or `inexact`, or that are allowed their verdict.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    allowed: Vec<String>,
    /// For the place of each `allow` of a verdict: that verdict, and whether some rule has had it.
    marks: BTreeMap<(Span, String), bool>,
}

impl Gate {
    /// A gate that allows these of [`Verdict::ALLOWABLE`] to every rule.
    pub fn new(allowed: impl IntoIterator<Item = impl Into<String>>) -> Gate {
        Gate { allowed: allowed.into_iter().map(Into::into).collect(), marks: BTreeMap::new() }
    }

    fn allows(&self, verdict: &str) -> bool {
        !Verdict::ALLOWABLE.contains(&verdict) || self.allowed.iter().any(|name| name == verdict)
    }

    /// Whether a declaration passes in spite of this error of [`Prover::prove_property`](crate::Prover::prove_property).
    pub fn admits_property(&self, error: &Diagnostic) -> bool {
        self.allows(if error.code == "tested" { "tested" } else { "refuted" })
    }

    /// Whether a rule passes with this verdict. No `allow` on it excuses a solver that failed.
    pub fn admits(&mut self, rule: &Rule, verdict: &Verdict) -> bool {
        let has_failed = matches!(verdict, Verdict::Tested(Doubt::SolverFault(_)));
        // A solver might have given another verdict, which the rule may be right to expect.
        let is_provisional =
            matches!(verdict, Verdict::Tested(doubt) if doubt.is_passing() || *doubt == Doubt::NoSolver);
        let mut is_marked = false;
        for (name, span) in rule.allowed.iter().filter(|(name, _)| Verdict::ALLOWABLE.contains(&name.as_str())) {
            is_marked |= name == verdict.name();
            *self.marks.entry((*span, name.clone())).or_default() |= name == verdict.name() || is_provisional;
        }
        let lacks_bound = *verdict == Verdict::Inexact && crate::report::lacks_bound(rule);
        !lacks_bound && (self.allows(verdict.name()) || is_marked && !has_failed)
    }

    /// A warning for each `allow` of a verdict that no rule so far has had. The turns of a loop share their `allow`.
    pub fn unneeded_allows(&self) -> impl Iterator<Item = Diagnostic> {
        self.marks.iter().filter(|(_, is_needed)| !**is_needed).map(|((span, name), _)| {
            Diagnostic::warning("unneeded-allow", *span, format!("this rule's verdict is not `{name}`"))
                .help(format!("remove `allow '{name}'`"))
        })
    }
}
