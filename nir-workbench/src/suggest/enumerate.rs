//! Bottom-up enumeration of terms, the cheapest first, until one agrees with a shape's samples.
//!
//! Terms that have the same values on the first samples, their *fingerprint*, count as one. Each cost is enumerated
//! twice. The first time looks for a term that agrees, and can skip those that lack an unknown on which the shape
//! depends. Only if there is none, the second time stores the terms, as operands for the next cost.

use itertools::Itertools;
use rules_runtime::internal::{Folder, Kind, Role, SizeVariables, Type, TypeClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opcode::{MAX_OPERANDS, Op};
use super::samples::{FINGERPRINT_SAMPLES, Samples, ValueType};
use super::term::{LEAF_WEIGHT, Term, weight_of};

/// The most choices of an operand, and the most stored terms, in one enumeration.
const STEPS: u32 = 600_000;
const STORED: usize = 40_000;

/// The most that the penalties of the leaves may add up to, in a term of several instructions.
const MAX_PENALTY: u32 = 2;
/// The penalty of a leaf that is arithmetic on the shape's constants.
pub const FOLDED_PENALTY: u32 = 1;
/// That of any other leaf that the shape lacks: a common literal, or a variable under `fneg` or `fabs`.
pub const NEW_LEAF_PENALTY: u32 = 2;

/// A term that takes no instruction.
#[derive(Clone)]
pub struct Leaf<'o> {
    pub term: Term<'o>,
    pub ty: ValueType,
    /// How unlikely it is to be needed; 0 for a leaf of the shape.
    pub penalty: u32,
}

/// The terms among which to look.
pub struct Space<'o> {
    pub leaves: Vec<Leaf<'o>>,
    pub ops: Vec<Op<'o>>,
    /// The opcodes that a term may have only so many times.
    pub limited_ops: Vec<(Op<'o>, usize)>,
    /// The opcode that negates a float, if that is free.
    pub negation: Option<Op<'o>>,
    /// The types that a term may have.
    pub types: Vec<ValueType>,
    /// Whether no unknown may occur twice.
    pub reads_once: bool,
    pub most_cost: usize,
    /// What a term must weigh less than.
    pub weight_bound: u32,
}

/// An opcode at one size for each variable.
struct Signature<'o> {
    op: Op<'o>,
    sizes: SizeVariables,
    operands: Vec<ValueType>,
    result: ValueType,
}

struct Stored<'o> {
    term: Term<'o>,
    weight: u32,
    /// A bit for each unknown.
    unknowns: u32,
    penalty: u32,
    has_variable: bool,
    fingerprint: [u64; FINGERPRINT_SAMPLES],
}

/// An application whose operands are being chosen.
#[derive(Clone, Copy, Default)]
struct Partial {
    signature: usize,
    chosen: [usize; MAX_OPERANDS],
    count: usize,
    cost_left: usize,
    weight: u32,
    unknowns: u32,
    penalty: u32,
}

struct Enumeration<'a, 'o> {
    space: &'a Space<'o>,
    samples: &'a Samples<'o>,
    essential: u32,
    signatures: &'a [Signature<'o>],
    folder: &'a mut Folder,
    terms: Vec<Stored<'o>>,
    /// For each type and cost, indices into `terms`.
    pools: FxHashMap<(ValueType, usize), std::ops::Range<usize>>,
    seen: FxHashSet<(ValueType, bool, [u64; FINGERPRINT_SAMPLES])>,
    /// The most unknowns of one leaf.
    leaf_unknowns: u32,
    is_storing: bool,
    max_penalty: u32,
    steps_left: u32,
    weight_bound: u32,
    best: Option<Term<'o>>,
}

impl<'o> Space<'o> {
    /// The cheapest term that agrees with the samples, and of those the lightest.
    pub fn find(&self, samples: &Samples<'o>, essential: u32, folder: &mut Folder) -> Option<Term<'o>> {
        let signatures = &self.signatures();
        let (terms, pools, seen) = Default::default();
        let mut search = Enumeration {
            space: self,
            samples,
            essential,
            signatures,
            folder,
            terms,
            pools,
            seen,
            leaf_unknowns: 0,
            is_storing: false,
            max_penalty: 0,
            steps_left: STEPS,
            weight_bound: self.weight_bound,
            best: None,
        };
        (0..=self.most_cost).find_map(|cost| search.at_cost(cost))
    }

    fn signatures(&self) -> Vec<Signature<'o>> {
        let mut signatures = Vec::new();
        for (&op, &shared) in self.ops.iter().filter(|op| !op.is_free).cartesian_product(&self.types) {
            let has_several = op.info.form.size_variables > 1;
            // All size variables but the first get one type.
            for &other in if has_several { &self.types[..] } else { std::slice::from_ref(&shared) } {
                let typed = |ty: &Type| match (ty.bits, if ty.variable == 0 { shared } else { other }) {
                    (None, open) if op.info.role == Role::Select || ty.class == TypeClass::Any => open,
                    (_, open) => ValueType { bits: ty.bits.unwrap_or(open.bits), is_float: ty.kind == Kind::Float },
                };
                let (operands, result) = (op.operands.iter().map(typed).collect_vec(), typed(&op.info.result));
                let reads_truth = op.operands.iter().any(|ty| ty.kind == Kind::Bool && ty.bits.is_none());
                let is_logic = op.is_logic() || op.is(nir_core::Op::ieq);
                let is_sensible = if shared.bits == 1 { is_logic || reads_truth || op.is_own } else { !reads_truth };
                let is_known = |it: &Signature<'_>| {
                    it.op == op && it.operands == operands && (!has_several || it.result == result)
                };
                let has_types = operands.iter().chain([&result]).all(|ty| self.types.contains(ty));
                let bits = std::array::from_fn(|index| operands.get(index).map_or(0, |ty| ty.bits));
                if is_sensible && has_types && op.takes(result.bits, bits) && !signatures.iter().any(is_known) {
                    signatures.push(Signature { op, sizes: op.sizes(result.bits, bits), operands, result });
                }
            }
        }
        signatures
    }
}

impl<'o> Enumeration<'_, 'o> {
    fn at_cost(&mut self, cost: usize) -> Option<Term<'o>> {
        let (space, is_last) = (self.space, cost == self.space.most_cost);
        (self.is_storing, self.max_penalty) = (false, if cost > 1 { MAX_PENALTY } else { u32::MAX });
        for leaf in space.leaves.iter().filter(|leaf| cost == 0 && leaf.ty.bits == self.samples.result.bits) {
            self.consider(leaf.term.clone());
        }
        self.apply_all(cost, |result| result.bits == self.samples.result.bits);
        if self.best.is_some() || is_last {
            return self.best.take();
        }
        (self.is_storing, self.max_penalty) = (true, MAX_PENALTY);
        for &ty in &space.types {
            let first = self.terms.len();
            space.leaves.iter().filter(|leaf| cost == 0 && leaf.ty == ty).for_each(|leaf| self.store_leaf(leaf));
            self.apply_all(cost, |result| result == ty);
            self.pools.insert((ty, cost), first..self.terms.len());
        }
        None
    }

    fn apply_all(&mut self, cost: usize, is_wanted: impl Fn(ValueType) -> bool) {
        let Some(cost_left) = cost.checked_sub(1) else { return };
        for (signature, it) in self.signatures.iter().enumerate().filter(|(_, it)| is_wanted(it.result)) {
            self.choose(Partial { signature, cost_left, weight: weight_of(it.op), ..Partial::default() });
        }
    }

    fn choose(&mut self, partial: Partial) {
        let signature = &self.signatures[partial.signature];
        let Some(&ty) = signature.operands.get(partial.count) else { return self.complete(partial) };
        let later = signature.operands.len() - partial.count - 1;
        let least = if partial.count == 1 && signature.op.info.commutative { partial.chosen[0] } else { 0 };
        for cost in if later == 0 { partial.cost_left } else { 0 }..=partial.cost_left {
            let (pool, cost_left) = (self.pools.get(&(ty, cost)).cloned().unwrap_or(0..0), partial.cost_left - cost);
            // Each further instruction makes room for two more leaves at most.
            let room = (later + 2 * cost_left) as u32 * self.leaf_unknowns;
            for index in pool.start.max(least)..pool.end {
                let Some(steps_left) = self.steps_left.checked_sub(1) else { return };
                self.steps_left = steps_left;
                let Stored { weight, unknowns, penalty, has_variable, .. } = self.terms[index];
                if has_variable && signature.op.operands[partial.count].class.is_attribute() {
                    continue;
                }
                let repeats = self.space.reads_once && partial.unknowns & unknowns != 0;
                let mut next = Partial { count: partial.count + 1, cost_left, ..partial };
                next.chosen[partial.count] = index;
                next.weight += weight;
                next.unknowns |= unknowns;
                next.penalty += penalty;
                let falls_short = !self.is_storing && (self.essential & !next.unknowns).count_ones() > room;
                let is_light = next.weight + later as u32 * LEAF_WEIGHT < self.weight_bound;
                if !repeats && !falls_short && is_light && next.penalty <= self.max_penalty {
                    self.choose(next);
                }
            }
        }
    }

    fn complete(&mut self, Partial { signature: index, chosen, count, weight, unknowns, penalty, .. }: Partial) {
        let (Signature { op, sizes, result, .. }, terms) = (&self.signatures[index], &self.terms);
        if !chosen[..count].iter().any(|&operand| terms[operand].has_variable) {
            return;
        }
        let mut at =
            |sample: usize| op.fold(self.folder, *sizes, chosen.map(|operand| terms[operand].fingerprint[sample]));
        if self.is_storing {
            let mut fingerprint = [0; FINGERPRINT_SAMPLES];
            if terms.len() < STORED
                && (0..FINGERPRINT_SAMPLES).all(|sample| at(sample).map(|it| fingerprint[sample] = it).is_some())
                && self.seen.insert((*result, true, fingerprint))
            {
                let term = self.application(index, &chosen[..count]);
                self.terms.push(Stored { term, weight, unknowns, penalty, has_variable: true, fingerprint });
            }
            return;
        }
        // A negation is free, so the opposite will do too.
        let signs = [Some(0), self.space.negation.filter(|_| result.is_float).map(|_| 1 << (result.bits - 1))];
        let first = at(0);
        let found = signs.into_iter().flatten().find(|sign| {
            (0..FINGERPRINT_SAMPLES).all(|sample| {
                let value = if sample == 0 { first } else { at(sample) };
                value.is_some_and(|value| self.samples.is_near(value ^ sign, self.samples.outputs[sample]))
            })
        });
        let Some(sign) = found else { return };
        let term = self.application(index, &chosen[..count]);
        self.consider(match self.space.negation.filter(|_| sign != 0) {
            Some(negation) => Term::Apply(negation, result.bits, vec![term]),
            None => term,
        });
    }

    fn consider(&mut self, term: Term<'o>) {
        let is_within_limits = self.space.limited_ops.iter().all(|&(op, most)| term.count(op) <= most);
        if is_within_limits && term.weight() < self.weight_bound && self.samples.agree(&term, self.folder) {
            self.weight_bound = term.weight();
            self.best = Some(term);
        }
    }

    fn store_leaf(&mut self, &Leaf { term: ref leaf, ty, penalty }: &Leaf<'o>) {
        let values =
            self.samples.inputs[..FINGERPRINT_SAMPLES].iter().map_while(|input| leaf.evaluate(self.folder, input));
        let Some(fingerprint) = values.collect_array() else { return };
        let unknowns = leaf.parts().filter_map(Term::unknown).fold(0_u32, |bits, unknown| bits | 1 << unknown);
        self.leaf_unknowns = self.leaf_unknowns.max(unknowns.count_ones());
        let has_variable = leaf.parts().any(|part| matches!(part, Term::Variable(..)));
        if self.seen.insert((ty, has_variable, fingerprint)) {
            let (term, weight) = (leaf.clone(), leaf.weight());
            self.terms.push(Stored { term, weight, unknowns, penalty, has_variable, fingerprint });
        }
    }

    fn application(&self, signature: usize, operands: &[usize]) -> Term<'o> {
        let Signature { op, result, .. } = &self.signatures[signature];
        let mut operands = operands.iter().map(|&operand| self.terms[operand].term.clone()).collect_vec();
        if op.info.commutative {
            operands[..2].sort_by_key(|operand| !operand.parts().any(|part| matches!(part, Term::Variable(..))));
        }
        Term::Apply(op, result.bits, operands)
    }
}
