//! Proving a rule that need hold only over the reals, or else in floats on finite inputs.

use rules_runtime::internal::Primitive::Equal;

use super::Trial;
use crate::claim::Condition;
use crate::decide::{Decider, Decision, is_opaque};
use crate::graph::{Laws, Term};
use crate::reals::{RealClaim, RealLane, float_failure};
use crate::verdict::{Doubt, Finding};

impl Trial<'_> {
    fn real(&self) -> &RealClaim {
        self.real.as_ref().expect("only an inexact rule is read over the reals")
    }

    fn real_lane(&self, lane: usize) -> &RealLane {
        &self.real().lanes[lane]
    }

    pub(super) fn prove_inexact(&mut self, lane: usize, decider: &mut Decider<'_>) -> Finding {
        if !self.seen.is_real && !self.may_have_real_value(lane, decider) {
            return self.prove_without_reals(lane, decider);
        }
        let doubt = match self.settle(Laws::Real, decider, |trial| trial.real_lane(lane).failure) {
            Some(Finding::Open(doubt)) if !doubt.is_passing() => doubt,
            Some(finding) => return finding,
            None if self.everything.iter().any(|&term| is_opaque(&self.claim.graph, term)) => Doubt::Transcendental,
            None => Doubt::Rounding,
        };
        if self.holds_apart_from_zeros(lane, decider) {
            return Finding::Holds;
        }
        match self.settle(Laws::Ieee, decider, |trial| trial.real_lane(lane).finite_failure) {
            Some(Finding::Open(lasting)) if !lasting.is_passing() => Finding::Open(doubt),
            finding => finding.unwrap_or(Finding::Open(doubt)),
        }
    }

    /// Whether the rule can fire on finite inputs, and its search have a real value there.
    fn may_have_real_value(&mut self, lane: usize, decider: &mut Decider<'_>) -> bool {
        let needs = [(self.real().inputs_are_finite, Laws::Ieee), (self.real_lane(lane).search_exists, Laws::Real)];
        needs.into_iter().all(|(need, laws)| !matches!(self.decide(need, laws, decider), Decision::Impossible))
    }

    /// A rule about NaN or infinity fires all the same, so it must hold in floats: on finite inputs where its search is
    /// a number, or if there are none such, on all inputs.
    fn prove_without_reals(&mut self, lane: usize, decider: &mut Decider<'_>) -> Finding {
        let is_finite_case = self.real_lane(lane).is_finite_case;
        let has_finite_case = match self.decide(is_finite_case, Laws::Ieee, decider) {
            Decision::Open(doubt) => return Finding::Open(doubt),
            decision => matches!(decision, Decision::Example(_)),
        };
        // From here on, a difference in floats refutes the rule. Shrinking keeps to the case that it was found in.
        let real = self.real.take();
        let conditions = self.claim.conditions.len();
        if has_finite_case {
            self.claim.conditions.push(Condition { test: is_finite_case, subject: None });
        }
        let failure = |trial: &mut Self| {
            let failure = float_failure(&mut trial.claim, lane);
            trial.claim.lanes[lane].failure = failure;
            trial.everything = trial.claim.cone();
            failure
        };
        let finding = self.settle(Laws::Ieee, decider, failure).unwrap_or(Finding::Open(Doubt::Rounding));
        self.claim.conditions.truncate(conditions);
        self.real = real;
        finding
    }

    /// `1 / (1 / x)` has no real value at 0, yet in floats it is right there. So this proves a rule in floats where
    /// some input is a zero, and over the reals elsewhere.
    fn holds_apart_from_zeros(&mut self, lane: usize, decider: &mut Decider<'_>) -> bool {
        let RealLane { failure, finite_failure, .. } = *self.real_lane(lane);
        let mut tests: Vec<Term> = Vec::new();
        for input in self.real().float_inputs.clone() {
            let is_right_at = |zero: f64| {
                let is_zero = self.claim.graph.with_number(Equal, input, zero);
                let goal = self.claim.graph.all([is_zero, finite_failure]);
                let mut brief = Decider { budget: decider.budget / 16, is_thorough: false, ..*decider };
                matches!(self.decide(goal, Laws::Ieee, &mut brief), Decision::Impossible)
            };
            if [0.0, -0.0].into_iter().all(is_right_at) {
                let is_zero = self.claim.graph.is_zero(input);
                tests.push(self.claim.graph.not(is_zero));
            }
        }
        let goal = self.claim.graph.all(tests.into_iter().chain([failure]));
        goal != failure && matches!(self.decide(goal, Laws::Real, decider), Decision::Impossible)
    }
}
