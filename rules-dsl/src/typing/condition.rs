//! The formulas of conditions, and the sizes at which each can hold.

use rules_runtime::Flags;
use rules_runtime::internal::{Formula, Type};

use super::Typer;
use super::lower::Lowering;
use crate::diagnostic::Site;
use crate::model::{Condition, Extern, Test};
use crate::resolve::{UntypedCondition, UntypedTerms};

impl Typer<'_> {
    pub(super) fn define_conditions(&mut self, conditions: Vec<UntypedCondition>, terms: Vec<(UntypedTerms, Site)>) {
        let mut formulas: Vec<_> = terms.into_iter().map(|(terms, site)| self.formula(terms, &site)).collect();
        for UntypedCondition { name, operand, test, origin } in conditions {
            // A condition whose term has an error stays declared, so that the rules which use it get no error of their
            // own. Any test will do, since no code is made from such a file.
            let test = test.and_then(|test| with_formulas(test, &mut formulas)).unwrap_or(Test::Flag(Flags::NONE));
            let holds_at = |&bits: &u8| {
                test.of_size_alone().is_none_or(|test| test.run(&mut Vec::new(), |_| bits, |_, _| 0_u128) == 1)
            };
            let sizes = operand.sizes().iter().filter(holds_at).collect();
            let Type { kind, class, .. } = operand;
            self.set.conditions.push(Condition { name, kind, class, sizes, test, origin, in_prelude: false });
        }
    }

    fn formula(&mut self, untyped: UntypedTerms, site: &Site) -> Option<Formula> {
        let (root, _) = untyped.roots[0];
        let terms = self.declaration_terms(untyped, site)?;
        let formula = Lowering::of_rule(&self.set, &terms).finish(&[(root, None)], &mut self.formula_terms);
        self.findings.report_failure(site, formula)
    }
}

fn with_formulas(test: Test<usize>, formulas: &mut [Option<Formula>]) -> Option<Test> {
    let mut take = |index: usize| formulas[index].take();
    Some(match test {
        Test::EveryLane(term) => Test::EveryLane(take(term)?),
        Test::AnyLane(term) => Test::AnyLane(take(term)?),
        Test::Known(term) => Test::Known(take(term)?),
        Test::Flag(flag) => Test::Flag(flag),
        Test::Extern(Extern { function, asks_about_uses, options, guarantees, observes }) => {
            let [guarantees, observes] = [guarantees, observes].map(|term| take(term?));
            Test::Extern(Extern { function, asks_about_uses, options, guarantees, observes })
        }
    })
}
