//! The lints that look at one rule alone.

use super::warn;
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{Rule, RuleSet};
use crate::option_solver::{Answer, Solver};

/// Returns false if the rule can never fire, so that no other lint says so again.
pub fn lint(set: &RuleSet, solver: &Solver<'_>, rule: &Rule, findings: &mut Findings) -> bool {
    can_be_enabled(set, solver, rule, findings) && rule.can_fire()
}

fn can_be_enabled(set: &RuleSet, solver: &Solver<'_>, rule: &Rule, findings: &mut Findings) -> bool {
    let Some(test) = &rule.enabled else { return true };
    let demands = [(&test.expression, true)];
    if solver.solve(&demands) != Answer::Never {
        return true;
    }
    let mut warning = Diagnostic::warning("never-enabled", test.span, "this option expression is never true");
    if solver.solve_despite_conflicts(&demands) != Answer::Never {
        warning.message += ", since a `conflict` refuses all options that make it so";
        for index in solver.conflicts_near(&demands).into_iter().take(4) {
            warning = warning.label(set.conflicts[index].span, "refused here");
        }
    }
    warn(findings, rule, warning);
    false
}
