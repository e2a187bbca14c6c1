//! One resolved rule to one checked rule.

use super::lower::Lowering;
use super::{Typer, computed, infer};
use crate::diagnostic::has_error;
use crate::expand::Names;
use crate::model::{Guard, Rule, RuleModel};
use crate::resolve::UntypedRule;
use crate::slips;
use crate::syntax::Fallible;

impl Typer<'_> {
    /// The rule, if it has no error.
    pub(super) fn rule(&mut self, rule: UntypedRule, names: &Names) -> Option<Rule> {
        let UntypedRule { site, span, terms, enabled, inexact, approximate, allowed, has_error: failed } = rule;
        let (set, roots, mut of_types) = (&self.set, terms.roots.clone(), Vec::new());
        let (replacement, guard_roots) = (roots[0].0, &roots[1..]);
        let terms = infer(set, terms, &mut of_types);
        let mut diagnostics = computed::check(set, &terms, replacement);
        diagnostics.append(&mut of_types);
        if !has_error(&diagnostics) {
            let replacement_end = guard_roots.first().map_or(terms.nodes.len(), |&(root, _)| root.index());
            slips::variables::check(set, names, &terms, replacement_end, &mut diagnostics);
            slips::literals::check(set, &terms, &roots, span, &mut diagnostics);
        }
        let guards = if failed || has_error(&diagnostics) {
            None
        } else {
            let guards = guard_roots.iter().map(|&(root, _)| {
                let formula = Lowering::of_rule(set, &terms).finish(&[(root, None)], &mut self.formula_terms)?;
                Ok(Guard { root, formula })
            });
            guards.collect::<Fallible<_>>().map_err(|error| diagnostics.push(*error)).ok()
        };
        self.findings.report(&site, diagnostics.into_iter().filter(|found| !found.is_allowed_by(&allowed)));
        let (origin, guards) = (site.origin, guards?);
        Some(Rule(RuleModel { origin, terms, replacement, guards, enabled, inexact, approximate, allowed }))
    }
}
