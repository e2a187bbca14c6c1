//! Counting the small expressions of a corpus.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;
use rules_runtime::internal::Word;
use rules_runtime::{Def, Operand, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::opcode::Table;
use super::term::Term;
use crate::listing::Listed;

/// With more literals than this, a shape keeps all or none of them.
const MIXED_LITERALS: usize = 3;

/// For each shape, how often it occurs, and where it does first.
type Counts<'a> = FxHashMap<Term<'a>, (u64, (usize, usize))>;

/// Which instructions a shape may have below its root.
#[derive(Clone, Copy, PartialEq)]
enum Inner {
    Any,
    UsedOnce,
}

/// Up to `limit` frequent shapes of `size` instructions.
///
/// A rule that builds several instructions pays only where those that it matches have no other use. The most frequent
/// large shapes are seldom of that kind, so those that are get a count of their own, and half of the places.
pub fn frequent<'a, F: Listed + Sync>(
    table: &'a Table<'a>,
    functions: &[F],
    size: usize,
    limit: usize,
) -> Vec<Term<'a>> {
    let [any, used_once] = [Inner::Any, Inner::UsedOnce].map(|inner| ranked(table, functions, size, inner).take(limit));
    any.interleave(used_once).unique().take(limit).collect()
}

/// The most frequent first. Where a shape has literals, it also counts as one with any constant there.
fn ranked<'a, F: Listed + Sync>(
    table: &'a Table<'a>,
    functions: &[F],
    size: usize,
    inner: Inner,
) -> impl Iterator<Item = Term<'a>> + use<'a, F> {
    let in_function = |mut counts: Counts<'a>, (index, function): (usize, &F)| {
        let reads = function.block_values().flatten().flat_map(|&value| function.each_operand(value));
        let leaves_only = &reads.map(|read| read.value).filter(|_| inner == Inner::UsedOnce).duplicates().collect();
        let shapes = function.block_values().flatten().flat_map(|&root| {
            let read = Operand::whole(root, function.shape(root).lanes.max(1));
            Cutter { table, function, leaves_only, leaves: Vec::new() }
                .expansions(read, size)
                .into_iter()
                .filter(move |cut| cut.1 == size)
        });
        shapes.zip(0..).for_each(|((shape, _), place)| add(&mut counts, shape.renumbered(), (1, (index, place))));
        counts
    };
    let merge = |mut counts: Counts<'a>, more: Counts<'a>| {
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
    ranked.into_iter().map(|(shape, _)| shape)
}

fn add<'a>(counts: &mut Counts<'a>, shape: Term<'a>, (count, first): (u64, (usize, usize))) {
    let entry = counts.entry(shape).or_insert((0, first));
    *entry = (entry.0 + count, entry.1.min(first));
}

fn generalisations<'a>(shape: &Term<'a>) -> Vec<Term<'a>> {
    let literals = shape.parts().filter(|part| matches!(part, Term::Literal(..))).unique().collect_vec();
    let first_free = shape.parts().count();
    let without = |opened: Vec<&Term<'a>>| {
        let open = &mut |leaf: &Term<'a>| match opened.iter().position(|&literal| literal == leaf) {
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
struct Cutter<'a, 'f, F> {
    table: &'a Table<'a>,
    function: &'f F,
    /// The values that may only be leaves.
    leaves_only: &'f FxHashSet<Value>,
    /// What each unknown reads.
    leaves: Vec<Operand>,
}

impl<'a, F: Listed> Cutter<'a, '_, F> {
    /// A shape of 128 bits is looked at with 64. A rule for it must then be proved for all sizes, or it saves nothing.
    fn bits(&self, value: Value) -> u8 {
        self.function.shape(value).bits.min(64)
    }

    fn leaf(&mut self, read: Operand) -> Term<'a> {
        let bits = self.bits(read.value);
        let index = self.leaves.iter().position(|&known| known == read).unwrap_or_else(|| {
            self.leaves.push(read);
            self.leaves.len() - 1
        });
        if self.function.def(read.value) != Def::Constant {
            return Term::Variable(index, bits);
        }
        let same = read.swizzle.lanes().map(|lane| self.function.word(read.value, lane)).all_equal_value().ok();
        let same = same.filter(|word| *word == Word::from_signed(word.low(), self.function.shape(read.value).bits));
        same.map_or(Term::Constant(index, bits), |word| Term::Literal(word.low(), bits))
    }

    /// The terms for `read` that have from 1 to `most` instructions, each with that number.
    fn expansions(&mut self, read: Operand, most: usize) -> Vec<(Term<'a>, usize)> {
        let function = self.function;
        let Some(op) = self.table.of(function, read.value).filter(|_| most > 0) else { return Vec::new() };
        let mut lists = vec![(Vec::new(), 1)];
        let operands = function.each_operand(read.value).zip(&op.members).filter(|(_, member)| member.is_none());
        for operand in operands.map(|(operand, _)| operand.then(read.swizzle)) {
            let below = if self.leaves_only.contains(&operand.value) { 0 } else { most - 1 };
            let choices = [vec![(self.leaf(operand), 0)], self.expansions(operand, below)].concat();
            let pairs = lists.iter().cartesian_product(&choices).filter(|(list, choice)| list.1 + choice.1 <= most);
            lists = pairs
                .map(|(list, choice)| ([&list.0[..], std::slice::from_ref(&choice.0)].concat(), list.1 + choice.1))
                .collect();
        }
        let apply = |(mut operands, size): (Vec<Term<'a>>, usize)| {
            if op.info.commutative {
                operands[..2].sort_by(Term::compare_forms);
            }
            (Term::Apply(op, self.bits(read.value), operands), size)
        };
        lists.into_iter().map(apply).collect()
    }
}
