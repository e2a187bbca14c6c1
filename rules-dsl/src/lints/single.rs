//! The lints that look at one rule alone.

use rules_runtime::internal::{mask, signed};

use super::solver::{Answer, Solver};
use super::warn;
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{Constant, NodeKind, Rule, RuleSet};

/// Returns false if the rule can never fire, so that no other lint says so again.
pub fn lint(set: &RuleSet, solver: &Solver<'_>, rule: &Rule, findings: &mut Findings) -> bool {
    if rule.can_fire() {
        truncated_literals(rule, findings);
    }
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

/// A float that is exact at no size is found by the size checker, since that keeps the rule from matching at all.
fn truncated_literals(rule: &Rule, findings: &mut Findings) {
    for node in rule.terms.search() {
        let NodeKind::Constant(constant @ Constant::Int(value)) = node.kind else { continue };
        let Some(bits) = rule.terms.classes[node.class].sizes.iter().next_back() else { continue };
        let kept = value & mask(bits);
        if kept != value && signed(value, bits) as u64 != value {
            let unit = if bits == 1 { "bit" } else { "bits" };
            let message = format!("no size can match `{constant}`: its operand has at most {bits} {unit}");
            let warning = Diagnostic::warning("unmatchable-literal", node.head, message);
            warn(findings, rule, warning.label(node.head, format!("truncated, this matches {kept:#x} instead")));
        }
    }
}
