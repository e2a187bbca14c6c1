//! Testing and proving a rule at one instance.

mod inexact;

use crate::claim::Claim;
use crate::decide::{Decider, Decision};
use crate::graph::{Laws, Term};
use crate::instance::Sized;
use crate::query::{Query, bearing_on};
use crate::reals::RealClaim;
use crate::search::{Sampler, shrink};
use crate::solver::Session;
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
    pub fn prove(&mut self, solver: Option<&Session<'_>>, budget: u64) -> Outcome {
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
}
