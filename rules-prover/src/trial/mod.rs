//! Testing and proving a rule at one instance.

use rules_runtime::internal::Primitive::{Equal, FloatEqual};

use crate::claim::Claim;
use crate::decide::{Decider, Decision};
use crate::graph::{Laws, Node, Term};
use crate::instance::Sized;
use crate::query::{Query, bearing_on};
use crate::reals::RealClaim;
use crate::search::{Sampler, shrink};
use crate::smt::is_transcendental;
use crate::solver::Solver;
use crate::verdict::Doubt;
use crate::waivers::Added;

/// How a rule is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leave {
    pub added: Added,
    pub over_reals: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The conditions cannot be met.
    Vacuous,
    Holds,
    Open(Doubt),
    Fails(Vec<u64>),
}

pub struct Trial {
    claim: Claim,
    real: Option<RealClaim>,
    pub witnesses: Witnesses,
    /// The terms of the claim, without those of its reading over the reals.
    everything: Vec<Term>,
}

/// What tests have shown to be possible.
#[derive(Default)]
pub struct Witnesses {
    /// An assignment that meets the conditions.
    conditions: Option<Vec<u64>>,
    /// Whether one has also given the search a real value.
    is_real: bool,
}

impl Trial {
    /// `None` if the rule is too large.
    pub fn new(sized: Sized<'_>, leave: Leave) -> Option<Trial> {
        let mut claim = Claim::new(sized, leave.added)?;
        let everything = claim.graph.terms().collect();
        let real = leave.over_reals.then(|| RealClaim::new(&mut claim));
        Some(Trial { claim, real, witnesses: Witnesses::default(), everything })
    }

    /// Tries as many inputs as take about `work` primitives, and returns the first that refutes the rule.
    pub fn test(&mut self, work: usize) -> Option<Vec<u64>> {
        let Claim { graph, inputs, conditions, lanes, .. } = &self.claim;
        let mut wanted = conditions.clone();
        wanted.extend(lanes.iter().map(|lane| lane.search.defined));
        let mut sampler = Sampler::new(graph, inputs, &wanted, work as u64);
        let mut values = vec![0; graph.len()];
        let combinations = 4_usize.saturating_pow(inputs.iter().map(|&input| u32::from(graph.bits(input))).sum());
        for _ in 0..(work / (self.everything.len() + 20)).clamp(1, combinations) {
            let assignment = sampler.next();
            graph.evaluate(&self.everything, &assignment, &mut values);
            if conditions.iter().any(|test| values[test.index()] == 0) {
                continue;
            }
            if self.refutes_with(&assignment, &values) {
                return Some(assignment);
            }
            if let Some(real) = self.real.as_ref().filter(|_| !self.witnesses.is_real) {
                self.witnesses.is_real = real.is_witness(&self.claim, &assignment);
            }
            self.witnesses.conditions.get_or_insert(assignment);
        }
        None
    }

    fn refutes(&self, assignment: &[u64]) -> bool {
        self.refutes_with(assignment, &self.claim.graph.values(&self.everything, assignment))
    }

    fn refutes_with(&self, assignment: &[u64], values: &[u64]) -> bool {
        let Claim { conditions, lanes, is_too_strict, .. } = &self.claim;
        let is_true = |test: Term| values[test.index()] == 1;
        let fails = |lane: usize| {
            let is_no_rounding = |real: &RealClaim| real.fails_beyond_rounding(&self.claim, lane, assignment, values);
            is_true(lanes[lane].failure) && self.real.as_ref().map_or(!is_too_strict, is_no_rounding)
        };
        conditions.iter().copied().all(is_true) && (0..lanes.len()).any(fails)
    }

    pub fn shrink(&self, assignment: Vec<u64>) -> Vec<u64> {
        shrink(&self.claim.graph, &self.claim.inputs, assignment, |assignment| self.refutes(assignment))
    }

    /// Settles the claim if it can, within a budget for each lane.
    pub fn prove(&mut self, solver: Option<&Solver>, budget: u64) -> Outcome {
        let zeros = vec![0; self.claim.inputs.len()];
        let mut decider = Decider { solver, budget, base: &zeros };
        let found = self.witnesses.conditions.clone().map(Decision::Example);
        let witness = match found
            .unwrap_or_else(|| decider.decide(&Query::new(&self.claim.graph, &self.claim.conditions, Laws::Ieee)))
        {
            Decision::Impossible => return Outcome::Vacuous,
            Decision::Open(doubt) => return Outcome::Open(doubt),
            Decision::Example(witness) => witness,
        };
        let mut outcome = Outcome::Vacuous;
        for lane in 0..self.claim.lanes.len() {
            let mut decider = Decider { solver, budget, base: &witness };
            match if self.real.is_some() {
                self.prove_inexact(lane, &mut decider)
            } else {
                self.prove_exact(lane, &mut decider)
            } {
                Outcome::Vacuous => {}
                Outcome::Holds => outcome = Outcome::Holds,
                unproved => return unproved,
            }
        }
        outcome
    }

    /// Whether some input meets the conditions and passes `goal`.
    fn decide(&self, goal: Term, laws: Laws, decider: &mut Decider<'_>) -> Decision {
        let real = self.real.as_ref().filter(|_| laws == Laws::Real);
        let conditions = real.map_or(&self.claim.conditions, |real| &real.conditions);
        let mut tests = bearing_on(&self.claim.graph, conditions, goal);
        tests.push(goal);
        decider.decide(&Query::new(&self.claim.graph, &tests, laws))
    }

    fn prove_exact(&self, lane: usize, decider: &mut Decider<'_>) -> Outcome {
        match self.decide(self.claim.lanes[lane].failure, Laws::Ieee, decider) {
            Decision::Impossible => Outcome::Holds,
            Decision::Open(doubt) => Outcome::Open(doubt),
            Decision::Example(assignment) if self.refutes(&assignment) => Outcome::Fails(assignment),
            Decision::Example(_) if self.claim.is_too_strict => Outcome::Open(Doubt::TooLarge),
            Decision::Example(_) => Outcome::Open(Doubt::SolverFault("its example does not replay".to_owned())),
        }
    }

    fn prove_inexact(&mut self, lane: usize, decider: &mut Decider<'_>) -> Outcome {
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
