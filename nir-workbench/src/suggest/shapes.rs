//! Counting the small expressions of a corpus.

use std::cmp::Reverse;

use itertools::Itertools;
use nir_core::{Function, Instruction, Ir, Operand};
use rayon::prelude::*;
use rules_runtime::internal::AnyOpcode;
use rustc_hash::FxHashMap;

use super::term::{Term, is_plain};

/// With more literals than this, a shape keeps all or none of them.
const MIXED_LITERALS: usize = 3;

/// For each shape, how often it occurs, and where it does first.
type Counts = FxHashMap<Term, (u64, (usize, usize))>;

/// The `limit` most frequent shapes of `size` instructions, the most frequent first. Where a shape has literals, it
/// also counts as one with any constant there.
pub fn frequent(functions: &[Function], size: usize, limit: usize) -> Vec<Term> {
    let in_function = |mut counts: Counts, (index, function): (usize, &Function)| {
        let shapes = function.values().flat_map(|root| {
            let read = Operand::whole(root, function.shape(root).lanes.max(1));
            Cutter { function, leaves: Vec::new() }.expansions(read, size).into_iter().filter(move |cut| cut.1 == size)
        });
        shapes.zip(0..).for_each(|((shape, _), place)| add(&mut counts, shape.renumbered(), (1, (index, place))));
        counts
    };
    let merge = |mut counts: Counts, more: Counts| {
        more.into_iter().for_each(|(shape, count)| add(&mut counts, shape, count));
        counts
    };
    let concrete = functions.par_iter().enumerate().fold(Counts::default, in_function).reduce(Counts::default, merge);
    let mut counts = Counts::default();
    for (shape, count) in concrete {
        generalisations(&shape).into_iter().for_each(|general| add(&mut counts, general, count));
    }
    let mut ranked = counts.into_iter().collect_vec();
    // Shapes that begin at one place differ in which literals they keep.
    let literals = |shape: &Term| shape.parts().map(|part| matches!(part, Term::Literal(..))).collect_vec();
    ranked.sort_by_cached_key(|(shape, (count, first))| (Reverse(*count), *first, literals(shape)));
    ranked.into_iter().take(limit).map(|(shape, _)| shape).collect()
}

fn add(counts: &mut Counts, shape: Term, (count, first): (u64, (usize, usize))) {
    let entry = counts.entry(shape).or_insert((0, first));
    *entry = (entry.0 + count, entry.1.min(first));
}

fn generalisations(shape: &Term) -> Vec<Term> {
    let literals = shape.parts().filter(|part| matches!(part, Term::Literal(..))).unique().collect_vec();
    let first_free = shape.parts().count();
    let without = |opened: Vec<&Term>| {
        let open = &mut |leaf: &Term| match opened.iter().position(|&literal| literal == leaf) {
            Some(index) => Term::Constant(first_free + index, leaf.bits()),
            None => leaf.clone(),
        };
        shape.map_leaves(open).renumbered()
    };
    if literals.len() > MIXED_LITERALS {
        return vec![shape.clone(), without(literals)];
    }
    literals.into_iter().powerset().map(without).collect()
}

/// Finds the ways to cut off the expression below one instruction.
struct Cutter<'a> {
    function: &'a Function,
    /// What each unknown reads.
    leaves: Vec<Operand>,
}

impl Cutter<'_> {
    fn leaf(&mut self, read: Operand) -> Term {
        let bits = self.function.shape(read.value).bits;
        let index = self.leaves.iter().position(|&known| known == read).unwrap_or_else(|| {
            self.leaves.push(read);
            self.leaves.len() - 1
        });
        let Instruction::Constant(lanes) = self.function.instruction(read.value) else {
            return Term::Variable(index, bits);
        };
        let same = read.swizzle.lanes().map(|lane| lanes[usize::from(lane)]).all_equal_value();
        same.map_or(Term::Constant(index, bits), |value| Term::Literal(value, bits))
    }

    /// The terms for `read` that have from 1 to `most` instructions, each with that number.
    fn expansions(&mut self, read: Operand, most: usize) -> Vec<(Term, usize)> {
        let function = self.function;
        let Instruction::Op(op) = function.instruction(read.value) else { return Vec::new() };
        if most == 0 || !is_plain(op) {
            return Vec::new();
        }
        let mut lists = vec![(Vec::new(), 1)];
        for operand in function.each_operand(read.value).map(|operand| operand.then(read.swizzle)) {
            let choices = [vec![(self.leaf(operand), 0)], self.expansions(operand, most - 1)].concat();
            let pairs = lists.iter().cartesian_product(&choices).filter(|(list, choice)| list.1 + choice.1 <= most);
            lists = pairs
                .map(|(list, choice)| ([&list.0[..], std::slice::from_ref(&choice.0)].concat(), list.1 + choice.1))
                .collect();
        }
        let apply = |(mut operands, size): (Vec<Term>, usize)| {
            if op.info().commutative {
                operands[..2].sort_by(Term::compare_forms);
            }
            (Term::Apply(op, function.shape(read.value).bits, operands), size)
        };
        lists.into_iter().map(apply).collect()
    }
}
