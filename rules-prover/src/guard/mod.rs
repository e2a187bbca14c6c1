//! Finding the weakest simple guard with which a wrong rule is right.
//!
//! Sampled inputs are parted into those on which the rule holds and those on which it fails. Of the guards, and pairs of
//! guards, that let no failing one through, the one that lets most others through is judged. Its counterexample is one more
//! sample.

mod candidates;

use std::cmp::Reverse;

use rules_dsl::RuleSet;
use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{NodeId, Rule};

use crate::Prover;
use crate::claim::{Claim, Relaxation, claim};
use crate::graph::Term;
use crate::instance::{input_index, instances};
use crate::judge::Judge;
use crate::trial::Trial;
use crate::variants::variants;
use crate::verdict::{Finding, Verdict};
pub use candidates::spell;

const SAMPLES: usize = 640;
/// The most guards that are tested, and the most that are given to the solver.
const TESTS: usize = 32;
const PROOFS: usize = 3;
/// A larger rule gets no guard.
const MOST_NODES: usize = 64;
const MOST_VARIABLES: usize = 6;

/// Guards with which a refuted rule is right.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GuardRemedy {
    /// The term of each `where`.
    pub guards: Vec<String>,
    /// Otherwise the rule then passes all tests.
    pub is_proved: bool,
    /// How many of the samples they let through.
    pub(crate) admitted: usize,
}

/// A variable by its name, with its size and a value.
pub type Binding = (String, u8, u128);

/// The conditions of a rule with one more guard, at one instance.
pub struct Filter {
    claim: Claim,
    tests: Vec<Term>,
    cone: Vec<Term>,
}

impl Filter {
    /// For each of the guards that can stand on the instance's rule. `declarations` are those of its set.
    pub fn each(declarations: &RuleSet, instance: &Instance<'_>, guards: &[String]) -> Vec<(String, Filter)> {
        let texts = guards.iter().map(|guard| guarded(instance.set, instance.rule, std::slice::from_ref(guard)));
        let Ok((set, places)) = variants(declarations, texts) else { return Vec::new() };
        let filters = set.rules().zip(places).filter_map(|(rule, place)| {
            let own = instances(&set, rule, 256).0.into_iter().find(|own| has_same_variables(own, instance))?;
            let claim = claim(&own, Relaxation::default()).ok()?;
            let tests = claim.assumptions();
            Some((guards[place].clone(), Filter { cone: claim.graph.cone(&tests), tests, claim }))
        });
        filters.collect()
    }

    /// Whether the values of the variables meet it. All that is free besides is 0.
    pub fn admits(&self, assignment: &[u128]) -> bool {
        let (mut own, mut values) =
            (assignment[..self.claim.variable_inputs].to_vec(), vec![0; self.claim.graph.len()]);
        own.resize(self.claim.inputs.len(), 0);
        self.claim.graph.evaluate(&self.cone, &own, &mut values);
        self.tests.iter().all(|test| values[test.index()] == 1)
    }
}

fn has_same_variables(one: &Instance<'_>, other: &Instance<'_>) -> bool {
    one.lanes == other.lanes
        && (0..one.rule.terms.variables.len()).all(|at| one.variable_shape(at) == other.variable_shape(at))
}

/// The text of a rule with more guards.
pub fn guarded(set: &RuleSet, rule: &Rule, guards: &[String]) -> String {
    let mut text = rule.text(set, &|_: NodeId| None);
    text.guards.extend_from_slice(guards);
    text.to_string()
}

/// The first instance at which the variables have those sizes, and an assignment with those values.
pub fn bound<'a>(set: &'a RuleSet, rule: &'a Rule, bindings: &[Binding]) -> Option<(Instance<'a>, Vec<u128>)> {
    let place = |name: &str| rule.terms.variables.iter().position(|variable| variable.name == name);
    let places =
        bindings.iter().map(|(name, bits, value)| Some((place(name)?, *bits, *value))).collect::<Option<Vec<_>>>()?;
    let fits = |instance: &Instance<'_>| places.iter().all(|&(at, bits, _)| instance.variable_shape(at).bits == bits);
    let instance = instances(set, rule, 256).0.into_iter().find(fits)?;
    let mut assignment =
        vec![0; (0..rule.terms.variables.len()).map(|at| usize::from(instance.variable_shape(at).lanes)).sum()];
    for (at, _, value) in places {
        assignment[input_index(&instance, at, 0)..=input_index(&instance, at, u8::MAX)].fill(value);
    }
    Some((instance, assignment))
}

/// A guard, with a bit for each sample that it lets through.
struct Candidate {
    text: String,
    reads_constants: bool,
    filter: Filter,
    right: Vec<u128>,
    wrong: Vec<u128>,
}

fn bits_of(filter: &Filter, samples: &[Vec<u128>]) -> Vec<u128> {
    samples
        .chunks(128)
        .map(|chunk| chunk.iter().fold(0, |all, sample| all << 1 | u128::from(filter.admits(sample))))
        .collect()
}

fn common(one: &[u128], other: &[u128]) -> usize {
    one.iter().zip(other).map(|(a, b)| (a & b).count_ones() as usize).sum()
}

impl Prover {
    /// With an `example`, the guards are on its variables alone, and let it through.
    pub(crate) fn find_guard(
        &self,
        declarations: &RuleSet,
        instance: &Instance<'_>,
        example: Option<(&[Binding], &[u128])>,
    ) -> Option<GuardRemedy> {
        let Instance { set, rule, .. } = *instance;
        (rule.terms.nodes.len() <= MOST_NODES
            && rule.terms.variables.len() <= MOST_VARIABLES
            && rule.selected.is_none())
        .then_some(())?;
        let trial = Trial::new(instance, Relaxation::of(set, rule), None).ok()?;
        let [right, wrong] = trial.parted_samples(SAMPLES);
        let guards = candidates::guards(instance, &trial.float_variables(), example.map(|(bindings, _)| bindings));
        let texts = Vec::from_iter(guards.iter().map(|(text, _)| text.clone()));
        let filters = Filter::each(declarations, instance, &texts).into_iter();
        let filters = filters.filter(|(_, filter)| example.is_none_or(|(_, assignment)| filter.admits(assignment)));
        let mut all = Vec::from_iter(filters.map(|(text, filter)| Candidate {
            right: bits_of(&filter, &right),
            wrong: bits_of(&filter, &wrong),
            reads_constants: guards.iter().any(|(own, reads_constants)| *reads_constants && *own == text),
            text,
            filter,
        }));
        let (mut tried, mut proofs, mut tested) = (Vec::new(), 0..PROOFS, None);
        for _ in 0..TESTS {
            let Some((pair, admitted)) = weakest(&all, &tried) else { break };
            tried.push(pair);
            let mut guards = Vec::from_iter(pair.map(|at| all[at].text.clone()));
            guards.dedup();
            let Ok((set, _)) = variants(declarations, [guarded(set, rule, &guards)]) else { break };
            let Some(rule) = set.rules().next() else { continue };
            match (Judge { set: &set, rule, solver: None, budget: 0 }).test() {
                Some(Finding::Fails { sizes, lanes, assignment, .. })
                    if has_same_variables(&Instance { set: &set, rule, sizes: sizes.clone(), lanes }, instance) =>
                {
                    all.iter_mut()
                        .for_each(|candidate| candidate.wrong.push(candidate.filter.admits(&assignment).into()));
                }
                Some(_) => {}
                None if proofs.next().is_none() => break,
                None => match self.glance(&set, rule) {
                    Verdict::Proved | Verdict::Inexact => {
                        return Some(GuardRemedy { guards, is_proved: true, admitted });
                    }
                    Verdict::Tested(_) if self.solver.is_none() => {
                        return Some(GuardRemedy { guards, is_proved: false, admitted });
                    }
                    Verdict::Tested(_) => tested = tested.or(Some(GuardRemedy { guards, is_proved: false, admitted })),
                    _ => {}
                },
            }
        }
        tested
    }
}

/// The best two that have not been tried, and how many samples they let through. One alone stands twice.
fn weakest(all: &[Candidate], tried: &[[usize; 2]]) -> Option<([usize; 2], usize)> {
    let is_enough = Vec::from_iter(all.iter().map(|it| common(&it.wrong, &it.wrong) == 0));
    let pairs = (0..all.len()).flat_map(|second| (0..=second).map(move |first| [first, second]));
    let pairs =
        pairs.filter(
            |&[a, b]| if is_enough[a] || is_enough[b] { a == b } else { common(&all[a].wrong, &all[b].wrong) == 0 },
        );
    let scored =
        pairs.filter(|pair| !tried.contains(pair)).map(|pair @ [a, b]| (pair, common(&all[a].right, &all[b].right)));
    // Two must be clearly weaker than one. The analyses seldom know what a guard asks of a value that is no constant.
    let weight = |[a, b]: [usize; 2]| {
        (if a == b { 5 } else { 4 }) * if all[a].reads_constants && all[b].reads_constants { 3 } else { 1 }
    };
    scored
        .filter(|&(_, admitted)| admitted > 0)
        .min_by_key(|&(pair @ [a, b], admitted)| (Reverse(admitted * weight(pair)), a + b))
}
