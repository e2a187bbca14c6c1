//! Proving a rule that need hold only over the reals, or else in floats on finite inputs.

use rules_runtime::internal::Primitive::{Equal, FloatEqual};

use super::{Outcome, Trial};
use crate::decide::{Decider, Decision};
use crate::graph::{Laws, Node, Term};
use crate::query::Query;
use crate::smt::is_transcendental;
use crate::verdict::Doubt;

impl Trial {
    pub(super) fn prove_inexact(&mut self, lane: usize, decider: &mut Decider<'_>) -> Outcome {
        let Some(real) = &self.real else { return self.prove_exact(lane, decider) };
        let (search_exists, failure) = (real.lanes[lane].search_exists, real.lanes[lane].failure);
        let is_about_reals = self.witnesses.is_real || {
            let tests = [&real.conditions[..], &[search_exists]].concat();
            !matches!(decider.decide(&Query::new(&self.claim.graph, &tests, Laws::Real)), Decision::Impossible)
        };
        if !is_about_reals {
            // A rule about NaN or infinity must hold as it stands, or says nothing.
            return match self.decide(self.claim.lanes[lane].failure, Laws::Ieee, decider) {
                Decision::Impossible => Outcome::Holds,
                Decision::Open(doubt) => Outcome::Open(doubt),
                Decision::Example(_) => Outcome::Vacuous,
            };
        }
        let doubt = match self.decide(failure, Laws::Real, decider) {
            Decision::Impossible => return Outcome::Holds,
            Decision::Example(assignment) if self.refutes(&assignment) => return Outcome::Fails(assignment),
            Decision::Example(_) if self.has_transcendental() => Doubt::Transcendental,
            Decision::Example(_) => Doubt::Rounding,
            Decision::Open(doubt) if doubt.is_passing() => return Outcome::Open(doubt),
            Decision::Open(doubt) => doubt,
        };
        if self.holds_apart_from_zeros(lane, decider) {
            return Outcome::Holds;
        }
        let goal = self.finite_failure(lane);
        match self.decide(goal, Laws::Ieee, decider) {
            Decision::Impossible => Outcome::Holds,
            Decision::Example(assignment) if self.refutes(&assignment) => Outcome::Fails(assignment),
            Decision::Open(passing) if passing.is_passing() => Outcome::Open(passing),
            _ => Outcome::Open(doubt),
        }
    }

    /// True where the floats themselves differ, by more than the sign of zero, though the inputs are finite and the
    /// search is a number. A rule that never fails so needs no proof over the reals.
    fn finite_failure(&mut self, lane: usize) -> Term {
        let (real, sides) = (self.real.as_ref().expect("only inexact rules are excused"), self.claim.lanes[lane]);
        let graph = &mut self.claim.graph;
        let mut tests = vec![real.inputs_are_finite, sides.failure];
        if real.lanes[lane].is_float {
            let equal = graph.apply(FloatEqual, &[sides.search.bits, sides.replacement.bits]);
            let excuses = [graph.is_nan(sides.search.bits), graph.all([sides.replacement.defined, equal])];
            let is_excused = graph.any(excuses);
            tests.push(graph.not(is_excused));
        }
        graph.all(tests)
    }

    /// `1 / (1 / x)` has no real value at 0, yet in floats it is right there. So this proves a rule in floats where
    /// some input is a zero, and over the reals elsewhere.
    fn holds_apart_from_zeros(&mut self, lane: usize, decider: &mut Decider<'_>) -> bool {
        let (finite_failure, is_float) = (self.finite_failure(lane), self.claim.graph.read_as_float());
        let Some(real) = &self.real else { return false };
        let (real_failure, mut tests) = (real.lanes[lane].failure, Vec::new());
        for input in self.claim.inputs.clone().into_iter().filter(|input| is_float[input.index()]) {
            let is_right_at = |zero: f64| {
                let is_zero = self.claim.graph.with_number(Equal, input, zero);
                let goal = self.claim.graph.all([is_zero, finite_failure]);
                let mut brief = Decider { budget: decider.budget / 16, ..*decider };
                matches!(self.decide(goal, Laws::Ieee, &mut brief), Decision::Impossible)
            };
            if [0.0, -0.0].into_iter().all(is_right_at) {
                let is_zero = self.claim.graph.is_zero(input);
                tests.push(self.claim.graph.not(is_zero));
            }
        }
        let goal = self.claim.graph.all(tests.into_iter().chain([real_failure]));
        goal != real_failure && matches!(self.decide(goal, Laws::Real, decider), Decision::Impossible)
    }

    fn has_transcendental(&self) -> bool {
        self.everything.iter().any(
            |&term| matches!(self.claim.graph.node(term), Node::Apply(primitive, _) if is_transcendental(primitive)),
        )
    }
}
