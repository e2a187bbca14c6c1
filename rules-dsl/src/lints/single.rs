//! The lints that look at one rule alone.

use super::warn;
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{Pass, Rule, RuleSet};
use crate::option_solver::{Answer, Solver};

/// Returns the rules that can fire, so that no other lint speaks of the rest again.
pub fn lint<'a>(set: &RuleSet, solver: &Solver<'_>, pass: &'a Pass, findings: &mut Findings) -> Vec<&'a Rule> {
    pass.rules.iter().filter(|rule| can_be_enabled(set, solver, rule, findings) && rule.can_fire()).collect()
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
