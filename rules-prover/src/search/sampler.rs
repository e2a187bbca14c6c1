//! Seeded inputs that meet a rule's conditions.
//!
//! A draw that breaks a condition is repaired: an input of that condition is changed, to a value that met its own
//! conditions before or to one made from the other terms, and the change is kept unless it breaks more.

use fastrand::Rng;

use super::edges::{draw, edge_values};
use crate::bits::mask;
use crate::graph::{Graph, Term};
use crate::query::conjuncts;

const REPAIR_STEPS: usize = 24;
/// How many values that met the conditions are kept for each input.
const REMEMBERED: usize = 256;

struct Input {
    bits: u8,
    is_float: bool,
    /// The constants of the rule that have its size.
    constants: Vec<u128>,
    /// Values that meet the conditions that speak of it alone; empty if there are no such conditions.
    fitting: Vec<u128>,
}

pub struct Sampler<'a> {
    graph: &'a Graph,
    inputs: Vec<Input>,
    /// Each condition that has inputs, with them.
    conditions: Vec<(Term, Vec<usize>)>,
    cone: Vec<Term>,
    values: Vec<u128>,
    /// The last assignment that met all conditions.
    last: Option<Vec<u128>>,
    rng: Rng,
}

impl<'a> Sampler<'a> {
    pub fn new(graph: &'a Graph, inputs: &[Term], conditions: &[Term], seed: u64) -> Self {
        let is_float = graph.read_as_float(&graph.terms().collect::<Vec<_>>());
        let input = |&term: &Term| {
            let bits = graph.bits(term);
            let constants = graph.terms().filter_map(|term| graph.value(term)).filter(|&value| value <= mask(bits));
            Input { bits, is_float: is_float[term.index()], constants: constants.collect(), fitting: Vec::new() }
        };
        let with_inputs = |test: Term| (test, graph.inputs(&graph.cone(&[test])).map(|(_, index)| index).collect());
        let mut parts: Vec<(Term, Vec<usize>)> = conjuncts(graph, conditions).into_iter().map(with_inputs).collect();
        parts.retain(|(_, inputs)| !inputs.is_empty());
        let mut sampler = Sampler {
            graph,
            inputs: inputs.iter().map(input).collect(),
            conditions: parts,
            cone: graph.cone(conditions),
            values: vec![0; graph.len()],
            last: None,
            rng: Rng::with_seed(seed),
        };
        (0..inputs.len()).for_each(|index| sampler.find_fitting(index));
        sampler
    }

    fn find_fitting(&mut self, index: usize) {
        let own: Vec<Term> =
            self.conditions.iter().filter(|(_, inputs)| *inputs == [index]).map(|(test, _)| *test).collect();
        if own.is_empty() {
            return;
        }
        let (cone, input) = (self.graph.cone(&own), &mut self.inputs[index]);
        let mut candidates = [edge_values(input.bits, input.is_float), &input.constants].concat();
        self.rng.shuffle(&mut candidates);
        let mut assignment = vec![0; index + 1];
        let fits = |&value: &u128| {
            assignment[index] = value;
            self.graph.evaluate(&cone, &assignment, &mut self.values);
            own.iter().all(|test| self.values[test.index()] == 1)
        };
        input.fitting = candidates.into_iter().filter(fits).take(REMEMBERED).collect();
    }

    /// The next assignment. It breaks a condition only if none has been found yet that meets them all.
    pub fn next(&mut self) -> Vec<u128> {
        let mut assignment = Vec::with_capacity(self.inputs.len());
        for index in 0..self.inputs.len() {
            let value = self.fresh(index, &assignment);
            assignment.push(value);
        }
        let mut broken = self.broken(&assignment);
        for _ in 0..REPAIR_STEPS {
            let Some(&condition) = self.rng.choice(&broken) else { break };
            let inputs = &self.conditions[condition].1;
            let index = inputs[self.rng.usize(..inputs.len())];
            self.try_change(index, &mut assignment, &mut broken);
        }
        if let Some(last) = self.last.take().filter(|_| !broken.is_empty()) {
            (assignment, broken) = (last, Vec::new());
            for _ in 0..REPAIR_STEPS / 2 {
                let index = self.rng.usize(..assignment.len());
                self.try_change(index, &mut assignment, &mut broken);
            }
        }
        self.last = broken.is_empty().then(|| assignment.clone());
        assignment
    }

    /// A value that is often related to the rule's constants, or to the inputs before it.
    fn fresh(&mut self, index: usize, earlier: &[u128]) -> u128 {
        let (input, rng) = (&self.inputs[index], &mut self.rng);
        let related = match rng.u8(..8) {
            0 => rng.choice(&input.constants),
            1 => rng.choice(earlier),
            _ => None,
        };
        let Some(&related) = related else { return draw(rng, input.bits, input.is_float) };
        let opposite = if input.is_float { related ^ 1 << (input.bits - 1) } else { related.wrapping_neg() };
        let near = [related, related, opposite, !related, related.wrapping_add(1), related.wrapping_sub(1)];
        near[rng.usize(..near.len())] & mask(input.bits)
    }

    fn try_change(&mut self, index: usize, assignment: &mut [u128], broken: &mut Vec<usize>) {
        let (old, input, rng) = (assignment[index], &self.inputs[index], &mut self.rng);
        let term = self.values[self.cone[rng.usize(..self.cone.len())].index()];
        let other = if rng.bool() { term } else { assignment[rng.usize(..assignment.len())] };
        let derived =
            [other, other, !other, old & !other, old & other, old | other, old ^ other, other.wrapping_sub(old)];
        let new = match rng.u8(..8) {
            0..4 if !input.fitting.is_empty() => input.fitting[rng.usize(..input.fitting.len())],
            0 | 1 | 4 => draw(rng, input.bits, input.is_float),
            5 => old ^ 1 << rng.u8(..input.bits),
            _ => derived[rng.usize(..derived.len())],
        };
        assignment[index] = new & mask(input.bits);
        let now_broken = self.broken(assignment);
        if now_broken.len() <= broken.len() { *broken = now_broken } else { assignment[index] = old }
    }

    fn broken(&mut self, assignment: &[u128]) -> Vec<usize> {
        self.graph.evaluate(&self.cone, assignment, &mut self.values);
        (0..self.conditions.len()).filter(|&at| self.values[self.conditions[at].0.index()] == 0).collect()
    }
}
