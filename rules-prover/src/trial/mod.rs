//! Testing and proving a rule at one instance.

mod evidence;
mod inexact;

use rules_dsl::internal::Instance;

use crate::claim::{Claim, Relaxation, Witness, claim};
use crate::decide::{Decider, Decision};
use crate::graph::{Laws, Term};
use crate::query::Query;
use crate::reals::{Liberties, RealClaim};
use crate::search::{Sampler, shrink};
use crate::solver::Session;
use crate::verdict::{Doubt, Finding};
use evidence::Evidence;

/// How often one run of tests looks for a choice of the search that excuses a failure.
const EXAMINATIONS: usize = 48;

pub struct Trial<'a> {
    instance: &'a Instance<'a>,
    claim: Claim,
    real: Option<RealClaim>,
    liberties: Option<Liberties>,
    solver: Option<&'a Session<'a>>,
    pub seen: Seen,
    /// The terms of the claim, without those of its reading over the reals.
    everything: Vec<Term>,
}

/// What tests have shown to be possible.
#[derive(Default)]
pub struct Seen {
    /// An assignment that meets the conditions.
    conditions: Option<Vec<u128>>,
    /// Whether one has also given the search a real value.
    is_real: bool,
}

impl<'a> Trial<'a> {
    pub fn new(
        instance: &'a Instance<'a>,
        relaxation: Relaxation,
        solver: Option<&'a Session<'a>>,
    ) -> Result<Self, Doubt> {
        let mut claim = claim(instance, relaxation)?;
        let everything = claim.cone();
        let real = relaxation.over_reals.then(|| RealClaim::new(&mut claim));
        let liberties =
            instance.rule.rounding.zip(real.as_ref()).map(|(mark, real)| Liberties::new(mark, &claim, real));
        Ok(Trial { instance, claim, real, liberties, solver, seen: Seen::default(), everything })
    }

    /// Whether the search has choices, for which tests find witnesses far sooner than a solver does.
    pub fn has_choices(&self) -> bool {
        self.claim.lanes.iter().any(|lane| lane.has_choices())
    }

    fn add_witness(&mut self, lane: usize, witness: &Witness) {
        self.claim.lanes[lane].add_witness(&mut self.claim.graph, witness);
        self.everything = self.claim.cone();
        self.real = self.real.is_some().then(|| RealClaim::new(&mut self.claim));
    }

    /// Tries as many inputs as take about `work` primitives, until one refutes the rule.
    pub fn test(&mut self, work: usize) -> Option<Finding> {
        let mut examinations = 0..EXAMINATIONS;
        loop {
            match self.sample(work, &mut examinations)? {
                (assignment, Evidence::Refutes) => return Some(self.fails_on(assignment)),
                (_, Evidence::Excused(lane, witness)) => self.add_witness(lane, &witness),
                (_, Evidence::Passes | Evidence::Unsure(_)) => {}
            }
        }
    }

    /// The first input that refutes the rule or gives a new witness.
    fn sample(&mut self, work: usize, examinations: &mut impl Iterator) -> Option<(Vec<u128>, Evidence)> {
        let conditions = self.claim.assumptions();
        let Claim { graph, lanes, .. } = &mut self.claim;
        let defined: Vec<Term> = lanes.iter().map(|lane| graph.not(lane.search().is_undefined)).collect();
        let Claim { graph, inputs, .. } = &self.claim;
        let mut sampler = Sampler::new(graph, inputs, &[&conditions[..], &defined].concat(), work as u64);
        let mut values = vec![0; graph.len()];
        let combinations = 4_usize.saturating_pow(inputs.iter().map(|&input| u32::from(graph.bits(input))).sum());
        for _ in 0..(work / (self.everything.len() + 20)).clamp(1, combinations) {
            let assignment = sampler.next();
            graph.evaluate(&self.everything, &assignment, &mut values);
            if conditions.iter().any(|test| values[test.index()] == 0) {
                continue;
            }
            self.seen.conditions.get_or_insert_with(|| assignment.clone());
            match self.weigh(&assignment, &values) {
                Evidence::Passes => {}
                Evidence::Refutes => return Some((assignment, Evidence::Refutes)),
                evidence => {
                    examinations.next()?;
                    if matches!(evidence, Evidence::Excused(..)) {
                        return Some((assignment, evidence));
                    }
                }
            }
            if let Some(real) = self.real.as_ref().filter(|_| !self.seen.is_real) {
                self.seen.is_real = real.has_value_at(&self.claim, &assignment);
            }
        }
        None
    }

    /// Of so many inputs, those on which the search is defined and the rule holds, and those on which it fails.
    pub fn parted_samples(&self, count: usize) -> [Vec<Vec<u128>>; 2] {
        let (Claim { graph, inputs, lanes, .. }, conditions) = (&self.claim, self.claim.assumptions());
        let (mut sampler, mut values, mut parts) =
            (Sampler::new(graph, inputs, &conditions, 0), vec![0; graph.len()], [Vec::new(), Vec::new()]);
        for assignment in std::iter::repeat_with(|| sampler.next()).take(count) {
            graph.evaluate(&self.everything, &assignment, &mut values);
            let is_defined = lanes.iter().all(|lane| values[lane.search().is_undefined.index()] == 0);
            match conditions.iter().all(|test| values[test.index()] == 1).then(|| self.weigh(&assignment, &values)) {
                Some(Evidence::Passes) if is_defined => parts[0].push(assignment),
                Some(Evidence::Refutes) => parts[1].push(assignment),
                _ => {}
            }
        }
        parts
    }

    /// For each variable, whether it is read as a float.
    pub fn float_variables(&self) -> Vec<bool> {
        let is_read = self.claim.graph.read_as_float(&self.everything);
        let firsts =
            (0..self.instance.rule.terms.variables.len()).map(|at| crate::instance::input_index(self.instance, at, 0));
        firsts.map(|first| is_read[self.claim.inputs[first].index()]).collect()
    }

    /// The finding for an assignment that refutes the rule, which is made simpler first.
    fn fails_on(&self, assignment: Vec<u128>) -> Finding {
        let refutes = |assignment: &[u128]| matches!(self.examine(assignment), Evidence::Refutes);
        let assignment = shrink(&self.claim.graph, &self.claim.inputs, assignment, refutes);
        let Instance { sizes, lanes, .. } = self.instance.clone();
        let mode = self.claim.graph.mode;
        Finding::Fails {
            sizes,
            lanes,
            mode: [mode.flushed.0, mode.toward_zero.0],
            assignment,
            size: None,
            liberty: None,
        }
    }

    /// Settles the claim if it can, within a budget for each lane. See [`Decider::is_thorough`].
    pub fn prove(&mut self, budget: u64, is_thorough: bool) -> Finding {
        let (solver, zeros) = (self.solver, vec![0; self.claim.inputs.len()]);
        let mut decider = Decider { solver, budget, base: &zeros, is_thorough: false };
        let found = self.seen.conditions.clone().map(Decision::Example);
        let base = match found
            .unwrap_or_else(|| decider.decide(&Query::new(&self.claim.graph, &self.claim.assumptions(), Laws::Ieee)))
        {
            Decision::Impossible => return Finding::Vacuous,
            Decision::Open(doubt) => return Finding::Open(doubt),
            Decision::Example(assignment) => assignment,
        };
        for lane in 0..self.claim.lanes.len() {
            let mut decider = Decider { solver, budget, base: &base, is_thorough };
            let finding = match self.real {
                Some(_) => self.prove_inexact(lane, &mut decider),
                None => self
                    .settle(Laws::Ieee, &mut decider, |trial| trial.claim.lanes[lane].failure)
                    .unwrap_or(Finding::Open(Doubt::SolverFault("its example does not replay".to_owned()))),
            };
            if finding != Finding::Holds {
                return finding;
            }
        }
        Finding::Holds
    }

    /// Whether some input meets the conditions and passes `goal`.
    fn decide(&self, goal: Term, laws: Laws, decider: &mut Decider<'_>) -> Decision {
        let real = self.real.as_ref().filter(|_| laws == Laws::Real);
        let conditions = real.map_or_else(|| self.claim.assumptions(), |real| real.conditions.clone());
        decider.decide(&Query::for_goal(&self.claim.graph, &conditions, goal, laws))
    }

    /// Looks for an input that passes `failure`, and adds witnesses until it finds none, or one that refutes the rule.
    /// `None` if it finds one on which the rule does not fail.
    fn settle(
        &mut self,
        laws: Laws,
        decider: &mut Decider<'_>,
        failure: impl Fn(&mut Self) -> Term,
    ) -> Option<Finding> {
        loop {
            let goal = failure(self);
            let assignment = match self.decide(goal, laws, decider) {
                Decision::Impossible => return Some(Finding::Holds),
                Decision::Open(doubt) => return Some(Finding::Open(doubt)),
                Decision::Example(assignment) => assignment,
            };
            match self.examine(&assignment) {
                Evidence::Passes => return None,
                Evidence::Refutes => return Some(self.fails_on(assignment)),
                Evidence::Unsure(doubt) => return Some(Finding::Open(doubt)),
                Evidence::Excused(lane, witness) => self.add_witness(lane, &witness),
            }
        }
    }
}
